"""The level that a region would have without its voids.

A region is first copied to a patch: 15-bit levels, voids bright. Backgrounds are grey openings on grids of
2, 4 or more px a cell. An opening removes every bright spot narrower than its window, but keeps ramps, steps
and bowls, so shading, a die's edge and domed solder leave no residue. Cells outside the region are OUTSIDE,
the highest value, which no minimum picks: the background rests on the region's own pixels alone.
"""

import numpy as np
from numpy.typing import NDArray

from accel.jit import inner_kernel, int64, kernel
from accel.order import of_rank
from accel.shapes import Image, Mask

Grid = NDArray[np.uint16]
PATCH_RANGE = 32767
OUTSIDE = 65535
NEAR_CELLS = 2
# Cells smoothed at a time: many rows of a narrow grid, so that its loops are long, and few enough for the first cache.
_BAND_CELLS = 2048
# Cells opened at a time, for the second cache.
_STRIP_CELLS = 1 << 16


@kernel
def copy_patch(image: Image, x0: int, y0: int, x1: int, y1: int, zero: int, gain_q15: int) -> Grid:
    """The box as `(pixel - zero) * gain_q15 >> 15`, which must stay within PATCH_RANGE. A negative gain inverts."""
    patch = np.empty((y1 - y0, x1 - x0), np.uint16)
    fill_patch(image, x0, y0, zero, gain_q15, patch)
    return patch


@inner_kernel
def fill_patch(image: Image, x0: int, y0: int, zero: int, gain_q15: int, patch: Grid) -> None:
    """`copy_patch`, into a given array."""
    gain, offset = np.int32(gain_q15), np.int32(zero)
    for y in range(len(patch)):
        source, target = image[y0 + y, x0:], patch[y]
        for x in range(len(target)):
            target[x] = np.int32(np.int32(np.int32(source[x]) - offset) * gain) >> np.int32(15)


@kernel
def halve(grid: Grid, inside: Mask) -> tuple[Grid, Mask]:
    """Average 2 × 2 cells. A cell is inside when all four are; an odd last row or column is dropped."""
    shape = grid.shape[0] // 2, grid.shape[1] // 2
    half, half_inside = np.empty(shape, np.uint16), np.empty(shape, np.uint8)
    _halve(grid, inside, half, half_inside)
    return half, half_inside


@inner_kernel
def _halve(grid: Grid, inside: Mask, half: Grid, half_inside: Mask) -> None:
    height, width = half.shape
    for y in range(height):
        upper, lower, target = grid[2 * y], grid[2 * y + 1], half[y]
        for x in range(width):
            total = np.uint32(upper[2 * x]) + np.uint32(upper[2 * x + 1]) + np.uint32(lower[2 * x])
            target[x] = np.uint32(total + np.uint32(lower[2 * x + 1])) >> np.uint32(2)
        upper_in, lower_in, target_in = inside[2 * y], inside[2 * y + 1], half_inside[y]
        for x in range(width):
            target_in[x] = upper_in[2 * x] & upper_in[2 * x + 1] & lower_in[2 * x] & lower_in[2 * x + 1]


@kernel
def smooth(grid: Grid) -> Grid:
    """The 3 × 3 binomial mean, with the edge repeated."""
    height, width = grid.shape
    smoothed = np.empty((height, width), np.uint16)
    _smooth(grid.ravel(), width, np.empty(max(_BAND_CELLS, width) + 2, np.uint32), smoothed.ravel())
    return smoothed


@inner_kernel
def _smooth(cells: Grid, width: int, sums: NDArray[np.uint32], smoothed: Grid) -> None:
    """A band of rows is filtered as one long row, and then its first and last columns are put right."""
    start, last_row, band, columns = 0, len(cells) - width, max(_BAND_CELLS // width, 1) * width, sums[1:]
    while start < len(cells):
        size = min(band, last_row - start) if 0 < start < last_row else width
        above, middle = cells[max(start - width, 0) :], cells[start:]
        below, target = cells[min(start + width, last_row) :], smoothed[start:]
        for i in range(size):
            columns[i] = np.uint32(above[i]) + 2 * np.uint32(middle[i]) + np.uint32(below[i])
        for i in range(size):
            target[i] = np.uint32(sums[i] + 2 * sums[i + 1] + sums[i + 2]) >> np.uint32(4)
        for first in range(0, size, width):
            last, inward = first + width - 1, min(width - 1, 1)
            target[first] = (3 * int64(columns[first]) + int64(columns[first + inward])) >> 4
            target[last] = (3 * int64(columns[last]) + int64(columns[last - inward])) >> 4
        start += size


@kernel
def grid_noise(smoothed: Grid, inside: Mask, apart: int) -> float:
    """σ of a smoothed grid, from the lower quartile of its second differences, which ignores most edges.

    It is true for white noise when they are taken NEAR_CELLS `apart`.
    """
    height, width = smoothed.shape
    stride = max(int(np.sqrt(height * width / 600)), 1)
    bends = np.empty(-(-height // stride) * -(-width // stride), np.int32)
    count = _second_differences(smoothed.ravel(), inside.ravel(), width, apart, stride, bends)
    if 4 * count <= (height // stride + 1) * (width // stride + 1) // 4:
        return 0.0
    return of_rank(bends, len(bends), len(bends) - count + count // 4) / 0.69


@inner_kernel
def _second_differences(
    cells: Grid, inside: Mask, width: int, apart: int, stride: int, bends: NDArray[np.int32]
) -> int:
    """Their sizes on a lattice, with 0 where there is none. Return how many are not 0.

    A true 0 is left out too: clipped solder has no noise, and says nothing about the rest.
    """
    left, middle, right = cells, cells[apart:], cells[2 * apart :]
    in_left, in_middle, in_right = inside, inside[apart:], inside[2 * apart :]
    for i in range(len(bends)):
        bends[i] = 0
    if stride == 1:
        for i in range(len(right)):
            bends[i] = abs(np.int32(left[i] + right[i] - 2 * middle[i])) * (in_left[i] & in_middle[i] & in_right[i])
        for end in range(width, len(cells), width):
            for i in range(end - min(2 * apart, width), end):
                bends[np.uint64(i)] = 0
    else:
        at = np.uint64(0)
        for start in range(0, len(cells), stride * width):
            for x in range(0, width - 2 * apart, stride):
                j = np.uint64(start + x)
                bend = abs(np.int32(left[j] + right[j] - 2 * middle[j]))
                bends[at], at = bend * (in_left[j] & in_middle[j] & in_right[j]), at + np.uint64(1)
    count = np.int32(0)
    for i in range(len(bends)):
        count = np.int32(count + (bends[i] != 0))
    return int64(count)


@kernel
def opening(grid: Grid, inside: Mask, window: int) -> Grid:
    """The highest minimum among the squares of `window` cells (a power of two) that hold each cell."""
    height, width = grid.shape
    pad, opened = window - 1, np.empty((height, width), np.uint16)
    # Strips of rows stay in the cache through all the passes.
    rows = min(height, max(_STRIP_CELLS // (width + pad), 8 * window))
    size = (rows + 2 * pad) * (width + pad) + 2 * pad
    source, target = np.empty(size, np.uint16), np.empty(size, np.uint16)
    for top in range(0, height, rows):
        _open_strip(grid, inside, window, top, min(top + rows, height), source, target, opened)
    return opened


@inner_kernel
def _open_strip(
    grid: Grid, inside: Mask, window: int, top: int, bottom: int, source: Grid, target: Grid, opened: Grid
) -> None:
    """The strip lies in one flat buffer, in which each row's padding also ends the row before."""
    height, width = grid.shape
    pad = window - 1
    pitch = width + pad
    size = (bottom - top + 2 * pad) * pitch + 2 * pad
    for i in range(size):
        source[i] = OUTSIDE
    for y in range(max(top - pad, 0), min(bottom + pad, height)):
        _mark_outside(grid[y], inside[y], source[(y - top + pad) * pitch + pad :])
    for erode in (True, False):
        for direction in (1, pitch):
            shift = direction
            # Every pass doubles the window.
            while shift < window * direction:
                size -= shift
                shifted = source[shift:]
                if erode:
                    for i in range(size):
                        target[i] = min(source[i], shifted[i])
                else:
                    for i in range(size):
                        target[i] = max(source[i], shifted[i])
                source, target = target, source
                shift *= 2
    for y in range(top, bottom):
        _mark_outside(source[(y - top) * pitch :], inside[y], opened[y])


@inner_kernel
def _mark_outside(levels: Grid, inside: Mask, marked: Grid) -> None:
    for i in range(len(inside)):
        marked[i] = levels[i] | np.uint16(0 if inside[i] else OUTSIDE)


@kernel
def envelope(grid: Grid, inside: Mask) -> Grid:
    """The opening by a window as large as the grid: the highest of the minima over a cell's four quadrants."""
    opened = np.empty(grid.shape, np.uint16)
    _envelope(grid.ravel(), inside.ravel(), grid.shape[1], np.empty((3, grid.size), np.uint16), opened.ravel())
    return opened


@inner_kernel
def _envelope(cells: Grid, inside: Mask, width: int, spare: Grid, opened: Grid) -> None:
    above, below, from_right = spare[0], spare[1], spare[2]
    _mark_outside(cells, inside, above)
    _mark_outside(cells, inside, below)
    for start in range(width, len(cells), width):
        upper, higher = above[start:], above[start - width :]
        lower, deeper = below[len(cells) - start - width :], below[len(cells) - start :]
        for x in range(width):
            upper[x] = min(upper[x], higher[x])
        for x in range(width):
            lower[x] = min(lower[x], deeper[x])
    for start in range(0, len(cells), width):
        upper, lower, leftward, rightward = above[start:], below[start:], opened[start:], from_right[start:]
        # Four running minima in one loop, so that none waits for its own last step.
        upper_left = lower_left = upper_right = lower_right = int64(OUTSIDE)
        for x in range(width):
            back = np.uint64(width - 1 - x)
            upper_left, lower_left = min(upper_left, int64(upper[x])), min(lower_left, int64(lower[x]))
            upper_right, lower_right = min(upper_right, int64(upper[back])), min(lower_right, int64(lower[back]))
            leftward[x], rightward[back] = max(upper_left, lower_left), max(upper_right, lower_right)
    for i in range(len(cells)):
        above[i] = max(opened[i], from_right[i])
    _mark_outside(above, inside, opened)
