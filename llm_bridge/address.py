"""Parts a server's URL from its credentials, so that the URL can be shown and the credentials never are."""

import re
from base64 import b64encode
from dataclasses import dataclass, field
from urllib.parse import SplitResult, unquote, urlsplit

from llm_bridge.errors import SettingError

KEY_VARIABLE = "VOIDGAUGE_LLM_API_KEY"

_VISIBLE_ASCII = re.compile(r"[!-~]+")


@dataclass(frozen=True, slots=True)
class Address:
    url: str
    authorization: str | None = field(default=None, repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def encrypted(self) -> bool:
        return urlsplit(self.url).scheme == "https"

    def redact(self, text: str) -> str:
        """For a server's words, which can echo a request's headers."""
        for secret in sorted(filter(None, self.secrets), key=len, reverse=True):
            text = text.replace(secret, "[hidden]")
        return text


def parse_address(url: str, key: str = "") -> Address:
    """A URL with no path gets `/v1`. No error repeats the URL, since a mistyped one can still hold a password."""
    parts, key = _split(url.strip()), key.strip()
    user, _, host = parts.netloc.rpartition("@")
    shown = parts._replace(netloc=host, path=parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1").geturl()
    if user and key:
        raise SettingError(f"the LLM URL holds a user name and {KEY_VARIABLE} is set; only one can be sent")
    if user:
        name, password = unquote(parts.username or ""), unquote(parts.password or "")
        token = b64encode(f"{name}:{password}".encode()).decode()
        return Address(shown, f"Basic {token}", (token, password or name))
    if key and not _VISIBLE_ASCII.fullmatch(key):
        raise SettingError(f"{KEY_VARIABLE} must be ASCII with no spaces")
    return Address(shown, f"Bearer {key}" if key else None, (key,))


def _split(url: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and "@" not in parts.path
    except ValueError:
        usable = False
    if not usable or not _VISIBLE_ASCII.fullmatch(url):
        raise SettingError("the LLM URL must look like http://HOST:PORT/v1, with special characters percent-encoded")
    if parts.query or parts.fragment:
        raise SettingError(f"the LLM URL cannot hold ? or #; a key belongs in {KEY_VARIABLE}")
    return parts
