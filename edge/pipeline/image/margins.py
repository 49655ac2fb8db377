"""Tells the picture from the constant lines in a frame: a border, gutters between panels, dropped lines.

A constant line is ordinary when it is air that is clipped or free of noise. Then it carries on into its neighbours.
"""

import numpy as np
from numpy.typing import NDArray

from accel.labelling import complement, label, runs_above
from accel.profiles import constant_lines, has_stretch
from accel.shapes import Box, Image
from accel.statistics import statistics
from accel.threshold import histogram, threshold_otsu
from edge.pipeline.image.pixels import as_frame
from edge.pipeline.picture import Band

# Constant lines that differ by more than this share of the frame's range belong to different bands.
BAND_JUMP = 0.05
# JPEG ringing and resampling smear a band's edge over up to this many lines.
SMEAR_LINES = 16
# A gap as bright as the air, this thin and with material on both sides, is lost lines and not a gap between parts.
MAX_SLIT_LINES = 4
# A black or white bar at least this long, and this many times as long as wide, is lost pixels.
MIN_STRETCH_PX, MIN_STRETCH_ASPECT = 32, 8
# How far inside a border the air is looked for: past the blur, so that a part's own rim is not taken for air.
AIR_INSET_PX = 4


def trim_margins(frame: Image) -> tuple[Image, tuple[int, int], tuple[Band, ...]]:
    """Return the picture, its (x, y) origin in the frame, and its dead bands, which are filled from their neighbours.

    A border at one end only may be a frame cut short: it leaves an empty band.
    """
    lines = constant_lines(frame)
    span = int(frame.max()) - int(frame.min()) if len(lines[0]) or len(lines[1]) else 0
    if not span:
        return frame, (0, 0), ()
    height, width = frame.shape
    x0, y0, x1, y1 = _inside_border(frame, lines, span)
    dead = []
    for axis, (start, stop, size) in enumerate(((y0, y1, height), (x0, x1, width))):
        if (start > 0) != (stop < size):
            at = 0 if start else stop
            dead.append(Band(axis, at, at))
    if (x0, y0, x1, y1) != (0, 0, width, height):
        frame = as_frame(frame[y0:y1, x0:x1])
        lines = constant_lines(frame)
    inner = [band for axis in (0, 1) for band in _dead_bands(frame.T if axis else frame, lines[axis], axis, span)]
    return _filled(frame, inner) if inner else frame, (x0, y0), (*dead, *inner)


def dead_stretches(pixels: Image, counts: NDArray[np.uint32], white: int) -> list[list[int]]:
    """The boxes of perfect black or white bars, which nothing in a noisy picture makes. Clipped air is not searched."""
    boxes = []
    for level in (0, white):
        if MIN_STRETCH_PX <= counts[level] < 0.05 * pixels.size and has_stretch(pixels, level, MIN_STRETCH_PX // 2):
            runs = runs_above(pixels, level - 1) if level else complement(runs_above(pixels, 0), *pixels.shape)
            stats = statistics(label(runs, connectivity=4))
            narrow, long = np.sort(stats.boxes[:, 2:] - stats.boxes[:, :2], axis=1).T
            bars = (long >= np.maximum(MIN_STRETCH_PX, MIN_STRETCH_ASPECT * narrow)) & (stats.areas == narrow * long)
            boxes += stats.boxes[bars].tolist()
    return boxes


def _bands(view: Image, rows: NDArray[np.int64], span: int) -> list[tuple[int, int]]:
    if not len(rows):
        return []
    levels = view[rows, 0].astype(np.int64)
    breaks = np.flatnonzero((np.diff(rows) > 1) | (abs(np.diff(levels)) > BAND_JUMP * span))
    return list(zip(rows[np.append(0, breaks + 1)].tolist(), (rows[np.append(breaks, -1)] + 1).tolist(), strict=True))


def _inside_border(frame: Image, lines: tuple[NDArray[np.int64], NDArray[np.int64]], span: int) -> Box:
    height, width = frame.shape
    limits = []
    for view, rows in zip((frame, frame.T), lines, strict=True):
        bands = _bands(view, rows, span)
        start = bands[0][1] if bands and bands[0][0] == 0 else 0
        stop = bands[-1][0] if bands and bands[-1][1] == len(view) else len(view)
        limits.append([start, stop])
    (y0, y1), (x0, x1) = limits
    if min(y1 - y0, x1 - x0) <= 2 * AIR_INSET_PX:
        return 0, 0, width, height
    inner = frame[y0:y1, x0:x1]
    for view, limit, (first, last) in ((frame[:, x0:x1], limits[0], (y0, y1)), (frame[y0:y1].T, limits[1], (x0, x1))):
        if first and _is_border(view[first - 1, 0], view[first], inner, span):
            limit[0] = _past_smear(view, first, 1, span)
        else:
            limit[0] = 0
        if last < len(view) and _is_border(view[last, 0], view[last - 1], inner, span):
            limit[1] = _past_smear(view, last - 1, -1, span) + 1
        else:
            limit[1] = len(view)
    (y0, y1), (x0, x1) = limits
    return (x0, y0, x1, y1) if x1 > x0 and y1 > y0 else (0, 0, width, height)


def _is_border(level: int, neighbour: Image, inner: Image, span: int) -> bool:
    """A border ends in a straight edge. So does the air around a square part, but inside that there is no more air."""
    if np.mean(abs(neighbour.astype(np.int32) - int(level)) <= BAND_JUMP * span / 2) > 0.1:
        return False
    counts = histogram(as_frame(inner))
    threshold, dark, bright = threshold_otsu(counts, 0, len(counts) - 1)
    if level < bright:
        return dark < bright
    inset = inner[AIR_INSET_PX:-AIR_INSET_PX, AIR_INSET_PX:-AIR_INSET_PX]
    ring = np.concatenate([inset[0], inset[-1], inset[:, 0], inset[:, -1]])
    return bool(bright - dark > level - bright and np.mean(ring > threshold) > 0.4)


def _past_smear(view: Image, line: int, direction: int, span: int) -> int:
    """The first line from `line` on that is picture, and not the smeared edge of the band behind it."""
    level = int(view[line - direction, 0])
    for _ in range(SMEAR_LINES):
        if not 0 <= line + direction < len(view) or abs(view[line].astype(np.int32) - level).max() > 0.15 * span:
            break
        line += direction
    return line


def _dead_bands(view: Image, rows: NDArray[np.int64], axis: int, span: int) -> list[Band]:
    dead = []
    for start, stop in _bands(view, rows, span):
        if start == 0 or stop == len(view):
            continue
        before, after = view[start - 1].astype(np.int32), view[stop].astype(np.int32)
        level = int(view[start, 0])
        if _is_slit(before, after, level, stop - start, span):
            dead.append(Band(axis, start, stop))
            continue
        first, last = _past_smear(view, start - 1, -1, span), _past_smear(view, stop, 1, span)
        if not (_carries_on(level, view[first]) or _carries_on(int(view[stop - 1, 0]), view[last])):
            dead.append(
                Band(axis, first + 1, last) if level < min(before.max(), after.max()) + 1 else Band(axis, start, stop)
            )
    return dead


def _is_slit(before: Image, after: Image, level: int, lines: int, span: int) -> bool:
    """Whether a bright band cuts through material: it is very thin, or its edges are sharper than the part's own."""
    depths = level - np.maximum(before, after)
    if np.count_nonzero(depths > span / 2) < 8:
        return False
    return lines <= MAX_SLIT_LINES or bool(
        abs(np.diff(before)).max() < 0.6 * span < np.median(depths[depths > span / 2]) * 0.75
    )


def _carries_on(level: int, neighbour: Image) -> bool:
    same = abs(neighbour.astype(np.int32) - level) <= 1
    return bool(same.mean() >= 0.5 or same[:4].all() or same[-4:].all())


def _filled(frame: Image, bands: list[Band]) -> Image:
    filled = frame.copy()
    for band in bands:
        view, middle = filled.T if band.axis else filled, (band.start + band.stop) // 2
        # The median of several lines, since one line's noise would be drawn out into streaks.
        view[band.start : middle] = np.median(view[max(band.start - 9, 0) : band.start], axis=0)
        view[middle : band.stop] = np.median(view[band.stop : band.stop + 9], axis=0)
    return as_frame(filled)
