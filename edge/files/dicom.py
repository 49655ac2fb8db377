"""DICOM and DICONDE, frame by frame. Display windows are ignored, because they clip."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import BinaryIO

import imagecodecs
import numpy as np
from pydicom import Dataset, dcmread, uid
from pydicom.encaps import get_frame
from pydicom.pixels.processing import apply_color_lut
from pydicom.pixels.utils import pixel_array

from accel.shapes import Image
from edge.files.formats import PageDecoder, inverted, refuse_too_many_pages, refuse_unfinished_jpeg
from edge.pipeline.errors import FrameError
from edge.pipeline.image.pixels import refuse_oversize

# Common on X-ray systems, and pydicom needs further packages for them.
_GREY_CODECS: dict[str, Callable[..., Image]] = {
    uid.JPEGLossless: imagecodecs.jpeg8_decode,
    uid.JPEGLosslessSV1: imagecodecs.jpeg8_decode,
    uid.JPEGLSLossless: imagecodecs.jpegls_decode,
    uid.JPEGLSNearLossless: imagecodecs.jpegls_decode,
}


def dicom_pages(file: BinaryIO) -> Iterator[PageDecoder]:
    header = dcmread(file, stop_before_pixels=True)
    if "Rows" not in header or "Columns" not in header:
        raise FrameError("unreadable", "the DICOM file holds no image, or is truncated")
    refuse_oversize(header.Columns, header.Rows)
    count = int(header.get("NumberOfFrames") or 1)
    refuse_too_many_pages(count)
    file.seek(0)
    dataset = dcmread(file)
    if not any(key in dataset for key in ("PixelData", "FloatPixelData", "DoubleFloatPixelData")):
        raise FrameError("unreadable", "the DICOM file holds no pixels, or is truncated")
    for index in range(count):
        yield partial(_decode, dataset, index, count)


def _decode(dataset: Dataset, index: int, count: int) -> Image:
    pixels = _stored_values(dataset, index, count)
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        return np.asarray(apply_color_lut(pixels, dataset))
    white_is_zero = dataset.PhotometricInterpretation == "MONOCHROME1"
    falling = float(dataset.get("RescaleSlope") or 1) < 0
    return inverted(pixels, dataset.get("BitsStored", 0)) if white_is_zero != falling else pixels


def _stored_values(dataset: Dataset, index: int, count: int) -> Image:
    codec = _GREY_CODECS.get(dataset.file_meta.TransferSyntaxUID)
    if codec is None or dataset.SamplesPerPixel != 1:
        return pixel_array(dataset, index=index)
    stream = get_frame(dataset.PixelData, index, number_of_frames=count)
    refuse_unfinished_jpeg(stream)
    # Given `out`, the codec refuses a stream whose own size differs from the header's.
    words = np.empty((dataset.Rows, dataset.Columns), np.uint8 if dataset.BitsStored <= 8 else np.uint16)
    codec(stream, out=words)
    spare_bits = 8 * words.itemsize - dataset.BitsStored
    values: Image = (words << spare_bits).view(f"{'i' if dataset.PixelRepresentation else 'u'}{words.itemsize}")
    values >>= spare_bits
    return values
