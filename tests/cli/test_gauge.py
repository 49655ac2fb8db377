import base64
import csv
import json
import re
import shutil
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from scipy.stats import linregress, t, ttest_1samp
from typer.testing import CliRunner

from edge.cli.main import app
from tests.lab.gauge.published import IMPEDANCES, VARIANCES, rows
from tests.pipeline.drawing import part, shot

COLUMNS = ["part", "operator", "trial", "value"]


@pytest.fixture
def run(tmp_path):
    def gauge(table, *options, columns=COLUMNS, tolerance=40):
        with (tmp_path / "study.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([columns, *table])
        arguments = [tmp_path / "study.csv", "--tolerance", tolerance, "--rules-only", *options]
        return CliRunner().invoke(app, ["gauge", *map(str, arguments)], env={"COLUMNS": "120"})

    return gauge


def reported(ran):
    assert ran.exit_code == 0, ran.stderr
    return json.loads(ran.stdout, parse_constant=pytest.fail)


def codes(report):
    return [warning["code"] for warning in report["warnings"]]


def test_published_study_gives_the_published_variances_in_any_order_of_rows(run):
    table = rows(IMPEDANCES)
    np.random.default_rng(0).shuffle(table)
    report = reported(run(table, "--json"))
    assert {name: own["variance"] for name, own in report["components"].items()} == pytest.approx(VARIANCES, abs=5e-4)
    assert report["grr_pct_tolerance"] == pytest.approx(100 * 6 * 1.804**0.5 / 40, abs=0.01)
    assert (report["repeatability"], report["reproducibility"]) == pytest.approx((0.511**0.5, 1.293**0.5), abs=1e-3)
    assert (report["rating"], report["distinct_categories"], report["bias"], codes(report)) == ("marginal", 7, None, [])
    assert report["guard_band"] == pytest.approx(2 * 1.804**0.5, abs=1e-3)


@pytest.mark.parametrize(("tolerance", "headline"), [(81, "ACCEPTABLE: .* 9.9 %"), (26, "UNACCEPTABLE: .* 31.0 %")])
def test_people_get_the_rating_first(run, tolerance, headline):
    assert re.match(headline, run(rows(IMPEDANCES), tolerance=tolerance).stdout)


def test_bias_is_tested_on_the_parts_and_widens_the_guard_band(run):
    means = IMPEDANCES.mean(axis=(1, 2))
    references = np.round(0.9 * means + 2, 1)
    table = [[*row, references[row[0] - 1] if row[1:3] == ["A", 1] else ""] for row in rows(IMPEDANCES)]
    report = reported(run(table, "--json", columns=[*COLUMNS, "Reference value"]))
    bias, interval = report["bias"], ttest_1samp(means - references, 0).confidence_interval()
    assert (bias["low"], bias["high"]) == pytest.approx(interval)
    assert bias["slope"] == pytest.approx(np.polyfit(references, means - references, 1)[0])
    assert bias["slope_high"] - bias["slope"] == pytest.approx(t.ppf(0.975, 8) * linregress(references, means).stderr)
    assert report["guard_band"] == pytest.approx(2 * report["grr"] + (means - references).max())
    assert codes(report) == ["biased"]


def steady_gauge(reads, truths, known=None):
    """Its R&R takes about 1 % of a tolerance of 25. The parts in `known`, or all, have their reference."""
    values = reads(np.array(truths, float))[:, None, None] + np.random.default_rng(1).normal(
        0, 0.04, (len(truths), 3, 3)
    )
    return [[*row, truths[row[0] - 1] if known is None or row[0] in known else ""] for row in rows(values)]


WIDE, SMALL, ALIKE = np.linspace(2, 24, 10), np.linspace(0.4, 4, 10), np.linspace(2, 2.01, 10)


@pytest.mark.parametrize(
    ("table", "rating", "reasons", "not_covered"),
    [
        (steady_gauge(lambda x: x, WIDE), "acceptable", "grr bias", ""),
        (steady_gauge(lambda x: 1.02 * x + 0.2, SMALL), "acceptable", "grr bias linearity", ""),
        (steady_gauge(lambda x: x / 2, WIDE), "unacceptable", "bias linearity", ""),
        (steady_gauge(lambda x: x / 2, SMALL), "unacceptable", "linearity", ""),
        (steady_gauge(lambda x: x / 2, SMALL, known=(1, 10)), "unacceptable", "linearity", ""),
        (steady_gauge(lambda x: x / 2 + 6.5, WIDE), "unacceptable", "linearity", ""),
        (steady_gauge(lambda x: 1.2 * x, SMALL), "marginal", "linearity", ""),
        (steady_gauge(lambda x: x - 3, WIDE), "marginal", "bias", ""),
        (steady_gauge(lambda x: x + 8, WIDE), "unacceptable", "bias", ""),
        (steady_gauge(lambda x: x + (x - 13) ** 2 / 20 - 2.5, WIDE), "marginal", "bias", "linearity"),
        (steady_gauge(lambda x: x / 2, SMALL, known=(5,)), "unproven", "linearity", "linearity"),
        (steady_gauge(lambda x: x / 2, ALIKE), "unproven", "linearity", "linearity"),
        (steady_gauge(lambda x: x, WIDE, known=(5,)), "acceptable", "grr bias", "linearity"),
        (steady_gauge(lambda x: x / 2, WIDE, known=()), "acceptable", "grr", "bias linearity"),
    ],
)
def test_bias_and_linearity_count_in_the_rating_or_are_said_not_to(run, table, rating, reasons, not_covered):
    report = reported(run(table, "--json", columns=[*COLUMNS, "True value"], tolerance=25))
    found = (" ".join(reason["code"] for reason in report[key]) for key in ("reasons", "not_covered"))
    assert (report["rating"], *found) == (rating, reasons, not_covered)


def test_parts_that_share_a_bias_are_guarded_by_its_mean(run):
    report = reported(run(steady_gauge(lambda x: x + 0.5, WIDE), "--json", columns=[*COLUMNS, "ref"]))
    assert report["guard_band"] == pytest.approx(2 * report["grr"] + report["bias"]["mean"])


def test_people_read_what_the_rating_leaves_out_right_under_it(run, tmp_path):
    lines = run(rows(IMPEDANCES), "--html", tmp_path / "r.html", tolerance=81).stdout.splitlines()
    assert lines[1].startswith("This rating does not cover bias, since no part has a reference")
    assert lines[1] in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_marks_that_may_be_thousands_are_taken_for_decimals_only_where_the_tolerance_agrees(run):
    table = [[*row[:3], f"{row[3]:g},{row[2]}00"] for row in rows(IMPEDANCES)]
    assert codes(reported(run(table, "--json"))) == ["decimal_mark_assumed"]
    ran = run(table, tolerance=40_000)
    assert (ran.exit_code, "--decimal" in ran.stderr) == (2, True)


def test_repeats_that_agree_exactly_prove_nothing(run):
    ran = run(rows(IMPEDANCES[:, :1, :1] + np.zeros((1, 3, 3))), "--json")
    report = reported(ran)
    assert (report["rating"], report["guard_band"], report["distinct_categories"]) == ("unproven", None, None)
    assert "warning: all repeats agree exactly" in ran.stderr


def test_one_operator_leaves_reproducibility_unmeasured(run):
    report = reported(run(rows(IMPEDANCES[:, :1]), "--json"))
    assert (report["reproducibility"], codes(report)) == (None, ["one_operator"])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (
            rows(IMPEDANCES)[:-1],
            "unbalanced: most parts have 3 trials by each operator, but part 10 by operator C has 2",
        ),
        (rows(IMPEDANCES)[3:], "part 1 by operator A has 0"),
        ([*rows(IMPEDANCES), [1, "a", 2, 5]], "lines 3 and 92 are both part 1, operator a, trial 2"),
        ([[f"{row[1]}{row[0]}", *row[1:]] for row in rows(IMPEDANCES)], "no part was measured by more than one"),
        (rows(IMPEDANCES[:1]), "only one part"),
        (rows(IMPEDANCES[:, :, :1]), "at least two trials"),
        (rows(IMPEDANCES * 0 + 2.5), "every reading is 2.5"),
    ],
)
def test_study_that_cannot_be_analysed_gets_one_line_naming_the_cause(run, table, message):
    ran = run(table, "--json")
    [line] = ran.stderr.splitlines()
    assert (ran.exit_code, ran.stdout, message in line) == (2, "", True), line


@pytest.mark.parametrize("tolerance", [0, -1, "nan", "inf"])
def test_tolerance_must_be_positive(run, tolerance):
    assert "--tolerance must be" in run(rows(IMPEDANCES), tolerance=tolerance).stderr


def test_page_stands_alone_and_shows_names_as_text(run, tmp_path):
    names = {"A": "<script>a</script>", "B": "$x^$ 夜勤", "C": "_c\x01"}
    table = [[row[0], names[row[1]], *row[2:], 30 + row[0]] for row in rows(IMPEDANCES)]
    assert run(table, "--html", tmp_path / "out" / "r.html", columns=[*COLUMNS, "ref"]).exit_code == 0
    page = (tmp_path / "out" / "r.html").read_text(encoding="utf-8")
    assert ("20.1 % of the tolerance" in page, "&lt;script&gt;a" in page, "<script" in page) == (True, True, False)
    assert "://" not in page
    plots = [ElementTree.fromstring(base64.b64decode(svg)) for svg in re.findall(r'base64,([^"]+)"', page)]
    assert (len(plots), "$x^$ 夜勤" in plots[1].itertext()) == (5, True)


def test_page_never_overwrites_the_readings(run, tmp_path):
    assert run(rows(IMPEDANCES), "--html", tmp_path / "study.csv").exit_code == 2
    assert (tmp_path / "study.csv").read_text().startswith("part,")


@pytest.fixture
def exposures(tmp_path):
    """Two parts with voids of about 1 % and 4 %, whose outline differs by a pixel between trials."""
    (tmp_path / "shots").mkdir()
    table = rows(np.zeros((2, 2, 2)))
    for seed, row in enumerate(table):
        side = 16 * row[0]
        cv2.imwrite(tmp_path / "shots" / f"{seed}.png", shot(part((60, 60, side, side + row[2] - 1)), 0.7, 2, seed))
        row[3] = f"shots\\{seed}.png"
    return table


@pytest.mark.parametrize("heading", ["image", "value"])
def test_images_are_measured_first(run, exposures, heading):
    report = reported(run(exposures, "--json", "--region", "part", columns=[*COLUMNS[:3], heading]))
    expected = [100 * 16 * part * (16 * part + trial - 1) / 160**2 for part, _, trial, _ in exposures]
    assert [reading["value"] for reading in report["readings"]] == pytest.approx(expected, abs=0.1)
    assert (report["recipe"]["name"], codes(report)) == ("part", ["small_study"])


def test_copy_of_an_image_is_not_a_repeat(run, exposures, tmp_path):
    cv2.imwrite(tmp_path / "shots" / "copy.bmp", cv2.imread(tmp_path / "shots" / "0.png"))
    shutil.copy(tmp_path / "shots" / "4.png", tmp_path / "shots" / "5.png")
    exposures[1][3] = "shots/copy.bmp"
    report = reported(run(exposures, "--json"))
    assert (report["rating"], codes(report)[0]) == ("unproven", "same_image")
    assert "lines 2 and 3, 6 and 7" in report["warnings"][0]["message"]


def test_image_that_gives_no_ratio_stops_the_study(run, exposures, tmp_path):
    assert "line 2: shots\\0.png: it has no region 'pad', only part" in run(exposures, "--region", "pad").stderr
    cv2.imwrite(tmp_path / "shots" / "2.png", np.zeros((64, 64), np.uint8))
    assert "line 4: shots\\2.png: nothing was measured: the frame is blank" in run(exposures).stderr
    (tmp_path / "shots" / "1.png").unlink()
    assert "line 3: shots\\1.png: " in run(exposures).stderr
