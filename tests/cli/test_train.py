import json
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from edge.cli.main import app
from edge.pipeline.regions.learned.network import load_network


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.fixture
def with_torch():
    pytest.importorskip("torch", reason="training needs the train extra")


def test_trained_model_is_judged_and_then_inspects(tmp_path, with_torch):
    run("simulate", tmp_path / "set", "--count", 5, "--size", 128)
    trained = run("train", tmp_path / "set", "--steps", 3, "--out", tmp_path / "line-4.onnx")
    assert trained.exit_code == 0, trained.output
    assert "4 images, with 1 held out" in trained.stdout
    assert "\nBefore " in trained.stdout and "\nAfter " in trained.stdout
    assert "step 3 of 3" in trained.stderr
    inspected = run("inspect", tmp_path / "set/images/0000.png", "--json", "--model", tmp_path / "line-4.onnx")
    result = json.loads(inspected.stdout)
    assert result["model"]["name"] == "line-4"
    assert result["void_ratio_pct"] > 0 and not result["degraded"]


def test_unusable_out_is_refused_before_any_training(tmp_path, with_torch):
    (tmp_path / "in-use.onnx").write_text("weights")
    for out, reason in (("in-use.onnx", "exists"), ("in-use.onnx/new.onnx", "can be written to")):
        result = run("train", "--from-simulator", "--steps", 1, "--out", tmp_path / out)
        assert result.exit_code == 2 and reason in result.stderr
    assert (tmp_path / "in-use.onnx").read_text() == "weights"


def test_locator_is_trained_from_the_simulator_only(tmp_path, with_torch):
    out = tmp_path / "locator.onnx"
    assert "give --from-simulator with --locator" in run("train", tmp_path, "--locator", "--out", out).stderr
    assert run("train", "--from-simulator", "--locator", "--steps", 1, "--out", out).exit_code == 0
    assert load_network(out)(np.zeros((1, 2, 32, 32), np.float32)).shape == (1, 10, 16, 16)


def test_missing_extra_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    result = run("train", tmp_path)
    assert result.exit_code == 2 and "pip install '.[train]'" in result.stderr


@pytest.mark.parametrize("arguments", [(), ("set", "--from-simulator")])
def test_exactly_one_source_of_images_is_needed(arguments):
    result = run("train", *arguments)
    assert result.exit_code == 2 and "either a labelled SET or --from-simulator" in result.stderr
