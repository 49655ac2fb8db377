"""Patches, their halved and smoothed grids, and their backgrounds."""

from accel.cuda.launch import Array, cuda, gpu_kernel
from accel.jit import int64
from accel.morphology.background import OUTSIDE


@gpu_kernel("pixel[:, ::1], int64, int64, int64, int64, uint16[:, ::1], uint8[:, ::1]")
def copy_patch(image: Array, x0: int, y0: int, zero: int, gain_q15: int, patch: Array, inside: Array) -> None:
    """Also clears `inside`."""
    width = patch.shape[1]
    for i in range(cuda.grid(1), patch.size, cuda.gridsize(1)):
        y, x = i // width, i % width
        patch[y, x], inside[y, x] = (int64(image[y0 + y, x0 + x]) - zero) * gain_q15 >> 15, 0


@gpu_kernel("int32[:, ::1], int64, int64, int64, uint8[:, ::1]")
def paint(runs: Array, x0: int, y0: int, lanes: int, inside: Array) -> None:
    """`lanes` threads share each run."""
    for item in range(cuda.grid(1), len(runs) * lanes, cuda.gridsize(1)):
        i = item // lanes
        for x in range(runs[i, 1] + item % lanes, runs[i, 2], lanes):
            inside[runs[i, 0] - y0, x - x0] = 1


@gpu_kernel("uint16[:, ::1], uint8[:, ::1], uint16[:, ::1], uint8[:, ::1]")
def halve(grid: Array, inside: Array, half: Array, half_inside: Array) -> None:
    width = half.shape[1]
    for i in range(cuda.grid(1), half.size, cuda.gridsize(1)):
        y, x = i // width, i % width
        total, whole = 0, 1
        for corner in range(4):
            total += int64(grid[2 * y + corner // 2, 2 * x + corner % 2])
            whole &= int64(inside[2 * y + corner // 2, 2 * x + corner % 2])
        half[y, x], half_inside[y, x] = total >> 2, whole


@gpu_kernel("uint16[:, ::1], uint16[:, ::1]")
def smooth(grid: Array, smoothed: Array) -> None:
    height, width = grid.shape
    for i in range(cuda.grid(1), grid.size, cuda.gridsize(1)):
        y, x, total = i // width, i % width, 0
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                value = grid[min(max(y + dy, 0), height - 1), min(max(x + dx, 0), width - 1)]
                total += (2 - abs(dy)) * (2 - abs(dx)) * int64(value)
        smoothed[y, x] = total >> 4


@gpu_kernel("uint16[:, ::1], uint8[:, ::1], uint16[:, ::1]")
def mark_outside(grid: Array, inside: Array, marked: Array) -> None:
    width = grid.shape[1]
    for i in range(cuda.grid(1), grid.size, cuda.gridsize(1)):
        y, x = i // width, i % width
        marked[y, x] = grid[y, x] if inside[y, x] else OUTSIDE


@gpu_kernel("uint16[:, ::1], int64, int64, int64, uint16[:, ::1]")
def erode(grid: Array, dx: int, dy: int, window: int, eroded: Array) -> None:
    """The minimum of every window along (dx, dy) that meets the grid, so `eroded` is `window - 1` cells longer."""
    height, width = grid.shape
    for i in range(cuda.grid(1), eroded.size, cuda.gridsize(1)):
        y, x, lowest = i // eroded.shape[1], i % eroded.shape[1], OUTSIDE
        for back in range(window):
            if 0 <= y - back * dy < height and 0 <= x - back * dx < width:
                lowest = min(lowest, int64(grid[y - back * dy, x - back * dx]))
        eroded[y, x] = lowest


@gpu_kernel("uint16[:, ::1], int64, int64, int64, uint16[:, ::1]")
def dilate(grid: Array, dx: int, dy: int, window: int, dilated: Array) -> None:
    """The maximum of every whole window along (dx, dy), so `dilated` is `window - 1` cells shorter."""
    for i in range(cuda.grid(1), dilated.size, cuda.gridsize(1)):
        y, x, highest = i // dilated.shape[1], i % dilated.shape[1], 0
        for on in range(window):
            highest = max(highest, int64(grid[y + on * dy, x + on * dx]))
        dilated[y, x] = highest


@gpu_kernel("uint16[:, ::1], uint16[:, ::1], uint16[:, ::1]")
def column_minima(grid: Array, above: Array, below: Array) -> None:
    height = grid.shape[0]
    for x in range(cuda.grid(1), grid.shape[1], cuda.gridsize(1)):
        downwards = upwards = OUTSIDE
        for y in range(height):
            downwards, upwards = min(downwards, int64(grid[y, x])), min(upwards, int64(grid[height - 1 - y, x]))
            above[y, x], below[height - 1 - y, x] = downwards, upwards


@gpu_kernel("uint16[:, ::1], uint16[:, ::1], uint16[:, ::1]")
def highest_quadrants(above: Array, below: Array, opened: Array) -> None:
    width = opened.shape[1]
    for y in range(cuda.grid(1), opened.shape[0], cuda.gridsize(1)):
        upper = lower = OUTSIDE
        for x in range(width):
            upper, lower = min(upper, int64(above[y, x])), min(lower, int64(below[y, x]))
            opened[y, x] = max(upper, lower)
        upper = lower = OUTSIDE
        for x in range(width - 1, -1, -1):
            upper, lower = min(upper, int64(above[y, x])), min(lower, int64(below[y, x]))
            opened[y, x] = max(int64(opened[y, x]), upper, lower)
