"""One connection to an MQTT broker. It has no thread and no queue of its own, since the outbox is the queue."""

import ssl
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, error_string
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from edge.pipeline.errors import SetupError
from edge.pipeline.loopback import refuse_in_clear
from edge.station.access import check_pem

# How long the broker may take to answer. It must be less than the time for which a database lets a transaction idle.
PATIENCE_S = 5.0
KEEPALIVE_S = 30
_PORTS = {"mqtt": 1883, "mqtts": 8883}


@dataclass(frozen=True, slots=True)
class Broker:
    host: str
    port: int
    prefix: str
    tls: ssl.SSLContext | None
    user: str | None
    password: str | None = field(repr=False)

    @classmethod
    def at(cls, url: str, ca: Path | None = None, *, insecure: bool = False) -> "Broker":
        """Raises a SetupError that does not repeat the URL."""
        try:
            parts = urlsplit(url)
            port, prefix = parts.port or _PORTS[parts.scheme], unquote(parts.path).strip("/") or "voidgauge"
            if parts.scheme not in _PORTS or not parts.hostname or "#" in url or parts.query or "@" in parts.path:
                raise ValueError
            if set(prefix) & set("+#") or not prefix.isprintable():
                raise ValueError
        except (KeyError, ValueError):
            raise SetupError(
                "the broker must be given as mqtt://[USER:PASSWORD@]HOST[:PORT][/PREFIX] or mqtts://..., with no + or "
                "# in the prefix, and any /, ? or # in the password percent-encoded"
            ) from None
        if ca and parts.scheme != "mqtts":
            raise SetupError("--mqtt-ca needs a broker at mqtts://")
        check_pem(None, None, ca)
        tls = ssl.create_default_context(cafile=ca) if parts.scheme == "mqtts" else None
        user, password = (part and unquote(part) for part in (parts.username, parts.password))
        # Some brokers take an access token as the user's name, with no password.
        if (user or password) and not (tls or insecure):
            refuse_in_clear("the broker's login", parts.hostname, "use mqtts://")
        return cls(parts.hostname, port, prefix, tls, user, password)


class Session:
    """Every fault is an OSError, after which the session is of no more use."""

    def __init__(self, broker: Broker) -> None:
        # Unlike 3.1.1, version 5 says so when the broker drops a message that this user may not publish.
        self._client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTProtocolVersion.MQTTv5)
        self._client.connect_timeout = PATIENCE_S
        self._answers: dict[int | None, ReasonCode] = {}
        self._client.on_connect = lambda _c, _u, _flags, code, _p: self._answers.update({None: code})
        self._client.on_publish = lambda _c, _u, message, code, _p: self._answers.update({message: code})
        if broker.user:
            self._client.username_pw_set(broker.user, broker.password)
        if broker.tls:
            self._client.tls_set_context(broker.tls)
        try:
            self._client.connect(broker.host, broker.port, KEEPALIVE_S)
            self._await(None, time.monotonic() + PATIENCE_S)
        except OSError:
            self.close()
            raise

    def publish(self, messages: Iterable[tuple[str, str]]) -> Iterator[None]:
        """Send each topic and payload at once, then yield as each is acknowledged, in order."""
        deadline = time.monotonic() + PATIENCE_S
        self._answers.clear()
        for message in [self._client.publish(topic, payload, qos=1).mid for topic, payload in messages]:
            self._await(message, deadline)
            yield

    def keep_alive(self) -> None:
        if code := self._client.loop(0):
            raise ConnectionError(error_string(code))

    def close(self) -> None:
        self._client.disconnect()
        if socket := self._client.socket():
            socket.close()

    def _await(self, message: int | None, deadline: float) -> None:
        while message not in self._answers:
            if time.monotonic() > deadline:
                raise TimeoutError("it does not answer")
            if (code := self._client.loop(0.1)) and message not in self._answers:
                raise ConnectionError(error_string(code))
        if (answer := self._answers[message]).is_failure:
            raise ConnectionRefusedError(f"it refuses {'the connection' if message is None else 'a message'}: {answer}")
