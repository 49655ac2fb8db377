"""What a pixel of a board can be."""

from enum import IntEnum


class PixelClass(IntEnum):
    """In the order of the network's outputs. Where several lie in one ray, the pixel has the highest."""

    AIR = 0
    BOARD = 1
    PART = 2
    VIA = 3
    LEAD = 4
    PAD = 5
    BALL = 6
