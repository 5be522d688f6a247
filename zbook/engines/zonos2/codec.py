"""Decode frames of codes to samples with the DAC decoder, in windows that join exactly."""

import math
from collections.abc import Iterator

import mlx.core as mx
import numpy as np

from zbook.engines.zonos2.backends.interface import Backend, Convolution, Filter, Tensor
from zbook.engines.zonos2.config import CodecConfig
from zbook.engines.zonos2.layout import CODEC_KERNEL, UNIT_DILATIONS
from zbook.engines.zonos2.prompt import Rows

WINDOW_FRAMES, _WINDOW_STEP = 128, 32
_REACH = CODEC_KERNEL // 2


class _Tensors:
    def __init__(self, tensors: dict[str, mx.array], backend: Backend, may_round: bool) -> None:
        self._tensors, self.backend, self.may_round = tensors, backend, may_round

    def __getitem__(self, name: str) -> mx.array:
        return self._tensors.pop(name).astype(mx.float32)

    def convolution(self, name: str, snake: str | None = None, dilation: int = 1) -> Convolution:
        weight = self[f"{name}.weight"].swapaxes(1, 2)
        alpha = self[f"{snake}.alpha"].flatten() if snake else None
        padding = dilation * (weight.shape[1] // 2)
        return self.backend.convolution(
            Filter(weight, self[f"{name}.bias"], dilation, padding, alpha, self.may_round)
        )


class _Stage:
    def __init__(self, load: _Tensors, name: str, stride: int) -> None:
        self.stride = stride
        # A transposed convolution is two taps that give `stride` outputs side by side. In that
        # form no time goes on the zeros between its inputs.
        stored = load[f"{name}.conv_t1.weight"]
        inputs, outputs, _ = stored.shape
        taps = stored.reshape(inputs, outputs, 2, stride)[:, :, ::-1].transpose(3, 1, 2, 0)
        self._upsample = load.backend.convolution(
            Filter(
                taps.reshape(stride * outputs, 2, inputs),
                mx.tile(load[f"{name}.conv_t1.bias"], stride),
                padding=1,
                alpha=load[f"{name}.snake1.alpha"].flatten(),
                may_round=load.may_round,
            )
        )
        self._units = [
            (
                load.convolution(f"{unit}.conv1", f"{unit}.snake1", dilation),
                load.convolution(f"{unit}.conv2", f"{unit}.snake2"),
            )
            for number, dilation in enumerate(UNIT_DILATIONS, start=1)
            for unit in [f"{name}.res_unit{number}"]
        ]

    def __call__(self, x: Tensor) -> Tensor:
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
    def __init__(
        self,
        config: CodecConfig,
        tensors: dict[str, mx.array],
        backend: Backend,
        may_round: bool = False,
    ) -> None:
        self.config, load = config, _Tensors(tensors, backend, may_round)
        books = [f"quantizer.quantizers.{book}" for book in range(config.n_codebooks)]
        codebooks = mx.concatenate([load[f"{book}.codebook.weight"] for book in books])
        self._xp, self._codebooks = backend.xp, backend.xp.asarray(codebooks)
        self._book_starts = np.arange(len(books), dtype=np.int32) * config.codebook_size
        projections = mx.concatenate([load[f"{book}.out_proj.weight"] for book in books], axis=1)
        bias = mx.stack([load[f"{book}.out_proj.bias"] for book in books]).sum(axis=0)
        self._latent = backend.convolution(Filter(projections.swapaxes(1, 2), bias))
        self._input = load.convolution("decoder.conv1")
        self._stages = [
            _Stage(load, f"decoder.block.{index}", stride)
            for index, stride in enumerate(config.upsampling_ratios)
        ]
        self._output = load.convolution("decoder.conv2", "decoder.snake1")
        self._contexts = [_REACH]
        for stage in reversed(self._stages):
            self._contexts.insert(0, stage.context(self._contexts[0]))
        mx.eval(self._codebooks)

    def latent(self, frames: Rows) -> Tensor:
        vectors = self._codebooks[self._xp.array((frames + self._book_starts).astype(np.int32))]
        return self._latent(vectors.reshape(len(frames), -1))

    def windows(self, frames: Rows, size: int = WINDOW_FRAMES) -> Iterator[Tensor]:
        """Yield consecutive runs of samples, each queued on the device when it is asked for.

        Windows have only a few lengths, because CUDA plans its kernels anew for each.
        """
        context, step = self._contexts[0] + _REACH, min(size, _WINDOW_STEP)
        done = 0
        while done < len(frames):
            start, stop = done, done + min(size, (len(frames) - done - context) // step * step)
            if stop <= start:
                # The last window reaches back to a fixed length, and drops what was given before.
                start, stop = max(0, len(frames) - step - context), len(frames)
            first = max(0, start - context)
            samples = self._decode(frames[first : stop + context], start - first, stop - first)
            samples = samples[(done - start) * self.config.frame_samples :]
            mx.async_eval(samples)
            yield samples
            done = stop

    def _decode(self, frames: Rows, start: int, stop: int) -> Tensor:
        x = self._input(self.latent(frames))
        for stage, context in zip(self._stages, self._contexts, strict=False):
            # The later, costlier stages need far less context than the ten frames of the first.
            first = max(0, start - context)
            x = stage(x[first : stop + context])
            start, stop = (start - first) * stage.stride, (stop - first) * stage.stride
        return self._xp.tanh(self._output(x)[start:stop, 0])
