"""Groups of options that several commands share, each a dataclass that reaches the command as one argument."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

Command = Callable[..., None]
ClusterOption = Annotated[
    str | None, typer.Option("--cluster", metavar="ADDRESS", help="Spread the work over this Dask scheduler's workers.")
]
# It has no variable, so that it cannot be in force unseen.
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace what an output file or folder holds.")]


def option(flag: str, help: str, metavar: str | None = None, **limits: Any) -> Any:
    """An option that can also be set by its VOIDGAUGE_ variable."""
    variable = f"VOIDGAUGE_{flag.removeprefix('--').replace('-', '_').upper()}"
    return typer.Option(flag, help=help, metavar=metavar, envvar=variable, **limits)


def with_options(name: str, group: type) -> Callable[[Command], Command]:
    """Show Typer the fields of `group` in place of the command's keyword-only parameter `name`."""
    options = inspect.signature(group).parameters

    def decorate(command: Command) -> Command:
        @wraps(command)
        def wrapper(**arguments: Any) -> None:
            given = group(**{field: arguments.pop(field) for field in options})
            command(**arguments, **{name: given})

        parameters: list[inspect.Parameter] = []
        for parameter in inspect.signature(command).parameters.values():
            parameters += options.values() if parameter.name == name else [parameter]
        vars(wrapper)["__signature__"] = inspect.Signature(parameters)
        wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return wrapper

    return decorate
