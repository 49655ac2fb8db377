"""Turns any grey or colour array into the 8- or 16-bit frame that the kernels take."""

import numpy as np
from numpy.typing import ArrayLike

from accel.shapes import Image
from edge.pipeline.errors import FrameError

MAX_FRAME_PX = 100_000_000
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def refuse_oversize(width: int, height: int) -> None:
    """Call with a header's numbers, before decoding."""
    if width * height > MAX_FRAME_PX:
        limit = MAX_FRAME_PX // 1_000_000
        raise FrameError("too_large", f"{width} × {height} pixels is over the limit of {limit} megapixels")


def as_frame(pixels: ArrayLike) -> Image:
    """Return (height, width) uint8 or uint16: contiguous and read-only, the one form that the kernels compile for.

    Colour is RGB or RGBA. Values that do not fit 16 bits, and floats, are stretched over 16 bits and never clipped.
    """
    array = np.asarray(pixels)
    if array.dtype.kind not in "buif":
        raise FrameError("bad_pixels", f"pixels must be numbers, not {array.dtype}")
    if not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)) or array.size == 0:
        raise FrameError("bad_pixels", f"expected a height × width image, not an array of shape {array.shape}")
    refuse_oversize(array.shape[1], array.shape[0])
    if array.ndim == 3:
        array = _grey(array)
    frame = np.ascontiguousarray(_unsigned(array)).view()
    frame.flags.writeable = False
    return frame


def _grey(array: Image) -> Image:
    first = array[..., 0]
    if array.shape[2] < 3 or (np.array_equal(first, array[..., 1]) and np.array_equal(first, array[..., 2])):
        return first
    luma: Image = array[..., :3] @ _LUMA
    return luma if array.dtype.kind == "f" else np.rint(luma).astype(array.dtype)


def _unsigned(array: Image) -> Image:
    if array.dtype.kind == "u" and array.dtype.itemsize <= 2:
        return array.astype(array.dtype.newbyteorder("="), copy=False)
    low, high = float(array.min()), float(array.max())
    if not np.isfinite(high - low):
        raise FrameError("bad_pixels", "the image holds NaN or infinite values")
    if array.dtype.kind != "f" and high - min(low, 0) <= 0xFFFF:
        return (array.astype(np.int32) - int(min(low, 0))).astype(np.uint16)
    scale = 0xFFFF / (high - low) if high > low else 0.0
    return np.rint((array.astype(np.float64) - low) * scale).astype(np.uint16)
