"""The whole pipeline against the simulator's truth, with and without the shipped model."""

import cv2
import numpy as np
import pytest

from edge import Inspector
from edge.lab.simulator import simulate
from tests.pipeline.drawing import counted, disc, inspect, part, shot

both = pytest.mark.parametrize("rules_only", [True, False], ids=["rules", "model"])


@both
@pytest.mark.parametrize(("kind", "frames", "median_pp"), [("part", 20, 0.15), ("ball-grid", 4, 0.6), ("pad", 6, 1.0)])
def test_simulated_frames_are_measured_and_none_passes_over_its_limit(kind, frames, median_pp, rules_only):
    inspector, errors = Inspector(kind, rules_only=rules_only), []
    for seed in range(frames):
        sample = simulate(kind, seed)
        result = inspector.inspect(sample.image)
        count, regions = cv2.connectedComponents(sample.parts)
        worst_pct = max(100 * (sample.voids[regions == region] > 0).mean() for region in range(1, count))
        assert len(result.regions) == count - 1
        assert result.verdict != ("PASS" if worst_pct > inspector.recipe.limits.void_ratio_pct else "FAIL")
        errors.append(
            abs(result.void_ratio_pct - 100 * np.count_nonzero(sample.voids) / np.count_nonzero(sample.parts))
        )
    assert np.median(errors) < median_pp


@pytest.mark.parametrize("noise", [0, 2])
@pytest.mark.parametrize("recipe", ["part", "pad"])
def test_with_the_model_a_ten_by_ten_void_is_still_100_px(recipe, noise):
    result = inspect(shot(part((100, 100, 10, 10)), noise=noise), recipe, rules_only=False)
    assert [void.area_px for void in counted(result)] == [100]


@pytest.mark.parametrize("noise", [0, 2, 8])
@pytest.mark.parametrize("recipe", ["part", "pad", "any-void"])
def test_with_the_model_a_sound_part_passes_at_zero(recipe, noise):
    result = inspect(shot(part(), 1, noise), recipe, rules_only=False)
    assert (result.verdict, result.void_ratio_pct) == ("PASS", 0)


@pytest.mark.parametrize(("radius", "recipe"), [(20, "part"), (38, "part"), (70, "pad")])
def test_with_the_model_a_large_void_fails(radius, recipe):
    void = disc((224, 224), 112, 112, radius)
    result = inspect(shot(np.where(void, 130, part()), 1, 2), recipe, rules_only=False)
    assert (result.verdict, result.void_ratio_pct) == ("FAIL", pytest.approx(100 * void.sum() / 160**2, rel=0.04))


@pytest.mark.parametrize("void_x", [50, 42, 58])
@pytest.mark.parametrize(("blur", "noise"), [(0, 0), (0.8, 2)])
def test_with_the_model_a_trace_across_half_of_a_ball_leaves_nine_percent(void_x, blur, noise):
    image = np.full((100, 100), 220.0)
    image[disc(image.shape, 50, 50, 20)], image[disc(image.shape, void_x, 50, 6)] = 90, 150
    image[:, 50:] *= 0.65
    assert inspect(shot(image, blur, noise), "ball-grid", rules_only=False).void_ratio_pct == pytest.approx(9, abs=1)


def test_with_the_model_the_bores_of_plated_vias_are_no_voids():
    image, void = part(), disc((224, 224), 85, 90, 13)
    for x in (60, 112, 164):
        for y in (60, 112, 164):
            image[disc(image.shape, x, y, 7)], image[disc(image.shape, x, y, 5)] = 45, 150
    result = inspect(shot(np.where(void, 105, image), 0.8, 2), "pad", rules_only=False)
    assert result.void_ratio_pct == pytest.approx(100 * void.sum() / 160**2, rel=0.1)


def test_with_the_model_equal_voids_on_a_grid_are_counted_when_nothing_rings_them():
    voids = np.any([disc((224, 224), x, y, 6) for x in (60, 112, 164) for y in (60, 112, 164)], axis=0)
    result = inspect(shot(np.where(voids, 110, part()), 0.8, 2), "pad", rules_only=False)
    assert result.void_ratio_pct == pytest.approx(100 * voids.sum() / 160**2, rel=0.1)


def test_textured_part_that_could_hide_a_shallow_void_does_not_pass():
    texture = cv2.resize(np.random.default_rng(0).normal(0, 5, (28, 28)), (224, 224), interpolation=cv2.INTER_CUBIC)
    result = inspect(shot(part() + texture * (part() < 100), 1, 4), rules_only=False)
    assert result.verdict == "REVIEW" and "low_sensitivity" in [reason.code for reason in result.reasons]
