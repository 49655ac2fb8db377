"""What every table of a recipe has in common."""

from collections.abc import Container
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

MAX_FAULTS_TOLD = 10

Percent = Annotated[float, Field(ge=0, le=100)]
Count = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


def faults_text(error: ValidationError, tags: Container[str]) -> str:
    """Each fault with its key. Pydantic puts a list item's tag after its number, where the file has no such key."""
    faults = []
    for fault in error.errors()[:MAX_FAULTS_TOLD]:
        steps = zip(("", *fault["loc"]), fault["loc"], strict=False)
        key = ".".join(str(step) for before, step in steps if not (isinstance(before, int) and step in tags))
        problem = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"].removeprefix("Value error, ")
        faults.append(f"{key}: {problem}" if key else problem)
    return "; ".join(faults)
