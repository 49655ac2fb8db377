"""The training loop. The loss is plain cross-entropy, which is what keeps the probabilities calibrated."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from accel.scorer import INPUT_PLANES
from edge.lab.training.examples import TARGETS, WEIGHTS, Sheet
from edge.lab.training.network import Network

# More crops overflow the processor's cache, and are slower for each.
BATCH_CROPS = 5
# Over this last share of the steps, batch normalisation uses its running statistics, as the finished model will.
_SETTLING_SHARE = 0.15
# The rate rises over the first share of the steps and falls to nothing over the last.
_WARM_UP_SHARE, _COOL_DOWN_SHARE = 0.02, 0.7
_MOMENTUM, _WEIGHT_DECAY = 0.95, 0.03
# A quintic that drives every singular value towards 1 in five steps (Jordan and others, "Muon", 2024).
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


def fit(network: Network, crops: Iterator[Sheet], steps: int, rate: float) -> Iterator[float]:
    """Train in place, yielding each step's loss."""
    network.train().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    filters = [weight for weight in network.parameters() if weight.ndim == 4 and weight is not network.head.weight]
    others = [weight for weight in network.parameters() if all(weight is not other for other in filters)]
    adam = torch.optim.Adam(others, betas=(0.9, 0.99), fused=True)
    momenta = [torch.zeros_like(weight) for weight in filters]
    for step, batch in enumerate(_batches(crops, steps)):
        done = (step + 0.5) / steps
        step_rate = rate * min(done / _WARM_UP_SHARE, 1, (1 - done) / _COOL_DOWN_SHARE)
        network.train(done < 1 - _SETTLING_SHARE)
        network.zero_grad()
        loss = _loss(network, batch)
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        adam.param_groups[0]["lr"] = step_rate
        adam.step()
        for weight, momentum in zip(filters, momenta, strict=True):
            _muon_step(weight, momentum, step_rate)
        yield loss.item()
    network.eval()


def _batches(crops: Iterator[Sheet], count: int) -> Iterator[Tensor]:
    """Each is made on another core while the one before is learnt from."""

    def make() -> Tensor:
        return torch.from_numpy(np.stack(list(islice(crops, BATCH_CROPS))))

    with ThreadPoolExecutor(1) as maker:
        coming = maker.submit(make)
        for _ in range(count):
            batch, coming = coming.result(), maker.submit(make)
            yield batch


def _loss(network: Network, batch: Tensor) -> Tensor:
    planes = batch[:, :INPUT_PLANES].float().contiguous(memory_format=torch.channels_last)
    logits = network(planes).contiguous()
    return functional.binary_cross_entropy_with_logits(logits, batch[:, TARGETS].float(), batch[:, WEIGHTS].float())


@torch.no_grad()
def _muon_step(weight: Tensor, momentum: Tensor, rate: float) -> None:
    """Step along the orthogonalised momentum. PyTorch's own Muon takes no convolutions."""
    assert weight.grad is not None
    momentum.lerp_(weight.grad, 1 - _MOMENTUM)
    update = weight.grad.lerp(momentum, _MOMENTUM).flatten(1)
    update = update / (update.norm() + 1e-12)
    a, b, c = _NEWTON_SCHULZ
    for _ in range(5):
        gram = update @ update.T
        update = torch.addmm(update, torch.addmm(gram, gram, gram, beta=b, alpha=c), update, beta=a)
    # Scaled to the size of Adam's steps, so that one rate serves both.
    weight.mul_(1 - rate * _WEIGHT_DECAY).sub_(update.view(weight.shape), alpha=rate * 0.2 * update.shape[1] ** 0.5)
