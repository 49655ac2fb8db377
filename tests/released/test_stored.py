"""Records, recipes and a model that 0.1.0 wrote open whole. They may be measured better, so no reading is exact."""

import csv
import hashlib
import json

import cv2
import numpy as np
import pytest

import edge
from tests.released.samples import NAMES, bracket, printed, run
from tests.station.records.test_formats import holds


def stored_records(stored):
    return [json.loads(line) for line in (stored / "export.jsonl").read_text().splitlines()]


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_records_are_exported_as_they_were_each_time_that_they_are_opened(stored):
    expected = stored_records(stored)
    assert [record["verdict"] for record in expected] == ["PASS", "FAIL", "REVIEW", "ERROR"]
    for _ in range(2):
        assert holds(printed("export", "--data", stored / "records"), expected)


def test_exported_table_keeps_its_columns(stored):
    assert run("export", "--data", stored / "records", "--csv", stored / "now.csv").exit_code == 0
    assert holds(table(stored / "now.csv"), table(stored / "export.csv"))


def test_records_give_back_their_pixels_recipe_and_model(stored):
    assert run("export", "--data", stored / "records", "--serial", "SN2", "--out", stored / "out").exit_code == 0
    [image], [recipe], [model] = (list((stored / "out" / name).iterdir()) for name in ("images", "recipes", "models"))
    pixels, failed = cv2.imread(image, cv2.IMREAD_UNCHANGED), stored_records(stored)[1]
    assert pixels.dtype == np.uint16
    assert hashlib.sha256(pixels.astype("<u2").tobytes()).hexdigest() == failed["record"]["image_sha256"]
    assert model.read_bytes() == (stored / "line-4.onnx").read_bytes()
    [again] = printed("inspect", image, "--recipe", recipe, "--model", model)
    assert (again["verdict"], again["recipe"], again["model"]) == ("FAIL", failed["recipe"], failed["model"])


def test_records_are_replayed_with_their_own_recipe_and_model(stored):
    then = {record["id"]: record for record in stored_records(stored)}
    replayed = {result["id"]: result for result in printed("replay", "--data", stored / "records")}
    for id in ("f2", "f3"):
        assert (replayed[id]["recipe"], replayed[id]["model"]) == (then[id]["recipe"], then[id]["model"])
        assert replayed[id]["void_ratio_pct"] == pytest.approx(then[id]["void_ratio_pct"], rel=0.15)


@pytest.mark.parametrize(("name", "sha256"), NAMES["recipe_sha256"].items())
def test_recipe_is_valid_and_keeps_its_hash(stored, name, sha256):
    ran = run("recipe", stored / "recipes" / f"{name}.toml")
    assert (ran.exit_code, sha256 in ran.stdout) == (0, True), ran.output


@pytest.mark.parametrize(("radius_px", "verdict"), [(0, "PASS"), (7, "PASS"), (14, "FAIL")])
def test_taught_recipe_follows_the_part_and_judges_by_the_regions_own_limit(stored, radius_px, verdict):
    pixels, true_pct = bracket(radius_px, shift_px=(9, -6), seed=7)
    result = edge.Inspector(stored / "recipes/bracket.toml").inspect(pixels)
    [plate] = result.regions
    assert (result.verdict, plate.name, result.model.name) == (verdict, "plate", "line-4"), result.reasons
    assert plate.box == pytest.approx((39, 34, 139, 118), abs=1)
    assert plate.area_mm2 == pytest.approx(100 * 84 * 0.05**2, rel=0.03)
    assert plate.void_ratio_pct == pytest.approx(true_pct, rel=0.15, abs=0.05)


def test_model_is_used_and_finds_a_drawn_void(stored):
    pixels, true_pct = bracket(12, seed=8)
    result = edge.Inspector(model=stored / "line-4.onnx").inspect(pixels)
    sha256 = hashlib.sha256((stored / "line-4.onnx").read_bytes()).hexdigest()
    assert (result.model.name, result.model.sha256, result.degraded) == ("line-4", sha256, ())
    [void] = (finding for finding in result.findings if finding.counted)
    assert (result.verdict, void.kind, void.labelled_by) == ("FAIL", "void", "model")
    assert void.box == pytest.approx((62, 72, 87, 97), abs=2)
    assert result.void_ratio_pct == pytest.approx(true_pct * 8400 / (8400 + 24 * 34), rel=0.15)
