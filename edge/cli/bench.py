"""`voidgauge bench`"""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Literal

import typer

from edge.cli.connection import Connection, with_connection
from edge.cli.engine import Engine, with_engine
from edge.cli.messages import EXIT_ERROR, tell
from edge.cli.options import OverwriteOption
from edge.pipeline.errors import SetupError

# Different frames that the cameras cycle through. More is closer to a line, and slower to simulate.
FRAMES = 8
CAMERA = "bench"
MAX_FRAMES_A_RUN = 2_000_000


@with_engine
@with_connection
def bench(
    server: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Drive this service, unrecorded [default: start one].")
    ] = None,
    cameras: Annotated[int, typer.Option(metavar="N", min=1, max=64, help="Cameras, each on its own stream.")] = 2,
    fps: Annotated[float, typer.Option(metavar="N", min=0.1, max=10_000, help="Frames a second, per camera.")] = 10,
    size: Annotated[int, typer.Option(metavar="PX", min=128, max=4096, help="The side of a frame.")] = 1024,
    kind: Annotated[
        Literal["part", "ball-grid", "pad"], typer.Option(help="What the frames show, and the recipe that they name.")
    ] = "part",
    seconds: Annotated[float, typer.Option(metavar="S", min=0.1, max=86_400, help="The length of each run.")] = 10,
    p99: Annotated[
        float | None, typer.Option("--p99", metavar="MS", min=0, help="Also find the highest rate that holds this p99.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object, not a table.")] = False,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the latencies as PNG, SVG or PDF.")] = None,
    overwrite: OverwriteOption = False,
    *,
    connection: Connection,
    engine: Engine,
) -> None:
    """Measure a service's throughput and latency under simulated cameras."""
    from edge.cli import bench_report
    from edge.cli.own_service import own_service
    from edge.files.claims import claim_whole_file
    from edge.lab.simulator import simulate
    from edge.rpc.client import Client
    from edge.rpc.load import Line
    from edge.rpc.route import Route
    from edge.station.frame import Frame

    if server and engine != Engine(insecure=engine.insecure):
        raise SetupError("the engine options are for a service that bench starts; leave out either them or --server")
    if not cameras * fps * seconds <= MAX_FRAMES_A_RUN:
        raise SetupError(f"--cameras × --fps × --seconds must be at most {MAX_FRAMES_A_RUN:,} frames")
    if plot and not (plot.suffix.lower() in (".png", ".svg", ".pdf") and plot.parent.is_dir()):
        raise SetupError(f"--plot {plot}: name a .png, .svg or .pdf file in a folder that exists")
    with ExitStack() as stack:
        save = stack.enter_context(claim_whole_file(plot, overwrite=overwrite)) if plot else None
        access = connection.keywords() if server else {}
        dry_run = server is not None
        if not server:
            tell("starting a service; the first start after an install compiles the kernels and takes a minute")
            server, _ = stack.enter_context(own_service(engine))
        status = stack.enter_context(Client(server, **access)).status()
        if status.recording and not status.takes_dry_runs:
            raise SetupError("this service is of an earlier version, which would record the simulated frames as parts")
        images = [simulate(kind, seed, size).image for seed in range(FRAMES)]
        frames = [Frame(image, recipe=kind, camera=CAMERA, _dry_run=dry_run) for image in images]
        line = Line(Route(server, **access), frames, cameras)
        trial = line.run(cameras * fps, seconds)
        search = None if p99 is None or trial.first_error else (p99, *line.search(p99, seconds))
        report = bench_report.summary({"cameras": cameras, "size_px": size, "kind": kind}, status, trial, search)
        if as_json:
            print(json.dumps(report), flush=True)
        else:
            bench_report.show(report)
        if plot and save:
            save(bench_report.draw(report, trial, plot.suffix[1:].lower()))
    if trial.first_error:
        tell(f"frames were not inspected: {trial.first_error}")
        raise typer.Exit(EXIT_ERROR)
