"""`voidgauge gauge`"""

import json
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from edge.cli.engine import Engine, RecipeOption, build_inspector, explained, with_engine
from edge.cli.messages import printable, tell
from edge.cli.options import OverwriteOption
from edge.pipeline.errors import SetupError

if TYPE_CHECKING:
    from edge.lab.gauge.numbers import Mark
    from edge.lab.gauge.readings import Reading
    from edge.lab.gauge.report import Report
    from edge.lab.gauge.study import Study
    from edge.pipeline.inspector import Inspector
    from edge.pipeline.result import Reason

_TOLERANCES = 1e-12, 1e12


@with_engine
def gauge(
    table: Annotated[
        Path, typer.Argument(metavar="READINGS.csv", help="Columns part, operator, trial, and value or image.")
    ],
    tolerance: Annotated[
        float, typer.Option(metavar="T", help="The upper limit less the lower one, in the readings' unit.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as one JSON object.")] = False,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the report with plots.")] = None,
    overwrite: OverwriteOption = False,
    decimal: Annotated[
        Literal["point", "comma"] | None, typer.Option(help="The decimal mark, where the numbers leave it open.")
    ] = None,
    recipe: RecipeOption = "part",
    region: Annotated[
        str | None, typer.Option(metavar="NAME", help="Take this region's ratio from each image, not the frame's.")
    ] = None,
    *,
    engine: Engine,
) -> None:
    """Run a crossed gauge R&R study on readings, or on images that are measured first.

    Exits with 0 when the study was analysed, whatever its rating, and otherwise with 2.
    """
    from edge.files.claims import claim_whole_file
    from edge.files.discovery import source_name

    if not _TOLERANCES[0] <= tolerance <= _TOLERANCES[1]:
        raise SetupError("--tolerance must be a positive number, from {:g} to {:g}".format(*_TOLERANCES))
    if html and html.suffix.lower() not in (".html", ".htm"):
        raise SetupError(f"--html must name a .html file, so that it cannot overwrite data, not {source_name(html)}")
    with claim_whole_file(html, overwrite=overwrite) if html else nullcontext() as save:
        try:
            study, report = _analysed(table, tolerance, decimal, engine, recipe, region)
        except SetupError as error:
            raise SetupError(f"{source_name(table)}: {error}") from None
        if save:
            from edge.lab.gauge.page import page

            save(page(report, study, source_name(Path(table.name))).encode())
    if as_json:
        print(json.dumps(report.to_dict()))
    else:
        _print(report)
    for warning in report.warnings:
        tell(f"warning: {warning.message}")


def _analysed(
    table: Path, tolerance: float, decimal: "Mark | None", engine: Engine, recipe: str, region: str | None
) -> "tuple[Study, Report]":
    from edge.lab.gauge.images import same_image
    from edge.lab.gauge.readings import read_readings
    from edge.lab.gauge.report import build_report
    from edge.lab.gauge.study import lay_out

    readings, warnings = read_readings(table, decimal)
    study = lay_out(readings)
    if numbers := [reading.value for reading in readings if reading.value is not None]:
        warnings += same_image(readings, [reading.image for reading in readings])
        return study, build_report(study, readings, numbers, tolerance, warnings)
    # An LLM never moves the ratio.
    inspector = build_inspector(replace(engine, llm_url=None, llm_model=None, llm_timeout=None), recipe)
    numbers = _measured(readings, table.parent, inspector, region, warnings)
    report = build_report(study, readings, numbers, tolerance, warnings)
    return study, replace(report, recipe=inspector.recipe.identity, model=inspector.status().model)


def _measured(
    readings: "list[Reading]", folder: Path, inspector: "Inspector", region: str | None, warnings: "list[Reason]"
) -> list[float]:
    """Adds to `warnings`."""
    from rich.console import Console

    from edge.cli.output import progress_bar
    from edge.lab.gauge.images import image_warnings, measure_images

    with explained(inspector), progress_bar(Console(stderr=True)) as progress:
        measured = list(progress.track(measure_images(readings, folder, inspector, region), total=len(readings)))
    warnings += (*image_warnings(readings, measured, region), *inspector.status().degraded)
    return [one.ratio_pct for one in measured]


def _print(report: "Report") -> None:
    from edge.cli.output import plain_console
    from edge.cli.text_table import text_table
    from edge.lab.gauge import tables

    console = plain_console()
    console.print(*filter(None, (tables.headline(report), tables.scope(report))), sep="\n", end="\n\n", soft_wrap=True)
    for name, text in tables.facts(report):
        console.print(printable(f"{name}: {text}"), soft_wrap=True)
    for rows in (tables.components(report), tables.anova(report)):
        console.print()
        console.print(text_table(*rows))
    if note := tables.pooling(report):
        console.print(note)
