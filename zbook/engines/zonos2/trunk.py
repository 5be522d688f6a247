"""This is the transformer. It sees a flat list of T rows, and a Span says whose they are."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import mlx.core as mx
import numpy as np

from zbook.engines.zonos2.backends.interface import Backend, Linear, Span, Tensor
from zbook.engines.zonos2.config import TrunkConfig
from zbook.engines.zonos2.weights import Matrix, TrunkWeights, fuse

_QUERY_KEY_EPS = 1e-6

Rotation = tuple[Tensor, Tensor]
_Halves = tuple[Callable[..., tuple[Tensor, ...]], Callable[..., tuple[Tensor, ...]]]


class Route(NamedTuple):
    experts: Tensor
    """These have the shape [T, k], with the best first."""
    weights: Tensor
    state: Tensor
    """This is carried up to the next layer's router."""


class _Loader:
    """This turns stored tensors into what a backend computes with."""

    def __init__(self, config: TrunkConfig, weights: TrunkWeights, backend: Backend) -> None:
        self.config, self.weights, self.backend, self.xp = config, weights, backend, backend.xp

    def array(self, values: mx.array, dtype: Any = None) -> Tensor:
        array = self.xp.asarray(values.astype(mx.float32), dtype)
        mx.eval(array)
        return array

    def vector(self, name: str) -> Tensor:
        return self.array(self.weights.tensor(name))

    def norm(self, name: str, dtype: Any = None) -> Linear:
        weight = self.weights.tensor(f"{name}.weight")
        return self.backend.norm(weight, self.config.norm_eps, dtype or self.backend.dtype)

    def unquantized(self, name: str, dtype: Any = None, biased: bool = True) -> Linear:
        bias = self.weights.tensor(f"{name}.bias") if biased else None
        return self.backend.linear(Matrix(self.weights.tensor(f"{name}.weight")), bias, dtype)

    def linear(self, name: str) -> Linear:
        return self.backend.linear(self.weights.matrix(name))

    def projection(self, name: str) -> Linear:
        """Return one layer for the queries, keys, values and gates.

        The checkpoint rotates neighbouring channels. Here the first of each pair moves to the first
        half of its head, which changes no score and lets a rotation work on long runs.
        """
        matrix = fuse(*(self.weights.matrix(f"{name}.{part}") for part in ("wq", "wkv", "gater")))
        config, order = self.config, np.arange(len(matrix.weight), dtype=np.uint32)
        rotated = order[: (config.n_heads + config.n_kv_heads) * config.head_dim]
        rotated[:] = rotated.reshape(-1, config.head_dim // 2, 2).swapaxes(1, 2).flatten()
        return self.backend.linear(matrix.rows(mx.array(order)))


class _Router:
    def __init__(self, load: _Loader, layer: int) -> None:
        name, float32 = f"layers.{layer}.moe.router", load.xp.float32
        is_first = layer == load.config.moe_layers[0]
        self._backend = load.backend
        self._chosen = load.config.experts_per_position(layer)
        self._down = load.unquantized(f"{name}.down_proj")
        self._state_scale = None if is_first else load.vector(f"{name}.states_scale")
        self._norm = load.norm(f"{name}.rmsnorm_eda", float32)
        self._hidden = [load.unquantized(f"{name}.mlp_{index}", float32) for index in (0, 2)]
        self._scores = load.unquantized(f"{name}.mlp_4", float32, biased=False)
        self._balance = load.vector(f"{name}.balancing_biases")

    def __call__(self, x: Tensor, state_below: Tensor | None) -> Route:
        xp = self._backend.xp
        state = xp.asarray(self._down(x), xp.float32)
        if state_below is not None and self._state_scale is not None:
            state = state + state_below * self._state_scale
        hidden = self._norm(state)
        for linear in self._hidden:
            hidden = linear(hidden)
            hidden = hidden * (1 + self._backend.erf(hidden / math.sqrt(2))) / 2
        shares = self._backend.softmax(self._scores(hidden), axis=-1)
        balanced = shares + self._balance
        if self._chosen == 1:
            experts = xp.argmax(balanced, axis=-1, keepdims=True)
        else:
            experts = xp.argsort(-balanced, axis=-1)[:, : self._chosen]
        return Route(experts, xp.take_along_axis(shares, experts, axis=-1), state)


class _Layer:
    """This is one layer. Its work on each side of attention is pure, so it can be compiled."""

    def __init__(self, load: _Loader, layer: int) -> None:
        name, weights = f"layers.{layer}", load.weights
        self._config, self._xp = load.config, load.xp
        self._attention_norm = load.norm(f"{name}.attn_norm")
        self._project = load.projection(f"{name}.attn")
        self._output = load.linear(f"{name}.attn.wo")
        # Queries take their temperatures, keys are only normalised, and values pass unchanged.
        temperatures = mx.abs(weights.tensor(f"{name}.attn.temp")).flatten()
        scales = mx.concatenate([temperatures, mx.ones(load.config.n_kv_heads)])
        heads = len(scales) + load.config.n_kv_heads
        self._rotate = load.backend.head_rotation(scales, heads, _QUERY_KEY_EPS)
        self._feed_forward_norm = load.norm(f"{name}.ffn_norm")
        self._router = _Router(load, layer) if layer in load.config.moe_layers else None
        if self._router:
            matrices = weights.experts(f"{name}.moe.experts")
        else:
            matrices = weights.matrix(f"{name}.ffn.w_in"), weights.matrix(f"{name}.ffn.w_out")
        self._feed_forward = load.backend.feed_forward(*matrices)

    def before_attention(self, x: Tensor, rotation: Rotation) -> tuple[Tensor, ...]:
        """Return the queries, the keys with the values, and the gate of each head."""
        count, projected = self._config.n_heads, self._project(self._attention_norm(x))
        heads = self._rotate(projected, *rotation)
        keys_values = heads[:, count:].reshape(len(x), 2, -1, self._config.head_dim)
        return heads[:, :count], keys_values, projected[:, -count:, None]

    def after_attention(
        self, x: Tensor, attended: Tensor, gates: Tensor, router_state: Tensor | None
    ) -> tuple[Tensor, ...]:
        """Return the layer's output, and then its Route if it has experts."""
        xp = self._xp
        shares = 1 / (1 + xp.exp(-xp.asarray(gates, xp.float32)))
        x = x + self._output(xp.asarray(attended * shares, gates.dtype).reshape(len(x), -1))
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
        self.config, self._xp = config, backend.xp
        load, columns = _Loader(config, weights, backend), range(config.n_codebooks + 1)
        tables = [weights.tensor(f"embed.embedders.{column}.weight") for column in columns]
        self._embeddings = load.array(mx.concatenate(tables), backend.dtype)
        self._column_starts = self._xp.array([column * config.audio_vocab for column in columns])
        self._speaker = load.unquantized("speaker_proj", self._xp.float32)
        layers = (_Layer(load, number) for number in range(config.n_layers))
        self._halves: Iterable[_Halves] = ((n.before_attention, n.after_attention) for n in layers)
        if not one_pass:
            self._halves = list(self._halves)
            self._compiled = [(backend.compile(a), backend.compile(b)) for a, b in self._halves]
        self._output_norm = load.norm("out_norm")
        self._head = load.linear("lm_head")
        self._input_norm = backend.norm(mx.ones(config.dim), config.norm_eps, self._xp.float32)
        self._frequencies = config.rope_theta ** -np.arange(0, 1, 2 / config.head_dim)

    @np.errstate(all="ignore")
    def __call__(
        self,
        rows: Tensor,
        positions: Sequence[int],
        span: Span,
        speaker: Tensor | None = None,
        between_layers: Callable[[int, Tensor], Tensor] = lambda _, x: x,
    ) -> tuple[Tensor, list[Route]]:
        """Return the hidden states of [T, codebooks + 1] ids. `speaker` replaces the first row.

        `between_layers` sees, and may replace, the input of each layer and the last one's output.
        An overflow gives no warning: it leaves NaN in its row, for the caller to find.
        """
        xp = self._xp
        embedded = self._embeddings[xp.array(rows) + self._column_starts]
        # The residual stream is float32 on every path. Only the products are narrower.
        x = xp.asarray(embedded, xp.float32).sum(axis=1)
        if speaker is not None:
            x[:1] = self._speaker(xp.array(speaker)[None])
        x = between_layers(0, self._input_norm(x))
        rotation = self._rotation(positions)
        routes: list[Route] = []
        # Each new shape is compiled anew, and prompts come in every length.
        halves = self._halves if isinstance(positions, range) else self._compiled
        for layer, (before_attention, after_attention) in enumerate(halves):
            queries, keys_values, gates = before_attention(x, rotation)
            span.store(layer, keys_values)
            attended = span.attend(layer, queries)
            x, *route = after_attention(x, attended, gates, routes[-1].state if routes else None)
            if route:
                routes.append(Route(*route))
            x = between_layers(layer + 1, x)
        return x, routes

    def logits(self, hidden: Tensor) -> Tensor:
        """Return float32 logits of the shape [T, codebooks, ids]."""
        xp, cap = self._xp, self.config.loss_softcap
        logits = xp.asarray(self._head(self._output_norm(hidden)), xp.float32)
        logits = cap * xp.tanh(logits / cap) if cap else logits
        return logits.reshape(len(hidden), self.config.n_codebooks, -1)

    def _rotation(self, positions: Sequence[int]) -> Rotation:
        """Return the cosines and sines of the rotary angles, which all layers share."""
        angles = np.outer(positions, self._frequencies)
        cosines, sines = (self._xp.array(f(angles).astype(np.float32)) for f in (np.cos, np.sin))
        return cosines, sines
