"""No command destroys what its output's place holds, unless --overwrite says so."""

import json
import shutil
from pathlib import Path

import cv2
import pytest
from typer.testing import CliRunner

from edge.cli.main import app
from edge.files.claims import claim_whole_file
from tests.lab.gauge.published import IMPEDANCES, rows
from tests.station.parts import BAD, GOOD

RECORDS = Path(__file__).parents[1] / "station/records/format-1"


@pytest.fixture(autouse=True)
def two_lots(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for lot, pixels in {"lot1": BAD, "lot2": GOOD}.items():
        Path(lot).mkdir()
        cv2.imwrite(f"{lot}/a.png", pixels)
    table = [["part", "operator", "trial", "value"], *rows(IMPEDANCES)]
    Path("study.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in table))
    shutil.copytree(RECORDS, "data")


def run(line):
    return CliRunner().invoke(app, line.split(), env={"VOIDGAUGE_RULES_ONLY": "1"})


def contents(folder="out"):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def assert_refused(line):
    before, ran = contents(), run(line)
    assert (ran.exit_code, ran.stdout, "--overwrite" in ran.stderr) == (2, "", True), ran.output
    assert contents() == before


@pytest.mark.parametrize(
    ("line", "name", "holds"),
    [
        ("inspect lot2 --csv", "out/tokens", "lot2/a.png,0,PASS"),
        ("export --data data --csv", "out/table.csv", "record_id,"),
        ("gauge study.csv --tolerance 40 --html", "out/study.html", "Gauge R&amp;R"),
    ],
)
def test_file_is_replaced_only_when_asked(line, name, holds):
    Path("out").mkdir()
    Path(name).write_text("camera-2 a-secret\n")
    assert_refused(f"{line} {name}")
    assert run(f"{line} {name} --overwrite").exit_code == 0
    assert holds in Path(name).read_text(encoding="utf-8") and len(contents()) == 1


def test_plot_is_not_drawn_over_an_image():
    shutil.copytree("lot1", "out")
    assert_refused("bench --size 128 --seconds 0.1 --plot out/a.png")


def test_another_lots_results_and_masks_are_replaced_only_when_asked():
    assert run("inspect lot1 --out out").exit_code == 1
    assert_refused("inspect lot2 --out out")
    assert_refused("inspect lot1 --out out --csv out/new.csv")
    assert_refused("demo --out out")
    assert run("inspect lot2 --out out --overwrite").exit_code == 0
    assert json.loads(Path("out/results.jsonl").read_text())["verdict"] == "PASS"
    assert not cv2.imread("out/voids/a.png").any()


def test_refused_table_leaves_the_folder_free_for_the_next_try():
    assert_refused("inspect lot2 --out out --csv study.csv")
    assert run("inspect lot2 --out out --csv out/table.csv").exit_code == 0


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("simulate --size 64 --count 3", "simulate --size 64 --count 2 --seed 1"),
        ("export --data data --out", "export --data data --verdict FAIL --out"),
    ],
)
def test_overwritten_folder_keeps_nothing_of_the_earlier_run_and_all_else(first, second):
    assert run(f"{first} out").exit_code == run(f"{second} fresh").exit_code == 0
    Path("out/images/mine.png").write_bytes(b"mine")
    assert_refused(f"{second} out")
    assert run(f"{second} out --overwrite").exit_code == 0
    assert contents() == contents("fresh") | {Path("images/mine.png"): b"mine"}


def test_demo_replaces_its_own_earlier_run():
    for _ in range(2):
        ran = run("demo")
        assert ran.exit_code == 0, ran.output
        assert len(Path("voidgauge-demo/results.jsonl").read_text().splitlines()) == 18


def test_model_is_replaced_only_when_asked_and_never_by_two_runs_at_once():
    pytest.importorskip("torch", reason="training needs the train extra")
    line = "train --from-simulator --steps 1 --out out/model.onnx"
    with claim_whole_file(Path("out/model.onnx"), overwrite=False) as save:
        second = run(f"{line} --overwrite")
        assert (second.exit_code, "another run is writing" in second.stderr) == (2, True)
        save(b"weights")
    assert_refused(line)
    assert run(f"{line} --overwrite").exit_code == 0
    assert b"voidgauge.format" in Path("out/model.onnx").read_bytes()
