"""The built-in casting recipe, on drawn radiographs."""

import numpy as np
import pytest

from edge.pipeline.result import outlines_of, region_mask
from tests.pipeline.drawing import codes, counted, disc, inspect, shot

SHAPE = (480, 640)
ROWS, COLUMNS = np.indices(SHAPE)
FIELD, WINDOW = disc(SHAPE, 320, 240, 340), disc(SHAPE, 470, 330, 75)


def wheel(*pores):
    """A wall with a rim, a rib and a window, through an intensifier. Pores are (x, y, radius, depth)."""
    thickness = 0.9 + 0.5 / (1 + np.exp((np.hypot(COLUMNS + 300, ROWS - 240) - 480) / 6))
    thickness += 0.25 * np.exp(-(((ROWS - 0.3 * COLUMNS - 30) / 9) ** 4))
    thickness *= ((np.hypot(COLUMNS - 470, ROWS - 330) - 75) / 12).clip(0, 1) ** 0.5
    for x, y, radius, depth in pores:
        thickness -= depth * np.sqrt((1 - ((COLUMNS - x) ** 2 + (ROWS - y) ** 2) / radius**2).clip(0))
    return shot(20 + 330 * np.exp(-thickness) * FIELD, 1.2, 2)


def test_sound_casting_that_fills_the_frame_passes():
    result = inspect(wheel(), "casting", rules_only=False)
    assert (result.verdict, len(result.regions)) == ("PASS", 1)


def test_burnt_out_air_and_the_intensifiers_border_are_no_part():
    part = region_mask(outlines_of(inspect(wheel(), "casting"))) > 0
    assert part[disc(SHAPE, 320, 240, 325) & ~WINDOW].mean() > 0.99
    assert part[~FIELD].mean() < 0.1 and part[WINDOW].mean() < 0.1


@pytest.mark.parametrize("pore", [(330, 300, 7, 0.05), (90, 250, 9, 0.08), (182, 300, 8, 0.12)], ids=str)
def test_pore_of_a_few_times_the_noise_fails_in_a_thin_wall_a_thick_one_and_on_the_step_between(pore):
    result = inspect(wheel(pore), "casting", rules_only=False)
    ((x0, y0, x1, y1),) = [finding.box for finding in counted(result)]
    assert result.verdict == "FAIL" and x0 < pore[0] < x1 and y0 < pore[1] < y1


def test_rules_alone_neither_pass_nor_fail_a_sound_casting():
    result = inspect(wheel(), "casting")
    assert result.verdict == "REVIEW" and "needs_model" in codes(result)


def test_rules_alone_fail_a_plain_pore():
    assert inspect(wheel((330, 300, 14, 0.4)), "casting").verdict == "FAIL"


@pytest.mark.parametrize("pore_level", [0, 9])
def test_flat_bright_ground_is_air_unless_it_shows_a_pore(pore_level):
    boss = disc(SHAPE, 200, 240, 120)
    frame = shot(190.0 - 110 * boss + pore_level * disc(SHAPE, 500, 200, 8), 1, 2)
    result = inspect(frame, "casting", rules_only=False)
    assert result.regions[0].area_px == pytest.approx(frame.size if pore_level else boss.sum(), rel=0.03)
    assert result.verdict == ("FAIL" if pore_level else "PASS")


def test_casting_that_is_mostly_black_does_not_pass():
    frame = shot(np.clip(7.0 * (COLUMNS - 560), -50, 200), 1, 2)
    result = inspect(frame, "casting", rules_only=False)
    assert result.verdict == "REVIEW"


@pytest.mark.parametrize("radius", [25, 45, 80])
def test_gross_cavity_in_a_wall_that_fills_the_frame_is_not_taken_for_air_or_a_bore(radius):
    frame = shot(90.0 + 0.02 * COLUMNS + 25 * disc(SHAPE, 300, 240, radius), 1.5, 2)
    assert inspect(frame, "casting", rules_only=False).verdict in ("FAIL", "REVIEW")


def test_bore_as_bright_as_the_air_is_no_pore():
    frame = shot(190.0 - 110 * (disc(SHAPE, 300, 240, 180) & ~disc(SHAPE, 300, 240, 28)), 1, 2)
    assert inspect(frame, "casting", rules_only=False).verdict == "PASS"
