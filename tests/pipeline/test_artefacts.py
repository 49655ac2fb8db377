"""Frames as machines save them read as the clean frame does, or go to review for a reason that names the cause."""

from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import colormaps

from tests.pipeline.drawing import AIR, MATERIAL, VOID, codes, disc, grid, inspect, part, shot

# A recipe, the frame's side, the levels of air and material, and the radius of the void as a share of the side.
SCENES = {
    "sound part": ("part", 360, 220, 70, 0.022),
    "faint bad part": ("part", 250, 150, 90, 0.06),
    "part in clipped air": ("part", 500, 262, 50, 0.06),
    "bad pad": ("pad", 300, 200, 60, 0.225),
    "bad ball": ("ball-grid", 400, 210, 70, 0.028),
}
every_scene = pytest.mark.parametrize("scene", SCENES)


@cache
def clean(scene):
    recipe, side, air, material, void = SCENES[scene]
    levels = np.full((side, side), float(air))
    if recipe == "ball-grid":
        for x, y in np.ndindex(3, 3):
            levels[disc(levels.shape, side * (0.35 + 0.15 * x), side * (0.35 + 0.15 * y), 0.045 * side)] = material
    else:
        levels[side // 4 : -side // 4, side // 4 : -side // 4] = material
    levels[disc(levels.shape, side / 2, side / 2, void * side)] = material + 0.4 * (air - material)
    frame = shot(levels, 1, 2)
    return frame, inspect(frame, recipe)


def worst_pct(result):
    return max(region.void_ratio_pct for region in result.regions)


def assert_reads_as_clean(frame, scene, recipe=None):
    result, expected = inspect(frame, recipe or SCENES[scene][0]), clean(scene)[1]
    assert (result.verdict, codes(result)) == (expected.verdict, codes(expected))
    assert len(result.regions) == len(expected.regions)
    assert worst_pct(result) == pytest.approx(worst_pct(expected), rel=0.04, abs=0.1)
    return result


def deep(frame):
    return frame.astype(np.uint16) * 16 + np.random.default_rng(1).integers(0, 16, frame.shape, np.uint16)


def stuck(frame, share, level, side_px=1):
    seeds = np.random.default_rng(2).random(frame.shape) < share / side_px**2
    return np.where(cv2.dilate(seeds.view(np.uint8), np.ones((side_px, side_px))), frame.dtype.type(level), frame)


def in_round_field(frame, radius, level, noise=0.0):
    lit = cv2.GaussianBlur(disc(frame.shape, len(frame) / 2, len(frame) / 2, radius * len(frame)) * 1.0, (0, 0), 1.5)
    corners = np.random.default_rng(3).normal(level, noise, frame.shape).clip(0)
    return np.rint(lit * frame + (1 - lit) * corners).astype(frame.dtype)


def lettered(frame, x, y, level, scale=0.6):
    return cv2.putText(frame.copy(), "90kV 80uA", (x, y), cv2.FONT_HERSHEY_SIMPLEX, scale, level, 1, cv2.LINE_AA)


def captioned(frame, bar, ink):
    return lettered(np.pad(frame, ((0, 30), (0, 0)), constant_values=bar), 10, len(frame) + 21, ink)


def jpeg(frame):
    return cv2.imdecode(cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 90])[1], cv2.IMREAD_UNCHANGED)


def rgb(frame):
    return np.dstack([frame] * 3)


def painted(scene, colour, thickness=cv2.FILLED):
    side, void = SCENES[scene][1], SCENES[scene][4]
    return cv2.circle(rgb(clean(scene)[0]), (side // 2, side // 2), round(void * side), colour, thickness)


HARMLESS = {
    "white pixels": lambda frame: stuck(frame, 0.003, 255),
    "black pairs of pixels": lambda frame: stuck(frame, 0.003, 0, 2),
    "65535 in 12 bits": lambda frame: stuck(deep(frame), 0.005, 65535),
    "the largest of 32 bits": lambda frame: stuck(deep(frame).astype(np.uint32) * 99, 0.0001, 2**32 - 1),
    "-9999 in floats": lambda frame: stuck(frame / 255, 0.002, -9999),
    "round field": lambda frame: in_round_field(frame, 0.48, 0),
    "wide noisy round field": lambda frame: in_round_field(deep(frame), 0.6, 300, 30),
    "round field masked white": lambda frame: in_round_field(frame, 0.49, 255),
    "lettered round field": lambda frame: lettered(in_round_field(frame, 0.49, 0), 2, 12, 255, 0.35),
    "white border": lambda frame: np.pad(frame, ((20, 60), (90, 3)), constant_values=255),
    "white border in JPEG": lambda frame: jpeg(np.pad(frame, 13, constant_values=255)),
    "border of 65535": lambda frame: np.pad(deep(frame), 12, constant_values=65535),
    "black caption": lambda frame: captioned(frame, 0, 255),
    "grey caption on top": lambda frame: captioned(frame[::-1], 40, 200)[::-1],
    "caption at the side": lambda frame: captioned(frame.T, 0, 255).T,
    "caption in JPEG": lambda frame: jpeg(captioned(frame, 0, 255)),
    "caption in a white border": lambda frame: np.pad(captioned(frame, 0, 255), 10, constant_values=255),
    "lettered white border": lambda frame: lettered(np.pad(frame, 30, constant_values=255), 40, len(frame) + 52, 0),
    "black lettering": lambda frame: lettered(frame, 10, 35, 0, 0.9),
    "yellow lettering": lambda frame: lettered(rgb(frame), 10, 35, (255, 255, 0), 0.9),
    "scale bar": lambda frame: cv2.rectangle(frame.copy(), (20, 20), (90, 25), 0, cv2.FILLED),
    "jet": lambda frame: colormaps["jet"](frame, bytes=True),
    "OpenCV's jet": lambda frame: cv2.applyColorMap(frame, cv2.COLORMAP_JET)[..., ::-1],
    "sepia": lambda frame: (rgb(frame) * [1, 0.8, 0.55]).astype(np.uint8),
}


@every_scene
@pytest.mark.parametrize("name", HARMLESS)
def test_frame_reads_as_the_clean_one(name, scene):
    assert_reads_as_clean(HARMLESS[name](clean(scene)[0]), scene)


def test_boxes_stay_in_the_frames_coordinates():
    frame, expected = clean("sound part")
    [region] = inspect(np.pad(captioned(frame[::-1], 0, 255)[::-1], 10, constant_values=255)).regions
    assert region.box == tuple(np.add(expected.regions[0].box, (10, 40, 10, 40)))


@pytest.mark.parametrize("name", ["65535 in 12 bits", "wide noisy round field", "black caption"])
def test_bright_material_reads_as_the_clean_frame_too(name):
    recipe = 'regions.material = "bright"'
    assert_reads_as_clean(HARMLESS[name](255 - clean("faint bad part")[0]), "faint bad part", recipe)


def test_part_that_runs_out_of_a_round_field_is_measured_within_it():
    levels = np.full((300, 300), float(AIR))
    levels[100:200, 100:] = MATERIAL
    levels[disc(levels.shape, 170, 150, 15)] = VOID
    result = inspect(in_round_field(shot(levels, 1, 2), 0.45, 0))
    assert (result.verdict, result.void_ratio_pct) == ("FAIL", pytest.approx(4, abs=0.3))


def test_given_region_outside_the_round_field_goes_to_review():
    frame = in_round_field(shot(part(), 1, 2), 0.43, 0)
    assert "outside_field" in codes(inspect(frame, regions=part() == MATERIAL))


def test_empty_round_field_has_no_parts_in_its_corners():
    result = inspect(in_round_field(shot(np.full((300, 300), 200.0), noise=2), 0.48, 30, 2))
    assert result.verdict == "REVIEW"


def test_round_part_in_clipped_air_is_no_field():
    levels = np.where(disc((224, 224), 112, 112, 104), MATERIAL, 270.0)
    levels[disc(levels.shape, 112, 112, 21)] = VOID
    result = inspect(shot(levels, 1, 2))
    assert (result.verdict, result.void_ratio_pct) == ("FAIL", pytest.approx(4.1, abs=0.2))


def test_too_many_stuck_pixels_go_to_review():
    assert codes(inspect(stuck(deep(clean("sound part")[0]), 0.03, 65535))) == ["stuck_pixels"]


def test_patch_marked_as_dead_over_a_void_goes_to_review():
    frame = deep(clean("faint bad part")[0])
    frame[disc(frame.shape, 125, 125, 18)] = 65535
    result = inspect(frame)
    assert (result.verdict, codes(result)[0]) == ("REVIEW", "stuck_pixels")


def test_part_that_runs_under_a_caption_goes_to_review():
    assert codes(inspect(captioned(clean("sound part")[0][:230], 0, 255))) == ["caption_bar"]


@pytest.mark.parametrize("level", [0, 160, 255])
def test_lettering_on_a_region_holds_it_only_where_it_could_decide_a_limit(level):
    frame, expected = clean("sound part")
    frame = lettered(frame, 100, 125, level, 0.8)
    held, passed = inspect(frame), inspect(frame, "limits.void_ratio_pct = 25")
    assert (held.verdict, codes(held)[0]) == ("REVIEW", "covered")
    assert "burnt-in text" in held.reasons[0].message
    assert (passed.verdict, passed.void_ratio_pct) == ("PASS", pytest.approx(expected.void_ratio_pct, abs=1.2))


def test_label_over_a_void_goes_to_review():
    frame = lettered(cv2.rectangle(clean("faint bad part")[0].copy(), (80, 105), (170, 145), 0, -1), 84, 130, 255, 0.5)
    result = inspect(frame)
    assert (result.verdict, codes(result)[0]) == ("REVIEW", "burnt_in_text")


def test_label_that_is_larger_than_the_balls_beside_it_goes_to_review():
    frame = cv2.rectangle(clean("bad ball")[0].copy(), (110, 170), (290, 290), 0, cv2.FILLED)
    result = inspect(lettered(frame, 120, 230, 255, 0.8), "ball-grid")
    assert result.verdict == "REVIEW"
    assert "burnt_in_text" in codes(result)


def test_row_of_balls_clipped_to_black_rings_is_no_lettering():
    levels = grid() - 80
    for row, column in np.ndindex(4, 5):
        levels[disc(levels.shape, 44 * column + 44, 44 * row + 44, 9)] = 70
    result = inspect(shot(levels, 0.7, 2), "ball-grid")
    assert (result.verdict, len(result.regions), set(codes(result))) == ("FAIL", 20, {"ratio_over_limit"})


@every_scene
@pytest.mark.parametrize("colour", [(255, 0, 0), (0, 255, 0), (90, 90, 200)], ids=str)
def test_painted_void_goes_to_review_and_is_outlined(scene, colour):
    result = inspect(painted(scene, colour), SCENES[scene][0])
    doubt = next(doubt for doubt in result.doubts if doubt.code == "painted")
    (x0, y0, x1, y1), middle = doubt.boxes[0], SCENES[scene][1] // 2
    assert result.verdict == "REVIEW"
    assert x0 < middle < x1 and y0 < middle < y1


@pytest.mark.parametrize("level", [0, 255])
def test_void_painted_black_or_white_goes_to_review(level):
    result = inspect(painted("faint bad part", (level,) * 3))
    assert (result.verdict, codes(result)[0]) == ("REVIEW", "painted")


def test_paint_over_most_of_a_large_frame_goes_to_review():
    frame = cv2.circle(rgb(clean("part in clipped air")[0]), (250, 250), 170, (0, 200, 0), cv2.FILLED)
    assert "painted" in codes(inspect(frame))


def test_outlined_void_reads_as_the_clean_one():
    assert_reads_as_clean(painted("bad pad", (0, 255, 0), 1), "bad pad")


def test_paint_on_one_ball_leaves_anothers_failure():
    frame = cv2.circle(rgb(clean("bad ball")[0]), (140, 140), 7, (255, 0, 0), cv2.FILLED)
    result = inspect(frame, "ball-grid")
    assert (result.verdict, [doubt.regions for doubt in result.doubts]) == ("FAIL", [("A1",)])


@pytest.mark.parametrize("palette", ["hsv", "brg"])
def test_unknown_false_colours_go_to_review(palette):
    result = inspect(colormaps[palette](clean("faint bad part")[0], bytes=True))
    assert (result.verdict, codes(result)) == ("REVIEW", ["false_colour"])


@given(
    st.sampled_from(sorted(HARMLESS)),
    st.tuples(*[st.integers(0, 249)] * 2, *[st.integers(1, 330)] * 2),
    st.sampled_from(["part", "pad", 'regions.material = "bright"']),
    st.booleans(),
)
def test_no_piece_of_such_a_frame_is_an_internal_error(name, window, recipe, with_mask):
    x, y, width, height = window
    frame = HARMLESS[name](clean("faint bad part")[0])[y : y + height, x : x + width]
    result = inspect(frame, recipe, regions=np.ones(frame.shape[:2]) if with_mask else None)
    assert result.verdict != "ERROR"


def test_balls_in_oblong_raw_pixels_go_to_review():
    assert "oblong_pixels" in codes(inspect(cv2.resize(clean("bad ball")[0], (400, 240)), "ball-grid"))


@pytest.mark.parametrize("blank", [np.s_[-1, 100:], np.s_[:2], np.s_[:, -1]], ids=str)
def test_lines_that_video_capture_blanks_hide_nothing(blank):
    levels = np.full((224, 224), float(MATERIAL))
    levels[:, :60], levels[100:130, 120:150] = AIR, VOID
    frame = shot(levels, 1, 2)
    frame[blank] = 0
    assert codes(inspect(frame)) == ["ratio_over_limit"]


def test_leads_in_clipped_air_along_a_side_are_no_caption():
    levels = np.full((300, 300), 270.0)
    levels[40:] = MATERIAL
    for x in range(10, 290, 30):
        levels[:20, x : x + 3] = levels[17:20, x : x + 12] = MATERIAL
    assert "caption_bar" not in codes(inspect(shot(levels, 0.7, 2), "pad"))


def test_speckle_on_the_verge_of_black_is_no_lettering():
    levels = np.where(part() == MATERIAL, 70.0, AIR)
    levels[60:160, 60:160] = 12 + 90 * cv2.GaussianBlur(np.random.default_rng(0).normal(size=(100, 100)), (0, 0), 0.8)
    assert not {"burnt_in_text", "painted", "covered"} & set(codes(inspect(shot(levels, 0, 2))))


PAD = np.pad(np.ones((140, 180), np.uint8), ((40, 120), (30, 90)))
MISFITS = {
    "shifted": np.roll(PAD, (15, 25), (0, 1)),
    "turned": PAD[::-1, ::-1],
    "transposed": PAD.T,
    "too large": cv2.dilate(PAD, np.ones((41, 41))),
}


def voided_pad():
    levels = np.where(PAD, MATERIAL, float(AIR))
    levels[55:165, 55:185] = VOID
    return shot(levels, 1, 2)


@pytest.mark.parametrize("name", MISFITS)
def test_mask_that_does_not_fit_goes_to_review(name):
    result = inspect(voided_pad(), "pad", regions=MISFITS[name])
    assert (result.verdict, codes(result)[0]) == ("REVIEW", "mask_misfit")


@pytest.mark.parametrize("mask", [PAD, np.roll(PAD, 2, 0), cv2.erode(PAD, np.ones((13, 13)))], ids=["on", "near", "in"])
def test_mask_on_or_within_the_material_fits(mask):
    result = inspect(voided_pad(), "pad", regions=mask)
    assert (result.verdict, codes(result)) == ("FAIL", ["ratio_over_limit"])
