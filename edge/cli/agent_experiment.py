"""`voidgauge evaluate --agent`"""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import cast, get_args

from rich import box
from rich.console import Console
from rich.table import Table

from edge.cli.engine import Engine, build_inspector, explained
from edge.cli.folders import telling_passed_over
from edge.cli.investigate import open_agent_chat
from edge.cli.messages import EXIT_ERROR, printable, tell
from edge.cli.output import plain_console, progress_bar
from edge.files.labelled import MaskFolder, find_labelled
from edge.lab.investigate.episode import Agent
from edge.lab.investigate.experiment import Experiment, Row, run_experiment
from edge.lab.investigate.sandbox import check_sandbox
from edge.lab.investigate.terms import Setup
from edge.pipeline.errors import SetupError
from llm_bridge.errors import UnavailableError

REPORT_FORMAT = 1
_HEADINGS = ("Median\npp", "Largest\npp", "False\nPASS", "False\nFAIL", "REVIEW", "Turns", "Tokens", "Changed")


def evaluate_agent(
    labelled_set: Path, setups: str, *, recipe: str, regions: Path | None, repeats: int, as_json: bool, engine: Engine
) -> int:
    """Print the report and return the exit code. `setups` is `all`, or names with commas between them."""
    chosen = _parse_setups(setups)
    if engine.rules_only:
        raise SetupError("rules-only means no LLM; leave out either it or --agent")
    chat = open_agent_chat(engine.llm_url, engine.llm_model, engine.llm_timeout, insecure=engine.insecure)
    with telling_passed_over() as passed_over:
        images = find_labelled(labelled_set, passed_over)
    masks = MaskFolder(regions) if regions else None
    check_sandbox()
    try:
        llm = {"url": chat.address.url, "model": chat.probe()}
    except UnavailableError as error:
        raise SetupError(str(error)) from None
    inspector = build_inspector(replace(engine, llm_url=None, llm_model=None, llm_timeout=None), recipe)
    agents = [Agent(chat, setup) for setup in chosen]
    with explained(inspector), progress_bar(Console(stderr=True)) as progress:
        task = progress.add_task("", total=len(images) * len(agents) * repeats)
        experiment = run_experiment(images, inspector, agents, repeats, masks, lambda: progress.advance(task))
    if as_json:
        print(json.dumps({"format": REPORT_FORMAT, "llm": llm, **asdict(experiment)}))
    else:
        _print_report(experiment, llm["model"])
    for message in experiment.errors:
        tell(message)
    return EXIT_ERROR if experiment.errors else 0


def _parse_setups(text: str) -> Sequence[Setup]:
    known = get_args(Setup)
    names = list(dict.fromkeys(name.strip() for name in text.lower().split(",")))
    if names != ["all"] and not set(names) <= set(known):
        raise SetupError(f"--agent takes all, or some of {','.join(known)}, and not {text!r}")
    return cast(Sequence[Setup], known if names == ["all"] else names)


def _print_report(experiment: Experiment, model: str) -> None:
    table = Table("Set-up", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in _HEADINGS:
        table.add_column(heading, justify="right", overflow="fold")
    for row in experiment.rows:
        table.add_row(row.setup, *_cells(row, experiment.images))
    console = plain_console()
    sizes = f"Images: {experiment.images}. Repeats: {experiment.repeats}."
    console.print(printable(f"{sizes} Recipe {experiment.recipe.name}, LLM {model}."), end="\n\n")
    console.print(table)
    console.print("\nTurns and tokens are means. Changed: images whose verdict differed between runs.")
    if unmeasured := ", ".join(f"{row.unmeasured} ({row.setup})" for row in experiment.rows if row.unmeasured):
        console.print(f"Runs with no ratio, counted as 0 %: {unmeasured}.")


def _cells(row: Row, images: int) -> list[str]:
    errors = [f"{pp:.3f}" for pp in (row.ratio_error.median_pp, row.ratio_error.max_pp)]
    rates = [
        f"{rate.count}/{rate.of}" for rate in (row.verdicts.false_pass, row.verdicts.false_fail, row.verdicts.review)
    ]
    costs = (
        ["-"] * 3 if row.setup == "pipeline" else [f"{row.turns:.1f}", f"{row.tokens:,.0f}", f"{row.unsteady}/{images}"]
    )
    return [*errors, *rates, *costs]
