"""Gathers what a verdict rests on besides the findings, with the faults that show only once candidates are known."""

import numpy as np

from edge.pipeline.judge.decide import Scene, Site
from edge.pipeline.picture import Picture
from edge.pipeline.regions.locate import Located
from edge.pipeline.result import Reason
from edge.pipeline.segment.detect import Candidates

# Noise alone does not reach this score, so such a void proves that the frame shows material.
CLEAR_VOID_SCORE = 0.95
# Noise lifts up to this share of a usable part over the threshold. More is porosity that no candidate holds.
MAX_UNEXPLAINED_SHARE = 0.01
# A candidate with a lower score is plainly false, and explains nothing.
POSSIBLE_SCORE = 0.2


def scene_of(picture: Picture, located: Located, candidates: list[Candidates]) -> Scene:
    dx, dy = picture.origin
    sites = [
        Site(name, (x0 + dx, y0 + dy, x1 + dx, y1 + dy), area)
        for name, (x0, y0, x1, y1), area in zip(
            located.names, located.boxes.tolist(), located.areas.tolist(), strict=True
        )
    ]
    faults = list(located.faults)
    if located.unproven and not any((found.scores > CLEAR_VOID_SCORE).any() for found in candidates):
        faults.append(located.unproven)
    unexplained_px = located.filled_px - MAX_UNEXPLAINED_SHARE * sum(site.area_px for site in sites)
    if unexplained_px > 0 and unexplained_px > sum(found.possible_px() for found in candidates):
        faults.append(Reason("unexplained_gaps", "the part has bright gaps that are too fine or ragged to outline"))
    for index, thinned in located.thinned.items():
        own = candidates[index]
        if not thinned.explained_by(own.shapes.take(np.flatnonzero(own.scores > POSSIBLE_SCORE).tolist())):
            message = (
                f"{sites[index].name}: it has less material than the taught part, beyond the voids that were found"
            )
            faults.append(Reason("missing_material", message))
            break
    if any(found.overflowed for found in candidates):
        faults.append(Reason("too_many_candidates", "a region is speckled with more spots than can be measured"))
    return Scene(sites, faults, located.absences)
