import cv2
import numpy as np
import pytest

from edge.lab.simulator.boards.ball_maps import ball_map
from edge.pipeline.regions.lattice import fit_lattice
from tests.pipeline.drawing import AIR, MATERIAL, codes, disc, inspect, shot

PITCH, RADIUS = 26, 8


def drawn(picture):
    """`picture` has a word for each row: o is a ball, _ a bare land, v a via and . nothing."""
    rows = picture.split()
    image = np.full(((len(rows) + 2) * PITCH, (len(rows[0]) + 2) * PITCH), float(AIR))
    marks = {"o": (RADIUS, MATERIAL), "_": (RADIUS - 1, AIR - 18), "v": (3, AIR - 40), ".": (0, AIR)}
    for row, word in enumerate(rows):
        for column, mark in enumerate(word):
            radius, level = marks[mark]
            image[disc(image.shape, (column + 1.5) * PITCH, (row + 1.5) * PITCH, radius)] = level
    return image


def inspected(image, recipe="ball-grid"):
    return inspect(shot(image, 0.8, 2), recipe)


def missing(result):
    (message,) = [reason.message for reason in result.reasons if reason.code == "missing_ball"]
    return message.removeprefix("no ball at ").split(";")[0]


def names(result):
    return [region.name for region in result.regions]


@pytest.mark.parametrize(
    "picture",
    [
        pytest.param("oooooo oooooo oo..oo oo..oo oooooo oooooo", id="cavity"),
        pytest.param(".ooo. ooooo ooooo ooooo .ooo.", id="corners"),
        pytest.param("ooo...ooo ooo...ooo ooo...ooo ooo...ooo", id="two banks"),
        pytest.param("ooooooo o.....o o.ooo.o o.ooo.o o.ooo.o o.....o ooooooo", id="thermal block"),
        pytest.param("o.o.o.o .o.o.o. o.o.o.o .o.o.o. o.o.o.o", id="staggered"),
        pytest.param("vvvvvv oooooo oovvoo oovvoo oooooo", id="vias in the gaps"),
        pytest.param("ooooo", id="one row"),
    ],
)
def test_sites_that_the_pattern_leaves_empty_are_not_missing(picture):
    result = inspected(drawn(picture))
    assert "missing_ball" not in codes(result) and "stray_ball" not in codes(result)
    assert len(result.regions) == picture.count("o")


@pytest.mark.parametrize(
    ("picture", "sites"),
    [
        pytest.param("ooooo ooooo oo.oo ooooo ooooo", "C3", id="the middle ball is its own mirror image"),
        pytest.param("oooooo oooooo oo...o oo..oo oooooo oooooo", "C5", id="beside a cavity"),
        pytest.param("o.o.o.o .o...o. o.o.o.o .o.o.o. o.o.o.o", "B4", id="staggered"),
        pytest.param("____ oooo oooo oooo", "A1, A2, A3, A4", id="first row"),
        pytest.param("ooo_ ooo_ ooo_", "A4, B4, C4", id="last column"),
        pytest.param("_oo_ oooo oooo _oo_", "A1, A4, D1, D4", id="corners with lands"),
        pytest.param("oo.oo oo.oo oo.oo oo.oo", "A3, B3, C3, D3", id="middle column"),
    ],
)
def test_missing_balls_are_named_and_outlined(picture, sites):
    result = inspected(drawn(picture))
    assert (result.verdict, missing(result)) == ("REVIEW", sites)
    (doubt,) = [doubt for doubt in result.doubts if doubt.code == "missing_ball"]
    assert len(doubt.boxes) == sites.count(",") + 1


def test_balls_below_a_missing_first_row_keep_their_names():
    assert names(inspected(drawn("___ ooo ooo"))) == ["B1", "B2", "B3", "C1", "C2", "C3"]


def test_staggered_balls_are_named_in_half_steps():
    assert names(inspected(drawn("o.o.o .o.o. o.o.o"))) == ["A1", "A3", "A5", "B2", "B4", "C1", "C3", "C5"]


def test_ball_off_the_grid_is_named_and_outlined():
    image = drawn("oooo. oooo. oooo. oooo.")
    image[disc(image.shape, 5.9 * PITCH, 2 * PITCH, RADIUS)] = MATERIAL
    result = inspected(image)
    assert (result.verdict, codes(result)) == ("REVIEW", ["stray_ball"])
    ((x0, y0, x1, y1),) = result.doubts[0].boxes
    assert ((x0 + x1) / 2, (y0 + y1) / 2) == pytest.approx((5.9 * PITCH, 2 * PITCH), abs=1.5)


def test_row_that_only_one_of_two_panels_lacks_is_missing():
    left, right = (shot(drawn(picture), 0.8, 2) for picture in ("ooo ooo ooo", "... ooo ooo"))
    result = inspect(np.hstack([left, np.zeros((len(left), 31), np.uint8), right]), "ball-grid")
    assert missing(result) == "A4, A5, A6"


def test_two_packages_need_not_share_a_lattice():
    one = drawn("oooo oooo oooo oooo")
    result = inspected(np.hstack([one, np.full((len(one), 13), AIR), np.roll(one, 11, axis=0)]))
    assert (result.doubts, len(set(names(result)))) == ((), 32)


def test_balls_on_no_grid_pass_only_by_their_number():
    image = np.full((300, 300), float(AIR))
    jitter = np.random.default_rng(0).uniform(-14, 14, (5, 5, 2))
    for x, y in (np.indices((5, 5)).T * 52 + 46 + jitter).reshape(-1, 2):
        image[disc(image.shape, x, y, RADIUS)] = MATERIAL
    assert codes(inspected(image)) == ["irregular_grid"]
    assert inspected(image, 'regions.find = "balls"\nregions.count = 25\nlimits.void_ratio_pct = 25').verdict == "PASS"


def test_grid_in_perspective_keeps_its_names():
    image = drawn("oooooooo oooooooo oooooooo ooooo.oo oooooooo oooooooo")
    corners = np.float32([(0, 0), (260, 0), (260, 208), (0, 208)])
    warp = cv2.getPerspectiveTransform(corners, np.float32([(28, 0), (262, 14), (290, 218), (0, 200)]))
    result = inspected(cv2.warpPerspective(image, warp, (290, 220), borderValue=AIR))
    assert (missing(result), names(result)[-1], len(result.regions)) == ("D6", "F8", 47)


@pytest.mark.parametrize("seed", range(30))
def test_every_ball_of_an_oblique_grid_is_on_its_lattice(seed):
    rng = np.random.default_rng(seed)
    side, tilt = rng.integers(8, 31), min(rng.uniform(0.3, 1.3), np.pi / 3)
    pattern = ("full", "depopulated", "staggered")[seed % 3]
    sites = ball_map(rng, pattern, side, side) @ (1, 1j) * np.exp(1j * rng.uniform(0, np.pi))
    magnified = 30 / (1 + sites.real * np.sin(tilt) / (3 * side))
    places = (sites.real * np.cos(tilt) + 1j * sites.imag) * magnified * np.exp(1j * rng.uniform(0, np.pi))
    lattice = fit_lattice(places + rng.normal(0, 0.3, (len(places), 2)) @ (1, 1j))
    assert len(lattice.members) == len(set(map(tuple, lattice.indices))) == len(places)
    assert np.abs(lattice.places_of(lattice.indices) - places).max() < 2
