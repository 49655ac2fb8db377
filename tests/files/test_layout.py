import numpy as np
import pytest
from PIL import Image, ImageOps

from edge.files.images import read_frame, read_mask
from edge.files.labelled import MaskFolder
from tests.files.test_images import GREY8, refusal, saved, tiff
from tests.pipeline.drawing import VOID, disc, grid, inspect, shot


def tagged(pixels, format, orientation):
    picture = Image.fromarray(pixels)
    picture.getexif()[0x0112] = orientation
    return picture, saved(picture, format, exif=picture.getexif(), quality=100)


@pytest.mark.parametrize("format", ["TIFF", "PNG", "JPEG"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_frame_is_upright_as_a_viewer_shows_it(format, orientation):
    picture, data = tagged(GREY8, format, orientation)
    np.testing.assert_allclose(read_frame(data), np.asarray(ImageOps.exif_transpose(picture)), atol=2)


def test_mask_follows_its_own_tag():
    mask = 255 * (GREY8 > 128).astype(np.uint8)
    np.testing.assert_array_equal(read_mask(tagged(mask, "TIFF", 3)[1]), mask[::-1, ::-1])


@pytest.mark.parametrize("format", ["TIFF", "PNG", "JPEG", "BMP"])
@pytest.mark.parametrize("squeeze", [(1.5, 1), (1, 2)])
def test_balls_in_oblong_pixels_read_as_in_square_ones(format, squeeze):
    levels = grid(radius=20, pitch=60)
    levels[disc(levels.shape, 120, 120, 12)] = VOID
    square = Image.fromarray(shot(levels, 1, 2))
    oblong = square.resize((round(square.width / squeeze[0]), round(square.height / squeeze[1])), Image.Resampling.BOX)
    frame = read_frame(saved(oblong, format, dpi=(600 / squeeze[0], 600 / squeeze[1]), quality=95))
    result = inspect(frame, "ball-grid")
    assert (frame.shape, result.verdict, len(result.regions)) == (levels.shape, "FAIL", 20)
    assert max(region.void_ratio_pct for region in result.regions) == pytest.approx(36, abs=3)


def test_unknown_resolution_means_square_and_an_absurd_one_is_refused():
    assert read_frame(tiff(GREY8, resolution=(0, 72))).shape == GREY8.shape
    assert refusal(tiff(GREY8, resolution=(1, 7200))).code == "oblong_pixels"


def test_mask_of_the_stored_size_is_laid_out_with_its_image(tmp_path):
    (tmp_path / "masks").mkdir()
    image, mask = tmp_path / "a.tif", np.zeros_like(GREY8)
    mask[:8, :10] = 255
    image.write_bytes(tiff(GREY8, resolution=(100, 200), extratags=[(274, "H", 1, 6)]))
    Image.fromarray(mask).save(tmp_path / "masks" / "a.png")
    laid_out = MaskFolder(tmp_path / "masks").read(image, like=read_frame(image))
    np.testing.assert_array_equal(laid_out, np.rot90(mask.repeat(2, axis=1), -1))
