"""The rule for every secret that voidgauge sends: it leaves the machine encrypted, or not at all."""

from ipaddress import ip_address

from edge.pipeline.errors import SetupError


def is_loopback(host: str) -> bool:
    """No name is looked up, since it could point elsewhere by the time that it is used."""
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def refuse_in_clear(secret: str, host: str, remedy: str) -> None:
    """Raises SetupError unless `host` is this machine. `secret` says what would be sent, and is not its value."""
    if not is_loopback(host):
        raise SetupError(
            f"{secret} would travel to {host} unencrypted; {remedy}, "
            "or add --insecure (in Python, insecure=True) if you trust that network"
        )
