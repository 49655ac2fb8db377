import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from edge.lab.simulator import simulate
from edge.pipeline.joint_types import BALL, PAD, PART
from edge.pipeline.segment.planes import natural_scale, view_of

SAMPLE = simulate("pad", 3, 96)


@given(gain=st.integers(1, 200), offset=st.integers(0, 10_000), scale=st.sampled_from([0.6, 1.0, 1.4]))
def test_planes_do_not_move_with_gain_offset_or_bit_depth(gain, offset, scale):
    deep = SAMPLE.image.astype(np.uint16) * gain + offset
    expected = view_of(SAMPLE.image, SAMPLE.parts, scale, PAD).planes()
    assert np.allclose(view_of(deep, SAMPLE.parts, scale, PAD).planes(), expected, atol=2e-3)


def test_pixels_outside_the_region_are_never_seen():
    planes = view_of(SAMPLE.image, SAMPLE.parts, 1, PAD).planes()
    assert not planes[:, SAMPLE.parts == 0].any()
    assert np.array_equal(view_of(SAMPLE.image & SAMPLE.parts, SAMPLE.parts, 1, PAD).planes(), planes)


def test_noise_is_measured_in_grey_levels_whatever_the_shading():
    image = np.random.default_rng(0).normal(1000, 20, (128, 128)) + 5 * np.arange(128)
    view = view_of(image.astype(np.uint16), np.full((128, 128), 255, np.uint8), 1, PART)
    assert view.noise == pytest.approx(20, rel=0.05)


@pytest.mark.parametrize("level", [0, 77, 255])
@pytest.mark.parametrize("scale", [0.7, 1])
def test_flat_region_has_no_detail(level, scale):
    planes = view_of(np.full((30, 30), level, np.uint8), np.full((30, 30), 255, np.uint8), scale, PAD).planes()
    assert np.abs(planes[:2]).max() < 0.01


def test_planes_keep_the_values_that_saved_models_were_trained_on():
    image = np.full((60, 60), 50, np.uint8)
    image[28:33, 28:33] = 150
    inside = np.full((60, 60), 255, np.uint8)
    contrast = (100 - 100 * 25 / 25**2) / 4
    expected = [1, contrast / (1 + contrast) ** 0.5, 1, 0]
    assert view_of(image, inside, 1, PART).planes()[:, 30, 30] == pytest.approx(expected, abs=1e-4)
    scales = [natural_scale(find, side**2) for find in (PART, BALL, PAD) for side in (10, 400)]
    assert scales == pytest.approx([1, 1, 2.5, 0.11, 1.5, 0.45])


@given(data=st.data())
def test_planes_equal_the_documented_formulas(data):
    shape = data.draw(st.tuples(st.integers(1, 40), st.integers(1, 40)))
    image, inside = data.draw(arrays(np.uint8, shape)), data.draw(arrays(bool, shape))
    view = view_of(image, inside.view(np.uint8), 1, PAD)
    sums, counts = (
        ndimage.uniform_filter(plane, 25, mode="constant") for plane in (1.0 * image * inside, 1.0 * inside)
    )
    contrast = (image - sums / counts.clip(1e-9)) / (4 * view.noise)
    expected = [((image - view.low) / view.span).clip(-1, 4), (contrast / np.sqrt(1 + abs(contrast))).clip(-8, 8), 1, 1]
    assert np.allclose(view.planes(), [plane * inside for plane in expected], atol=5e-3)
    assert not inside.any() or view.low == np.percentile(image[inside], 1, method="lower")


def test_planes_in_a_box_are_those_of_the_whole():
    view = view_of(SAMPLE.image, SAMPLE.parts, 1, PAD)
    assert np.allclose(view.planes_in((5, 40, 37, 72)), view.planes()[:, 40:72, 5:37], atol=1e-4)
