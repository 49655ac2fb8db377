import csv
import json
import os
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image
from typer.testing import CliRunner

from edge.cli.main import app


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def part(void_side):
    """A part of 6,400 px with one square void: a side of 16 is 4 %, which fails."""
    image = np.full((128, 128), 220.0)
    image[20:100, 20:100], image[40 : 40 + void_side, 40 : 40 + void_side] = 70, 120
    return (image + np.random.default_rng(0).normal(0, 1.5, image.shape)).astype(np.uint8)


def put(name, pixels):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(cv2.imencode(".png", pixels)[1].tobytes())


def run(*arguments):
    return CliRunner().invoke(app, ["inspect", "--rules-only", *arguments])


def results(ran):
    return [json.loads(line) for line in ran.stdout.splitlines()]


def csv_rows(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_good_part_exits_0_and_a_voided_one_1():
    put("good.png", part(0))
    put("voided.png", part(16))
    assert run("good.png").exit_code == 0
    both = run(".")
    assert both.exit_code == 1
    assert "2 frames: 1 PASS, 1 FAIL" in both.stdout


def test_one_bad_file_gives_one_error_and_the_rest_go_on():
    put("in/a.png", part(0))
    put("in/c.png", part(16))
    Path("in/b.png").write_bytes(Path("in/a.png").read_bytes()[:500])
    Path("in/notes.txt").write_text("lot 7")
    ran = run("in", "missing.png", "--json")
    assert ran.exit_code == 2
    assert [(r["source"], r["verdict"]) for r in results(ran)] == [
        ("in/a.png", "PASS"),
        ("in/b.png", "ERROR"),
        ("in/c.png", "FAIL"),
        ("missing.png", "ERROR"),
    ]


def test_what_may_be_an_image_is_an_error():
    put("in/a.png", part(0))
    Image.fromarray(part(16)).save("in/b.tga")
    Path("in/c.img").write_bytes(part(16).tobytes())
    Path("in/IM4").write_bytes(part(16).astype("<u2").tobytes())
    ran = run("in", "--json")
    assert (ran.exit_code, [r["verdict"] for r in results(ran)]) == (2, ["PASS", "ERROR", "ERROR", "ERROR"])


def test_sidecars_are_counted_and_named_and_fail_no_run():
    put("in/a.png", part(0))
    for name in (*(f"{number}.json" for number in range(25)), "notes.txt", "Thumbs.db"):
        Path("in", name).write_bytes(b"{}")
    ran = run("in", "--json")
    assert (ran.exit_code, len(results(ran))) == (0, 1)
    assert "passed over 27 (no image): in/0.json, " in ran.stderr
    assert "in/9.json, in/notes.txt, in/Thumbs.db, 15 more .json" in ran.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["empty"], "no image found in empty"),
        (["a.png", "--recipe", "nonsense"], "ball-grid"),
        (["a.png", "--regions", "nowhere"], "no such folder"),
        (["a.png", "--out", "a.png"], "not a folder"),
        (["a.png", "--csv", "a.png"], "not a table"),
        (["a.png", "--csv", "empty"], "is a folder"),
        (["a.png", "--model", "a.onnx"], "rules"),
    ],
    ids=str,
)
def test_mistake_in_the_arguments_is_one_line_and_exit_2(arguments, cause):
    put("a.png", part(0))
    Path("empty").mkdir()
    before = Path("a.png").read_bytes()
    ran = run(*arguments)
    assert (ran.exit_code, ran.stdout) == (2, "")
    assert cause in ran.stderr.splitlines()[-1]
    assert "Traceback" not in ran.stderr
    assert Path("a.png").read_bytes() == before


def test_out_holds_the_results_and_the_masks_that_give_the_ratio():
    put("a.tif", part(16))
    ran = run("a.tif", "--json", "--out", "out")
    assert Path("out/results.jsonl").read_text() == ran.stdout
    voids, parts = (cv2.imread(f"out/{folder}/a.png", cv2.IMREAD_UNCHANGED) for folder in ("voids", "parts"))
    assert 100 * (voids > 0).sum() / (parts > 0).sum() == pytest.approx(results(ran)[0]["void_ratio_pct"], abs=0.001)
    assert cv2.imread("out/overlays/a.png").shape[1] >= 640


def test_every_page_and_namesake_gets_its_own_pictures():
    tifffile.imwrite("stack.tif", np.stack([part(0), part(16)]), photometric="minisblack")
    put("lot1/a.png", part(0))
    put("lot2/a.png", part(16))
    ran = run(".", "--json", "--out", "out")
    assert [(r["page"], r["verdict"]) for r in results(ran)] == [(0, "PASS"), (0, "FAIL"), (0, "PASS"), (1, "FAIL")]
    voided = {path.name: bool(cv2.imread(str(path)).any()) for path in Path("out/voids").iterdir()}
    assert voided == {"lot1_a.png.png": False, "lot2_a.png.png": True, "stack.png": False, "stack.page1.png": True}


def test_second_run_ignores_the_first_runs_output_and_leaves_no_stale_picture():
    put("a.png", part(0))
    run(".", "--out", "out")
    Path("a.png").write_bytes(b"")
    assert [r["verdict"] for r in results(run(".", "--out", "out", "--json", "--overwrite"))] == ["ERROR"]
    assert not list(Path("out").rglob("*.png"))


def test_refused_run_keeps_the_earlier_results():
    put("a.png", part(0))
    run("a.png", "--out", "out")
    assert run("a.png", "--out", "out", "--csv", "a.png", "--overwrite").exit_code == 2
    assert json.loads(Path("out/results.jsonl").read_text())["verdict"] == "PASS"


def test_given_regions_are_measured_and_a_missing_or_misfitting_mask_is_an_error():
    mask = np.zeros((128, 128), np.uint8)
    mask[24:64, 24:64] = mask[70:96, 24:96] = 1
    for name in "abc":
        put(f"{name}.png", part(16))
    put("masks/a.png", mask)
    put("masks/c.png", mask[:100])
    a, b, c = results(run(".", "--regions", "masks", "--json", "--csv", "table.csv"))
    assert [region["void_ratio_pct"] for region in a["regions"]] == pytest.approx([16, 0], abs=0.5)
    assert [r["reasons"][0]["code"] for r in (b, c)] == ["no_mask", "bad_mask"]
    rows = [(row["source"], row["verdict"], row["region_verdict"]) for row in csv_rows("table.csv")]
    assert rows == [
        ("a.png", "FAIL", "FAIL"),
        ("a.png", "FAIL", "PASS"),
        ("b.png", "ERROR", ""),
        ("c.png", "ERROR", ""),
    ]


def test_csv_keeps_a_name_from_running_as_a_formula():
    put('=1+1,"é".png', part(16))
    run(".", "--csv", "table.csv")
    [row] = csv_rows("table.csv")
    assert row["source"] == '\'=1+1,"é".png'
    assert float(row["void_ratio_pct"]) == pytest.approx(4, abs=0.2)


def test_name_that_is_not_utf8_reaches_every_output():
    put(os.fsdecode(b"caf\xe9.png"), part(0))
    ran = run(".", "--out", "out", "--csv", "table.csv")
    assert ran.exit_code == 0
    assert "caf\\xe9.png" in ran.stdout
    assert csv_rows("table.csv")[0]["source"] == "caf\\xe9.png"
    assert Path(os.fsdecode(b"out/overlays/caf\xe9.png")).is_file()
