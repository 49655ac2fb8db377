"""Checks the engine's options against each other, without importing a kernel."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from edge.pipeline.errors import SetupError
from edge.pipeline.loopback import refuse_in_clear
from llm_bridge.address import KEY_VARIABLE, parse_address
from llm_bridge.errors import SettingError

if TYPE_CHECKING:
    from llm_bridge.chat import Chat


def check_choices(*, rules_only: bool, device: str, model: str | Path | None) -> None:
    if device not in ("auto", "cpu", "cuda"):
        raise SetupError(f"device must be auto, cpu or cuda, not {device!r}")
    if rules_only and model is not None:
        raise SetupError("rules-only means no model; leave out one of the two")


def open_chat(
    url: str | None, model: str | None, timeout_s: float | None, *, rules_only: bool, insecure: bool
) -> "Chat | None":
    """None without a URL. The server is not contacted, so one that is down never stops a start."""
    if rules_only and (url or model or timeout_s is not None):
        raise SetupError("rules-only means no LLM; leave out either it or the LLM's URL, model and timeout")
    if not url:
        if model:
            raise SetupError("an LLM model is named, but not the URL of its server; add --llm-url")
        return None
    # The openai package takes a second to import.
    from llm_bridge.chat import Chat

    try:
        address = parse_address(url, os.environ.get(KEY_VARIABLE, ""))
        if address.authorization and not (address.encrypted or insecure):
            refuse_in_clear("the LLM's key or password", address.host, "use https://")
        return Chat(address, model, timeout_s)
    except SettingError as error:
        raise SetupError(str(error)) from None
