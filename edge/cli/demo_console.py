"""`voidgauge demo --web`: a console on a simulated line that keeps running."""

import signal
import time
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from edge.cli.demo_line import CAMERAS, FRAME_PX
from edge.cli.engine import Engine, build_inspector, warm_up
from edge.cli.messages import printable
from edge.cli.serve import open_web
from edge.files.out_folder import write_png
from edge.lab.simulator import Kind, simulate
from edge.pipeline.recipe import Limits, load_recipe, recipe_from
from edge.pipeline.recipe.text import recipe_keys, recipe_text
from edge.rpc.client import Client
from edge.rpc.server import Server
from edge.station.access import Access
from edge.station.frame import Frame
from edge.station.recipes import load_recipes
from edge.station.records.budget import Budget
from edge.station.records.recorder import Recorder, Recording
from edge.station.records.store import Place, Records
from edge.station.station import Station

# Each camera sends this many frames at once, so that the charts start with something to show, and then one a second.
HEAD_START, INTERVAL_S = 40, 1.0
FRAMES_PER_LOT = 500
SAMPLES_PER_CAMERA = 3
# The built-in limits are far from most simulated parts. These leave a few in doubt, for the review queue.
_LIMITS = {
    "part": Limits.model_validate({"void_ratio_pct": 2.5, "guard_band_pp": 0.2}),
    "ball-grid": Limits.model_validate({"void_ratio_pct": 27}),
    "pad": Limits.model_validate({"void_ratio_pct": 55, "guard_band_pp": 2}),
}
_RECORDING = Recording(station="demo", keep_all_images=True, budget=Budget(max_bytes=200 * 10**6))


def run_console(out: Path, port: int, engine: Engine) -> None:
    """Until Ctrl+C. Samples and taught recipes stay in `out`, and the records go when it ends."""
    inspector = build_inspector(engine)
    samples, recipes = out / "samples", out / "recipes"
    for folder in (samples, recipes):
        folder.mkdir(parents=True, exist_ok=True)
    for kind in CAMERAS:
        _provide(kind, samples, recipes)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        data = Path(stack.enter_context(TemporaryDirectory(prefix="voidgauge-demo-")))
        recorder = Recorder(stack.enter_context(Records(Place(data), create=True)), _RECORDING)
        station = Station(inspector, load_recipes(), recipe_folder=recipes, recorder=recorder)
        server = stack.enter_context(Server(station, "127.0.0.1:0"))
        web = stack.enter_context(open_web(station, f"127.0.0.1:{port}", Access()))
        warm_up(inspector)
        server.warm_up()
        print(f"The console is at {web.url}")
        print(f"{len(CAMERAS)} simulated cameras stream to {server.address}. Press Ctrl+C to stop.")
        print(f"Images for Try and Teach are in {printable(str(samples))}", flush=True)
        _run_line(stack.enter_context(Client(server.address)))


def _provide(kind: Kind, samples: Path, recipes: Path) -> None:
    """A recipe that is there already may have been taught in an earlier run."""
    for seed in range(SAMPLES_PER_CAMERA):
        if not (sample := samples / f"{kind}-{seed}.png").exists():
            write_png(sample, simulate(kind, seed, FRAME_PX).image)
    if not (file := recipes / f"{kind}.toml").exists():
        keys = recipe_keys(load_recipe(kind)) | {"limits": _LIMITS[kind]}
        file.write_text(recipe_text(recipe_from(keys)), encoding="utf-8")


def _run_line(client: Client) -> None:
    for number in count():
        for station, kind in enumerate(CAMERAS, 1):
            serial, lot = f"{kind[0].upper()}{station}-{number:06}", f"LOT-{station}{number // FRAMES_PER_LOT + 1:03}"
            image, now = simulate(kind, number, FRAME_PX).image, datetime.now(UTC)
            client.inspect(Frame(image, recipe=kind, id=serial, camera=kind, serial=serial, lot=lot, captured_at=now))
            time.sleep(INTERVAL_S / len(CAMERAS) if number >= HEAD_START else 0)
