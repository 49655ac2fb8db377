import numpy as np
import pytest

pytest.importorskip("torch", reason="training needs the train extra")

from edge.lab.training.locator.run import train_locator
from edge.lab.training.locator.views import batches
from edge.pipeline.regions.learned.classes import PixelClass
from edge.pipeline.regions.learned.contract import BALL_CENTRE, PAD_CORE
from edge.pipeline.regions.learned.network import load_network


def test_seed_fixes_the_locator_and_inspection_can_load_it(tmp_path):
    first, again, other = (train_locator("locator", 1, seed, lambda loss: None) for seed in (1, 1, 2))
    assert first == again != other
    (tmp_path / "locator.onnx").write_bytes(first)
    maps = load_network(tmp_path / "locator.onnx")(np.zeros((1, 2, 32, 48), np.float32))
    assert maps[0, :PAD_CORE].sum(axis=0) == pytest.approx(1, abs=1e-5)


def test_targets_stay_on_their_pixels_through_every_crop_and_turn():
    views, centres, darker = batches(np.random.default_rng(0)), [], []
    for _ in range(4):
        for channels, maps in zip(*next(views), strict=True):
            assert maps[:PAD_CORE].sum(axis=0) == pytest.approx(1)
            assert (maps[PAD_CORE] <= maps[PixelClass.PAD]).all()
            centres += maps[PixelClass.BALL][maps[BALL_CENTRE] > 0.8].tolist()
            joints, levels = maps[PixelClass.PAD] + maps[PixelClass.BALL] > 0.5, channels[0, ::2, ::2]
            if 0.05 < joints.mean() < 0.9:
                darker.append(levels[joints].mean() < levels[~joints].mean())
    assert np.mean(centres) > 0.95 and np.mean(darker) > 0.95
