"""`inspect` and `evaluate` with an LLM."""

import csv
import json

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from edge.cli.main import app
from edge.pipeline.recipe import built_in_text, load_recipe
from tests.llm_bridge.scripted import PATIENCE_S, TOKENS, labels, responds, says
from tests.pipeline.grading import LARGE, LIKELY, SURE, UNLIKELY, frame

pytestmark = pytest.mark.usefixtures("graded")


def run(command, path, llm, *arguments, **env):
    options = ["--llm-url", llm.url, "--llm-timeout", PATIENCE_S, *arguments]
    return CliRunner().invoke(app, [command, *map(str, [path, *options])], env={"COLUMNS": "200", **env})


def write_set(folder, level):
    """A sound part, and one whose labelled void is at this grey level."""
    for name, image in {"sound": frame(), "voided": frame((level, LARGE))}.items():
        for kind, pixels in {"images": image, "voids": (image == level).astype(np.uint8)}.items():
            (folder / kind).mkdir(exist_ok=True)
            cv2.imwrite(str(folder / kind / f"{name}.png"), pixels)
    return folder


def test_inspect_waits_for_both_steps_with_the_key_from_the_environment(llm, tmp_path):
    image = write_set(tmp_path, LIKELY) / "images/voided.png"
    ran = run("inspect", image, llm, "--json", "--llm-model", "named", VOIDGAUGE_LLM_API_KEY="hunter2")
    result = json.loads(ran.stdout)
    assert (ran.exit_code, result["verdict"], result["note"]["source"]) == (1, "FAIL", "llm")
    assert result["llm"] == {"calls": 2, "tokens": 2 * TOKENS}
    assert (llm.requests[0]["model"], llm.headers[0]["Authorization"]) == ("named", "Bearer hunter2")
    assert "hunter2" not in ran.output


def test_prose_stays_text_in_the_terminal_and_the_table(llm, tmp_path):
    llm.prose = [says("=SUM(A:A) is [red]bad[/red].\nLook at it.")]
    ran = run("inspect", write_set(tmp_path, SURE) / "images/voided.png", llm, "--csv", tmp_path / "out.csv")
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines())
    assert "LLM: =SUM(A:A) is [red]bad[/red]. Look at it." in ran.stdout
    assert row["note"].startswith("'=SUM")


def test_rules_only_with_an_llm_is_refused(llm, tmp_path):
    ran = run("inspect", write_set(tmp_path, SURE) / "images", llm, "--rules-only")
    assert (ran.exit_code, llm.headers) == (2, [])
    assert "rules-only means no LLM" in ran.stderr


def test_compare_repeats_the_llm_with_and_without_guidance(llm, tmp_path):
    llm.labels = [labels("defect"), labels("uncertain"), labels("defect")]
    report = json.loads(run("evaluate", write_set(tmp_path, LIKELY), llm, "--compare", "--repeats", 2, "--json").stdout)
    *_, rules, _, guided, unguided = report["compare"]
    assert (rules["variant"], rules["verdicts"]["review"]["count"], rules["llm"]) == ("rules only", 1, None)
    assert [(row["variant"], row["llm"]["unsteady"]) for row in (guided, unguided)] == [
        ("LLM", 1),
        ("LLM, no guidance", 0),
    ]
    repeats = guided["llm"]["repeats"]
    assert [(each["calls"], each["tokens"], each["review"]) for each in repeats] == [(1, TOKENS, 0), (1, TOKENS, 1)]
    sent = [json.loads(request["messages"][1]["content"]) for request in llm.requests]
    assert ["guidance" in data for data in sent] == [True, True, False, False]
    assert "voided" not in str(llm.requests)
    assert (report["recipe"]["sha256"], report["llm_url"]) == (load_recipe("part").identity.sha256, llm.url)


def test_llm_row_gets_the_credit_for_a_void_that_it_confirms(llm, tmp_path):
    (tmp_path / "mine.toml").write_text(built_in_text("any-void"), encoding="utf-8")
    ran = run("evaluate", write_set(tmp_path, UNLIKELY), llm, "--compare", "--json", "--recipe", tmp_path / "mine.toml")
    recalls = {row["variant"]: row["detection"]["recall"]["count"] for row in json.loads(ran.stdout)["compare"]}
    assert (recalls["rules only"], recalls["LLM"]) == (0, 1)


def test_table_shows_the_repeats_and_that_the_llm_failed(llm, tmp_path):
    llm.always(responds(500, {}))
    lines = run("evaluate", write_set(tmp_path, LIKELY), llm, "--compare", "--repeats", 1).stdout.splitlines()
    (row,) = (line.split() for line in lines if "LLM: 1" in line)
    assert (row[2:4], row[-2:]) == (["1", "0"], ["1", "1"])
    assert any("Degraded" in line and "HTTP 500" in line for line in lines)
