"""The Muon optimiser in float32. torch's own works in bfloat16, which most CPUs multiply ten times more slowly."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.95
ITERATIONS, COEFFICIENTS = 5, (3.4445, -4.7750, 2.0315)  # of Newton-Schulz, as in torch


class Muon(torch.optim.Optimizer):
    """Moves each matrix along its orthogonalised momentum, by about as much as Adam would at the same rate."""

    def __init__(self, matrices: Iterable[Tensor], lr: float) -> None:
        super().__init__(list(matrices), {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        [group] = self.param_groups
        for shape in {matrix.shape for matrix in group["params"]}:
            alike = [matrix for matrix in group["params"] if matrix.shape == shape]
            for matrix, update in zip(
                alike, _orthogonal(torch.stack([self._ahead(x) for x in alike])), strict=True
            ):
                matrix.sub_(update, alpha=group["lr"] * 0.2 * max(shape) ** 0.5)

    def _ahead(self, matrix: Any) -> Tensor:
        """Nesterov's momentum."""
        momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
        return matrix.grad.lerp(momentum.lerp_(matrix.grad, 1 - MOMENTUM), MOMENTUM)


def _orthogonal(x: Tensor) -> Tensor:
    """Each matrix with its singular values brought near 1."""
    if x.shape[1] > x.shape[2]:
        return _orthogonal(x.mT).mT
    a, b, c = COEFFICIENTS
    x = x / x.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
