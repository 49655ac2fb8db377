"""The TLS and token options of every command that talks to a service.

A command is decorated `with_connection`, takes a keyword-only `connection`, and calls `connection.client(server)`.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from edge.cli.options import InsecureOption, option, with_options

if TYPE_CHECKING:
    from edge.rpc.client import Client

DEFAULT_ADDRESS = "127.0.0.1:50051"
# There is no flag for it, since every user of a machine can read a command line.
TOKEN_VARIABLE = "VOIDGAUGE_TOKEN"

ServerOption = Annotated[
    str, option("--server", "Where `voidgauge serve` listens; several, with commas, for replicas.", "HOST:PORT")
]


@dataclass(frozen=True, kw_only=True)
class Connection:
    token_file: Annotated[
        Path | None, option("--token-file", f"Send this file's first token; or set {TOKEN_VARIABLE}.", "FILE")
    ] = None
    tls: Annotated[bool, option("--tls", "Use TLS, trusting the public authorities.")] = False
    tls_ca: Annotated[Path | None, option("--tls-ca", "Use TLS, trusting this authority.", "FILE")] = None
    tls_name: Annotated[
        str | None, option("--tls-name", "The name in the service's certificate [default: its host].", "NAME")
    ] = None
    tls_client_cert: Annotated[Path | None, option("--tls-client-cert", "For mutual TLS.", "FILE")] = None
    tls_client_key: Annotated[Path | None, option("--tls-client-key", "That certificate's key.", "FILE")] = None
    insecure: InsecureOption = False

    def keywords(self) -> dict[str, Any]:
        """`tls`, `token` and `insecure`, as `Client` takes them."""
        from edge.rpc.route import Tls
        from edge.station.tokens import read_tokens

        tls = Tls(self.tls_ca, certificate=self.tls_client_cert, key=self.tls_client_key, server_name=self.tls_name)
        token = next(iter(read_tokens(self.token_file))) if self.token_file else os.environ.get(TOKEN_VARIABLE)
        return {
            "tls": tls if self.tls or tls != Tls() else None,
            "token": token and token.strip(),
            "insecure": self.insecure,
        }

    def client(self, address: str, **options: Any) -> "Client":
        from edge.rpc.client import Client

        return Client(address, **options, **self.keywords())


with_connection = with_options("connection", Connection)
