"""Searches one region's patch for spots, from the finest grid to the coarsest."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from accel.background import NEAR_CELLS, grid_noise, smooth
from accel.core import Core, Patch, Search
from accel.edges import SHIFT
from accel.outline import Profile, outline_seeds
from accel.seeds import find_seeds, new_seeds
from accel.shapes import Shapes
from edge.pipeline.joint_types import JointType

# Each grid is searched for spots narrower than this many cells; the next grid takes the wider ones.
WINDOW_CELLS = 16
# A grid this small is the last, and is searched for spots of any size. Solder's must show thin walls between voids.
LAST_SOLDER_CELLS, LAST_PART_CELLS = 128 * 128, 64 * 64
# In a patch this small, voids' edges fill the grids, so the noise is read at full size too.
SMALL_PATCH_PX = 100 * 100
# In a ball this small, the wall between a void and the rim is thinner than a cell, so pixels are searched too.
TINY_PATCH_PX = 40 * 40
# Grainy noise reads up to this much higher on each coarser grid. More than that is structure.
NOISE_GROWTH = 1.6
# A large grid's noise is also read from cells this far apart, or a grain several cells wide would be a thousand spots.
# White noise reads that much higher there.
GRAINY_CELLS, FAR_CELLS, FAR_EXCESS = 140 * 140, 5, 1.13
# In σ of the grid. An opening runs along the bottom of the noise, so most of the floor is that offset.
FLOOR_SIGMAS, NOISE_DROP_SIGMAS, MIN_WORTH_SIGMAS = 4.5, 0.8, 20.0
# More spots than this in one region are speckle, and outlining them all would hold up the line.
MAX_SEEDS = 20_000

_NO_EVIDENCE, _NO_BOXES = np.empty((0, SHIFT + 1)), np.empty((0, 4), np.int64)


def search(
    core: Core,
    patch: Patch,
    least_noise: float,
    most_floor: float,
    pixel_noise: float,
    profile: Profile,
    joint: JointType,
) -> tuple[Shapes, NDArray[np.float64], bool]:
    """The outlines from every search, which may overlap; their evidence; and whether spots were too many to tell."""
    outlines, rows, seen, overflowed = [], [], _NO_BOXES, False
    noise, noise_shift = NOISE_GROWTH**2 * pixel_noise, -1
    large = patch.levels.size >= SMALL_PATCH_PX
    if not large:
        noise = min(noise, grid_noise(smooth(patch.levels), patch.inside, NEAR_CELLS) / NOISE_GROWTH)
    searches = _searches(*patch.levels.shape, joint)
    for (shift, _), (grid, inside, background) in zip(searches, core.backgrounds(patch, searches), strict=True):
        if shift > noise_shift:
            measured = grid_noise(grid, inside, NEAR_CELLS)
            if not joint.solder and grid.size > GRAINY_CELLS:
                measured = min(max(measured, grid_noise(grid, inside, FAR_CELLS) / FAR_EXCESS), 2 * measured)
            noise, noise_shift = max(min(NOISE_GROWTH * noise, measured), least_noise), shift
            overflowed |= shift == 1 and large and FLOOR_SIGMAS * noise > most_floor
        floor, drop, worth = int(FLOOR_SIGMAS * noise), NOISE_DROP_SIGMAS * noise, MIN_WORTH_SIGMAS * noise**2
        labels, boxes = find_seeds(grid, background, inside, floor, drop, worth)
        if len(seen) + len(boxes) > MAX_SEEDS:
            overflowed = True
        elif len(boxes):
            chosen, seen = new_seeds(boxes, shift, seen)
            if not len(chosen):
                continue
            shapes, evidence = outline_seeds(
                patch.levels, patch.inside, background, labels, boxes, chosen, shift, profile
            )
            outlines.append(shapes)
            rows.append(evidence)
    return Shapes.joined(outlines), rows[0] if len(rows) == 1 else np.concatenate(rows or [_NO_EVIDENCE]), overflowed


@lru_cache(maxsize=1024)
def _searches(height: int, width: int, joint: JointType) -> tuple[Search, ...]:
    solder = joint.solder
    searches, shift = [Search(0, 0)] if solder and height * width <= TINY_PATCH_PX else [], 1
    while min(height, width) >> shift >= 2:
        last = (height >> shift) * (width >> shift) <= (LAST_SOLDER_CELLS if solder else LAST_PART_CELLS)
        if max(height, width) >> shift > 2 * WINDOW_CELLS and (solder or not last or shift == 1):
            searches.append(Search(shift, WINDOW_CELLS))
        if last:
            # Lettering or a gap in a die can outshine the large void around it, but less so on a coarser grid.
            coarser = (
                [Search(shift + 1, 0)] if joint.lettered and min(height, width) >> shift >= 2 * WINDOW_CELLS else []
            )
            return (*searches, Search(shift, 0), *coarser)
        shift += 1
    return tuple(searches)
