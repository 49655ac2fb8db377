import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from accel.order import percentile, sum_of_smallest
from accel.threshold import histogram, level_range, threshold_otsu
from edge.pipeline.image.pixels import as_frame
from tests.accel import reference


def otsu(image):
    counts = histogram(as_frame(image))
    return threshold_otsu(counts, *level_range(counts))


@given(reference.images())
def test_histogram_counts_every_level(image):
    counts = histogram(image)
    assert np.array_equal(counts, np.bincount(image.ravel(), minlength=256**image.itemsize))
    assert level_range(counts) == (image.min(), image.max())


@given(reference.images(largest=14))
def test_no_threshold_separates_better_than_otsus(image):
    threshold, dark, _ = otsu(image)
    best = max(reference.otsu_spread(image, level) for level in np.unique(image))
    assert reference.otsu_spread(image, threshold) == pytest.approx(best)
    assert dark == pytest.approx(image[image <= threshold].mean())


def test_two_levels_are_split_in_the_middle():
    assert otsu(np.array([[1000, 1000, 3001]], np.uint16)) == (2000, 1000, 3001)


def test_constant_image_is_all_dark():
    assert otsu(np.full((3, 3), 7, np.uint8)) == (7, 7, 7)


@given(st.lists(st.integers(-9, 9), min_size=1, max_size=50), st.integers(0, 100))
def test_percentile_is_the_value_of_that_rank(values, percent):
    rank = min(len(values) * percent // 100, len(values) - 1)
    assert percentile(np.array([*values, 99], np.int32), len(values), percent) == sorted(values)[rank]


@given(st.lists(st.integers(-(2**31), 2**31 - 1), max_size=50), st.integers(0, 50))
def test_sum_of_smallest_is_that_of_the_sorted_values(values, chosen):
    chosen = min(chosen, len(values))
    assert sum_of_smallest(np.array([*values, 0], np.int32), len(values), chosen) == sum(sorted(values)[:chosen])
