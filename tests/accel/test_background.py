import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from accel.morphology.background import envelope, opening
from accel.morphology.grids import NEAR_CELLS, PATCH_RANGE, copy_patch, grid_noise, halve, smooth
from accel.morphology.radial import flatten_ball
from tests.accel import reference


def grid_like(mask, rng):
    return rng.integers(0, 65535, mask.shape).astype(np.uint16)


@given(reference.masks(largest=24), reference.generators(), st.sampled_from([1, 2, 4, 16]))
def test_opening_matches_the_slow_one(mask, rng, window):
    grid = grid_like(mask, rng)
    assert np.array_equal(opening(grid, mask.view(np.uint8), window)[mask], reference.opening(grid, mask, window)[mask])


def test_a_grid_of_many_strips_and_bands_is_opened_and_smoothed_as_one():
    grid = grid_like(np.empty((400, 500)), np.random.default_rng(0))
    padded = np.pad(grid, 15, constant_values=65535)
    expected = ndimage.grey_opening(padded, (16, 16), mode="constant", cval=65535)[15:-15, 15:-15]
    assert np.array_equal(opening(grid, np.ones(grid.shape, np.uint8), 16), expected)
    weights = np.outer([1, 2, 1], [1, 2, 1])
    assert np.array_equal(smooth(grid), ndimage.convolve(grid.astype(int), weights, mode="nearest") // 16)


@given(reference.masks(largest=16), reference.generators())
def test_envelope_is_the_opening_by_a_window_as_large_as_the_grid(mask, rng):
    grid = grid_like(mask, rng)
    assert np.array_equal(envelope(grid, mask.view(np.uint8))[mask], reference.opening(grid, mask, 16)[mask])


@given(reference.masks(smallest=2), reference.generators())
def test_halving_and_smoothing_are_exact_means(mask, rng):
    grid, (height, width) = grid_like(mask, rng), np.array(mask.shape) // 2
    half, half_inside = halve(grid, mask.view(np.uint8))
    assert np.array_equal(half, grid[: 2 * height, : 2 * width].reshape(height, 2, width, 2).sum(axis=(1, 3)) // 4)
    assert np.array_equal(half_inside, mask[: 2 * height, : 2 * width].reshape(height, 2, width, 2).all(axis=(1, 3)))
    weights = np.outer([1, 2, 1], [1, 2, 1])
    assert np.array_equal(smooth(grid), ndimage.convolve(grid.astype(int), weights, mode="nearest") // 16)


@given(reference.images(smallest=4))
def test_patch_spans_fifteen_bits_either_way_up(image):
    low, high = int(image.min()), int(image.max())
    gain = (PATCH_RANGE << 15) // max(high - low, 1)
    crop = image[1:4, 2:4].astype(int)
    assert np.array_equal(copy_patch(image, 2, 1, 4, 4, low, gain), (crop - low) * gain >> 15)
    assert np.array_equal(copy_patch(image, 2, 1, 4, 4, high, -gain), (high - crop) * gain >> 15)


def test_noise_is_read_past_a_ramp_and_a_step():
    noise = np.random.default_rng(0).normal(0, 100, (120, 120))
    grid = (noise + 5000 + 40 * np.arange(120) + 3000 * (np.arange(120) > 60)).astype(np.uint16)
    assert grid_noise(smooth(grid), np.ones(grid.shape, np.uint8), NEAR_CELLS) == pytest.approx(0.375 * 100, rel=0.25)


def test_flattening_leaves_a_void_and_no_dome():
    y, x = np.mgrid[:60, :60]
    radius, void = np.hypot(x - 30, y - 30), np.hypot(x - 38, y - 30) < 5
    patch = (5000 + 10 * radius**2 + 2000 * void).astype(np.uint16)
    inside = (radius < 24).view(np.uint8)
    assert flatten_ball(patch, inside, 5.5) == pytest.approx(10 * (18**2 - 15**2), rel=0.15)
    assert np.ptp(patch[(inside > 0) & ~void]) < 300
    assert patch[void].mean() - patch[(inside > 0) & ~void].mean() == pytest.approx(2000, rel=0.1)
