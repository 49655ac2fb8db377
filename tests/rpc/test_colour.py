"""Raw pixels are grey, so colour takes another way to the service and into the records."""

import numpy as np

from edge import Frame
from edge.files.images import read_frame
from edge.station.records.images import tiff_parts
from tests.files.test_images import encoded
from tests.pipeline.drawing import codes, inspect
from tests.pipeline.test_artefacts import HARMLESS, clean, painted

PAINTED = painted("faint bad part", (255, 0, 0))


def test_service_sees_paint_in_an_array_a_file_and_a_frame_read_from_one(client):
    file = encoded(".png", PAINTED)
    for result in client.stream(Frame(image, recipe="part") for image in (PAINTED, file, read_frame(file))):
        assert (result.verdict, codes(result)[0]) == ("REVIEW", "painted")


def test_raw_frames_read_as_the_clean_one(client):
    frame, expected = clean("faint bad part")
    names = ("65535 in 12 bits", "-9999 in floats", "round field", "black caption", "jet")
    for result in client.stream(Frame(HARMLESS[name](frame), recipe="part") for name in names):
        assert result.verdict == "FAIL"
        assert np.isclose(result.void_ratio_pct, expected.void_ratio_pct, atol=0.1)


def test_recorded_image_keeps_its_paint():
    frame = read_frame(encoded(".png", PAINTED))
    stored = read_frame(b"".join(tiff_parts(frame)))
    np.testing.assert_array_equal(stored, frame)
    assert codes(inspect(stored))[0] == "painted"
