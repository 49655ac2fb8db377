import numpy as np
import pytest

from edge import Inspector
from edge.files.labelled import Labelled
from edge.lab.evaluate.scoring import Hits, match, score_image


def boxes(*rows):
    return np.array(rows, np.int64).reshape(-1, 4)


def test_hit_needs_a_fifth_of_overlap():
    assert match(boxes([0, 0, 10, 10]), boxes([0, 0, 10, 2])).hits == 1
    assert match(boxes([0, 0, 10, 10]), boxes([0, 0, 9, 2])).hits == 0


def test_boxes_are_paired_one_to_one():
    one, two = boxes([0, 0, 10, 10]), boxes([0, 0, 10, 5], [0, 5, 10, 10])
    assert (match(one, two), match(two, one), match(one, boxes())) == (Hits(1, 2, 1), Hits(2, 1, 1), Hits(1, 0, 0))


@pytest.fixture(scope="module")
def inspected():
    """A part of 6,400 px with a void of 144 px, and its result."""
    parts, voids = np.zeros((2, 128, 128), np.uint8)
    parts[20:100, 20:100], voids[40:52, 40:52] = 255, 255
    noise = np.random.default_rng(0).normal(0, 1.5, parts.shape)
    image = (np.select([voids > 0, parts > 0], [120, 70], 220) + noise).astype(np.uint8)
    inspector = Inspector(rules_only=True)
    return inspector.inspect(image), Labelled(image, voids, parts), inspector.recipe


@pytest.mark.parametrize("with_parts", [True, False])
def test_true_labels_give_a_perfect_score(inspected, with_parts):
    result, labelled, recipe = inspected
    score = score_image(result, labelled if with_parts else Labelled(labelled.image, labelled.voids, None), recipe)
    assert score.true_pct == pytest.approx(2.25, abs=0.02)
    assert score.error_pp == pytest.approx(0, abs=0.1)
    assert (score.should_fail, score.inside_interval, score.kept) == (True, True, Hits(1, 1, 1))
    assert min(score.void_iou, score.region_iou) > 0.95


def test_missed_void_and_missed_region_count_against_the_result(inspected):
    result, labelled, recipe = inspected
    voids, parts = labelled.voids.copy(), labelled.parts.copy()
    voids[70:82, 70:82], parts[110:120, 110:120] = 255, 255
    score = score_image(result, Labelled(labelled.image, voids, parts), recipe)
    assert score.region_errors_pp == (pytest.approx(-2.25, abs=0.1), None)
    assert (score.inside_interval, score.kept) == (False, Hits(2, 1, 1))
    assert score.void_iou == pytest.approx(0.5, abs=0.03)


def test_without_parts_a_labelled_void_outside_the_found_regions_still_counts(inspected):
    result, labelled, recipe = inspected
    voids = np.zeros_like(labelled.voids)
    voids[106:120, 106:120] = 255
    score = score_image(result, Labelled(labelled.image, voids, None), recipe)
    assert (score.should_fail, score.region_errors_pp[1]) == (True, None)
    assert score.true_pct == pytest.approx(100 * 196 / 6596, abs=0.05)
