"""Asks a model where the voids and cracks of each region are, at the scales that suit its kind."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from accel.labelling import paint
from accel.scorer import OUTPUT_PLANES, Scorer
from accel.shapes import Box, Image, Mask, Runs, Shapes
from accel.statistics import extents
from edge.pipeline.joint_types import JointType
from edge.pipeline.segment.focus import Focus, windows_of
from edge.pipeline.segment.looks import BATCH_PX, LIKELY, Look, Pair, run_looks
from edge.pipeline.segment.planes import natural_scale, resized, view_of

# A part whose area has a longer root than this is seen again, smaller, for voids too large to recognise at full size.
_WHOLE_SIDE_PX, _COARSER = 280, 0.25
# The smaller look adds a void of at least this area in its own pixels, when the larger saw under this share of it.
_COARSE_VOID_PX, _SEEN_SHARE = 30, 0.7
# Part of it must also reach this value. Lower finds fainter ones, and lets a clump of noise become a huge void.
_COARSE_SURE = 250


@dataclass(frozen=True, slots=True, eq=False)
class RegionMaps:
    """Probabilities over one region's box at the frame's resolution, as 0 to 255, and 0 outside the region."""

    box: Box
    voids: NDArray[np.uint8]
    cracks: NDArray[np.uint8]
    scale: float = 1.0
    """The size at which the model saw the region."""


@dataclass(frozen=True, slots=True, eq=False)
class _Job:
    box: Box
    inside: Mask
    looks: list[Look]


def probability_maps(
    scorer: Scorer, frame: Image, regions: Shapes, joint: JointType, focus: Focus | None = None
) -> Iterator[RegionMaps]:
    """Yield the maps of each region in order. `frame` has dark material and bright voids. Raises ScoringError.

    With a `focus`, what is smooth is not shown to the model at full size.
    """
    waiting: list[_Job] = []
    waiting_px = 0
    areas, boxes = extents(regions)
    for index, (area_px, (x0, y0, x1, y1)) in enumerate(zip(areas.tolist(), boxes.tolist(), strict=True)):
        job = _job(frame, regions[index], (x0, y0, x1, y1), area_px, joint)
        if focus:
            windows = windows_of(frame, job.box, job.inside, focus.levels, focus.boxes[index])
            job.looks[0] = job.looks[0]._replace(windows=windows)
        waiting.append(job)
        waiting_px += max(job.inside.size, job.looks[0].view.inside.size)
        if waiting_px >= BATCH_PX or index == len(regions) - 1:
            answers = iter(run_looks(scorer, [look for job in waiting for look in job.looks]))
            for job in waiting:
                yield _merged(job, [next(answers) for _ in job.looks], joint)
            waiting, waiting_px = [], 0


def scales_for(joint: JointType, area_px: int) -> list[tuple[float, bool]]:
    """The scales at which a region is seen, and whether each is turned."""
    scale = natural_scale(joint, area_px)
    if joint.side_px:
        return [(scale * factor, turned) for factor, turned in joint.inference_scales]
    looks = [(scale, False)]
    while area_px**0.5 * scale > _WHOLE_SIDE_PX:
        scale *= _COARSER
        looks.append((scale, False))
    return looks


def _job(frame: Image, runs: Runs, box: Box, area_px: int, joint: JointType) -> _Job:
    x0, y0, x1, y1 = box
    crop, inside = frame[y0:y1, x0:x1], np.zeros((y1 - y0, x1 - x0), np.uint8)
    paint(runs, x0, y0, inside, 255)
    looks = []
    for scale, turned in scales_for(joint, area_px):
        whole = _whole_cells(inside.shape, round(1 / scale)) if joint.side_px is None else np.s_[:, :]
        looks.append(Look(view_of(crop[whole], inside[whole], scale, joint), turned))
    return _Job(box, inside, looks)


def _whole_cells(shape: tuple[int, ...], cell_px: int) -> tuple[slice, slice]:
    """Shrinking by a whole number is several times as fast, so the odd pixels are left out."""
    rows, columns = (slice(side // cell_px * cell_px or side) for side in shape)
    return rows, columns


def _merged(job: _Job, answers: list[Pair], joint: JointType) -> RegionMaps:
    shape = job.inside.shape
    if joint.side_px is None:
        voids, cracks = answers[0]
        for steps, (coarse, _) in enumerate(answers[1:], 1):
            _add_missed_voids(voids[_whole_cells(shape, round(_COARSER**-steps))], coarse)
    else:
        voids, cracks = (_mean([answer[plane] for answer in answers], shape) for plane in range(OUTPUT_PLANES))
    return RegionMaps(
        job.box, voids & job.inside, cracks & job.inside, max(answer.shape[1] for answer in answers) / shape[0]
    )


def _mean(maps: list[Mask], shape: tuple[int, ...]) -> Mask:
    if len(maps) == 1:
        return resized(maps[0], shape)
    total = np.full(shape, len(maps) // 2, np.uint16)
    for one in maps:
        total += resized(one, shape)
    return (total // len(maps)).astype(np.uint8)


def _add_missed_voids(fine: Mask, coarse: Mask) -> None:
    """Add the large voids that only the coarse look saw whole. The others keep their finer outlines."""
    if coarse.max() < _COARSE_SURE:
        return
    count, labels = cv2.connectedComponents((coarse >= LIKELY).view(np.uint8))
    inside = labels > 0
    areas = np.bincount(labels[inside])
    seen = np.bincount(labels[inside], resized(fine, coarse.shape)[inside]) / 255
    missed = (areas >= _COARSE_VOID_PX) & (seen < _SEEN_SHARE * areas)
    missed &= np.bincount(labels[coarse >= _COARSE_SURE], minlength=count) > 0
    if missed.any():
        near = cv2.dilate(missed[labels.astype(np.intp)].view(np.uint8), np.ones((5, 5), np.uint8))
        np.maximum(fine, resized(coarse * near, fine.shape), out=fine)
