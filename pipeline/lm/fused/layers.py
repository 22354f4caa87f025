"""The arithmetic of a Llama, and of the families that differ from it only in biases and norms."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

from pipeline.lm.fused.linear import Linear

FAMILIES = {"llama", "mistral", "qwen2", "qwen3"}
# Under these ways of rotating, a position's angles do not depend on the length of its sequence.
ROTATIONS = {"default", "linear", "llama3", "yarn"}

Weights = Callable[[str], Any]  # gives a tensor in float32 by its name, or None


class Shape:
    """The sizes of a model's attention.

    Attributes:
        heads: The number of heads of keys.
        group: How many query heads share each of those.
        width: The number of features in a head.
    """

    def __init__(self, config: Any) -> None:
        self.heads: int = config.num_key_value_heads
        self.group: int = config.num_attention_heads // self.heads
        even_share = config.hidden_size // config.num_attention_heads
        self.width: int = getattr(config, "head_dim", None) or even_share


class Rotary:
    """Gives the rotation of each pair of a head's features, as a complex number."""

    def __init__(self, config: Any) -> None:
        kind, width = config.rope_parameters["rope_type"], Shape(config).width
        if kind == "default":
            exponents = torch.arange(0, width, 2, dtype=torch.float) / width
            self._speeds, self._scale = 1.0 / config.rope_parameters["rope_theta"] ** exponents, 1.0
        else:
            self._speeds, self._scale = ROPE_INIT_FUNCTIONS[kind](config)

    def __call__(self, positions: Tensor) -> Tensor:
        angles = positions.float()[:, None, None] * self._speeds
        return torch.complex(angles.cos(), angles.sin()) * self._scale


class Norm:
    """Root-mean-square normalisation."""

    def __init__(self, weight: Tensor, config: Any) -> None:
        self._weight, self._epsilon = weight, config.rms_norm_eps

    def __call__(self, x: Tensor) -> Tensor:
        mean_square = torch.linalg.vector_norm(x, dim=-1, keepdim=True).square_() / x.shape[-1]
        return (x * mean_square.add_(self._epsilon).rsqrt_()).mul_(self._weight)


class Layer:
    """One layer, in two halves, between which its nodes attend.

    Args:
        weights: The layer's tensors, by their names within the layer.
        config: The model's config.
        linear: The type of its linear layers.
    """

    def __init__(self, weights: Weights, config: Any, linear: type[Linear]) -> None:
        def named(name: str) -> Linear:
            return linear(weights(f"{name}.weight"), weights(f"{name}.bias"))

        def paired(tensor: Tensor) -> Tensor:
            """Features that rotate together are half a head apart. This makes them neighbours."""
            return (
                tensor.unflatten(0, (-1, 2, self._shape.width // 2)).transpose(1, 2).flatten(0, 2)
            )

        def joined(part: str) -> Any:
            query, key, value = (weights(f"self_attn.{x}_proj.{part}") for x in "qkv")
            return None if query is None else torch.cat([paired(query), paired(key), value])

        self._shape = Shape(config)
        self._before_attention = Norm(weights("input_layernorm.weight"), config)
        self._in = linear(joined("weight"), joined("bias"))
        head_norms = [weights(f"self_attn.{x}_norm.weight") for x in "qk"]
        self._head_norms = [Norm(paired(x), config) for x in head_norms if x is not None]
        self._out = named("self_attn.o_proj")
        self._after_attention = Norm(weights("post_attention_layernorm.weight"), config)
        self._gate, self._up, self._down = (named(f"mlp.{x}_proj") for x in ("gate", "up", "down"))

    def begin(self, x: Tensor, rotation: Tensor) -> tuple[Tensor, Tensor]:
        """Some nodes' queries, as `Blocks.attend` takes them, and their keys and values."""
        heads, group, width = self._shape.heads, self._shape.group, self._shape.width
        all_heads = self._in(self._before_attention(x)).view(len(x), -1, width)
        queries, keys, _ = all_heads.split([heads * group, heads, heads], dim=1)
        for norm, part in zip(self._head_norms, (queries, keys), strict=False):
            part.copy_(norm(part))
        torch.view_as_complex(all_heads[:, :-heads].unflatten(2, (-1, 2))).mul_(rotation)
        queries = queries.mul_(width**-0.5).unflatten(1, (heads, group))
        return queries, all_heads[:, heads * group :].flatten(1)

    def finish(self, x: Tensor, read: Tensor) -> Tensor:
        """The nodes' states after this layer, given what their attention has read."""
        x = self._out.plus(read, x)
        normed = self._after_attention(x)
        return self._down.plus(self._up.times(normed, self._gate.silu(normed)), x)
