"""Judges a model alone, without the rules, on labelled examples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from accel.scorer import Scorer
from accel.shapes import Mask, Shapes
from edge.lab.evaluate.figures import Detection, detection
from edge.lab.evaluate.scoring import match
from edge.lab.evaluate.truth import Pieces, labelled_void_boxes
from edge.lab.training.examples import Example, regions_of
from edge.pipeline.joint_types import JOINT_TYPES
from edge.pipeline.segment.looks import LIKELY
from edge.pipeline.segment.maps import probability_maps


@dataclass(frozen=True, slots=True)
class Standing:
    median_error_pp: float
    worst_error_pp: float
    void_iou: float
    """Over all the examples' pixels together."""
    voids: Detection


def judge(scorer: Scorer, examples: Sequence[Example]) -> Standing:
    errors_pp, hits, shared_px, either_px = [], [], 0, 0
    for example in examples:
        found = likely_voids(scorer, example)
        surplus_px = np.count_nonzero(found) - np.count_nonzero(example.voids)
        errors_pp.append(100 * abs(int(surplus_px)) / int(np.count_nonzero(example.parts)))
        hits.append(match(labelled_void_boxes(example.voids), Pieces.of(found).boxes))
        shared_px += int(np.count_nonzero(found & example.voids))
        either_px += int(np.count_nonzero(found | example.voids))
    iou = shared_px / either_px if either_px else 1.0
    return Standing(float(np.median(errors_pp)), max(errors_pp), iou, detection(hits))


def likely_voids(scorer: Scorer, example: Example) -> Mask:
    found = np.zeros_like(example.parts)
    for maps in probability_maps(scorer, example.image, shapes_of(example.parts), JOINT_TYPES[example.find]):
        x0, y0, x1, y1 = maps.box
        found[y0:y1, x0:x1][maps.voids >= LIKELY] = 255
    return found


def shapes_of(mask: Mask) -> Shapes:
    """Each connected piece as row runs."""
    pieces = []
    for (rows, columns), inside in regions_of(mask):
        y, x = np.nonzero(np.diff(inside != 0, prepend=False, append=False))
        pieces.append(np.stack([y[::2] + rows.start, x[::2] + columns.start, x[1::2] + columns.start], 1))
    return Shapes.of([runs.astype(np.int32) for runs in pieces])
