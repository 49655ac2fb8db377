"""Gradient descent for every network: Muon for the filters, and Adam for the rest."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

_MOMENTUM, _WEIGHT_DECAY = 0.95, 0.03
# A quintic that drives every singular value towards 1 in five steps (Jordan and others, "Muon", 2024).
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


class Optimiser:
    """Puts the network in training mode, and changes its weights in place."""

    def __init__(self, network: nn.Module, head: nn.Conv2d) -> None:
        network.train().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._weights = list(network.parameters())
        self._filters = [weight for weight in self._weights if weight.ndim == 4 and weight is not head.weight]
        self._momenta = [torch.zeros_like(weight) for weight in self._filters]
        others = [weight for weight in self._weights if all(weight is not other for other in self._filters)]
        self._adam = torch.optim.Adam(others, betas=(0.9, 0.99), fused=True)

    def step(self, loss: Tensor, rate: float) -> float:
        """Return the loss."""
        for weight in self._weights:
            weight.grad = None
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self._weights, 1.0)
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
        for weight, momentum in zip(self._filters, self._momenta, strict=True):
            _muon_step(weight, momentum, rate)
        return loss.item()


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


@contextmanager
def repeatable(seed: int) -> Iterator[None]:
    """Seeded, and on one thread so that the weights do not depend on the number of cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    # The gradients of sure pixels are denormal numbers, which some processors take a hundred times longer over.
    torch.set_flush_denormal(True)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)
