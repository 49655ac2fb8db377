"""`voidgauge simulate`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from edge.cli.messages import printable
from edge.cli.options import OverwriteOption

_OWN_NAMES = dict.fromkeys(("images", "voids", "parts", "cracks"), r"\d{4,6}\.png")


def simulate(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A new or empty folder.")],
    kind: Annotated[Literal["part", "ball-grid", "pad", "casting"], typer.Option(help="What is X-rayed.")] = "part",
    count: Annotated[int, typer.Option(min=1, max=1_000_000, help="The number of images.")] = 20,
    size: Annotated[int, typer.Option(min=64, max=4096, help="Their width and height in pixels.")] = 256,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same set.")] = 0,
    varied: Annotated[bool, typer.Option("--varied", help="Draw the hard frames that the model learns from.")] = False,
    overwrite: OverwriteOption = False,
) -> None:
    """Write a labelled set of simulated X-rays: images/, voids/, parts/ and cracks/."""
    from rich.console import Console

    from edge.cli.output import progress_bar
    from edge.files.claims import claim_folder, remove_earlier
    from edge.files.out_folder import write_png
    from edge.lab import simulator

    digits = max(len(str(count - 1)), 4)
    with claim_folder(out, overwrite=overwrite), progress_bar(Console(stderr=True)) as progress:
        remove_earlier(out, _OWN_NAMES)
        for index in progress.track(range(count)):
            # Sets with different seeds share no frame.
            sample = simulator.simulate(kind, (seed << 32) + index, size, varied=varied)
            pictures = {"images": sample.image, "voids": sample.voids, "parts": sample.parts, "cracks": sample.cracks}
            for folder, picture in pictures.items():
                (out / folder).mkdir(parents=True, exist_ok=True)
                write_png(out / folder / f"{index:0{digits}}.png", picture)
    print(f"Wrote {count} labelled {kind} images to {printable(str(out))}")
