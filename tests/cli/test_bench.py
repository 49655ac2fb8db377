import json
import re
import socket

import cv2
import numpy as np
import pytest
import tifffile
from typer.testing import CliRunner

from edge.cli.bench_frames import MAX_PICTURES, own_pictures
from edge.cli.main import app
from edge.lab.simulator import simulate
from edge.lab.speed.scenes import SCENES
from tests.accel.test_scorer import write_model


def bench(*arguments):
    return CliRunner().invoke(app, ["bench", *map(str, arguments)])


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "voidgauge"


@pytest.fixture
def images(tmp_path):
    (folder := tmp_path / "images").mkdir()
    for name, size in (("a", 128), ("b", 200), ("c", 100)):
        cv2.imwrite(folder / f"{name}.png", simulate("part", 1, size).image)
    return folder


def test_sizes_a_line_on_own_images_and_recipe_and_leaves_no_records(tmp_path, images, cache, default_data):
    (images / "torn.png").write_bytes((images / "a.png").read_bytes()[:100])
    (tmp_path / "Strict.TOML").write_text("format = 1\n[limits]\nvoid_ratio_pct = 0\n", encoding="utf-8-sig")
    (tmp_path / "rival.toml").write_text('format = 1\nname = "Strict"\n')
    options = ("--recipe", tmp_path / "Strict.TOML", "--p99", 60_000, "--plot", tmp_path / "latency.PNG")
    run = bench("--images", images, *options, "--seconds", 0.1, "--rules-only", "--json")
    report = json.loads(run.stdout)
    assert (run.exit_code, report["recipe"], report["recorded"], report["scenes"]) == (0, "Strict", True, [])
    assert (report["pictures"], report["megapixels"], report["verdicts"]) == (3, [0.01, 0.04], {"FAIL": 6})
    assert "left out" in run.stderr and "torn.png" in run.stderr
    assert list(report["latency_ms"].values()) == sorted(report["latency_ms"].values())
    search = report["search"]
    assert 0 < search["highest_fps"] < search["held_fps"] <= search["flat_out_fps"]
    assert max(run["frames"] for run in search["runs"]) >= 300
    assert cv2.imread(str(tmp_path / "latency.PNG")).std() > 0
    assert not list(cache.iterdir()) and not default_data.exists()


def test_recipes_own_model_is_found_beside_it(tmp_path, images):
    write_model(tmp_path / "mine.onnx")
    (tmp_path / "own.toml").write_text('format = 1\nmodel = "mine.onnx"\n[limits]\nvoid_ratio_pct = 1\n')
    run = bench("--images", images, "--recipe", tmp_path / "own.toml", "--seconds", 0.1, "--no-records", "--json")
    report = json.loads(run.stdout)
    assert (run.exit_code, report["model"], report["recorded"]) == (0, "mine", False)


def test_leads_with_whole_scenes_beside_opencv():
    run = bench("--size", 500, "--seconds", 0.1, "--rules-only")
    table, line = run.stdout.split("Cameras on one trigger: 2; simulated pad frames")
    rows = {name: rest.split() for name, rest in re.findall(r"^(\S.*?) +0\.25 (.*)", table, re.MULTILINE)}
    assert (run.exit_code, list(rows), rows["200 balls"][0]) == (0, list(SCENES), "200")
    opencv_ms, ms, speed = map(float, rows["foam"][1:4])
    assert speed == pytest.approx(opencv_ms / ms, rel=0.05, abs=0.01)
    assert "locate" in table and "with --images" in line


def test_table_says_when_no_rate_holds_the_p99():
    run = bench("--kind", "part", "--size", 128, "--seconds", 0.1, "--rules-only", "--p99", 0)
    assert "Highest rate with a p99 within 0 ms: none of those tried" in run.stdout


def test_long_stack_is_sampled_up_to_the_limit(tmp_path, capsys):
    tifffile.imwrite(tmp_path / "stack.tif", np.zeros((MAX_PICTURES + 1, 8, 8), np.uint8))
    assert len(own_pictures([tmp_path])) == MAX_PICTURES
    assert f"a sample of {MAX_PICTURES} pictures" in capsys.readouterr().err


def test_service_that_is_not_there_is_a_clear_error():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        run = bench("--server", f"127.0.0.1:{unused.getsockname()[1]}")
    assert (run.exit_code, "is unavailable" in run.stderr) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--server", "127.0.0.1:1", "--rules-only"], "leave out either"),
        (["--server", "127.0.0.1:1", "--no-records"], "leave out either"),
        (["--images", ".", "--size", 256], "leave out either"),
        (["--recipe", "pad"], "--recipe is for --images"),
        (["--images", __file__], "none of the images can be read"),
        (["--scratch", __file__], "cannot keep the trial's records"),
        (["--fps", 10_000, "--seconds", 1000], "at most 2,000,000 frames"),
        (["--plot", "latency.doc"], ".png, .svg or .pdf"),
        (["--model", "missing.onnx"], "did not start: model missing.onnx: no such file"),
    ],
)
def test_bad_options_are_refused_with_the_cause(arguments, message):
    run = bench(*arguments)
    assert (run.exit_code, message in run.stderr) == (2, True)
