"""Step 2: the regions to measure, named and in reading order."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

from accel.labelling import label_mask, paint
from accel.profiles import read_rim
from accel.shapes import Image, Shapes
from accel.statistics import extents, statistics
from edge.pipeline.picture import Picture
from edge.pipeline.recipe import Regions
from edge.pipeline.regions.balls import find_balls
from edge.pipeline.regions.grid import name_sites
from edge.pipeline.regions.pads import find_pads
from edge.pipeline.regions.rims import is_only_shading, least_area_px, rim_of, stands_out
from edge.pipeline.regions.silhouettes import find_silhouettes
from edge.pipeline.regions.template.follow import follow, nowhere
from edge.pipeline.regions.template.presence import Thinned
from edge.pipeline.regions.usability import check_regions
from edge.pipeline.result import Reason

MAX_REGIONS, MAX_CUT_OUTS = 20_000, 2000
# Wide enough for the rim of a blurred ball, and short of its neighbour.
BALL_RIM_REACH_PX = 5
_NONE = Shapes.of([])
_NO_OUTLINE = Reason("no_outline", "the dark area has no clear outline, so it may be shading and not a part")
_ONLY_SHADING = Reason("no_structure", "the frame shows nothing but shading and noise")
_LIGHTER_SECTION = Reason(
    "lighter_section", "a lighter area adjoins the part and was not measured; teach or give the region to measure"
)
_NOUNS = {"silhouettes": "part", "balls": "ball", "pads": "pad"}


@dataclass(frozen=True, slots=True)
class Located:
    """Regions in the picture's coordinates.

    `faults` hide voids, so they put every region in doubt. `absences` leave the measured regions' verdicts standing.
    `unproven` is a fault unless a clear void turns up, which is the only sign of a part that fills the frame.
    `filled_px` of the silhouettes are brighter than Otsu's threshold, which candidates must account for.
    They must also account for the `thinned` places of taught regions, which have less material than the reference.
    `rim_px` is the width of a silhouette's or a ball's edge, which is the picture's blur.
    """

    shapes: Shapes
    names: list[str]
    areas: NDArray[np.int64]
    boxes: NDArray[np.int64]
    noises: list[float]
    cut_outs: Shapes
    rim_px: float | None
    faults: list[Reason]
    absences: list[Reason]
    unproven: Reason | None
    filled_px: int
    thinned: dict[int, Thinned] = field(default_factory=dict)


def locate(picture: Picture, settings: Regions, given: Image | None) -> Located:
    """`given` is a mask of the whole frame, in which each connected non-zero piece is one region.

    It goes before the recipe's taught regions, and those before any search.
    """
    if settings.reference and given is None:
        return _taught(picture, settings)
    noun = _NOUNS[settings.find]
    shapes, cut_outs, rim_px, faults, unproven = _NONE, _NONE, None, list(picture.faults), None
    filled_px = 0
    if given is not None:
        shapes, faults, unproven = _given(picture, given)
    elif not faults and settings.find == "silhouettes":
        found = find_silhouettes(picture, settings)
        shapes, cut_outs, rim_px, filled_px = found.parts, found.cut_outs, found.rim_px, found.filled_px
        if len(shapes):
            faults, unproven = [] if found.sharp else [_NO_OUTLINE], _NO_OUTLINE if found.sharp and not rim_px else None
        faults += [_LIGHTER_SECTION] * found.lighter_section
    elif not faults:
        shapes = (
            find_balls(picture) if settings.find == "balls" else find_pads(picture, least_area_px(picture, settings))
        )
        if len(shapes) and not stands_out(rim_of(picture, shapes.runs, extents(shapes)[0].max()), picture):
            faults = [_NO_OUTLINE]
    if len(shapes) > MAX_REGIONS:
        faults.append(Reason("too_many_regions", f"{len(shapes):,} regions is over the limit of {MAX_REGIONS:,}"))
        shapes, cut_outs = _NONE, _NONE
    elif len(cut_outs) > MAX_CUT_OUTS:
        faults.append(Reason("too_many_candidates", f"{len(cut_outs):,} holes is over the limit of {MAX_CUT_OUTS:,}"))
        cut_outs = _NONE
    elif not len(shapes) and not faults:
        faults.append(Reason("no_region", f"no {noun} was found" if given is None else "the given mask is empty"))
    if settings.find == "balls" and len(shapes):
        order, names, empty = name_sites(statistics(shapes).centres, picture.bands)
    else:
        order, empty = _reading_order(extents(shapes)[1]) if len(shapes) > 1 else [0] * len(shapes), []
        names = [noun] if len(order) == 1 else [f"{noun}-{number + 1}" for number in range(len(order))]
    shapes = shapes.take(order)
    areas, boxes = extents(shapes)
    if settings.find == "balls" and len(shapes):
        rim_px = read_rim(picture.pixels, shapes.runs, BALL_RIM_REACH_PX).width_px or None
    noises, hidden = check_regions(picture, shapes, areas, boxes, names, len(cut_outs))
    absences = _absences(len(shapes), empty if given is None else [], settings.count, noun)
    return Located(
        shapes, names, areas, boxes, noises, cut_outs, rim_px, faults + hidden, absences, unproven, filled_px
    )


def _taught(picture: Picture, settings: Regions) -> Located:
    # Edges that match the reference prove a part, however little of the frame it fills.
    faults = [fault for fault in picture.faults if fault.code != "no_structure"]
    shapes, names, thinned, faults = nowhere(*faults) if faults else follow(picture, settings)
    areas, boxes = extents(shapes)
    rim_px, filled_px = None, 0
    if len(shapes) and settings.find == "balls":
        rim_px = read_rim(picture.pixels, shapes.runs, BALL_RIM_REACH_PX).width_px or None
    elif len(shapes) and settings.find == "silhouettes":
        rim = rim_of(picture, shapes.runs, areas.max())
        if stands_out(rim, picture) and rim.width_px:
            rim_px, filled_px = rim.width_px, _bright_px(picture, shapes, boxes, math.ceil(rim.width_px) + 1)
    noises, hidden = check_regions(picture, shapes, areas, boxes, names, 0) if len(shapes) else ([], [])
    return Located(shapes, names, areas, boxes, noises, _NONE, rim_px, faults + hidden, [], None, filled_px, thinned)


def _bright_px(picture: Picture, shapes: Shapes, boxes: NDArray[np.int64], inset_px: int) -> int:
    """The pixels above Otsu's threshold that lie at least `inset_px` inside the shapes."""
    (x0, y0), (x1, y1) = boxes[:, :2].min(axis=0).tolist(), boxes[:, 2:].max(axis=0).tolist()
    inside = np.zeros((y1 - y0, x1 - x0), np.uint8)
    paint(shapes.runs, x0, y0, inside, 1)
    square = np.ones((2 * inset_px + 1, 2 * inset_px + 1), np.uint8)
    core = cv2.erode(inside, square, borderType=cv2.BORDER_CONSTANT, borderValue=(0,)).view(bool)
    return int(np.count_nonzero(core & (picture.pixels[y0:y1, x0:x1] > picture.threshold)))


def _given(picture: Picture, mask: Image) -> tuple[Shapes, list[Reason], Reason | None]:
    (x, y), (height, width) = picture.origin, picture.pixels.shape
    within = mask[y : y + height, x : x + width]
    faults = [fault for fault in picture.faults if fault.code != "no_structure"]
    unproven = _ONLY_SHADING if not faults and (picture.faults or is_only_shading(picture)) else None
    if within.shape != mask.shape and np.count_nonzero(within) < 0.98 * np.count_nonzero(mask):
        faults.append(Reason("dead_lines", "a given region reaches into a blank margin of the frame"))
    return label_mask(within), faults, unproven


def _reading_order(boxes: NDArray[np.int64]) -> list[int]:
    """Left to right within rows, so that a pixel of jitter does not swap the names of two parts side by side."""
    places, row, row_middle = [], 0, -1.0
    for index, (x0, y0, _, y1) in sorted(enumerate(boxes.tolist()), key=lambda item: item[1][1]):
        if y0 > row_middle:
            row, row_middle = row + 1, (y0 + y1) / 2
        places.append((row, x0, index))
    return [index for _, _, index in sorted(places)]


def _absences(found: int, empty_sites: list[str], expected: int | None, noun: str) -> list[Reason]:
    if not found or found == expected:
        return []
    absences = []
    if expected is not None:
        absences.append(Reason("region_count", f"{noun}s: found {found}, expected {expected}"))
    if empty_sites and found < (expected or found + 1):
        listed = ", ".join(empty_sites[:8]) + (f" and {len(empty_sites) - 8} more" if len(empty_sites) > 8 else "")
        hint = "" if expected else "; if that is by design, set regions.count in the recipe"
        absences.append(Reason("missing_ball", f"no ball at {listed}{hint}"))
    return absences
