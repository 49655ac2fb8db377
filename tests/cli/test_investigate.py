import json
import shutil

import cv2
import numpy as np
import pytest
import tifffile
from playwright.sync_api import expect, sync_playwright
from typer.testing import CliRunner

from edge.cli.main import app
from tests.lab.investigate.scripts import IMAGE, MEASURE, SUBMIT, TRUE_PCT, cell, needs_bubblewrap
from tests.llm_bridge.scripted import PATIENCE_S, TOKENS, refusing, says

pytestmark = needs_bubblewrap
MARKUP = "</pre><b id='injected'>\"</b><script>document.title = 'injected'</script>"


@pytest.fixture
def image(tmp_path):
    cv2.imwrite(str(tmp_path / "part.png"), IMAGE)
    return tmp_path / "part.png"


def investigate(image, url, *options):
    return CliRunner().invoke(app, ["investigate", *map(str, [image, "--llm-url", url, *options])])


def test_json_holds_both_readings_and_the_model_hears_of_neither(image, llm):
    llm.prose = [cell(MEASURE), cell(SUBMIT)]
    ran = investigate(image, llm.url, "--json")
    result = json.loads(ran.stdout)
    assert (ran.exit_code, result["verdict"], result["void_ratio_pct"]) == (0, "PASS", TRUE_PCT)
    assert (result["setup"], result["turns"], result["llm"]) == ("tools", 2, {"calls": 2, "tokens": 2 * TOKENS})
    assert (result["disagrees"], result["pipeline"]["verdict"]) == (False, "PASS")
    assert result["pipeline"]["void_ratio_pct"] == pytest.approx(TRUE_PCT, abs=0.1)
    assert not [word for word in ("PASS", "1.5", image.name) if word in str(llm.requests[0])]


def test_disagreement_is_flagged_and_is_no_success(tmp_path, llm):
    tifffile.imwrite(tmp_path / "two.tif", np.stack([0 * IMAGE, IMAGE]), photometric="minisblack")
    llm.prose = [cell("submit(0)", "guess\x1b[2J")]
    ran = investigate(tmp_path / "two.tif", llm.url, "--setup", "text", "--page", 1)
    assert ran.exit_code == 1
    assert ran.stdout.startswith("Agent     PASS    0.00 % void\nPipeline  PASS") and "disagree" in ran.stdout
    assert "turn 1: guess\\x1b[2J" in ran.stderr


def test_server_that_is_down_gives_review_and_no_password(image, tmp_path):
    with refusing() as url:
        options = ("--setup", "text", "--json", "--trace", tmp_path / "trace.html")
        ran = investigate(image, url.replace("//", "//me:hunter2@"), *options)
    result = json.loads(ran.stdout)
    assert (ran.exit_code, result["verdict"], result["reasons"][0]["code"]) == (1, "REVIEW", "llm_unreachable")
    assert "hunter2" not in ran.output + (tmp_path / "trace.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("name", "page", "cause"), [("gone.png", 0, "cannot open"), ("part.png", 1, "no page 1")])
def test_unreadable_image_is_an_error(image, llm, name, page, cause):
    ran = investigate(image.with_name(name), llm.url, "--json", "--page", page)
    result = json.loads(ran.stdout)
    assert (ran.exit_code, result["verdict"], llm.requests) == (2, "ERROR", [])
    assert cause in result["reasons"][0]["message"]


def test_trace_that_cannot_be_written_is_refused_first(image, llm):
    (earlier := image.with_name("earlier.html")).write_text("an episode")
    for trace in (image, image / "trace.html", earlier):
        assert (investigate(image, llm.url, "--trace", trace).exit_code, llm.requests) == (2, [])
    assert (cv2.imread(str(image), cv2.IMREAD_UNCHANGED) == IMAGE).all()
    assert earlier.read_text() == "an episode"


def test_without_bubblewrap_it_refuses_and_says_how_to_install_it(image, llm, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    ran = investigate(image, llm.url)
    assert (ran.exit_code, ran.stdout, llm.requests) == (2, "", [])
    assert "apt install bubblewrap" in ran.stderr


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_trace_steps_through_the_turns_in_a_browser(image, llm, tmp_path):
    marked_up = f"text = {MARKUP!r}; print(text); show(img, text); raise ValueError(text)"
    llm.prose = [says(MARKUP), cell(marked_up, MARKUP), cell(f"submit({MARKUP!r})", "answer")]
    trace = tmp_path / "new" / "trace.html"
    assert investigate(image, llm.url, "--setup", "show", "--trace", trace).exit_code == 1
    expect.set_options(timeout=1000 * PATIENCE_S)
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        page, fetched = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page(), []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(trace.as_uri())
        step = page.locator(".step:visible")
        expect(step).to_contain_text("What the model was told")
        expect(page.locator("#agent")).to_contain_text("REVIEW no reading")
        expect(page.locator("#pipeline")).to_contain_text("PASS")
        page.get_by_role("button", name="Next").click()
        expect(step).to_contain_text(MARKUP)
        page.keyboard.press("ArrowRight")
        expect(step.locator("h2")).to_have_text(f"Turn 2: {MARKUP}")
        expect(step.locator("img")).to_have_js_property("naturalWidth", 448)
        page.get_by_label("All turns").check()
        expect(step).to_have_count(4)
        assert (page.locator("#injected").count(), fetched) == (0, [trace.as_uri()])
        assert page.title() == f"Second opinion on {image}"
