import io

import imagecodecs
import numpy as np
import pytest
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from edge.files.images import read_frame, read_pages
from edge.pipeline.errors import FrameError

GREY = np.random.default_rng(0).integers(0, 4096, (32, 48), np.uint16)
ENCODERS = {
    uid.JPEG2000Lossless: lambda pixels: imagecodecs.jpeg2k_encode(pixels, codecformat="J2K", bitspersample=12),
    uid.JPEGLosslessSV1: lambda pixels: imagecodecs.jpeg8_encode(pixels, lossless=True, bitspersample=12),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
    uid.HTJ2KLossless: lambda pixels: imagecodecs.htj2k_encode(pixels, reversible=True),
}


def dicom(pixels, photometric="MONOCHROME2", syntax=uid.ExplicitVRLittleEndian, streams=None, **attributes):
    dataset = Dataset()
    dataset.SOPClassUID, dataset.SOPInstanceUID = uid.SecondaryCaptureImageStorage, "1.2.3"
    dataset.set_pixel_data(pixels, photometric, 12, generate_instance_uid=False)
    if syntax == uid.RLELossless:
        dataset.compress(syntax, generate_instance_uid=False)
    dataset.file_meta.TransferSyntaxUID = syntax
    if streams or syntax in ENCODERS:
        dataset.PixelData = encapsulate(streams or [bytes(ENCODERS[syntax](pixels))])
    dataset.update(attributes)
    file = io.BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()


@pytest.mark.parametrize(
    "syntax",
    [
        uid.ExplicitVRLittleEndian,
        uid.ImplicitVRLittleEndian,
        uid.DeflatedExplicitVRLittleEndian,
        uid.RLELossless,
        *ENCODERS,
    ],
    ids=lambda syntax: syntax.keyword,
)
def test_stored_values_come_back_exactly(syntax):
    np.testing.assert_array_equal(read_frame(dicom(GREY, syntax=syntax)), GREY)


def test_monochrome1_is_turned_round():
    np.testing.assert_array_equal(read_frame(dicom(4095 - GREY, "MONOCHROME1")), GREY)


def test_falling_rescale_is_turned_round():
    np.testing.assert_array_equal(read_frame(dicom(4095 - GREY, RescaleSlope=-1, RescaleIntercept=4095)), GREY)


@pytest.mark.parametrize("photometric", ["MONOCHROME1", "MONOCHROME2"])
def test_inverse_presentation_is_one_inversion(photometric):
    np.testing.assert_array_equal(read_frame(dicom(4095 - GREY, photometric, PresentationLUTShape="INVERSE")), GREY)


@pytest.mark.parametrize("photometric", ["MONOCHROME1", "MONOCHROME2"])
def test_modality_lut_gives_the_values(photometric):
    levels, table = 65535 - (np.arange(4096) ** 2 // 256).astype("<u2"), Dataset()
    table.add_new("LUTDescriptor", "US", [4096, 0, 16])
    table.add_new("LUTData", "OW", levels.tobytes())
    frame = read_frame(dicom(GREY, photometric, ModalityLUTSequence=[table]))
    np.testing.assert_array_equal(frame, levels[GREY] if photometric == "MONOCHROME2" else ~levels[GREY])


@pytest.mark.parametrize("high_bit", [13, 15])
@pytest.mark.parametrize("values", [GREY, GREY.astype(np.int16) - 2048], ids=["unsigned", "signed"])
def test_values_are_taken_from_under_the_high_bit(values, high_bit):
    words = values << (high_bit - 11) | 1
    np.testing.assert_array_equal(
        read_frame(dicom(values, HighBit=high_bit, PixelData=words.tobytes())), read_frame(dicom(values))
    )


def test_lossy_12_bit_jpeg_is_read():
    ramp = np.add.outer(np.arange(32) * 50, np.arange(48) * 40).astype(np.uint16)
    stream = bytes(imagecodecs.jpeg8_encode(ramp, level=98, bitspersample=12))
    frame = read_frame(dicom(ramp, syntax=uid.JPEGExtended12Bit, streams=[stream]))
    np.testing.assert_allclose(frame, ramp, atol=4)


@pytest.mark.parametrize(
    ("syntax", "options"),
    [(uid.JPEGExtended12Bit, {"level": 95}), (uid.JPEGLosslessSV1, {"lossless": True})],
    ids=["lossy", "lossless"],
)
def test_jpeg_frame_with_a_zeroed_sector_is_an_error(syntax, options):
    stream = bytes(imagecodecs.jpeg8_encode(GREY, bitspersample=12, **options))
    with pytest.raises(FrameError, match="damaged"):
        read_frame(dicom(GREY, syntax=syntax, streams=[stream[:600] + bytes(512) + stream[1112:]]))


@pytest.mark.parametrize(
    "syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian], ids=lambda one: one.keyword
)
def test_file_without_its_preamble_or_its_meta_group_is_read(syntax):
    data = dicom(GREY, syntax=syntax)
    for start in (132, 144 + int.from_bytes(data[140:144], "little")):
        np.testing.assert_array_equal(read_frame(data[start:]), GREY)


@pytest.mark.parametrize("key", ["PixelSpacing", "ImagerPixelSpacing", "PixelAspectRatio"])
def test_oblong_pixels_are_made_square(key):
    assert read_frame(dicom(GREY, **{key: [2, 3]})).shape == (32, 72)
    assert read_frame(dicom(GREY, **{key: [3, 2]})).shape == (48, 48)


def test_enhanced_file_has_its_spacing_and_slope_in_functional_groups():
    group, measures, transformation = Dataset(), Dataset(), Dataset()
    measures.PixelSpacing, transformation.RescaleSlope = [0.1, 0.2], -1
    group.PixelMeasuresSequence, group.PixelValueTransformationSequence = [measures], [transformation]
    frame = read_frame(dicom(4095 - GREY, SharedFunctionalGroupsSequence=[group]))
    np.testing.assert_array_equal(frame, read_frame(dicom(GREY, PixelSpacing=[0.1, 0.2])))


def test_display_window_does_not_clip():
    np.testing.assert_array_equal(read_frame(dicom(GREY, WindowCenter=100, WindowWidth=50)), GREY)


def test_signed_values_keep_their_differences():
    signed = GREY.astype(np.int16) - 2048
    stream = bytes(ENCODERS[uid.JPEGLosslessSV1](signed.view(np.uint16) & 0xFFF))
    for data in (dicom(signed), dicom(signed, syntax=uid.JPEGLosslessSV1, streams=[stream])):
        np.testing.assert_array_equal(read_frame(data), GREY - GREY.min())


def test_every_frame_is_a_page():
    stack = np.stack([GREY, GREY // 2, GREY // 3])
    np.testing.assert_array_equal(list(read_pages(dicom(stack))), stack)


def test_one_bad_frame_does_not_lose_the_others():
    good = bytes(imagecodecs.jpegls_encode(GREY))
    data = dicom(np.stack([GREY] * 3), syntax=uid.JPEGLSLossless, streams=[good, b"junk" * 9, good])
    assert [isinstance(page, FrameError) for page in read_pages(data)] == [False, True, False]


@pytest.mark.parametrize("syntax", ENCODERS, ids=lambda syntax: syntax.keyword)
def test_frame_whose_stream_stops_early_is_an_error(syntax):
    stream = bytes(ENCODERS[syntax](GREY))
    with pytest.raises(FrameError, match="truncated"):
        read_frame(dicom(GREY, syntax=syntax, streams=[stream[: len(stream) // 2]]))


def test_tiff_header_in_the_preamble_does_not_mislead():
    np.testing.assert_array_equal(read_frame(b"II*\0" + dicom(GREY)[4:]), GREY)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, *ENCODERS], ids=lambda syntax: syntax.keyword)
@pytest.mark.parametrize("size", [200, 1500])
def test_truncated_file_is_an_error(syntax, size):
    with pytest.raises(FrameError, match="truncated"):
        read_frame(dicom(GREY, syntax=syntax)[:size])


@pytest.mark.parametrize("claims", [{"Rows": 20000, "Columns": 20000}, {"NumberOfFrames": 1_000_000}], ids=str)
def test_oversize_is_refused_from_the_header(claims):
    [error] = read_pages(dicom(GREY, **claims))
    assert error.code == "too_large"
