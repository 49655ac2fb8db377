"""Whether what a search took for a pad can be one."""

from edge.pipeline.account.inside import Interior
from edge.pipeline.cells import count, dilated, filled, inradius, opened, pieces, without

# Area over the squared radius of the largest disc inside. A pad 12 times as long as it is wide has 48.
MAX_PAD_THINNESS = 50
# Most of a board has under this share of the depth of the joints on it.
BOARD_DEPTH = 0.6
# Of the region: a thing on it, and the voids that show it to be solder itself.
MIN_THING_SHARE, MIN_VOID_SHARE = 0.003, 0.01
MIN_THINGS, MIN_HOLLOW_SHARE = 3, 0.1


def is_sliver(interior: Interior) -> bool:
    return count(interior.inside) > MAX_PAD_THINNESS * inradius(interior.inside) ** 2


def is_board(interior: Interior) -> bool:
    """Whether it is mostly thin, with thick things on it that end at a sharp edge.

    A pad can have a die and its bumps on it too. But then the voids are in the pad, and not in those things.
    """
    cells, core, area = interior.cells, interior.core, count(interior.inside)
    usual, top = cells.level(interior.free), cells.level(core, 0.99)
    if usual - interior.ground > BOARD_DEPTH * (top - interior.ground):
        return False
    thick = opened(core & cells.above((usual + top) / 2), 1)
    solid = filled(thick)
    beside = without(dilated(solid, interior.blur + 2), dilated(solid, interior.blur + 1)) & core
    if not beside.any() or cells.level(beside) > usual + 0.2 * (top - usual):
        return False
    things = [(count(thing), count(thing & thick[place])) for place, thing in pieces(solid, MIN_THING_SHARE * area)]
    if any(whole - walls > MIN_HOLLOW_SHARE * whole and whole < area / 2 for whole, walls in things):
        return True
    return len(things) >= MIN_THINGS and count(without(interior.explained, solid)) < MIN_VOID_SHARE * area
