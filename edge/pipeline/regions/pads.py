"""Finds large solder pads.

No one threshold suits a pad that is half void, among leads as dark as it is. So a small copy of the picture is cut
at many levels. Each cut is filled and stripped of its leads, and the shapes whose outlines lie best on a real edge win.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from accel.labelling import label_mask
from accel.shapes import Image, Mask, Runs, Shapes
from edge.pipeline.picture import Picture
from edge.pipeline.recipe import Regions
from edge.pipeline.regions.rims import least_area_px
from edge.pipeline.stages import Proposal

SEARCH_SIDE_PX = 256
LEVELS = 14
# Whatever is narrower than this share of a shape's thickest place is a lead or a trace.
LEAD_WIDTH = 0.45
# A pad is at least this share of the largest one, and its edge at least this share as steep as the best one's.
MIN_SHARE_OF_LARGEST, MIN_EDGE_SHARE = 0.2, 0.4
# An edge fainter than this share of the picture's range, per pixel of the small copy, is shading.
MIN_EDGE = 0.008
# A shape that fills more of the frame is a dark network that reaches every side, and has no outline of its own.
MAX_FRAME_SHARE = 0.97
# A dent can be a void at the rim when the way round it is this much longer than the way across.
MIN_BITE_PX = 8


@dataclass(frozen=True, slots=True)
class _Shape:
    outline: NDArray[np.int32]
    area: float
    edge: float
    smoothness: float

    @property
    def merit(self) -> float:
        return float(self.edge * self.area**0.5 * self.smoothness**2)


def find_pads(picture: Picture, settings: Regions) -> Proposal:
    min_area_px = least_area_px(picture, settings)
    height, width = picture.pixels.shape
    scale = min(SEARCH_SIDE_PX / max(height, width), 1.0)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    small = cv2.GaussianBlur(
        cv2.resize(picture.pixels, size, interpolation=cv2.INTER_AREA).astype(np.float32), (3, 3), 0
    )
    low, high = np.quantile(small[::2, ::2], [0.002, 0.98])
    slopes = cv2.magnitude(cv2.Sobel(small, cv2.CV_32F, 1, 0), cv2.Sobel(small, cv2.CV_32F, 0, 1)) / 8
    levels = np.linspace(low, high, LEVELS + 2)[1:-1]
    shapes = [shape for level in levels for shape in _shapes_at(small, slopes, level, max(min_area_px * scale**2, 50))]
    pads = _best([shape for shape in shapes if shape.edge > MIN_EDGE * (high - low)], small.shape)
    found = (_at_full_size(picture.pixels, small, slopes, pad) for pad in pads)
    return Proposal(
        Shapes.of([runs for runs in found if 0 < (runs[:, 2] - runs[:, 1]).sum() < MAX_FRAME_SHARE * height * width])
    )


def _filled(outline: NDArray[np.int32], size: tuple[int, ...], corner: tuple[int, int] = (0, 0)) -> Mask:
    mask = np.zeros(size, np.uint8)
    cv2.drawContours(mask, [outline], -1, (1,), cv2.FILLED, offset=(-corner[0], -corner[1]))
    return mask


def _outlines(mask: Mask) -> list[NDArray[np.int32]]:
    return [np.asarray(outline) for outline in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]]


def _shapes_at(small: Image, slopes: Image, level: float, min_area: float) -> list[_Shape]:
    dark = (small <= level).view(np.uint8)
    shapes = []
    for piece in _outlines(dark):
        x, y, width, height = cv2.boundingRect(piece)
        if width * height < max(min_area, small.size / 200):
            continue
        for body in _outlines(_without_leads(_filled(piece, (height + 2, width + 2), (x - 1, y - 1)))):
            outline = body + np.array([x - 1, y - 1], np.int32)
            if (area := cv2.contourArea(outline)) >= min_area:
                smoothness = cv2.arcLength(cv2.convexHull(outline), True) / cv2.arcLength(outline, True)
                shapes.append(_Shape(outline, area, _edge(slopes, outline), smoothness))
    return shapes


def _without_leads(mask: Mask) -> Mask:
    """An opening by a disc, with the corners that it rounded off given back."""
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, 3)
    radius = LEAD_WIDTH * float(depth.max())
    from_core = cv2.distanceTransform((depth <= radius).view(np.uint8), cv2.DIST_L2, 3)
    body = (from_core <= radius + 0.5).view(np.uint8)
    kept = np.zeros_like(mask)
    for outline in _outlines(body):
        cv2.fillConvexPoly(kept, np.rint(cv2.boxPoints(cv2.minAreaRect(outline))).astype(np.int32), (1,))
    return np.asarray(mask & kept & (from_core <= 1.5 * radius + 1))


def _edge(slopes: Image, outline: NDArray[np.int32]) -> float:
    """The slope along an outline, weighted to its weaker half. Stretches on the frame's edge do not count."""
    x, y = outline[:, 0].T
    inner = (x > 0) & (y > 0) & (x < slopes.shape[1] - 1) & (y < slopes.shape[0] - 1)
    if inner.mean() < 0.2:
        return 0.0
    return float(np.sqrt(slopes[y[inner], x[inner]]).mean() ** 2 * np.sqrt(inner.mean()))


def _best(shapes: list[_Shape], size: tuple[int, ...]) -> list[_Shape]:
    taken = np.zeros(size, np.uint8)
    pads: list[_Shape] = []
    for shape in sorted(shapes, key=lambda shape: -shape.merit):
        if pads and (shape.area < MIN_SHARE_OF_LARGEST * pads[0].area or shape.edge < MIN_EDGE_SHARE * pads[0].edge):
            continue
        mask = _filled(shape.outline, size)
        if not (mask & taken).any():
            taken |= mask
            pads.append(shape)
    return pads


def _at_full_size(pixels: Image, small: Image, slopes: Image, pad: _Shape) -> Runs:
    """Cut the picture again at the level of the pad's own edge, within a pixel or two of the small outline."""
    near = _filled(pad.outline, small.shape)
    square = np.ones((3, 3), np.uint8)
    outer, core = cv2.dilate(near, square, iterations=2), cv2.erode(near, square, iterations=2)
    rim = outer > core
    level = np.average(small[rim], weights=slopes[rim] ** 2 + 1e-12)
    size = pixels.shape[::-1]
    outer, core = (cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT) for mask in (outer, core))
    outline = max(_outlines(core | (outer & (pixels <= level))), key=cv2.contourArea, default=None)
    if outline is None:
        return np.empty((0, 3), np.int32)
    board = cv2.dilate(near, square, iterations=4) > cv2.dilate(near, square, iterations=2)
    outline = _without_bites(pixels, outline, (2 * np.median(small[board]) + level) / 3 if board.any() else level)
    return label_mask(_filled(outline, core.shape)).runs


def _without_bites(pixels: Image, outline: NDArray[np.int32], darkest_board: float) -> NDArray[np.int32]:
    """Bridge the dents that are voids at the rim: those darker than the board, and those with a narrow mouth."""
    corners = np.sort(cv2.convexHull(outline, returnPoints=False).ravel())
    keep = np.ones(len(outline), bool)
    for start, stop in zip(corners, np.append(corners[1:], corners[0] + len(outline)), strict=True):
        mouth = np.hypot(*(outline[start] - outline[stop % len(outline)]).ravel())
        if not mouth + MIN_BITE_PX < stop - start < len(outline) * 0.6:
            continue
        dent = np.arange(start, stop + 1) % len(outline)
        x, y, width, height = cv2.boundingRect(outline[dent])
        bite = _filled(outline[dent], (height, width), (x, y))
        levels = pixels[y : y + height, x : x + width][bite > 0]
        keep[dent[1:-1]] = mouth**2 > 0.8 * levels.size and np.quantile(levels, 0.7) > darkest_board
    return outline[keep]
