import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.lab.simulator import KINDS, simulate


def ratio_pct(sample):
    return 100 * np.count_nonzero(sample.voids) / np.count_nonzero(sample.parts)


@given(kind=st.sampled_from(KINDS), seed=st.integers(0, 2**62), size=st.integers(64, 160), varied=st.booleans())
def test_masks_fit_the_image_and_each_other(kind, seed, size, varied):
    sample = simulate(kind, seed, size, varied=varied)
    assert sample.image.dtype in (np.uint8, np.uint16)
    for mask in (sample.parts, sample.voids, sample.cracks):
        assert mask.shape == sample.image.shape == (size, size)
        assert mask.dtype == np.uint8 and set(np.unique(mask)) <= {0, 255}
    assert not ((sample.voids | sample.cracks) & ~sample.parts).any()
    assert not (sample.voids & sample.cracks).any()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("varied", [False, True])
def test_seed_fixes_the_frame(kind, varied):
    first, again, other = (simulate(kind, seed, 96, varied=varied).image for seed in (5, 5, 6))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("kind", ["part", "ball-grid", "pad"])
def test_air_is_brighter_than_voids_and_voids_than_the_material_beside_them(kind):
    sample = simulate(kind, 0)
    beside = cv2.dilate(sample.voids, np.ones((5, 5), np.uint8)) & ~sample.voids & sample.parts
    air, voids, material = (sample.image[mask > 0].mean() for mask in (~sample.parts, sample.voids, beside))
    assert air > voids > material


@pytest.mark.parametrize(("kind", "limit_pct"), [("part", 1.5), ("pad", 50)])
def test_ordinary_frames_fall_on_both_sides_of_the_built_in_limit(kind, limit_pct):
    over = sum(ratio_pct(simulate(kind, seed)) > limit_pct for seed in range(24))
    assert 2 <= over <= 16


def test_varied_pads_run_from_void_free_to_mostly_void():
    ratios = [ratio_pct(simulate("pad", seed, 128, varied=True)) for seed in range(60)]
    assert min(ratios) == 0 and max(ratios) > 55


@pytest.mark.parametrize(
    ("arguments", "reason"), [(("die", 0), "unknown kind"), (("pad", -1), "seed"), (("pad", 0, 8), "size must be")]
)
def test_bad_arguments_are_refused(arguments, reason):
    with pytest.raises(ValueError, match=reason):
        simulate(*arguments)
