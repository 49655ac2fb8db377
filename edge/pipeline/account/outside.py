"""Outside the pads or parts that a search found: the material that looks like one more of them.

Leads, vias and small solid parts are known by their size and shape. A compact piece is in doubt when it is about as
large as a region, or when it has a thin place of its own, since that could be a void.
"""

import math
from typing import Any

import cv2
import numpy as np

from accel.shapes import Mask, Shapes
from edge.pipeline.cells import (
    Cells,
    Surroundings,
    along_edge,
    count,
    dilated,
    eroded,
    filled,
    hull,
    inradius,
    opened,
    pieces,
    without,
)
from edge.pipeline.joint_types import JointType
from edge.pipeline.material import MaterialMap
from edge.pipeline.stages import Located

# Of the way from the ground to the regions' level: a board has copper on it, and air has nothing.
DEPTH_ON_BOARD, DEPTH_IN_AIR = 0.3, 0.18
# Of the smallest region's area: a piece that is in doubt whatever it holds, on a board and in air; and any piece.
TWIN_ON_BOARD, TWIN_IN_AIR, MIN_SHARE = 0.4, 0.05, 0.05
# Area over the squared radius of the largest disc inside. A square has 4, and a lead 5 times as long as wide has 20.
MAX_PAD_THINNESS, MAX_PART_THINNESS, MIN_SOLIDITY = 18, 32, 0.85
# A thin place is under this share of the piece's own depth, and covers this share of it.
HOLLOW_DEPTH, MIN_HOLLOW_SHARE = 0.8, 0.08
# What lies along more of the frame's edge than this share of its outline is a plane, a rail or a fixture.
MAX_ON_EDGE = 0.3


def unexplained_pieces(material: MaterialMap, located: Located, joint: JointType) -> Shapes:
    around = Surroundings.of(material, located.shapes, located.rim_px)
    if around.depth <= 0:
        return Shapes.of([])
    cells, near, ground = around.cells, dilated(around.near, 1), around.ground
    least = int(located.areas.min()) / cells.cell_px**2
    rest = without(around.deeper_than(DEPTH_ON_BOARD if joint.solder else DEPTH_IN_AIR), near)
    if count(rest) < MIN_SHARE * least:
        return Shapes.of([])
    bodies = opened(without(_filled_between(rest, near), near), max(round(math.sqrt(MIN_SHARE * least) / 4), 1))
    twin, doubted = (TWIN_ON_BOARD if joint.solder else TWIN_IN_AIR) * least, np.zeros_like(rest)
    for place, piece in pieces(bodies, max(MIN_SHARE * least, 16)):
        area, on_edge = count(piece), _on_frame(piece, place, rest.shape)
        compact = area <= (MAX_PAD_THINNESS if joint.solder else MAX_PART_THINNESS) * inradius(piece) ** 2
        compact = compact and (not joint.solder or area >= MIN_SOLIDITY * count(hull(piece)))
        if compact and on_edge <= MAX_ON_EDGE * 4 * math.sqrt(area):
            adjoins = (dilated(piece, 1) & near[place]).any()
            if (area >= twin and not adjoins) or _is_hollow(cells.window(place), piece, ground):
                doubted[place] |= piece
    return cells.shapes(doubted)


def _filled_between(rest: Mask, regions: Mask) -> Mask:
    """With its holes filled, but for those that hold a region, as a package's outline does."""
    found: Any = cv2.connectedComponents(without(filled(rest), rest), connectivity=4)
    kept = np.ones(found[0], np.uint8)
    kept[0] = kept[found[1][regions > 0]] = 0
    return rest | kept[found[1]] if kept.any() else rest


def _on_frame(piece: Mask, place: tuple[slice, slice], shape: tuple[int, ...]) -> int:
    rows, columns = place
    gaps = (rows.start > 0, rows.stop < shape[0]), (columns.start > 0, columns.stop < shape[1])
    return along_edge(np.pad(piece, np.array(gaps, int)))


def _is_hollow(cells: Cells, piece: Mask, ground: float) -> bool:
    """Whether it walls in a thin place. A via is round, with a hole in its middle that is no darker than the board."""
    rim = without(piece, eroded(np.pad(piece, 1), 1)[1:-1, 1:-1])
    depth = float(np.quantile(cv2.dilate(cells.levels, np.ones((3, 3), np.uint8))[rim > 0], 0.3)) - ground
    hollow = without(without(piece, rim), cells.above(ground + HOLLOW_DEPTH * depth))
    if count(opened(hollow, 1)) < MIN_HOLLOW_SHARE * count(piece):
        return False
    height, width = piece.shape
    is_round = max(height, width) < 1.2 * min(height, width) and count(piece) < 0.87 * piece.size
    return not (is_round and cells.levels[height // 2, width // 2] < ground + 0.1 * depth)
