"""A scripted model on loopback, driving the real sandboxed kernel."""

import base64
import re

import cv2
import numpy as np
import pytest

from edge import Inspector
from edge.lab.investigate.episode import Agent
from edge.lab.investigate.opinion import second_opinion
from edge.lab.investigate.terms import Budget
from edge.pipeline.recipe import load_recipe
from edge.pipeline.teach import teach
from llm_bridge.address import parse_address
from llm_bridge.chat import Chat
from tests.lab.investigate.scripts import IMAGE, MEASURE, SUBMIT, TRUE_PCT, cell, needs_bubblewrap
from tests.llm_bridge.scripted import PATIENCE_S, TOKENS, responds, says
from tests.pipeline.drawing import AIR, codes, part, shot

pytestmark = needs_bubblewrap
TOOLS = {"part_mask", "label_blobs", "overlay", "crop"}


def run(llm, *replies, setup="text", image=IMAGE, given=None, recipe="part", **budget):
    llm.prose, inspector = list(replies), Inspector(recipe, rules_only=True)
    agent = Agent(Chat(parse_address(llm.url), None, PATIENCE_S), setup, Budget(**budget))
    return second_opinion(agent, image, given, inspector.inspect(image, regions=given), inspector.recipe)


def heard(llm, turn):
    """The text and the pictures of the answer to a turn, from 1."""
    content = llm.requests[turn]["messages"][-1]["content"]
    parts = [{"text": content}] if isinstance(content, str) else content
    pngs = [base64.b64decode(part["image_url"]["url"].partition(",")[2]) for part in parts if "image_url" in part]
    pictures = [cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED) for png in pngs]
    return "\n".join(part.get("text", "") for part in parts), pictures


def test_tools_measure_the_void_with_kernels_compiled_outside(llm):
    compiled_inside = (
        "import gc, numba; part_mask(img / 3)\n"
        "kernels = [each.stats for each in gc.get_objects() if isinstance(each, numba.core.registry.CPUDispatcher)]\n"
        "any(stats.cache_hits for stats in kernels), any(stats.cache_misses for stats in kernels)"
    )
    opinion = run(llm, cell(MEASURE), cell(compiled_inside), cell(SUBMIT + "\nprint('after')"), setup="tools")
    assert (opinion.verdict, opinion.void_ratio_pct, opinion.disagrees) == ("PASS", TRUE_PCT, False)
    assert (opinion.episode.llm.calls, opinion.episode.llm.tokens) == (3, 3 * TOKENS)
    assert opinion.episode.turns[-1].output == ""
    text, (outlined, cropped) = heard(llm, 1)
    assert "'area': 256" in text and "part: bool array (224, 224), 25600 true" in text and "Turns left: 13" in text
    assert (outlined.shape, cropped.shape) == ((448, 448, 3), (384, 384))
    assert outlined[2 * 31, 200].tolist() == [0, 0, 255]
    assert "(True, False)" in heard(llm, 2)[0]


@pytest.mark.parametrize(("setup", "offered"), [("text", set()), ("show", {"show"}), ("tools", {"show", *TOOLS})])
def test_set_up_has_only_the_names_that_it_offers(llm, setup, offered):
    opinion = run(llm, cell("print(*dir()); submit(1)"), setup=setup)
    names = {name for name in opinion.episode.turns[0].output.split() if not name.startswith("_")}
    assert names == {"img", "np", "scipy", "ndimage", "submit", *offered}
    assert set(re.findall(r"^- (\w+)\(", opinion.episode.prompt, re.MULTILINE)) == {"submit", *offered}


def test_eyes_attach_two_enlarged_pictures_and_say_what_went_wrong(llm):
    three = "show(np.eye(2), 'eye'); show(np.zeros((3000, 30))); show(img)"
    run(llm, cell(three), cell("show(np.zeros((4, 4, 2)))"), cell(three), cell(three), cell("submit(1)"), setup="show")
    text, (eye, tall) = heard(llm, 1)
    assert eye.tolist() == (255 * np.kron(np.eye(2), np.ones((2, 2)))).tolist()
    assert tall.shape == (2000, 20) and "reduced 3 times" in text
    assert 'Picture "eye"' in text and "Pictures dropped: 1" in text
    text, pictures = heard(llm, 2)
    assert "ValueError: show needs the shape" in text and "not (4, 4, 2)" in text and not pictures
    last = str(llm.requests[-1])
    assert (last.count("data:image/png"), last.count("no longer shown")) == (4, 2)


def test_four_failures_end_the_episode_and_malformed_replies_count(llm):
    cut_short = says("Purpose: go on and", "length")
    opinion = run(llm, says("About 1 %."), cell("x = 1\nx / 0"), cell("x"), cut_short, says(""), cell("submit(1)"))
    assert (opinion.verdict, codes(opinion), opinion.void_ratio_pct) == ("REVIEW", ["too_many_failures"], None)
    assert (len(llm.requests), opinion.episode.turns[3].reply) == (5, "Purpose: go on and")
    assert "0 fenced blocks" in heard(llm, 1)[0]
    assert "line 2: x / 0\nZeroDivisionError" in heard(llm, 2)[0]
    assert heard(llm, 3)[0] == "Output:\n1\nVariables:\nx: 1\nTurns left: 11. Failures: 2 of 4."


def test_fourteen_turns_without_a_submission_go_to_review(llm):
    opinion = run(llm, cell("print('<' + '|im_end|>')"))
    assert (opinion.verdict, codes(opinion), opinion.disagrees) == ("REVIEW", ["out_of_turns"], None)
    assert len(llm.requests) == 14
    assert "< |im_end|>" in heard(llm, 13)[0] and "Call submit now" in heard(llm, 13)[0]


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("submit(np.nan)", "bad_submission"),
        ("submit(28.99)", "implausible_ratio"),
        ("import os; os._exit(0)", "kernel_died"),
        ("try: submit(0)\nfinally:\n    while True: pass", "cell_timeout"),
    ],
)
def test_episode_that_ends_badly_goes_to_review(llm, code, reason):
    opinion = run(llm, cell(code), cell("submit(1)"), cell_s=0.3 if reason == "cell_timeout" else PATIENCE_S)
    assert (opinion.verdict, codes(opinion), len(llm.requests)) == ("REVIEW", [reason], 1)


def test_server_that_refuses_pictures_gives_review_and_a_hint(llm):
    refusal = responds(500, {"error": {"message": "image input is not supported"}})
    opinion = run(llm, cell("show(img)"), refusal, setup="show")
    assert (opinion.verdict, codes(opinion)) == ("REVIEW", ["llm_http_error"])
    assert "text set-up" in opinion.reasons[0].message


def test_deep_image_and_given_regions_arrive_unchanged(llm):
    image, given = IMAGE.astype(np.uint16) * 200, np.pad(np.full((100, 100), 255, np.uint8), 62)
    opinion = run(
        llm, cell("print(img.dtype, img.sum(), regions.sum()); submit(np.float32(2.5))"), image=image, given=given
    )
    assert opinion.episode.turns[0].output == f"uint16 {image.sum()} 10000\n"
    assert (opinion.verdict, opinion.void_ratio_pct) == ("FAIL", 2.5)
    assert "- regions:" in opinion.episode.prompt


def test_taught_regions_are_handed_over_and_keep_their_own_limits(llm):
    drawn = part()
    drawn[32:70, 32:110] = AIR
    image, shape = shot(drawn, blur=1, noise=1.5), {"shape": "rectangle", "name": "boss", "box": [80, 100, 140, 150]}
    recipe = teach(load_recipe("part"), image, [shape], region_limits={"boss": {"void_ratio_pct": 0.5}})
    opinion = run(llm, cell("print(regions.sum()); submit(1)"), image=image, recipe=recipe)
    assert int(opinion.episode.turns[0].output) == opinion.pipeline.regions[0].area_px == pytest.approx(3000, rel=0.05)
    assert (opinion.verdict, opinion.reasons[0].message) == ("FAIL", "1.00 % void is over the 0.50 % limit")


def test_image_over_the_limit_is_an_error_and_asks_nothing(llm, monkeypatch):
    monkeypatch.setattr("edge.lab.investigate.opinion.MAX_IMAGE_PX", IMAGE.size - 1)
    opinion = run(llm, cell("submit(1)"))
    assert (opinion.verdict, codes(opinion), llm.requests) == ("ERROR", ["too_large"], [])
