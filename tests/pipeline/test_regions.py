import cv2
import numpy as np
import pytest

from edge.pipeline.recipe.shapes import row_name
from edge.pipeline.result import outlines_of, region_mask
from tests.pipeline.drawing import AIR, MATERIAL, VOID, codes, disc, grid, inspect, part, shot

NAMES = [f"{row}{column}" for row in "ABCD" for column in range(1, 6)]


def names(result):
    return [region.name for region in result.regions]


def test_several_parts_are_judged_each_on_its_own():
    image = np.hstack([part(), np.roll(part((90, 90, 25, 25)), -3, axis=0)])
    result = inspect(shot(image, noise=2))
    assert [(region.name, region.verdict) for region in result.regions] == [("part-1", "PASS"), ("part-2", "FAIL")]
    assert (result.verdict, result.void_ratio_pct) == ("FAIL", pytest.approx(100 * 625 / (2 * 160**2), abs=1e-3))


def test_given_regions_are_the_denominator():
    mask = np.zeros((224, 224), bool)
    mask[40:90, 40:90], mask[120:180, 120:180] = True, True
    result = inspect(shot(part((60, 60, 10, 10), (100, 100, 10, 10)), noise=2), regions=mask)
    assert [(region.area_px, region.void_ratio_pct) for region in result.regions] == [(2500, 4), (3600, 0)]


def test_given_region_may_fill_the_frame():
    frame = shot(part((100, 100, 6, 6), level=100), noise=4)[32:192, 32:192]
    result = inspect(frame, "pad", regions=np.ones(frame.shape))
    assert (result.verdict, result.void_ratio_pct) == ("PASS", pytest.approx(100 * 36 / 160**2, abs=0.02))


@pytest.mark.parametrize("turn", [0, 4, -12])
def test_balls_are_named_by_row_and_column_without_vias_or_traces(turn):
    image = grid()
    image[disc(image.shape, 3 * 44 + 2, 2 * 44, 8)] = VOID
    for x in (66, 110, 154, 198):
        for y in (66, 110, 154):
            cv2.circle(image, (x, y), 4, 90, 2)
    cv2.line(image, (44, 176), (10, 210), MATERIAL, 5)
    cv2.line(image, (176, 44), (220, 44), MATERIAL, 4)
    turned = cv2.warpAffine(image, cv2.getRotationMatrix2D((132, 110), turn, 1), (264, 220), borderValue=AIR)
    result = inspect(shot(turned, 0.8, 2), "ball-grid")
    assert names(result) == NAMES
    assert [region.area_px for region in result.regions] == pytest.approx([613] * 20, rel=0.04)
    voided = {region.name: region.void_ratio_pct for region in result.regions if region.void_ratio_pct}
    assert voided == {"B3": pytest.approx(100 * 197 / 613, abs=2)}
    assert result.verdict == "FAIL"


@pytest.mark.parametrize(
    ("skip", "missing"), [([(1, 2)], "B3"), ([(0, 0)], "A1"), ([(row, 1) for row in range(4)], "A2, B2, C2, D2")]
)
def test_missing_balls_are_named(skip, missing):
    frame = shot(grid(skip=skip), 0.8, 2)
    result = inspect(frame, "ball-grid")
    assert (result.verdict, codes(result)) == ("REVIEW", ["missing_ball"])
    assert f"no ball at {missing};" in result.reasons[0].message
    assert inspect(frame, f'regions.find = "balls"\nregions.count = {20 - len(skip)}').verdict == "PASS"


def test_wrong_region_count_is_never_pass():
    result = inspect(shot(part(), noise=2), "regions.count = 2")
    assert (result.verdict, codes(result), result.void_ratio_pct) == ("REVIEW", ["region_count"], 0)


def test_gutters_between_panels_are_ordinary():
    panel = shot(grid(), 0.8, 2)
    result = inspect(np.hstack([panel, np.zeros((220, 44), np.uint8), panel]), "ball-grid")
    assert (result.verdict, len(result.regions), names(result)[-1]) == ("PASS", 40, "D10")


@pytest.mark.parametrize("void_x", [50, 42, 58])
@pytest.mark.parametrize("trace", [np.s_[:, 50:], np.s_[:, 50:70], np.s_[40:60, :]])
@pytest.mark.parametrize(("blur", "noise"), [(0, 0), (0.8, 2)])
def test_dark_trace_across_half_of_a_ball_leaves_nine_percent(void_x, trace, blur, noise):
    image = np.full((100, 100), 220.0)
    image[disc(image.shape, 50, 50, 20)], image[disc(image.shape, void_x, 50, 6)] = 90, 150
    image[trace] *= 0.65
    (ball,) = inspect(shot(image, blur, noise), "ball-grid").regions
    assert ball.void_ratio_pct == pytest.approx(9, abs=1)


@pytest.mark.parametrize(("void_radius", "offset"), [(6, 0), (6, 10), (10, 5), (14, 0)])
def test_spherical_void_in_a_spherical_ball(void_radius, offset):
    y, x = np.mgrid[:100, :100] - 50

    def chord(dx, radius):
        return 2 * np.sqrt(np.maximum(radius**2 - (x - dx) ** 2 - y**2, 0))

    image = 230 * np.exp(-0.04 * (chord(0, 22) - chord(offset, void_radius)))
    (ball,) = inspect(shot(image, 0.8, 1.5), "ball-grid").regions
    assert ball.void_ratio_pct == pytest.approx(100 * (void_radius / 22) ** 2, abs=2)


def test_rows_skip_the_letters_that_package_drawings_skip():
    assert [row_name(row) for row in (0, 8, 19, 20, 41)] == ["A", "J", "Y", "AA", "BB"]


@pytest.mark.parametrize("void_level", [VOID, AIR])
def test_pad_more_than_half_void_is_found_among_its_leads(void_level):
    image = part()
    for place in range(40, 185, 16):
        image[place : place + 8, 4:26] = image[place : place + 8, 198:220] = image[4:26, place : place + 8] = MATERIAL
    image[192:, 108:116] = MATERIAL
    voids = np.any([disc(image.shape, x, y, 36) for x in (73, 151) for y in (73, 151)], axis=0)
    image[voids] = void_level
    result = inspect(shot(image, 0.8, 2), "pad")
    found = region_mask(outlines_of(result)) > 0
    assert names(result) == ["pad"]
    assert np.count_nonzero(found != (part() == MATERIAL)) < 0.02 * 160**2
    assert (result.verdict, result.void_ratio_pct) == ("FAIL", pytest.approx(100 * voids.sum() / 160**2, abs=1.5))


def test_each_large_pad_is_a_region():
    image = np.hstack([part(), part((80, 80, 40, 40))])
    result = inspect(shot(image, 0.8, 2), "pad")
    assert names(result) == ["pad-1", "pad-2"]
    assert [region.void_ratio_pct for region in result.regions] == pytest.approx([0, 6.25], abs=0.15)
