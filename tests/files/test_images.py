import io
import os
import struct
import zlib

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from edge.files.formats import MAX_FILE_BYTES
from edge.files.images import read_frame, read_mask, read_pages
from edge.pipeline.errors import FrameError

GREY8 = np.random.default_rng(0).integers(0, 256, (24, 40), np.uint8)
GREY16 = np.random.default_rng(1).integers(0, 65536, (24, 40), np.uint16)


def encoded(suffix, pixels):
    return cv2.imencode(suffix, pixels)[1].tobytes()


def saved(picture, format, **options):
    file = io.BytesIO()
    picture.save(file, format, **options)
    return file.getvalue()


def tiff(pixels, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **options)
    return file.getvalue()


def refusal(source):
    [error] = read_pages(source)
    assert isinstance(error, FrameError)
    return error


LOSSLESS = {
    "8-bit PNG": (encoded(".png", GREY8), GREY8),
    "16-bit PNG": (encoded(".png", GREY16), GREY16),
    "16-bit colour PNG": (encoded(".png", np.dstack([GREY16] * 3)), GREY16),
    "16-bit PNG with alpha": (bytes(imagecodecs.png_encode(np.dstack([GREY16, GREY16 | 0xFFFF]))), GREY16),
    "BMP": (encoded(".bmp", GREY8), GREY8),
    "colour BMP": (encoded(".bmp", np.dstack([GREY8] * 3)), GREY8),
    "8-bit PGM": (encoded(".pgm", GREY8), GREY8),
    "16-bit PGM": (encoded(".pgm", GREY16), GREY16),
    "12-bit PGM": (b"P5\n# camera 1\n40 24\n4095\n" + (GREY16 >> 4).astype(">u2").tobytes(), GREY16 >> 4),
    "TIFF": (tiff(GREY16), GREY16),
}
FILES = {name: data for name, (data, _) in LOSSLESS.items()} | {"JPEG": encoded(".jpg", GREY8)}


@pytest.mark.parametrize("name", LOSSLESS)
def test_pixels_come_back_exactly(name):
    data, pixels = LOSSLESS[name]
    frame = read_frame(data)
    assert frame.dtype == pixels.dtype
    np.testing.assert_array_equal(frame, pixels)


def test_text_pgm_is_read():
    np.testing.assert_array_equal(read_frame(b"P2\n3 1\n255\n0 7 255\n"), [[0, 7, 255]])


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_jpeg_is_read_in_any_colour_mode(mode):
    ramp = np.tile(np.arange(40, 200, 4, dtype=np.uint8), (24, 1))
    frame = read_frame(saved(Image.fromarray(ramp).convert(mode), "JPEG", quality=98))
    assert np.abs(frame.astype(int) - ramp).max() <= 3


@pytest.mark.parametrize("format", ["PNG", "BMP", "TIFF"])
def test_palette_gives_the_colours_and_not_the_indices(format):
    picture = Image.fromarray(GREY8).convert("P")
    picture.putpalette([255 - index for index in range(256) for _ in "rgb"])
    np.testing.assert_array_equal(read_frame(saved(picture, format)), 255 - GREY8)


def test_format_comes_from_the_content_and_not_the_name(tmp_path):
    (tmp_path / "scan.JPG").write_bytes(tiff(GREY16))
    np.testing.assert_array_equal(read_frame(tmp_path / "scan.JPG"), GREY16)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("share", [0.02, 0.5, 0.95])
def test_truncated_file_is_an_error(name, share):
    data = FILES[name]
    assert refusal(data[: int(len(data) * share)]).code in ("unreadable", "unsupported")


@pytest.mark.parametrize("name", ["JPEG", "8-bit PNG"])
def test_half_copied_file_padded_with_zeros_is_an_error(name):
    data = FILES[name]
    assert "truncated" in str(refusal(data[: len(data) * 3 // 4].ljust(len(data), b"\0")))


@pytest.mark.parametrize("options", [{}, {"optimize": True}, {"progressive": True}], ids=str)
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_jpeg_with_any_sector_zeroed_is_an_error(mode, options):
    data = saved(Image.fromarray(np.tile(GREY8, (5, 4))).convert(mode), "JPEG", **options)
    for at in range(1024, len(data) - 512, 512):
        assert refusal(data[:at] + bytes(512) + data[at + 512 :]).code == "unreadable"


def test_flat_area_that_is_coded_as_zeros_is_no_damage():
    data = saved(Image.new("L", (800, 800), 90), "JPEG", optimize=True)
    assert bytes(512) in data
    assert (read_frame(data) == 90).all()


def test_jpeg_in_a_tiff_with_a_zeroed_sector_is_an_error():
    data = tiff(np.tile(GREY8, (5, 4)), compression="jpeg")
    assert read_frame(data).shape == (120, 160)
    assert "damaged" in str(refusal(data[:4096] + bytes(512) + data[4608:]))


@given(st.sampled_from(sorted(FILES)), st.integers(0, 200), st.binary(min_size=1, max_size=4))
def test_damage_gives_a_frame_or_an_error_and_never_raises(name, position, noise):
    data = FILES[name]
    pages = list(read_pages(data[:position] + noise + data[position + len(noise) :]))
    assert pages
    assert all(isinstance(page, FrameError) or page.ndim == 2 for page in pages)


def png_header(width, height):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    return (
        FILES["8-bit PNG"][:8]
        + chunk(b"IHDR", struct.pack(">II5B", width, height, 8, 0, 0, 0, 0))
        + chunk(b"IDAT", b"")
    )


@pytest.mark.parametrize(
    "header",
    [
        png_header(20000, 30000),
        b"P5\n20000 30000\n255\n",
        FILES["BMP"][:18] + struct.pack("<ii", 20000, 30000) + FILES["BMP"][26:],
        FILES["JPEG"].replace(b"\x08" + struct.pack(">HH", 24, 40), b"\x08" + struct.pack(">HH", 30000, 20000), 1),
    ],
    ids=["PNG", "PGM", "BMP", "JPEG"],
)
def test_oversize_frame_is_refused_from_its_header(header):
    error = refusal(header)
    assert error.code == "too_large"
    assert "20000 × 30000" in str(error)


def test_oversize_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.tif").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    assert refusal(tmp_path / "huge.tif").code == "too_large"


def test_errors_name_their_cause(tmp_path):
    os.mkfifo(tmp_path / "pipe.png")
    assert "empty" in str(refusal(b""))
    assert "not a PNG" in str(refusal(b"BMW parts list, revision 7"))
    assert "No such file" in str(refusal(tmp_path / "missing.png"))
    assert "not a regular file" in str(refusal(tmp_path / "pipe.png"))


def test_animated_png_is_refused_because_its_later_frames_would_go_uninspected():
    data = saved(Image.fromarray(GREY8), "PNG", save_all=True, append_images=[Image.fromarray(~GREY8)])
    assert "animated" in str(refusal(data))


def test_read_frame_refuses_several_pages():
    with pytest.raises(FrameError, match="several pages"):
        read_frame(tiff(np.stack([GREY8, GREY8]), photometric="minisblack"))


INSIDE = GREY8 > 128
ONES = INSIDE.astype(np.uint8)


@pytest.mark.parametrize(
    "data",
    [
        encoded(".png", ONES),
        encoded(".png", ONES * 255),
        encoded(".png", ONES.astype(np.uint16)),
        encoded(".png", np.dstack([ONES, 0 * ONES, 0 * ONES])),
        encoded(".png", np.dstack([ONES * 255] * 3 + [ONES | 255])),
        encoded(".png", np.dstack([0 * ONES] * 3 + [ONES * 255])),
        encoded(".png", np.dstack([ONES | 255] * 3 + [ONES * 255])),
        saved(Image.fromarray(INSIDE), "PNG"),
        tiff(INSIDE.astype(np.float32)),
    ],
    ids=["0/1", "0/255", "16-bit", "faint blue", "opaque", "black on clear", "white on clear", "1-bit", "float"],
)
def test_mask_is_the_same_however_it_was_saved(data):
    np.testing.assert_array_equal(read_mask(data), ONES * 255)


def test_jpeg_mask_is_refused():
    with pytest.raises(FrameError, match="save it as PNG"):
        read_mask(encoded(".jpg", ONES * 255))
