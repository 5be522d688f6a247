"""Decode frames of codes to samples with the DAC decoder, in windows that join exactly."""

import math
from collections.abc import Iterator

import mlx.core as mx
import numpy as np

from zbook.engines.zonos2.backends.seam import Backend, Convolution, Filter
from zbook.engines.zonos2.config import CodecConfig
from zbook.engines.zonos2.layout import CODEC_KERNEL, UNIT_DILATIONS
from zbook.engines.zonos2.prompt import Rows

WINDOW_FRAMES = 128
_REACH = CODEC_KERNEL // 2


class _Parts:
    def __init__(self, tensors: dict[str, mx.array], backend: Backend) -> None:
        self._tensors, self.backend = tensors, backend

    def __getitem__(self, name: str) -> mx.array:
        return self._tensors.pop(name).astype(mx.float32)

    def convolution(self, name: str, snake: str | None = None, dilation: int = 1) -> Convolution:
        weight = self[f"{name}.weight"].swapaxes(1, 2)
        alpha = self[f"{snake}.alpha"].flatten() if snake else None
        padding = dilation * (weight.shape[1] // 2)
        return self.backend.convolution(
            Filter(weight, self[f"{name}.bias"], dilation, padding, alpha)
        )


class _Block:
    def __init__(self, parts: _Parts, name: str, stride: int) -> None:
        self.stride = stride
        # A transposed convolution is two taps that give `stride` outputs side by side. In that
        # form no time goes on the zeros between its inputs.
        stored = parts[f"{name}.conv_t1.weight"]
        inputs, outputs, _ = stored.shape
        taps = stored.reshape(inputs, outputs, 2, stride)[:, :, ::-1].transpose(3, 1, 2, 0)
        self._upsample = parts.backend.convolution(
            Filter(
                taps.reshape(stride * outputs, 2, inputs),
                mx.tile(parts[f"{name}.conv_t1.bias"], stride),
                padding=1,
                alpha=parts[f"{name}.snake1.alpha"].flatten(),
            )
        )
        self._units = [
            (
                parts.convolution(f"{unit}.conv1", f"{unit}.snake1", dilation),
                parts.convolution(f"{unit}.conv2", f"{unit}.snake2"),
            )
            for number, dilation in enumerate(UNIT_DILATIONS, start=1)
            for unit in [f"{name}.res_unit{number}"]
        ]

    def __call__(self, x: mx.array) -> mx.array:
        padding, length = math.ceil(self.stride / 2), len(x) * self.stride
        x = self._upsample(x).reshape(length + self.stride, -1)[padding : padding + length]
        for wide, narrow in self._units:
            x = narrow(wide(x), residual=x)
        return x

    def context(self, output_context: int) -> int:
        """Return the input rows needed on each side, for so many exact output rows on each side."""
        reach = output_context + _REACH * sum(UNIT_DILATIONS) + math.ceil(self.stride / 2)
        return math.ceil(reach / self.stride)


class Codec:
    def __init__(self, config: CodecConfig, tensors: dict[str, mx.array], backend: Backend) -> None:
        self.config, parts = config, _Parts(tensors, backend)
        books = [f"quantizer.quantizers.{book}" for book in range(config.n_codebooks)]
        self._codebooks = mx.concatenate([parts[f"{book}.codebook.weight"] for book in books])
        self._book_starts = np.arange(len(books), dtype=np.int32) * config.codebook_size
        projections = mx.concatenate([parts[f"{book}.out_proj.weight"] for book in books], axis=1)
        bias = mx.stack([parts[f"{book}.out_proj.bias"] for book in books]).sum(axis=0)
        self._latent = backend.convolution(Filter(projections.swapaxes(1, 2), bias))
        self._input = parts.convolution("decoder.conv1")
        self._blocks = [
            _Block(parts, f"decoder.block.{index}", stride)
            for index, stride in enumerate(config.upsampling_ratios)
        ]
        self._output = parts.convolution("decoder.conv2", "decoder.snake1")
        self._contexts = [_REACH]
        for block in reversed(self._blocks):
            self._contexts.insert(0, block.context(self._contexts[0]))
        mx.eval(self._codebooks)

    def latent(self, frames: Rows) -> mx.array:
        vectors = self._codebooks[mx.array((frames + self._book_starts).astype(np.int32))]
        return self._latent(vectors.reshape(len(frames), -1))

    def windows(self, frames: Rows, size: int = WINDOW_FRAMES) -> Iterator[mx.array]:
        """Yield consecutive runs of samples, each queued on the device when it is asked for."""
        context = self._contexts[0] + _REACH
        for start in range(0, len(frames), size):
            first, stop = max(0, start - context), min(start + size, len(frames))
            samples = self._decode(frames[first : stop + context], start - first, stop - first)
            mx.async_eval(samples)
            yield samples

    def _decode(self, frames: Rows, start: int, stop: int) -> mx.array:
        x = self._input(self.latent(frames))
        for block, context in zip(self._blocks, self._contexts, strict=False):
            # The later, costlier blocks need far less context than the ten frames of the first.
            first = max(0, start - context)
            x = block(x[first : stop + context])
            start, stop = (start - first) * block.stride, (stop - first) * block.stride
        return mx.tanh(self._output(x)[start:stop, 0])
