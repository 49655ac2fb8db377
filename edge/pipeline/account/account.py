"""The doubts that show only once the candidates are known."""

import cv2
import numpy as np

from accel.labelling import paint
from accel.shapes import Shapes
from accel.statistics import extents
from edge.pipeline.material import MaterialMap
from edge.pipeline.measurement import Doubt
from edge.pipeline.picture import Picture
from edge.pipeline.recipe import Recipe
from edge.pipeline.stages import Candidates, Located, Thinned

# Noise alone does not reach this score, so such a void proves that the frame shows material.
CLEAR_VOID_SCORE = 0.95
# Noise lifts up to this share of a usable part over the threshold. More is porosity that no candidate holds.
MAX_UNEXPLAINED_SHARE = 0.01
# A candidate with a lower score is plainly false, and explains nothing.
POSSIBLE_SCORE = 0.2


def account(
    picture: Picture, material: MaterialMap, located: Located, candidates: list[Candidates], recipe: Recipe
) -> list[Doubt]:
    doubts, proposal = list(located.doubts), located.proposal
    if proposal.unproven and not any((found.scores > CLEAR_VOID_SCORE).any() for found in candidates):
        doubts.append(proposal.unproven)
    unexplained_px = proposal.filled_px - MAX_UNEXPLAINED_SHARE * located.areas.sum()
    if unexplained_px > 0 and unexplained_px > sum(extents(_possible(found))[0].sum() for found in candidates):
        message = "the part has bright gaps that are too fine or ragged to outline"
        doubts.append(Doubt("unexplained_gaps", message, unsound=True))
    for index, thinned in proposal.thinned.items():
        if not _explained(thinned, _possible(candidates[index])):
            name = located.names[index]
            message = f"{name}: it has less material than the taught part, beyond the voids that were found"
            doubts.append(Doubt("missing_material", message, unsound=True))
            break
    if any(found.overflowed for found in candidates):
        message = "a region is speckled with more spots than can be measured"
        doubts.append(Doubt("too_many_candidates", message, unsound=True))
    return doubts


def _possible(found: Candidates) -> Shapes:
    return found.shapes.take(np.flatnonzero(found.scores > POSSIBLE_SCORE).tolist())


def _explained(thinned: Thinned, voids: Shapes) -> bool:
    """Whether the voids hold all but the spare places. The rest are bare pad, or a void that was missed."""
    places, spare, blur_px = thinned
    (x0, y0), (x1, y1) = (places.min(axis=0) - blur_px).tolist(), (places.max(axis=0) + blur_px).tolist()
    covered = np.zeros((y1 - y0 + 1, x1 - x0 + 1), np.uint8)
    paint(voids.runs, x0, y0, covered, 1)
    near = cv2.dilate(covered, np.ones((2 * blur_px + 1, 2 * blur_px + 1), np.uint8))
    return int(np.count_nonzero(near[places[:, 1] - y0, places[:, 0] - x0] == 0)) <= spare
