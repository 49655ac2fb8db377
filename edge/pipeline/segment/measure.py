"""The size, shape and contrast of each candidate, and whether it is a void or a crack."""

import math

import numpy as np

from accel.contrast import border_distances, core_of
from accel.shapes import Shapes
from accel.statistics import Statistics
from edge.pipeline.joint_types import JointType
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
# A channel comes this close to the rim, spans this share of the region, and in a part is this wide.
MAX_RIM_GAP_PX, MIN_CHANNEL_LENGTH, MIN_CHANNEL_PX = 3, 0.85, 4
# Of the region. A band whose middle is nearer to a side runs along the rim.
MIN_CHANNEL_INSET = 0.08

_CUT_OUT: tuple[Kind, ...] = ("cut_out",)


def sites_of(picture: Picture, located: Located, joint: JointType, smallest_voids_px: list[float]) -> list[Site]:
    """`smallest_voids_px` is empty where they are not known."""
    height, width = picture.pixels.shape
    cut = ((located.boxes[:, :2] == 0) | (located.boxes[:, 2:] == (width, height))).any(axis=1).tolist()
    boxes, areas = (located.boxes + 2 * picture.origin).tolist(), located.areas.tolist()
    smallest = {at: round(10 * diameter_px) / 10 for at, diameter_px in enumerate(smallest_voids_px)}
    doubt = joint.area_uncertainty if located.searched else 0.0
    return [
        Site(
            name,
            tuple(boxes[at]),
            areas[at],
            area_uncertainty_px=doubt * areas[at],
            smallest_void_px=smallest.get(at),
            cut_by_frame=cut[at],
        )
        for at, name in enumerate(located.names)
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
    """A hole belongs to the region that ends where its first run starts. One in a speck has none."""
    shapes, cut_outs = located.shapes, located.proposal.cut_outs
    if not len(cut_outs):
        return {}
    owners = np.repeat(np.arange(len(shapes)), np.diff(shapes.starts)).tolist()
    by_end = dict(zip(map(tuple, shapes.runs[:, ::2].tolist()), owners, strict=True))
    holes: dict[int, list[int]] = {}
    for index, (y, x, _) in enumerate(cut_outs.runs[cut_outs.starts[:-1]].tolist()):
        if (owner := by_end.get((y, x))) is not None:
            holes.setdefault(owner, []).append(index)
    return {region: cut_outs.take(indices) for region, indices in holes.items()}


def _kinds(
    picture: Picture,
    located: Located,
    region: int,
    found: Candidates,
    stats: Statistics,
    distances: list[float],
    recipe: Recipe,
) -> list[Kind]:
    thinness, widest = recipe.regions.joint.crack_thinness, MAX_CRACK_WIDTH * math.sqrt(located.areas[region])
    box = located.boxes[region]
    across_px = int((box[2:] - box[:2]).min())

    def by_shape(index: int) -> Kind:
        area, (x0, y0, x1, y1) = int(stats.areas[index]), stats.boxes[index].tolist()
        # A void in noise has holes and a ragged rim, so it is thin everywhere, but it still fills a roundish box.
        if stats.elongations[index] < MIN_CRACK_ELONGATION and area > MAX_CRACK_FILL * (x1 - x0) * (y1 - y0):
            return "void"
        radius = core_of(picture.pixels, found.shapes[index], stats.boxes[index])[0]
        return "crack" if area > thinness * radius**2 and 2 * radius < widest else "void"

    def is_channel(index: int) -> bool:
        """A gap from rim to rim is missing material, unless it is a hairline in a part."""
        length = math.hypot(*(stats.boxes[index, 2:] - stats.boxes[index, :2]).tolist())
        wide = recipe.regions.joint.solder or stats.areas[index] >= MIN_CHANNEL_PX * length
        inset_px = min(*(stats.centres[index] - box[:2]), *(box[2:] - stats.centres[index]))
        crosses = length >= MIN_CHANNEL_LENGTH * across_px and inset_px >= MIN_CHANNEL_INSET * across_px
        return bool(wide and crosses and distances[index] <= MAX_RIM_GAP_PX)

    kinds = [kind or by_shape(index) for index, kind in enumerate(found.kinds or [None] * len(found.shapes))]
    return ["void" if kind == "crack" and is_channel(index) else kind for index, kind in enumerate(kinds)]


def _in_region(picture: Picture, located: Located, index: int, found: Candidates, recipe: Recipe) -> list[Candidate]:
    shapes, region = found.shapes, located.shapes[index]
    (height, width), (dx, dy) = picture.pixels.shape, picture.origin
    stats = picture.core.statistics(shapes)
    sign = 1 if recipe.regions.material == "dark" else -1
    contrasts = picture.core.ring_contrast(shapes, stats.boxes, region, RING_PX).tolist()
    distances = border_distances(shapes, region).clip(0).tolist()
    kinds = _kinds(picture, located, index, found, stats, distances, recipe)
    # By the range that the picture uses, so that bit depth, gain and offset change nothing.
    to_8bit = 255 / max(picture.high - picture.low, 1)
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
