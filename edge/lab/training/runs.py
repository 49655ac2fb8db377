"""The two ways to make a model: from nothing on the simulator, or from the shipped one on a user's examples."""

import hashlib
from collections.abc import Callable, Sequence
from importlib.metadata import version

import numpy as np

from accel.scorer import read_model
from edge.lab.training.curriculum import Subject, own_crops, simulated_crops, subject_of
from edge.lab.training.examples import CROP_PX, Example
from edge.lab.training.fit import BATCH_CROPS, fit
from edge.lab.training.model_file import load_networks, model_bytes
from edge.lab.training.network import Network
from edge.lab.training.optimiser import repeatable
from edge.pipeline.models import SHIPPED_MODEL

# Higher rates learn faster. Fine-tuning has no batch normalisation to steady it, and more to lose.
_FRESH_RATE, _TUNING_RATE = 0.004, 0.001
# Simulated castings are crowded with flaws, so that there is much to learn from, and real ones are not.
# Lower passes more sound castings, and misses fainter pores.
_PRIOR_LOG_ODDS: dict[Subject, float] = {"casting": -1.0}
_STEP_SHARES: dict[Subject, int] = {"solder": 12, "casting": 11, "part": 8}

Report = Callable[[float], None]
"""Called with the loss after every step."""


def train_on_simulator(name: str, steps: int, seed: int, report: Report) -> bytes:
    """The model file's content. The networks share the steps."""
    ends = np.rint(steps * np.cumsum([0, *_STEP_SHARES.values()]) / sum(_STEP_SHARES.values())).astype(int)
    shares = zip(_STEP_SHARES, np.diff(ends).tolist(), strict=True)
    networks = {subject: train_network(subject, own_steps, seed, report) for subject, own_steps in shares}
    return model_bytes(networks, name, _provenance("simulator", seed, steps, _FRESH_RATE), skips_smooth=True)


def train_network(subject: Subject, steps: int, seed: int, report: Report) -> Network:
    """One network from nothing. It does not depend on the others."""
    with repeatable(seed):
        network = Network()
        for loss in fit(network, simulated_crops(np.random.default_rng(seed), subject), steps, _FRESH_RATE):
            report(loss)
    assert network.head.bias is not None
    network.head.bias.data += _PRIOR_LOG_ODDS.get(subject, 0.0)
    return network


def fine_tune(examples: Sequence[Example], name: str, steps: int, seed: int, report: Report) -> bytes:
    """The model file's content. Only the network for the examples' joint type changes."""
    joint = examples[0].joint
    with repeatable(seed):
        networks, crops = load_networks(SHIPPED_MODEL), own_crops(np.random.default_rng(seed), examples)
        for loss in fit(networks[subject_of(joint)], crops, steps, _TUNING_RATE):
            report(loss)
    origin = {"regions": joint.find, "from_sha256": hashlib.sha256(read_model(SHIPPED_MODEL)).hexdigest()}
    # What a user's labels teach may be fainter than anything that the search for local maxima would show it.
    training = _provenance(f"{len(examples)} labelled images", seed, steps, _TUNING_RATE) | origin
    return model_bytes(networks, name, training, skips_smooth=subject_of(joint) != "part")


def _provenance(data: str, seed: int, steps: int, rate: float) -> dict[str, object]:
    settings = {"data": data, "seed": seed, "steps": steps, "rate": rate, "batch": BATCH_CROPS, "crop_px": CROP_PX}
    return settings | {"voidgauge": version("voidgauge"), "torch": version("torch")}
