"""How a model's maps and the detector's candidates combine. The maps are drawn, so no weights are involved."""

import sys

import numpy as np
import pytest

from accel.scorer import Scorer, ScoringError
from edge import Inspector, SetupError
from edge.pipeline.models import SHIPPED_MODEL
from edge.pipeline.segment import score
from edge.pipeline.segment.maps import RegionMaps
from tests.pipeline.drawing import counted, disc, inspect, part, shot

SHAPE = (224, 224)
VOID = disc(SHAPE, 100, 100, 12)
FRAME = shot(np.where(VOID, 130, part()), 1.2, 4)


@pytest.fixture
def model_sees(monkeypatch):
    def inspect_with(voids, cracks=None, frame=FRAME, recipe="part"):
        maps = [
            np.rint(255 * np.broadcast_to(one, SHAPE)[32:192, 32:192]).astype(np.uint8)
            for one in (voids, 0 if cracks is None else cracks)
        ]
        monkeypatch.setattr(score, "probability_maps", lambda *_: [RegionMaps((32, 32, 192, 192), *maps)])
        return inspect(frame, recipe, rules_only=False, regions=part() < 100)

    return inspect_with


def test_model_adds_a_void_that_the_detector_missed(model_sees):
    hidden = disc(SHAPE, 150, 150, 8)
    result = model_sees(VOID | hidden)
    assert [(void.label, void.labelled_by) for void in counted(result)] == [("defect", "model")] * 2
    assert counted(result)[1].area_px == hidden.sum()
    assert "score" in [step.step for step in result.trace]


def test_model_refines_an_outline_unless_the_recipe_fixes_the_edge(model_sees):
    wider = disc(SHAPE, 100, 100, 14)
    assert [void.area_px for void in counted(model_sees(wider))] == [wider.sum()]
    assert [void.area_px for void in counted(model_sees(wider, recipe='voids.edge = "flat"'))] == pytest.approx(
        [VOID.sum()], rel=0.03
    )


@pytest.mark.parametrize(
    "seen", [0, disc(SHAPE, 100, 100, 3), disc(SHAPE, 100, 100, 10)], ids=["nothing", "a speck", "too little"]
)
def test_model_cannot_pass_a_void_that_the_detector_is_sure_of(model_sees, seen):
    result = model_sees(seen)
    assert result.verdict in ("REVIEW", "FAIL")
    assert result.void_ratio_high_pct > 0.97 * 100 * VOID.sum() / 160**2


def test_doubt_in_the_model_widens_the_interval(model_sees):
    clean, spot = shot(part(), 1.2, 4), disc(SHAPE, 150, 150, 8)
    assert model_sees(spot, frame=clean).verdict == "PASS"
    fringed = model_sees(np.maximum(spot, 0.4 * disc(SHAPE, 150, 150, 13)), frame=clean)
    assert (fringed.verdict, counted(fringed)[0].area_px) == ("REVIEW", spot.sum())
    unsure = model_sees(0.48 * disc(SHAPE, 150, 150, 20), frame=clean)
    assert (unsure.verdict, unsure.void_ratio_pct) == ("REVIEW", 0)


def test_crack_that_touches_a_void_is_told_from_it(model_sees):
    crack = np.zeros(SHAPE, bool)
    crack[99:102, 113:170] = True
    result = model_sees(VOID, crack, shot(np.where(VOID | crack, 130, part()), 0.8, 3))
    assert [(finding.kind, finding.area_px) for finding in result.findings] == [
        ("void", VOID.sum()),
        ("crack", crack.sum()),
    ]


def assert_is_the_rules_only_result(result, code):
    rules = inspect(FRAME)
    assert (result.regions, result.findings, result.model) == (rules.regions, rules.findings, None)
    assert [reason.code for reason in result.degraded] == [code]


def test_missing_runtime_gives_the_rules_only_result_marked_as_degraded(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    inspector = Inspector()
    assert_is_the_rules_only_result(inspector.inspect(FRAME), "runtime_missing")
    assert inspector.status().degraded == inspector.inspect(FRAME).degraded


def test_model_failing_mid_run_gives_the_rules_only_result_until_it_recovers(monkeypatch, caplog):
    def fail(*_):
        raise ScoringError("out of memory")

    inspector = Inspector(device="cpu")
    with monkeypatch.context() as patch:
        patch.setattr(Scorer, "run", fail)
        assert_is_the_rules_only_result(inspector.inspect(FRAME), "model_failed")
    assert [reason.code for reason in inspector.status().degraded] == ["model_failed"]
    assert "out of memory" in caplog.text
    assert (inspector.inspect(FRAME).model, inspector.status().degraded) == (inspector.status().model, ())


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
