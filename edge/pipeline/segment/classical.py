"""Candidates, against backgrounds estimated inside each region at several scales."""

import math
from dataclasses import replace

import cv2
import numpy as np

from accel.background import PATCH_RANGE, copy_patch, smooth
from accel.core import Patch, Source
from accel.labelling import paint
from accel.outline import Profile
from accel.overlap import merge_outlines
from accel.radial import flatten_ball
from edge.pipeline.picture import Picture
from edge.pipeline.recipe import Recipe
from edge.pipeline.segment.evidence import weigh
from edge.pipeline.segment.searches import search
from edge.pipeline.stages import NO_CANDIDATES, Candidates, Located

# Room around a region's box, for reading the far side of a void at its rim.
MARGIN_PX = 4
# No picture is taken to be cleaner than this share of its contrast, or rounding steps would be voids.
MIN_NOISE_SHARE = 1 / 400
# The spread on a candidate's ring is its noise, within these shares of the contrast. Denoised pictures of boards
# still hold faint structure; and a ring that crosses real structure says nothing against a deep void.
MIN_SOLDER_CLUTTER, MAX_CLUTTER = 1 / 60, 1 / 20
# Dense, fine porosity reads as noise, and lifts the least depth that is searched for. Above this share of the contrast
# it would hide itself.
MAX_FLOOR_SHARE = 0.2
# A softer rim than this reaches far into a ball, where any unevenness of it leaves a soft patch.
SHARP_RIM_PX = 3.5
# A sharp edge's flank follows from a silhouette's rim and the outline's own smoothing. Elsewhere it is assumed.
FLANK_PER_RIM_PX, SMOOTHING_FLANK_PX, USUAL_FLANK_PX, BALL_FLANK_PX = 0.5, 1.1, 1.9, 1.4
# A ball that brightens outwards by this share of the contrast is a sphere, and so are its voids.
MIN_DOME_SHARE = 0.012


def detect(picture: Picture, located: Located, recipe: Recipe) -> list[Candidates]:
    if picture.high == picture.low:
        return [NO_CANDIDATES] * len(located.shapes)
    return [_in_region(picture, located, index, recipe) for index in range(len(located.shapes))]


def _in_region(picture: Picture, located: Located, index: int, recipe: Recipe) -> Candidates:
    patch, x0, y0 = _patch(picture, located, index, recipe)
    balls, solder = recipe.regions.joint.on_grid, recipe.regions.joint.solder
    dome = flatten_ball(patch.levels, smooth(patch.levels), patch.inside, 1 + (located.rim_px or 0)) if balls else 0
    gain = PATCH_RANGE / (picture.high - picture.low)
    pixel_noise, contrast = located.noises[index] * gain, picture.contrast * gain
    least_noise = max(0.4 * gain, MIN_NOISE_SHARE * contrast)
    profile = _expected_profile(
        recipe, located.rim_px, max(pixel_noise, MAX_CLUTTER * contrast * solder), dome > MIN_DOME_SHARE * contrast
    )
    # With no air in the picture, its contrast is only that of its noise.
    most_floor = math.inf if picture.faults or located.proposal.unproven else MAX_FLOOR_SHARE * contrast
    outlines, evidence, overflowed = search(
        picture.core, patch, least_noise / 2, most_floor, pixel_noise, profile, recipe.regions.joint
    )
    if not len(outlines):
        return replace(NO_CANDIDATES, overflowed=True) if overflowed else NO_CANDIDATES
    softness = max((located.rim_px or 0) / SHARP_RIM_PX, 1) ** 2
    least = max(least_noise, pixel_noise / 2, MIN_SOLDER_CLUTTER * softness * contrast * solder)
    most = max(1.5 * pixel_noise, MAX_CLUTTER * contrast)
    weights = recipe.regions.joint.weights
    scores, uncertainties_px, places, likely, worthy = weigh(evidence, least, most, contrast, profile.flank_px, weights)
    shapes, sources = merge_outlines(outlines, places.argsort(kind="stable")[:worthy], likely, *patch.inside.shape)
    return Candidates(shapes.moved(x0, y0), scores[sources], uncertainties_px[sources], overflowed)


def _patch(picture: Picture, located: Located, index: int, recipe: Recipe) -> tuple[Patch, int, int]:
    """A region's patch and its corner."""
    height, width = picture.pixels.shape
    x0, y0, x1, y1 = located.boxes[index].tolist()
    x0, y0 = max(x0 - MARGIN_PX, 0), max(y0 - MARGIN_PX, 0)
    x1, y1 = min(x1 + MARGIN_PX, width), min(y1 + MARGIN_PX, height)
    gain_q15 = (PATCH_RANGE << 15) // (picture.high - picture.low)
    inverted = recipe.void_polarity == recipe.regions.material
    zero, gain_q15 = (picture.high, -gain_q15) if inverted else (picture.low, gain_q15)
    patch, inside = copy_patch(picture.pixels, x0, y0, x1, y1, zero, gain_q15), np.zeros((y1 - y0, x1 - x0), np.uint8)
    paint(located.shapes[index], x0, y0, inside, 1)
    if inverted:
        # Upside down, the air and the blurred rim are darker than the material, and would pass for its background.
        inside = np.asarray(cv2.erode(inside, np.ones((7, 7), np.uint8)), np.uint8)
        patch[inside == 0] = PATCH_RANGE
    edited = inverted or recipe.regions.joint.on_grid
    return (
        Patch(patch, inside, None if edited else Source((x0, y0, x1, y1), zero, gain_q15, located.shapes[index])),
        x0,
        y0,
    )


def _expected_profile(recipe: Recipe, rim_px: float | None, slack: float, round_ball: bool) -> Profile:
    flank_px = math.hypot(FLANK_PER_RIM_PX * rim_px, SMOOTHING_FLANK_PX) if rim_px else USUAL_FLANK_PX
    # A part with a sharp rim has sharp voids, and a longer reach would only flatter its texture.
    reach_px = max(round(0.7 * rim_px), 2) if rim_px else 16
    if recipe.voids.edge != "auto":
        return Profile(float(recipe.voids.edge == "domed"), True, flank_px, int(slack), reach_px)
    if round_ball:
        return Profile(1.0, False, BALL_FLANK_PX, int(slack), reach_px)
    joint = recipe.regions.joint
    return Profile(joint.doming, False, joint.flank_stretch * flank_px, int(slack), reach_px, joint.edge_depth)
