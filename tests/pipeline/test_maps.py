import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from accel.scorer import load_scorer
from edge.lab.simulator import simulate
from edge.lab.training.held_out import shapes_of
from edge.pipeline.joint_types import BALL, JOINT_TYPES
from edge.pipeline.models import SHIPPED_MODEL
from edge.pipeline.segment import looks, maps
from edge.pipeline.segment.looks import LIKELY
from edge.pipeline.segment.maps import probability_maps


@pytest.fixture(scope="module")
def scorer():
    return load_scorer(SHIPPED_MODEL, "cpu")


def frame_maps(scorer, image, parts, find):
    both = np.zeros((2, *image.shape), np.uint8)
    for region in probability_maps(scorer, image, shapes_of(parts), JOINT_TYPES[find]):
        x0, y0, x1, y1 = region.box
        both[:, y0:y1, x0:x1] |= np.stack([region.voids, region.cracks])
    return both


def radiograph(thickness):
    signal = cv2.GaussianBlur(220 * np.exp(-thickness), (0, 0), 0.8)
    return np.random.default_rng(0).normal(signal, 2).round().astype(np.uint8)


def test_shipped_model_is_small_and_says_how_it_was_made(scorer):
    assert SHIPPED_MODEL.stat().st_size < 2_000_000
    assert '"data": "simulator"' in scorer.metadata["voidgauge.training"]


@pytest.mark.parametrize(
    ("kind", "find", "tolerance_pp"), [("part", "silhouettes", 0.15), ("ball-grid", "balls", 1), ("pad", "pads", 1.5)]
)
@pytest.mark.parametrize("size", [224, 640])
def test_shipped_model_measures_ordinary_frames(scorer, kind, find, tolerance_pp, size):
    errors_pp = []
    for seed in range(4):
        sample = simulate(kind, seed, size)
        found = frame_maps(scorer, sample.image, sample.parts, find)[0] >= LIKELY
        errors_pp.append(100 * (found.sum() - np.count_nonzero(sample.voids)) / np.count_nonzero(sample.parts))
    assert np.abs(errors_pp).mean() < tolerance_pp


def test_crack_is_a_crack_and_a_rib_is_nothing(scorer):
    thickness, crack = np.full((160, 160), 1.4), np.zeros((160, 160), np.uint8)
    cv2.polylines(crack, [np.array([(30, 30), (55, 42), (70, 65), (100, 72)])], False, 1, 2)
    thickness[110:125] += 0.4
    voids, cracks = frame_maps(scorer, radiograph(thickness - 0.6 * crack), np.ones_like(crack), "silhouettes")
    assert voids.max() < LIKELY
    assert (cracks[crack > 0] >= LIKELY).mean() > 0.8


def test_large_part_shows_both_a_tiny_and_a_huge_void(scorer):
    truth = np.zeros((900, 900), np.uint8)
    cv2.circle(truth, (500, 500), 130, 1, -1)
    cv2.circle(truth, (100, 100), 4, 1, -1)
    found = frame_maps(scorer, radiograph(1.4 - 0.6 * truth), np.ones_like(truth), "silhouettes")[0] >= LIKELY
    assert found[100, 100]
    assert (found != truth).sum() < 0.05 * truth.sum()


@pytest.mark.parametrize(("coarse_value", "added"), [(200, False), (255, True)])
def test_coarse_look_adds_only_a_void_that_it_is_sure_of(coarse_value, added):
    coarse = np.zeros((40, 40), np.uint8)
    coarse[10:20, 10:20] = coarse_value
    fine = np.zeros((160, 160), np.uint8)
    maps._add_missed_voids(fine, coarse)
    assert fine.any() == added


def test_tiles_leave_no_seam_and_bound_each_run(scorer, monkeypatch):
    sample = simulate("pad", 1, 800)
    whole = frame_maps(scorer, sample.image, sample.parts, "silhouettes")
    run, sizes = type(scorer).run, []
    monkeypatch.setattr(type(scorer), "run", lambda self, planes: sizes.append(planes[:, 0].size) or run(self, planes))
    monkeypatch.setattr(looks, "_TILE_PX", 448)
    tiled = frame_maps(scorer, sample.image, sample.parts, "silhouettes")
    assert max(sizes) <= 448**2
    assert np.abs(tiled.astype(int) - whole).max() <= 1


def test_ball_has_the_same_map_alone_as_in_a_batch(scorer):
    sample = simulate("ball-grid", 0, 512)
    balls = shapes_of(sample.parts)
    for index, together in enumerate(probability_maps(scorer, sample.image, balls, BALL)):
        (alone,) = probability_maps(scorer, sample.image, balls.take([index]), BALL)
        assert alone.box == together.box
        assert np.array_equal(alone.voids, together.voids)
    assert index == len(balls) - 1


def test_border_around_the_picture_changes_nothing(scorer):
    sample = simulate("pad", 2, 160)
    bordered = frame_maps(scorer, np.pad(sample.image, 37), np.pad(sample.parts, 37), "pads")
    assert np.array_equal(bordered[:, 37:-37, 37:-37], frame_maps(scorer, sample.image, sample.parts, "pads"))


@given(data=st.data(), find=st.sampled_from(["silhouettes", "balls", "pads"]))
def test_any_region_gets_maps_that_are_zero_outside_it(scorer, data, find):
    shape = data.draw(st.tuples(st.integers(1, 12), st.integers(1, 40)))
    parts = data.draw(arrays(bool, shape)).astype(np.uint8)
    assert not frame_maps(scorer, data.draw(arrays(np.uint16, shape)), parts, find)[:, parts == 0].any()
