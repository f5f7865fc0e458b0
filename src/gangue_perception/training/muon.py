"""Muon for convolutions. PyTorch's own takes only 2D weights, and computes in bfloat16."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
BLOCK_ROWS = 128  # on a CPU, orthogonalising wide layers whole costs as much as the batch does
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
ITERATIONS = 5


class Muon(torch.optim.Optimizer):
    """Momentum, orthogonalised for each convolution."""

    def __init__(self, weights: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(weights, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            gradient = weight.grad.permute(0, 2, 3, 1).flatten(1)
            if not self.state[weight]:
                self.state[weight]["momentum"] = torch.zeros_like(gradient)
            momentum = self.state[weight]["momentum"].lerp_(gradient, 1 - MOMENTUM)
            update = orthogonalised(gradient.lerp(momentum, MOMENTUM))
            size = 0.2 * max(update.shape) ** 0.5  # as large as AdamW's, so they share a rate
            filters = weight.mul_(1 - group["lr"] * group["weight_decay"]).permute(0, 2, 3, 1)
            filters.add_(update.reshape(filters.shape), alpha=-group["lr"] * size)


def orthogonalised(matrix: Tensor) -> Tensor:
    """Brings all singular values near 1, in each block of rows."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    blocks = matrix.chunk(math.ceil(len(matrix) / BLOCK_ROWS))
    return torch.cat([_whitening(block @ block.T) @ block for block in blocks])


def _whitening(gram: Tensor) -> Tensor:
    """The product of the Newton-Schulz steps. They need only the small Gram matrix."""
    constant, linear, quadratic = NEWTON_SCHULZ
    energy = gram.trace() + 1e-24
    gram, product = gram / energy, None
    for remaining in reversed(range(ITERATIONS)):
        step = torch.addmm(gram, gram, gram, beta=linear, alpha=quadratic)
        step.diagonal().add_(constant)
        product = step if product is None else step @ product
        if remaining:
            gram = step @ gram @ step
    assert product is not None
    return product / energy.sqrt()
