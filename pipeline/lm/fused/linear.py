"""Linear layers whose weights oneDNN has packed once, in each type that they can multiply in.

They all take and give float32.
"""

import torch
from torch import Tensor

_TYPICAL_ROWS = 256
_INT8_MOST = 127


class Linear:
    """Multiplies in float32, and applies what follows the product in the same sweep of memory."""

    needs: tuple[str, ...] = ()  # instruction sets, any one of which makes this type the faster

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        self._weight = torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROWS)
        self._bias = bias

    def __call__(self, x: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(x, self._weight, self._bias, "none", [], "")

    def silu(self, x: Tensor) -> Tensor:
        """The SiLU of the layer's output."""
        return torch.ops.mkldnn._linear_pointwise(x, self._weight, self._bias, "swish", [], "")

    def times(self, x: Tensor, other: Tensor) -> Tensor:
        """The layer's output times `other`."""
        return torch.ops.mkldnn._linear_pointwise(x, other, self._weight, self._bias, "mul")

    def plus(self, x: Tensor, other: Tensor) -> Tensor:
        """The layer's output plus `other`."""
        return torch.ops.mkldnn._linear_pointwise(x, other, self._weight, self._bias, "add")


def unpacked(x: Tensor, weight: Tensor) -> Tensor:
    """A linear layer whose weights are used too seldom to pack. It still beats torch's own."""
    return torch.ops.mkldnn._linear_pointwise(x, weight, None, "none", [], "")


class _Rounding(Linear):
    """Multiplies in a narrower type. What follows the product stays in float32."""

    def silu(self, x: Tensor) -> Tensor:
        return torch.nn.functional.silu(self(x), inplace=True)

    def times(self, x: Tensor, other: Tensor) -> Tensor:
        return self(x).mul_(other)

    def plus(self, x: Tensor, other: Tensor) -> Tensor:
        return self(x).add_(other)


class _Bfloat16(_Rounding):
    needs = ("avx512_bf16", "amx_bf16")

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        super().__init__(weight.bfloat16(), None if bias is None else bias.bfloat16())

    def __call__(self, x: Tensor) -> Tensor:
        return super().__call__(x.bfloat16()).float()


class _Int8(_Rounding):
    """Each row of the weights and each token has its own scale, so no token affects another."""

    needs = ("avx512_vnni", "avx_vnni", "amx_int8")

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        scales = _scales(weight)
        rounded = (weight / scales).round().to(torch.int8)
        self._weight = torch.ops.onednn.qlinear_prepack(rounded, [_TYPICAL_ROWS, weight.shape[1]])
        self._scales, self._bias = scales[:, 0], bias
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)

    def __call__(self, x: Tensor) -> Tensor:
        scales, middle = _scales(x), _INT8_MOST + 1
        rounded = (x / scales).add_(middle + 0.5).to(torch.uint8)
        operands = rounded, 1.0, middle, self._weight, self._scales, self._zeros, None
        product = torch.ops.onednn.qlinear_pointwise(
            *operands, 1.0, 0, torch.float32, "none", [], ""
        ).mul_(scales)
        return product if self._bias is None else product.add_(self._bias)


def _scales(rows: Tensor) -> Tensor:
    return rows.abs().amax(1, keepdim=True).clamp_(min=1e-20) / _INT8_MOST


LINEARS: dict[str, type[Linear]] = {"float32": Linear, "bfloat16": _Bfloat16, "int8": _Int8}
