"""Names the regions, and notices those that should be there and are not."""

import numpy as np
from numpy.typing import NDArray

from accel.shapes import Shapes
from accel.statistics import extents, statistics
from edge.pipeline.measurement import Doubt, listed
from edge.pipeline.picture import Picture
from edge.pipeline.recipe import Regions
from edge.pipeline.regions.grid import name_sites
from edge.pipeline.stages import Proposal


def name_regions(
    picture: Picture, proposal: Proposal, settings: Regions, *, searched: bool
) -> tuple[Shapes, list[str], list[Doubt]]:
    """The accepted regions in reading order, their names, and the doubts about their number."""
    shapes, noun = proposal.accepted, settings.joint.noun
    if proposal.names is not None or not len(shapes):
        return shapes, proposal.names or [], []
    if settings.joint.on_grid:
        order, names, empty = name_sites(statistics(shapes).centres, picture.bands)
    else:
        order, empty = _reading_order(extents(shapes)[1]), []
        names = [noun] if len(order) == 1 else [f"{noun}-{number + 1}" for number in range(len(order))]
    return shapes.take(order), names, _absences(len(shapes), empty if searched else [], settings.count, noun)


def _reading_order(boxes: NDArray[np.int64]) -> list[int]:
    """Left to right within rows, so that a pixel of jitter does not swap the names of two parts side by side."""
    places, row, row_middle = [], 0, -1.0
    for index, (x0, y0, _, y1) in sorted(enumerate(boxes.tolist()), key=lambda item: item[1][1]):
        if y0 > row_middle:
            row, row_middle = row + 1, (y0 + y1) / 2
        places.append((row, x0, index))
    return [index for _, _, index in sorted(places)]


def _absences(found: int, empty_sites: list[str], expected: int | None, noun: str) -> list[Doubt]:
    if found == expected:
        return []
    absences = []
    if expected is not None:
        absences.append(Doubt("region_count", f"{noun}s: found {found}, expected {expected}"))
    if empty_sites and found < (expected or found + 1):
        hint = "" if expected else "; if that is by design, set regions.count in the recipe"
        absences.append(Doubt("missing_ball", f"no ball at {listed(empty_sites)}{hint}"))
    return absences
