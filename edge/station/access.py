"""Who may talk to a station: its certificate, the authority that signs its clients, and its tokens."""

import hmac
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from edge.pipeline.errors import SetupError
from edge.station.tokens import Holder, Role


@dataclass(frozen=True, slots=True, kw_only=True)
class Access:
    """The files are PEM."""

    certificate: Path | None = None
    key: Path | None = None
    client_ca: Path | None = None
    tokens: Mapping[str, Holder] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        if bool(self.certificate) != bool(self.key) or (self.client_ca and not self.certificate):
            raise SetupError("TLS needs both --tls-cert and --tls-key")
        check_pem(self.certificate, self.key, self.client_ca)

    @property
    def has_login(self) -> bool:
        return bool(self.tokens or self.client_ca)

    @property
    def without_token(self) -> Holder:
        """Who every caller is where there are no tokens. A client's certificate names no role, so it has the least."""
        return Holder(role=Role.CAMERA if self.has_login else Role.ENGINEER)

    @property
    def lacking(self) -> str | None:
        """What it takes before this station may listen beyond loopback."""
        needs = {
            "encryption (--tls-cert and --tls-key)": bool(self.certificate),
            "a login (--token-file, or --tls-client-ca)": self.has_login,
        }
        return " and ".join(need for need, met in needs.items() if not met) or None

    def holder_of(self, token: str) -> Holder | None:
        """None for a wrong token."""
        given = token.encode(errors="replace")
        matches = [holder for known, holder in self.tokens.items() if hmac.compare_digest(known.encode(), given)]
        return matches[0] if matches else None

    def bearer(self, authorization: str) -> Holder | None:
        """As `holder_of`, for the value of an Authorization header."""
        scheme, _, token = authorization.partition(" ")
        return self.holder_of(token.strip()) if scheme.lower() == "bearer" else None


def check_pem(certificate: Path | None, key: Path | None, authority: Path | None) -> None:
    """gRPC would say only that it cannot bind, or connect."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    for path in (certificate, key, authority):
        if path and not Path(path).is_file():
            raise SetupError(f"{path}: no such file")
    try:
        if certificate:
            context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        cause = "they must be a PEM certificate and its own key, with no passphrase"
        raise SetupError(f"{certificate} and {key}: {cause if isinstance(error, ssl.SSLError) else error}") from None
    try:
        if authority:
            context.load_verify_locations(authority)
    except OSError as error:
        raise SetupError(
            f"{authority}: {'not a PEM certificate' if isinstance(error, ssl.SSLError) else error}"
        ) from None
