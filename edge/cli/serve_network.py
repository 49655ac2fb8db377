"""The options of `voidgauge serve` for who may reach it, and whom it tells."""

import logging
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from edge.cli.connection import TOKEN_VARIABLE
from edge.cli.options import option

if TYPE_CHECKING:
    from edge.station.access import Access
    from edge.station.broker import Broker

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Publishing:
    # It can hold a password.
    mqtt: Annotated[str | None, option("--mqtt", "Publish each result to this broker.", "URL")] = field(
        default=None, repr=False
    )
    mqtt_ca: Annotated[Path | None, option("--mqtt-ca", "Trust this authority for mqtts://.", "FILE")] = None

    def broker(self, guarding: "Guarding") -> "Broker | None":
        from edge.station.broker import Broker

        return Broker.at(self.mqtt, self.mqtt_ca) if self.mqtt else None


@dataclass(frozen=True, kw_only=True)
class Guarding:
    tls_cert: Annotated[Path | None, option("--tls-cert", "Serve TLS with this PEM certificate.", "FILE")] = None
    tls_key: Annotated[Path | None, option("--tls-key", "That certificate's key.", "FILE")] = None
    tls_client_ca: Annotated[
        Path | None, option("--tls-client-ca", "Admit only clients with a certificate of this authority.", "FILE")
    ] = None
    token_file: Annotated[
        Path | None, option("--token-file", f"Admit only these tokens, one a line; or set {TOKEN_VARIABLE}.", "FILE")
    ] = None
    insecure: Annotated[
        bool, option("--insecure", "Allow listening beyond loopback with no encryption and no authentication.")
    ] = False

    def access(self) -> "Access":
        from edge.station.access import Access, check_token, read_tokens

        tokens = read_tokens(self.token_file) if self.token_file else {}
        if token := os.environ.get(TOKEN_VARIABLE):
            tokens.setdefault(check_token(token.strip(), TOKEN_VARIABLE), "")
        return Access(certificate=self.tls_cert, key=self.tls_key, client_ca=self.tls_client_ca, tokens=tokens)

    def addresses(self, access: "Access", listen: str, web: str | None) -> list[str]:
        """For gRPC, and then for the console if there is one. Raises SetupError unless each may and can be bound."""
        from edge.rpc.address import check_bindable, listen_address

        if web:
            web = f"127.0.0.1:{web.lstrip(':')}" if web.lstrip(":").isdecimal() else web
        addresses = [listen_address(a, insecure=self.insecure or not access.is_open) for a in (listen, web) if a]
        for address in addresses:
            check_bindable(address)
        if access.tokens and not access.certificate:
            log.warning("Without --tls-cert, anyone who can watch the network can read the tokens")
        return addresses
