import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.lab.simulator.boards.families import GRID_FAMILIES, HELD_OUT_FAMILY, PAD_FAMILIES, simulate_board
from edge.pipeline.regions.learned.classes import PixelClass

FAMILIES = [*PAD_FAMILIES, *GRID_FAMILIES, HELD_OUT_FAMILY]


def board(family, seed, size=128, joint_px=None):
    return simulate_board(np.random.default_rng(seed), family, size, joint_px)


@given(family=st.sampled_from(FAMILIES), seed=st.integers(0, 2**62), size=st.integers(64, 140))
def test_the_labels_of_a_board_agree_with_each_other(family, seed, size):
    sample = board(family, seed, size)
    joint = PixelClass.BALL if family in GRID_FAMILIES else PixelClass.PAD
    assert sample.image.shape == sample.classes.shape == (size, size)
    assert np.array_equal(sample.parts > 0, sample.regions > 0)
    assert np.array_equal(sample.parts > 0, sample.classes == joint)
    assert not ((sample.voids | sample.cracks | sample.bare) & ~sample.parts).any()
    assert not (sample.voids & sample.bare).any()


def test_no_training_mix_holds_the_family_that_tests_the_networks():
    assert HELD_OUT_FAMILY not in PAD_FAMILIES | GRID_FAMILIES
    assert board(HELD_OUT_FAMILY, 0, joint_px=60).regions.max() == 3


@pytest.mark.parametrize("family", GRID_FAMILIES)
def test_each_listed_ball_lies_on_its_own_region_and_has_the_size_asked_for(family):
    sample = board(family, 3, 160, joint_px=14)
    inside = (np.abs(sample.balls[:, :2] - 80) < 70).all(axis=1)
    x, y = np.rint(sample.balls[inside, :2]).astype(int).T
    assert len(x) > 3
    assert np.array_equal(sample.regions[y, x], np.flatnonzero(inside) + 1)
    assert np.median(sample.balls[:, 2]) == pytest.approx(7, rel=0.15)


def test_boards_show_every_class():
    seen = set()
    for seed in range(40):
        seen |= set(np.unique(board(("qfn", "full")[seed % 2], seed, 80).classes))
    assert seen == set(PixelClass)
