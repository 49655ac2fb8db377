"""The size, shape and contrast of each candidate, and whether it is a void or a crack."""

import math

import numpy as np

from accel.contrast import border_distances, core_of
from accel.shapes import Shapes
from accel.statistics import Statistics
from edge.pipeline.measurement import Candidate, Site
from edge.pipeline.picture import Picture
from edge.pipeline.recipe import Recipe
from edge.pipeline.result import Kind
from edge.pipeline.stages import Candidates, Located

RING_PX = 8
# Anything wider than this share of its region is an open space, however long.
MAX_CRACK_WIDTH = 0.16
# A crack is either long or, if it bends or branches, leaves most of its box empty.
MIN_CRACK_ELONGATION, MAX_CRACK_FILL = 2.0, 0.5

_CUT_OUT: tuple[Kind, ...] = ("cut_out",)


def sites_of(picture: Picture, located: Located) -> list[Site]:
    boxes = (located.boxes + 2 * picture.origin).tolist()
    return [
        Site(name, (x0, y0, x1, y1), area_px)
        for name, (x0, y0, x1, y1), area_px in zip(located.names, boxes, located.areas.tolist(), strict=True)
    ]


def measure(
    picture: Picture, located: Located, candidates: list[Candidates], recipe: Recipe
) -> tuple[list[Candidate], Shapes]:
    """Return the measurements of all candidates and then of all cut-outs, and their shapes in the same order."""
    measurements, shapes = [], []
    for index, found in enumerate(candidates):
        if len(found.shapes):
            measurements += _in_region(picture, located, index, found, recipe)
            shapes.append(found.shapes)
    for index, holes in _cut_outs_by_region(located).items():
        found = Candidates(holes, np.zeros(len(holes)), np.zeros(len(holes)), kinds=_CUT_OUT * len(holes))
        measurements += _in_region(picture, located, index, found, recipe)
        shapes.append(holes)
    return measurements, Shapes.joined(shapes)


def _cut_outs_by_region(located: Located) -> dict[int, Shapes]:
    holes: dict[int, list[int]] = {}
    boxes = located.boxes
    for index in range(len(located.proposal.cut_outs)):
        y, x, _ = located.proposal.cut_outs[index][0].tolist()
        around = np.flatnonzero(((boxes[:, :2] <= (x, y)) & (boxes[:, 2:] > (x, y))).all(1)) if len(boxes) != 1 else [0]
        if len(around):
            holes.setdefault(int(around[0]), []).append(index)
    return {region: located.proposal.cut_outs.take(indices) for region, indices in holes.items()}


def _kinds(picture: Picture, found: Candidates, stats: Statistics, region_px: int, recipe: Recipe) -> list[Kind]:
    thinness, widest = recipe.regions.joint.crack_thinness, MAX_CRACK_WIDTH * math.sqrt(region_px)

    def by_shape(index: int) -> Kind:
        area, (x0, y0, x1, y1) = int(stats.areas[index]), stats.boxes[index].tolist()
        # A void in noise has holes and a ragged rim, so it is thin everywhere, but it still fills a roundish box.
        if stats.elongations[index] < MIN_CRACK_ELONGATION and area > MAX_CRACK_FILL * (x1 - x0) * (y1 - y0):
            return "void"
        radius = core_of(picture.pixels, found.shapes[index], stats.boxes[index])[0]
        return "crack" if area > thinness * radius**2 and 2 * radius < widest else "void"

    return [kind or by_shape(index) for index, kind in enumerate(found.kinds or [None] * len(found.shapes))]


def _in_region(picture: Picture, located: Located, index: int, found: Candidates, recipe: Recipe) -> list[Candidate]:
    shapes, region = found.shapes, located.shapes[index]
    (height, width), (dx, dy) = picture.pixels.shape, picture.origin
    stats = picture.core.statistics(shapes)
    sign = 1 if recipe.regions.material == "dark" else -1
    contrasts = picture.core.ring_contrast(shapes, stats.boxes, region, RING_PX).tolist()
    distances = border_distances(shapes, region).tolist()
    kinds = _kinds(picture, found, stats, int(located.areas[index]), recipe)
    # A deeper picture may use any part of its range, so it is scaled by the part that it uses.
    to_8bit = 1 if picture.pixels.itemsize == 1 else 255 / max(picture.high - picture.low, 1)
    noise = max(located.noises[index], 0.5)
    rows = zip(stats.boxes.tolist(), stats.areas.tolist(), stats.elongations.tolist(), contrasts, kinds, distances,
               found.uncertainties_px.tolist(), found.scores.tolist(), strict=True)  # fmt: skip
    return [
        Candidate(
            region=located.names[index],
            kind=kind,
            box=(x0 + dx, y0 + dy, x1 + dx, y1 + dy),
            area_px=area,
            elongation=elongation,
            contrast=sign * contrast,
            contrast_8bit=abs(contrast) * to_8bit,
            contrast_to_noise=abs(contrast) / noise,
            border_distance_px=distance,
            outline_uncertainty_px=uncertainty,
            cut_by_frame=x0 == 0 or y0 == 0 or x1 == width or y1 == height,
            score=score,
        )
        for (x0, y0, x1, y1), area, elongation, contrast, kind, distance, uncertainty, score in rows
    ]
