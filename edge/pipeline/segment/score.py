"""The model scores the detector's candidates, refines their outlines and adds what it missed.

The two look at a spot in unrelated ways, so both have a say in its score, and where their outlines differ the
difference widens the interval. Neither can silently clear what the other is sure of.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from accel.overlap import MAX_OUTLINES, MIN_PIECE_PX, merge_outlines
from accel.scorer import Scorer
from accel.shapes import Image, Runs, Shapes, read_only
from accel.statistics import extents
from edge.pipeline.joint_types import JointType
from edge.pipeline.picture import Picture
from edge.pipeline.recipe import Recipe
from edge.pipeline.result import Kind
from edge.pipeline.segment.evidence import MIN_SCORE
from edge.pipeline.segment.focus import Focus
from edge.pipeline.segment.looks import LIKELY, POSSIBLE
from edge.pipeline.segment.maps import RegionMaps, probability_maps
from edge.pipeline.segment.pieces import Pieces, void_pieces
from edge.pipeline.segment.searches import MAX_SEEDS
from edge.pipeline.stages import Candidates, Located

# A score's log-odds: these weights on the model's and the detector's log-odds, and an offset.
MODEL_WEIGHT, DETECTOR_WEIGHT, OFFSET = 0.8, 0.4, -0.4
# The detector's score for a spot that it did not propose.
UNSEEN = 0.15
# A spot that either scores above the first stays at least as likely as the second, and so uncertain.
SURE, DISPUTED = 0.97, 0.25
# Above this a candidate is so deep, closed and compact that a model that sees less of it is at fault.
PLAIN = 0.995
# An outline this certain has no blur or noise to speak of, so nothing can refine it.
EXACT_PX = 0.17
# A spot that is shrunk to less than this area is lost on the model, which then cannot clear it.
RESOLVED_PX = 6
# Squared outline over area, against a disc's. A shorter shape stays a doubtful void even if the model sees a crack.
CRACK_OUTLINE = 1.9


class _Spot(NamedTuple):
    """Where spots overlap, the lowest `precedence` stands. Without a `kind`, its shape decides what it is."""

    runs: Runs
    score: float
    uncertainty_px: float
    precedence: int
    kind: Kind | None = None


class _Proposal(NamedTuple):
    """One of the detector's candidates. A `fixed` outline is not to be refined."""

    spot: _Spot
    area: int
    perimeter: float
    fixed: bool
    plain: bool

    @property
    def long(self) -> bool:
        return self.perimeter**2 > CRACK_OUTLINE * 4 * math.pi * self.area


def score(
    picture: Picture, located: Located, candidates: list[Candidates], recipe: Recipe, scorer: Scorer
) -> list[Candidates]:
    """Raises ScoringError."""
    focus = None
    if not recipe.regions.joint.solder and scorer.skips_smooth:
        focus = Focus((picture.low, picture.high), [extents(found.shapes)[1].tolist() for found in candidates])
    maps = probability_maps(scorer, picture.pixels, located.shapes, recipe.regions.joint, focus)
    return [_combine(found, region_maps, recipe) for found, region_maps in zip(candidates, maps, strict=True)]


def _combine(found: Candidates, maps: RegionMaps, recipe: Recipe) -> Candidates:
    (x0, y0, _, _), voids, cracks = maps.box, read_only(maps.voids), read_only(maps.cracks)
    possible, cracked = Pieces.above(voids, POSSIBLE), Pieces.above(cracks, LIKELY)
    if not (len(found.shapes) or possible.areas or cracked.areas):
        return found
    if len(possible.areas) + len(cracked.areas) > MAX_SEEDS:
        return replace(found, overflowed=True)
    detected = Pieces.of(found.shapes.moved(-x0, -y0))
    proposals = _proposals(detected, found, recipe)
    crack_spots, in_cracks = _crack_spots(cracks, cracked, detected, proposals)
    spots, outlined = _model_spots(voids, possible, detected, proposals, in_cracks, recipe.regions.joint)
    if others := sorted(set(range(len(proposals))) - outlined - in_cracks):
        chances = detected.chances(voids)[0]
        spots += [_unmatched(proposals[index], chances[index], maps.scale) for index in others]
    spots.sort(key=lambda spot: (spot.score <= 0.5, spot.precedence, -spot.score))
    order = np.array([index for index, spot in enumerate(spots) if spot.score >= MIN_SCORE][:MAX_OUTLINES], np.intp)
    likely = sum(spot.score > 0.5 for spot in spots)
    shapes, sources = merge_outlines(Shapes.of([spot.runs for spot in spots]), order, likely, *voids.shape)
    kept = [spots[source] for source in sources.tolist()] + crack_spots
    return Candidates(
        Shapes.joined([shapes, Shapes.of([spot.runs for spot in crack_spots])]).moved(x0, y0),
        np.array([spot.score for spot in kept]),
        np.array([spot.uncertainty_px for spot in kept]),
        found.overflowed,
        tuple(spot.kind for spot in kept),
    )


def _proposals(detected: Pieces, found: Candidates, recipe: Recipe) -> list[_Proposal]:
    proposals = []
    for index, (own, doubt_px) in enumerate(zip(found.scores.tolist(), found.uncertainties_px.tolist(), strict=True)):
        exact = own > SURE and doubt_px < EXACT_PX
        # On a pad, lettering and the gaps between other things look as plain as a void, and only the model knows.
        plain = own > PLAIN and (exact or not recipe.regions.joint.lettered)
        spot = _Spot(detected.shapes[index], own, doubt_px, 0 if own > SURE else 2)
        fixed = exact or recipe.voids.edge != "auto"
        proposals.append(_Proposal(spot, detected.areas[index], detected.perimeters[index], fixed, plain))
    return proposals


def _fused(by_model: float, by_detector: float) -> float:
    def log_odds(chance: float) -> float:
        return math.log((chance + 0.004) / (1.004 - chance))

    fused = 1 / (1 + math.exp(-MODEL_WEIGHT * log_odds(by_model) - DETECTOR_WEIGHT * log_odds(by_detector) - OFFSET))
    return max(fused, DISPUTED) if max(by_model, by_detector) > SURE else fused


def _crack_spots(
    cracks: Image, cracked: Pieces, detected: Pieces, proposals: list[_Proposal]
) -> tuple[list[_Spot], set[int]]:
    """The cracks that the model sees, and which proposals are long and lie along them."""
    if not cracked.areas:
        return [], set()
    partners, covered = cracked.partners_in(detected)
    spots = []
    for index, chance in enumerate(cracked.chances(cracks)[1]):
        if cracked.areas[index] >= 3 * MIN_PIECE_PX:
            by_detector = proposals[partners[index][0]].spot.score if index in partners else UNSEEN
            spots.append(_Spot(cracked.shapes[index], _fused(chance, by_detector), 0.5, 0, "crack"))
    return spots, {index for index, one in enumerate(proposals) if one.long and 4 * covered[index] > one.area}


def _model_spots(
    voids: Image, possible: Pieces, detected: Pieces, proposals: list[_Proposal], in_cracks: set[int], joint: JointType
) -> tuple[list[_Spot], set[int]]:
    """The voids that the model sees, and which proposals they account for."""
    pieces, doubts_px = void_pieces(voids, possible)
    partners, covered = pieces.partners_in(detected)
    spots, outlined = [], set()
    for index, chance in enumerate(pieces.chances(voids)[1]):
        area, perimeter, (partner, shared) = pieces.areas[index], pieces.perimeters[index], partners.get(index, (-1, 0))
        if area < MIN_PIECE_PX:
            continue
        doubt_px = math.hypot(joint.model_uncertainty_px, doubts_px[index])
        spot = _Spot(pieces.shapes[index], _fused(chance, UNSEEN), doubt_px, 1, "void")
        if shared:
            proposal = proposals[partner]
            if partner in in_cracks and area / perimeter < 1.2 * proposal.area / proposal.perimeter:
                continue  # A stretch of a crack that is no wider than the rest is more of the crack.
            if 4 * shared > area:
                spot = spot._replace(score=_fused(chance, proposal.spot.score), kind=None if proposal.long else "void")
            if (4 * shared > area and proposal.spot.score > SURE) or 2 * covered[partner] > proposal.area:
                outlined.add(partner)
                spot = _matched(spot, area, perimeter, proposal, shared, covered[partner], joint.agreement_px)
        spots.append(spot)
    return spots, outlined


def _matched(
    spot: _Spot, area: int, perimeter: float, proposal: _Proposal, shared: int, covered: int, agreement_px: float
) -> _Spot:
    """Choose between a model's piece and the proposal that it shares `shared` px with, of `covered` by all pieces."""
    own, sure = proposal.spot, proposal.spot.score > SURE
    if proposal.plain and not proposal.long and area < proposal.area:
        return own._replace(score=max(own.score, spot.score))
    apart_px = abs(area - proposal.area) / perimeter
    same = 2 * shared > max(area, proposal.area) and own.score > 0.5
    if same and (proposal.fixed or apart_px < (agreement_px if sure else agreement_px / 2)):
        return _Spot(own.runs, spot.score, max(own.uncertainty_px, 0 if proposal.fixed else 0.4 * apart_px), 0)
    # The high end of the interval takes in what the detector is sure of and the model left out.
    missed_px = (proposal.area - covered) * shared / covered / (2 * math.sqrt(math.pi * area)) if sure else 0
    return spot._replace(uncertainty_px=max(spot.uncertainty_px, missed_px))


def _unmatched(proposal: _Proposal, chance: float, scale: float) -> _Spot:
    """A proposal that no piece accounts for is scored by what the model makes of its pixels, and stays on record."""
    own = proposal.spot
    if proposal.plain:
        return own
    fused = max(_fused(chance, own.score), MIN_SCORE)
    unresolved = scale < 1 and proposal.area * scale**2 < RESOLVED_PX
    return own._replace(score=max(fused, own.score) if unresolved else fused)
