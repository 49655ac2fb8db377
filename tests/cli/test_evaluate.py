import json
import shutil

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from edge.cli.main import app
from edge.pipeline.recipe import load_recipe
from edge.pipeline.recipe.text import recipe_text
from edge.pipeline.teach import teach


@pytest.fixture
def labelled_set(tmp_path):
    """Parts of 6,400 px: one sound, one with a void of 4 %, and one whose labelled void cannot be seen."""
    for name, labelled_side, contrast in [("sound", 0, 0), ("voided", 16, 50), ("[unseen]", 16, 0)]:
        parts, voids = np.zeros((2, 128, 128), np.uint8)
        parts[20:100, 20:100], voids[40 : 40 + labelled_side, 40 : 40 + labelled_side] = 1, 1
        image = 220.0 - 150 * parts + contrast * voids + np.random.default_rng(0).normal(0, 1.5, parts.shape)
        for folder, pixels in {"images": image.astype(np.uint8), "voids": voids, "parts": parts}.items():
            (tmp_path / folder).mkdir(exist_ok=True)
            cv2.imwrite(str(tmp_path / folder / f"{name}.png"), pixels)
    return tmp_path


def run(*arguments):
    return CliRunner().invoke(app, ["evaluate", "--rules-only", *map(str, arguments)], env={"COLUMNS": "200"})


@pytest.mark.parametrize("parts", ["labelled", "given", "found"])
def test_report_counts_the_unseen_void_against_the_product(labelled_set, parts):
    if parts != "labelled":
        shutil.move(labelled_set / "parts", labelled_set / "masks")
    ran = run(labelled_set, "--json", *(["--regions", labelled_set / "masks"] if parts == "given" else []))
    report = json.loads(ran.stdout)
    assert ran.exit_code == 0
    assert report["ratio_error"]["bias_pp"] == pytest.approx(-4 / 3, abs=0.1)
    assert (report["kept"]["recall"]["pct"], report["kept"]["precision"]["pct"]) == (50, 100)
    assert (report["verdicts"]["false_pass"]["count"], report["always_pass"]["false_pass"]["count"]) == (1, 2)
    assert report["worst"][0]["source"].endswith("[unseen].png")


def test_true_verdict_follows_the_recipe(labelled_set):
    (labelled_set / "loose.toml").write_text("format = 1\n[limits]\nvoid_ratio_pct = 10\n")
    report = json.loads(run(labelled_set, "--json", "--recipe", labelled_set / "loose.toml").stdout)
    assert report["verdicts"]["right"]["pct"] == 100


def test_compare_holds_each_variant_against_the_detector(labelled_set):
    rows = json.loads(run(labelled_set, "--json", "--compare").stdout)["compare"]
    assert [(row["variant"], row["detection"]["recall"]["count"], row["passes_gate"]) for row in rows] == [
        ("detector alone", 1, None),
        ("R1 + R2", 1, True),
        ("band", 1, True),
        ("rules only", 1, True),
    ]


def test_tables_show_rates_with_their_intervals(labelled_set):
    printed = run(labelled_set, "--compare").stdout
    assert "1/2 = 50.0 % [9.5, 90.5]" in printed
    assert "[unseen].png" in printed
    assert "R1 + R2" in printed


def test_unreadable_image_is_named_and_the_rest_are_scored(labelled_set):
    (labelled_set / "images/sound.png").write_bytes(b"")
    ran = run(labelled_set, "--json")
    assert (ran.exit_code, json.loads(ran.stdout)["images"]) == (2, 2)
    assert "sound.png: the file is empty" in ran.stderr


def test_detection_is_reported_by_void_size(labelled_set):
    pod = json.loads(run(labelled_set, "--json").stdout)["pod"]
    [size] = pod["curve"]
    assert (size["from_px"], size["to_px"], size["found"]["count"], size["found"]["of"]) == (16, 24, 1, 2)
    assert (pod["a90_95_px"], "at least 29" in pod["note"]) == (None, True)
    assert "Smallest size found 90 % of the time" in run(labelled_set).stdout


def test_labels_are_judged_by_the_limits_of_the_taught_region_on_them(labelled_set):
    square = {"shape": "rectangle", "name": "lid", "box": [20, 20, 100, 100]}
    reference = cv2.imread(str(labelled_set / "images" / "sound.png"))
    recipe = teach(load_recipe("part"), reference, [square], region_limits={"lid": {"void_ratio_pct": 6}})
    (labelled_set / "lid.toml").write_text(recipe_text(recipe), encoding="utf-8")
    report = json.loads(run(labelled_set, "--json", "--recipe", labelled_set / "lid.toml").stdout)
    assert (report["verdicts"]["right"]["count"], report["verdicts"]["false_pass"]["of"]) == (3, 0)
