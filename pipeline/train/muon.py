"""The Muon optimiser in float32.

The one in torch works in bfloat16, which most CPUs multiply ten times more slowly.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.95
# The Newton-Schulz iteration, as in torch
ITERATIONS = 5
COEFFICIENTS = (3.4445, -4.7750, 2.0315)


class Muon(torch.optim.Optimizer):
    """Moves each matrix along its orthogonalised momentum.

    A step is about as large as Adam's at the same learning rate.
    """

    def __init__(self, matrices: Iterable[Tensor], lr: float) -> None:
        super().__init__(list(matrices), {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        [group] = self.param_groups
        for shape in {matrix.shape for matrix in group["params"]}:
            alike = [matrix for matrix in group["params"] if matrix.shape == shape]
            updates = _orthogonal(torch.stack([self._nesterov(matrix) for matrix in alike]))
            for matrix, update in zip(alike, updates, strict=True):
                matrix.sub_(update, alpha=group["lr"] * 0.2 * max(shape) ** 0.5)

    def _nesterov(self, matrix: Any) -> Tensor:
        """Update a matrix's momentum, and return the direction by Nesterov's rule."""
        momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
        momentum.lerp_(matrix.grad, 1 - MOMENTUM)
        return matrix.grad.lerp(momentum, MOMENTUM)


def _orthogonal(x: Tensor) -> Tensor:
    """Each matrix of a stack, with its singular values brought near 1."""
    if x.shape[1] > x.shape[2]:
        return _orthogonal(x.mT).mT
    a, b, c = COEFFICIENTS
    x = x / x.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
