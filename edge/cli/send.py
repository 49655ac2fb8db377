"""`voidgauge send`"""

from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.connection import DEFAULT_ADDRESS, Connection, ServerOption, with_connection
from edge.cli.messages import tell
from edge.pipeline.errors import FrameError

if TYPE_CHECKING:
    from edge.pipeline.result import Identity, Result
    from edge.rpc.client import Client


@with_connection
def send(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", readable=False, help="Image files or folders.")],
    server: ServerOption = DEFAULT_ADDRESS,
    recipe: Annotated[
        str | None, typer.Option(metavar="NAME", help="One of the service's recipes [default: the service's choice].")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON result per line.")] = False,
    *,
    connection: Connection,
) -> None:
    """Have a running service measure the voids in image files.

    Exits with 0 when all pass, 1 on any FAIL or REVIEW, and 2 on any ERROR, when no image is found or when the
    service cannot be reached.
    """
    from edge.cli.folders import images_in
    from edge.cli.output import show_results

    images = images_in(paths)
    with connection.client(server) as client:
        status = client.status()
        if not status.ready:
            tell("the service is not ready; if it is warming up, results follow when it has finished")
        identity = {offered.name: offered for offered in status.recipes}.get(recipe or status.default_recipe or "")
        code = show_results(_results(client, images, recipe, identity), as_json=as_json, files=len(images))
    raise typer.Exit(code)


def _results(
    client: "Client", images: list[Path], recipe: str | None, identity: "Identity | None"
) -> "Iterator[Result]":
    """Files are decoded here, as `inspect` decodes them, so that each page is one frame with the same result."""
    from edge.files.discovery import source_name
    from edge.files.images import read_pages
    from edge.pipeline.result import error_result
    from edge.station.frame import Frame

    # For each page in turn: its ERROR when it could not be read, or None when the service answers for it.
    pages: deque[Result | None] = deque()

    def frames() -> Iterator[Frame]:
        for image in images:
            source = source_name(image)
            for page, pixels in enumerate(read_pages(image)):
                id = f"{source}#{page}" if page else source
                if isinstance(pixels, FrameError):
                    pages.append(
                        error_result(pixels.code, str(pixels), id=id, source=source, page=page, recipe=identity)
                    )
                else:
                    pages.append(None)
                    yield Frame(pixels, recipe=recipe, id=id, source=source, page=page)

    for result in client.stream(frames()):
        yield from iter(pages.popleft, None)
        yield result
    yield from filter(None, pages)
