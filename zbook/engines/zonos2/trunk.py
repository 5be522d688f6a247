"""This is the transformer. It sees a flat list of T rows, and a Span says whose they are."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import mlx.core as mx
import numpy as np

from zbook.engines.zonos2.backends.seam import Backend, Linear, Span
from zbook.engines.zonos2.config import TrunkConfig
from zbook.engines.zonos2.weights import Matrix, TrunkWeights, fuse

_QUERY_KEY_EPS = 1e-6

Rotation = tuple[mx.array, mx.array]
_Halves = tuple[Callable[..., tuple[mx.array, ...]], Callable[..., tuple[mx.array, ...]]]


class Route(NamedTuple):
    experts: mx.array
    """These have the shape [T, k], with the best first."""
    weights: mx.array
    state: mx.array
    """This is carried up to the next layer's router."""


class _Parts:
    """Turns stored tensors into what a backend computes with."""

    def __init__(self, config: TrunkConfig, weights: TrunkWeights, backend: Backend) -> None:
        self.config, self.weights, self.backend = config, weights, backend

    def vector(self, name: str, dtype: mx.Dtype = mx.float32) -> mx.array:
        vector = self.weights.tensor(name).astype(dtype)
        mx.eval(vector)
        return vector

    def norm(self, name: str, dtype: mx.Dtype | None = None) -> Linear:
        weight, result = self.vector(f"{name}.weight"), dtype or self.backend.dtype
        return lambda x: mx.fast.rms_norm(x, weight, self.config.norm_eps).astype(result)

    def unquantized(self, name: str, dtype: mx.Dtype | None = None, biased: bool = True) -> Linear:
        bias = self.weights.tensor(f"{name}.bias") if biased else None
        return self.backend.linear(Matrix(self.weights.tensor(f"{name}.weight")), bias, dtype)

    def linear(self, *names: str) -> Linear:
        return self.backend.linear(fuse(*map(self.weights.matrix, names)))


class _Router:
    def __init__(self, parts: _Parts, layer: int) -> None:
        name = f"layers.{layer}.moe.router"
        is_first = layer == parts.config.moe_layers[0]
        self._erf = parts.backend.erf
        self._chosen = parts.config.experts_per_position(layer)
        self._down = parts.unquantized(f"{name}.down_proj")
        self._state_scale = None if is_first else parts.vector(f"{name}.states_scale")
        self._norm = parts.norm(f"{name}.rmsnorm_eda", mx.float32)
        self._hidden = [parts.unquantized(f"{name}.mlp_{index}", mx.float32) for index in (0, 2)]
        self._scores = parts.unquantized(f"{name}.mlp_4", mx.float32, biased=False)
        self._balance = parts.vector(f"{name}.balancing_biases")

    def __call__(self, x: mx.array, state_below: mx.array | None) -> Route:
        state = self._down(x).astype(mx.float32)
        if state_below is not None and self._state_scale is not None:
            state = state + state_below * self._state_scale
        hidden = self._norm(state)
        for linear in self._hidden:
            hidden = linear(hidden)
            hidden = hidden * (1 + self._erf(hidden / math.sqrt(2))) / 2
        shares = mx.softmax(self._scores(hidden), axis=-1)
        balanced = shares + self._balance
        if self._chosen == 1:
            experts = mx.argmax(balanced, axis=-1, keepdims=True)
        else:
            experts = mx.argsort(-balanced, axis=-1)[:, : self._chosen]
        return Route(experts, mx.take_along_axis(shares, experts, axis=-1), state)


class _Block:
    """This is one layer. Its work on each side of attention is pure, so it can be compiled."""

    def __init__(self, parts: _Parts, layer: int) -> None:
        name, weights, self._config = f"layers.{layer}", parts.weights, parts.config
        self._attention_norm = parts.norm(f"{name}.attn_norm")
        self._project = parts.linear(*(f"{name}.attn.{part}" for part in ("wq", "wkv", "gater")))
        self._output = parts.linear(f"{name}.attn.wo")
        # All heads pass through one rotation and one norm, and so keys and values stay side by
        # side for one write. A value is turned by no angle and takes none of its normed self.
        temperatures = mx.abs(parts.vector(f"{name}.attn.temp")).flatten()
        ones, zeros = mx.ones(parts.config.n_kv_heads), mx.zeros(parts.config.n_kv_heads)
        self._normed_share = mx.concatenate([temperatures, ones, zeros])[:, None]
        self._raw_share = mx.concatenate([0 * temperatures, zeros, ones])[:, None]
        mx.eval(self._normed_share, self._raw_share)
        self._feed_forward_norm = parts.norm(f"{name}.ffn_norm")
        self._router = _Router(parts, layer) if layer in parts.config.moe_layers else None
        if self._router:
            matrices = weights.experts(f"{name}.moe.experts")
        else:
            matrices = weights.matrix(f"{name}.ffn.w_in"), weights.matrix(f"{name}.ffn.w_out")
        self._feed_forward = parts.backend.feed_forward(*matrices)

    def before_attention(self, x: mx.array, rotation: Rotation) -> tuple[mx.array, ...]:
        """Return the queries, the keys with the values, and the gate of each head."""
        rows, count, size = len(x), self._config.n_heads, self._config.head_dim
        projected, (cosines, sines) = self._project(self._attention_norm(x)), rotation
        pairs = projected[:, :-count].reshape(rows, -1, size // 2, 2)
        # A rotation keeps lengths, so the norm may come after it.
        heads = (pairs * cosines + pairs[..., ::-1] * sines).reshape(rows, -1, size)
        normed = mx.fast.rms_norm(heads, None, _QUERY_KEY_EPS)
        heads = (normed * self._normed_share + heads * self._raw_share).astype(pairs.dtype)
        keys_values = heads[:, count:].reshape(rows, 2, -1, size)
        return heads[:, :count], keys_values, projected[:, -count:, None]

    def after_attention(
        self, x: mx.array, attended: mx.array, gates: mx.array, router_state: mx.array | None
    ) -> tuple[mx.array, ...]:
        """Return the block's output, and then its Route if it has experts."""
        x = x + self._output((attended * mx.sigmoid(gates)).reshape(len(x), -1))
        normed = self._feed_forward_norm(x)
        if self._router is None:
            return (x + self._feed_forward(normed),)
        route = self._router(normed, router_state)
        outputs = self._feed_forward(normed, route.experts)
        for rank in range(outputs.shape[1]):
            x = x + outputs[:, rank] * route.weights[:, rank, None]
        return x, *route


class Trunk:
    def __init__(
        self, config: TrunkConfig, weights: TrunkWeights, backend: Backend, one_pass: bool = False
    ) -> None:
        """Load the layers. With `one_pass`, each is loaded and dropped during a single prompt."""
        self.config, self._tanh = config, backend.tanh
        parts, columns = _Parts(config, weights, backend), range(config.n_codebooks + 1)
        tables = [
            parts.vector(f"embed.embedders.{column}.weight", backend.dtype) for column in columns
        ]
        self._embeddings = mx.concatenate(tables)
        self._column_starts = mx.array([column * config.audio_vocab for column in columns])
        mx.eval(self._embeddings)
        self._speaker = parts.unquantized("speaker_proj", mx.float32)
        blocks = (_Block(parts, layer) for layer in range(config.n_layers))
        self._halves: Iterable[_Halves] = ((b.before_attention, b.after_attention) for b in blocks)
        if not one_pass:
            self._halves = list(self._halves)
            self._compiled_halves = [(mx.compile(a), mx.compile(b)) for a, b in self._halves]
        self._output_norm = parts.norm("out_norm")
        self._head = parts.linear("lm_head")
        turned = [True] * (config.n_heads + config.n_kv_heads) + [False] * config.n_kv_heads
        self._is_turned = mx.array(turned).reshape(-1, 1, 1)
        self._frequencies = config.rope_theta ** -np.arange(0, 1, 2 / config.head_dim)

    def __call__(
        self,
        rows: mx.array,
        positions: Sequence[int],
        span: Span,
        speaker: mx.array | None = None,
        between_layers: Callable[[int, mx.array], mx.array] = lambda _, x: x,
    ) -> tuple[mx.array, list[Route]]:
        """Return the hidden states of [T, codebooks + 1] ids. `speaker` replaces the first row.

        `between_layers` sees, and may replace, the input of each layer and the last one's output.
        """
        # The residual stream is float32 on every path. Only the products are narrower.
        x = self._embeddings[rows + self._column_starts].astype(mx.float32).sum(axis=1)
        if speaker is not None:
            x[:1] = self._speaker(speaker[None])
        x = between_layers(0, mx.fast.rms_norm(x, None, self.config.norm_eps))
        rotation = self._rotation(positions)
        routes: list[Route] = []
        # Each new shape is compiled anew, and prompts come in every length.
        halves = self._halves if isinstance(positions, range) else self._compiled_halves
        for layer, (before_attention, after_attention) in enumerate(halves):
            queries, keys_values, gates = before_attention(x, rotation)
            span.store(layer, keys_values)
            attended = span.attend(layer, queries)
            x, *route = after_attention(x, attended, gates, routes[-1].state if routes else None)
            if route:
                routes.append(Route(*route))
            x = between_layers(layer + 1, x)
        return x, routes

    def logits(self, hidden: mx.array) -> mx.array:
        """Return float32 logits of the shape [T, codebooks, ids]."""
        logits = self._head(self._output_norm(hidden)).astype(mx.float32)
        cap = self.config.loss_softcap
        logits = cap * self._tanh(logits / cap) if cap else logits
        return logits.reshape(len(hidden), self.config.n_codebooks, -1)

    def _rotation(self, positions: Sequence[int]) -> Rotation:
        """Return the rotary factors, made once so that each layer's rotation is one kernel."""
        angles = np.outer(positions, self._frequencies)[:, None, :, None]
        cosines, sines = np.cos(angles) * [1, 1], np.sin(angles) * [-1, 1]
        return (
            mx.where(self._is_turned, mx.array(cosines.astype(np.float32)), 1),
            mx.array(sines.astype(np.float32)) * self._is_turned,
        )
