"""The score step through an Inspector: what stands when a model is blind, missing or failing."""

import sys

import numpy as np
import pytest

from edge import Inspector, SetupError
from edge.pipeline.models import SHIPPED_MODEL
from tests.pipeline.drawing import disc, inspect, part, shot
from tests.pipeline.views import write_constant_model

VOID = disc((224, 224), 100, 100, 12)
FRAME = shot(np.where(VOID, 130, part()), 1.2, 4)


def test_blind_model_counts_nothing_and_cannot_pass_a_void_that_the_rules_are_sure_of(tmp_path):
    result = Inspector(model=write_constant_model(tmp_path / "blind.onnx", 0)).inspect(FRAME)
    assert (result.verdict, result.void_ratio_pct) == ("REVIEW", 0)
    assert result.void_ratio_high_pct > 0.97 * 100 * VOID.sum() / 160**2
    assert [void.label for void in result.findings] == ["uncertain"]
    assert "score" in [step.step for step in result.trace]


def assert_is_the_rules_only_result(result, code, recipe="part"):
    rules = inspect(FRAME, recipe)
    assert (result.regions, result.findings, result.model) == (rules.regions, rules.findings, None)
    assert [reason.code for reason in result.degraded] == [code]


def test_missing_runtime_gives_the_rules_only_result_marked_as_degraded(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    inspector = Inspector()
    assert_is_the_rules_only_result(inspector.inspect(FRAME), "runtime_missing")
    assert inspector.status().degraded == inspector.inspect(FRAME).degraded


def test_model_failing_mid_run_gives_the_rules_only_result_until_it_recovers(tmp_path, caplog):
    on_pads = Inspector("pad", model=write_constant_model(tmp_path / "wild.onnx", 0, from_solder=5), device="cpu")
    assert_is_the_rules_only_result(on_pads.inspect(FRAME), "model_failed", "pad")
    assert [reason.code for reason in on_pads.status().degraded] == ["model_failed"]
    assert "not probabilities" in caplog.text
    recovered = on_pads.with_recipe("part").inspect(FRAME)
    assert (recovered.model, on_pads.status().degraded) == (on_pads.status().model, ())


def test_recipe_names_a_model_beside_it_and_a_bad_one_is_refused_at_start(tmp_path):
    recipe = tmp_path / "qfn.toml"
    recipe.write_text('format = 1\nmodel = "own.onnx"\nlimits.void_ratio_pct = 5')
    (tmp_path / "own.onnx").write_bytes(b"not a model")
    with pytest.raises(SetupError, match=r"own\.onnx"):
        Inspector(recipe)
    assert Inspector(recipe, rules_only=True).status().model is None
    assert Inspector(recipe, model=SHIPPED_MODEL).status().model
    (tmp_path / "own.onnx").write_bytes(SHIPPED_MODEL.read_bytes())
    assert Inspector(recipe).inspect(FRAME).model == Inspector().status().model
