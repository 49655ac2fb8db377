"""The folder `0.1.0` was written by that release, from drawn and simulated frames. It is never made again.

names.toml     its public names
examples.md    the code blocks of its docs
recipes/       `bracket`, taught on `bracket()`, and `every-key` and `found`, which hold every key that it knew
line-4.onnx    a narrow network, briefly trained, which `bracket` names
records/       three frames of that recipe and an ERROR, one of them decided
export.jsonl   those records as it exported them, and export.csv the same
"""

import json
import tomllib
from pathlib import Path

import cv2
import numpy as np
from typer.testing import CliRunner

from edge.cli.main import app

RELEASED = Path(__file__).with_name("0.1.0")
NAMES = tomllib.loads((RELEASED / "names.toml").read_text())
PLATE_PX = 100 * 84


def bracket(void_radius_px=0, shift_px=(0, 0), seed=0):
    """A plate with an arm, so that it fits itself in only one way. Also gives the void's share of the plate, in %."""
    pixels, void = np.full((160, 192), 200.0), np.zeros((160, 192), np.uint8)
    pixels[40:124, 30:130] = pixels[40:64, 130:164] = 70
    if void_radius_px:
        cv2.circle(void, (74, 84), void_radius_px, 1, cv2.FILLED)
    pixels = cv2.GaussianBlur(np.roll(pixels + 45 * void, shift_px[::-1], (0, 1)), (0, 0), 0.8)
    noisy = pixels + np.random.default_rng(seed).normal(0, 1.5, pixels.shape)
    return np.rint(noisy).astype(np.uint8), 100 * int(void.sum()) / PLATE_PX


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def printed(*arguments):
    """The lines that a command prints with --json."""
    ran = run(*arguments, "--json")
    assert ran.stdout, ran.output
    return [json.loads(line) for line in ran.stdout.splitlines()]
