from itertools import islice

import cv2
import numpy as np
import pytest

from edge.lab.simulator import simulate
from edge.lab.training.curriculum import SUBJECTS, simulated_crops
from edge.lab.training.examples import CROP_PX, TARGETS, WEIGHTS, Example, random_crop, sheets_of
from edge.pipeline.joint_types import BALL, PAD, PART


@pytest.mark.parametrize(("kind", "joint"), [("pad", PAD), ("ball-grid", BALL), ("part", PART)])
def test_targets_stay_on_their_pixels_through_scaling_turning_and_cropping(kind, joint):
    rng, sample = np.random.default_rng(0), simulate(kind, 0)
    shown = cv2.GaussianBlur(sample.voids // 2, (3, 3), 0.5) + rng.integers(40, 43, sample.voids.shape, np.uint8)
    image = np.where(cv2.dilate(sample.parts, np.ones((9, 9), np.uint8)), shown, sample.image)
    sheets = sheets_of(rng, Example(image, sample.parts, sample.voids, None, joint), 16)
    crops = np.stack([random_crop(rng, sheets) for _ in range(20)]).astype(float)
    taught = crops[:, WEIGHTS][:, 0] > 0
    assert np.corrcoef(-crops[:, 4][taught], crops[:, TARGETS][:, 0][taught])[0, 1] > 0.97


def test_unlabelled_cracks_are_not_taught_as_absent():
    rng, sample = np.random.default_rng(0), simulate("part", 0)
    for cracks, taught in ((None, False), (sample.cracks, True)):
        (sheet,) = sheets_of(rng, Example(sample.image, sample.parts, sample.voids, cracks, PART), 1)
        assert sheet[WEIGHTS][1].any() == taught


@pytest.mark.parametrize("subject", [*SUBJECTS, "look-alikes"])
def test_simulated_crops_are_finite_and_fixed_by_the_seed(subject):
    first, again = (np.stack(list(islice(simulated_crops(np.random.default_rng(1), subject), 30))) for _ in range(2))
    assert first.shape == (30, WEIGHTS.stop, CROP_PX, CROP_PX)
    assert np.isfinite(first).all()
    assert np.array_equal(first, again)
