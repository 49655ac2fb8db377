"""Turns labelled frames into the crops that the network learns from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from accel.scorer import INPUT_PLANES, OUTPUT_PLANES
from accel.shapes import Image, Mask
from edge.pipeline.joint_types import JOINT_TYPES, Find
from edge.pipeline.segment.planes import View, natural_scale, resized, view_of

# Larger crops show large voids whole; smaller ones give more variety for the time.
CROP_PX = 128
# Pixels this near to where a crop cuts a region are not learnt from, or the cut would be taken for a rim.
_CUT_MARGIN_PX = 8
# The scales that solder is seen at, relative to its natural one. They cover every look of the pipeline.
_SCALE_RANGES = {"silhouettes": (1.0, 1.0), "balls": (0.85, 1.2), "pads": (0.72, 1.3)}
# Parts are simulated small. This share is shown as if it were a piece of a large one.
_LARGE_PART_SHARE = 0.3
_REGION_PLANE = 2

Sheet: TypeAlias = NDArray[np.float16]
"""One region: the input planes, then the wanted probabilities, then the weight of each."""
TARGETS = slice(INPUT_PLANES, INPUT_PLANES + OUTPUT_PLANES)
WEIGHTS = slice(TARGETS.stop, TARGETS.stop + OUTPUT_PLANES)


@dataclass(frozen=True, slots=True, eq=False)
class Example:
    """A frame with dark material and bright voids. Masks are 255 inside."""

    image: Image
    parts: Mask
    voids: Mask
    cracks: Mask | None
    """None where cracks were not labelled."""
    find: Find


def regions_of(parts: Mask) -> Iterator[tuple[tuple[slice, slice], Mask]]:
    """Each connected piece's box, and its mask within that box."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(parts)
    for label, (x, y, width, height, _) in enumerate(stats[1:].tolist(), 1):
        window = slice(y, y + height), slice(x, x + width)
        yield window, (labels[window] == label).view(np.uint8) * np.uint8(255)


def sheets_of(rng: Generator, example: Example, most: int, weight: float = 1.0) -> list[Sheet]:
    """Prepare up to `most` of the regions as the pipeline would. Specks beside a larger region are left out."""
    regions = list(regions_of(example.parts))
    areas = np.array([cv2.countNonZero(inside) for _, inside in regions])
    sheets = []
    for index in rng.permutation(np.flatnonzero(areas >= 0.05 * areas.max(initial=0)))[:most]:
        window, inside = regions[index]
        joint = JOINT_TYPES[example.find]
        scale = natural_scale(joint, int(areas[index])) * rng.uniform(*_SCALE_RANGES[example.find])
        view = view_of(example.image[window], inside, scale, joint)
        if example.find == "silhouettes" and rng.random() < _LARGE_PART_SHARE:
            view = _as_in_a_large_part(view, example.voids[window])
        planes = view.planes()
        sheet = np.zeros((WEIGHTS.stop, *planes.shape[1:]), np.float16)
        sheet[:INPUT_PLANES] = planes
        for plane, mask in enumerate((example.voids, example.cracks)):
            if mask is not None:
                sheet[TARGETS][plane] = resized(mask[window], planes.shape[1:]) * np.float32(1 / 255)
                sheet[WEIGHTS][plane] = planes[_REGION_PLANE] * weight
        sheets.append(sheet)
    return sheets


def _as_in_a_large_part(view: View, voids: Mask) -> View:
    """There, voids are too few to set the range of levels, so they stand far higher in it."""
    sound = np.asarray(cv2.erode(view.inside & ~voids, np.ones((7, 7), np.uint8)), np.uint8)
    return (
        replace(view_of(view.pixels, sound, 1, JOINT_TYPES["silhouettes"]), inside=view.inside) if sound.any() else view
    )


def random_crop(rng: Generator, sheets: list[Sheet]) -> Sheet:
    """A turned or mirrored piece of one sheet, or four small sheets side by side."""
    crop = np.zeros((WEIGHTS.stop, CROP_PX, CROP_PX), np.float16)
    half = CROP_PX // 2
    if all(max(sheet.shape[1:]) <= half for sheet in sheets):
        cells = [crop[:, y : y + half, x : x + half] for y in (0, half) for x in (0, half)]
    else:
        cells = [crop]
    for cell, index in zip(cells, np.resize(rng.permutation(len(sheets)), len(cells)), strict=True):
        sheet = np.rot90(sheets[index], int(rng.integers(4)), (1, 2))
        _paste(rng, sheet[:, ::-1] if rng.random() < 0.5 else sheet, cell)
    return crop


def _paste(rng: Generator, sheet: Sheet, cell: Sheet) -> None:
    side = cell.shape[1]
    # Starts beyond the ends are pulled in, so that the rim is seen about as often as the middle.
    y, x = (int(np.clip(rng.integers(-16, max(n - side, 0) + 24), -2, max(n - side + 8, 0))) for n in sheet.shape[1:])
    piece = sheet[:, max(y, 0) : y + side, max(x, 0) : x + side]
    cell[:, max(-y, 0) :, max(-x, 0) :][:, : piece.shape[1], : piece.shape[2]] = piece
    for weights, start, extent in ((cell[WEIGHTS], y, sheet.shape[1]), (cell[WEIGHTS].mT, x, sheet.shape[2])):
        if start > 0:
            weights[:, :_CUT_MARGIN_PX] = 0
        if start + side < extent:
            weights[:, -_CUT_MARGIN_PX:] = 0
