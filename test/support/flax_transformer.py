"""A GPT-style language model in Flax, for the training test and the benchmark beside XLA."""

from typing import Any

import flax.linen as nn
import jax.numpy as jnp


class Transformer(nn.Module):
    vocabulary: int
    width: int
    heads: int
    layers: int
    dropout: float = 0.0

    @nn.compact  # type: ignore[untyped-decorator]
    def __call__(self, tokens: Any) -> Any:
        embedding = nn.Embed(self.vocabulary, self.width)
        positions = nn.Embed(512, self.width)(jnp.arange(tokens.shape[1]))
        x = embedding(tokens) + positions
        mask = nn.make_causal_mask(tokens)
        drop = nn.Dropout(self.dropout, deterministic=self.dropout == 0)
        for _ in range(self.layers):
            x += drop(nn.MultiHeadDotProductAttention(self.heads)(nn.LayerNorm()(x), mask=mask))
            hidden = nn.gelu(nn.Dense(4 * self.width)(nn.LayerNorm()(x)))
            x += drop(nn.Dense(self.width)(hidden))
        return embedding.attend(nn.LayerNorm()(x))
