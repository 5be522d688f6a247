"""Encode a voice's clip as an x-vector, through a log-mel spectrogram and an ECAPA-TDNN."""

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from zbook.engines.zonos2.backends.interface import Backend, Filter
from zbook.engines.zonos2.config import SpeakerConfig

SAMPLE_RATE = 24_000
_FFT_SIZE, _HOP = 1024, 256


def mel_filterbank(bands: int) -> NDArray[np.float64]:
    """Return Slaney's filters: linear below 1 kHz, logarithmic above, each of unit area."""
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2000) / log_step, bands + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) * log_step))[:, None]
    low, peak, high = edges[:-2], edges[1:-1], edges[2:]
    hertz = np.fft.rfftfreq(_FFT_SIZE, 1 / SAMPLE_RATE)
    triangles = np.minimum((hertz - low) / (peak - low), (high - hertz) / (high - peak))
    return np.maximum(triangles, 0) * 2 / (high - low)


def log_mel(samples: NDArray[np.float32], bands: int) -> NDArray[np.float32]:
    padded = np.pad(samples, (_FFT_SIZE - _HOP) // 2, mode="reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, _FFT_SIZE)[::_HOP]
    magnitudes = np.abs(np.fft.rfft(frames * np.hanning(_FFT_SIZE + 1)[:-1]))
    return np.log(np.maximum(magnitudes @ mel_filterbank(bands).T, 1e-5)).astype(np.float32)


class SpeakerEncoder:
    """Turns a recording into a speaker embedding. It runs once, so builds each layer on use."""

    def __init__(
        self, config: SpeakerConfig, tensors: dict[str, mx.array], backend: Backend
    ) -> None:
        self._config, self._tensors, self._backend = config, tensors, backend

    def __call__(self, samples: NDArray[np.float32]) -> mx.array:
        dilations = self._config.enc_dilations
        x = mx.array(log_mel(samples, self._config.mel_dim))
        stages = [self._tdnn("blocks.0", x, dilations[0])]
        for index in range(1, len(dilations) - 1):
            stages.append(self._block(f"blocks.{index}", stages[-1], dilations[index]))
        x = self._tdnn("mfa", mx.concatenate(stages[1:], axis=1), dilations[-1])

        overall = _statistics(x, mx.array(1 / len(x)))
        joined = mx.concatenate([x, mx.repeat(overall, len(x), axis=0)], axis=1)
        scores = self._convolve("asp.conv", mx.tanh(self._tdnn("asp.tdnn", joined)))
        return self._convolve("fc", _statistics(x, mx.softmax(scores, axis=0)))[0]

    def _block(self, name: str, x: mx.array, dilation: int) -> mx.array:
        widened = self._tdnn(f"{name}.tdnn1", x)
        groups = list(mx.split(widened, self._config.enc_res2net_scale, axis=1))
        for n in range(1, len(groups)):
            summed = groups[n] + groups[n - 1] if n > 1 else groups[n]
            groups[n] = self._tdnn(f"{name}.res2net_block.blocks.{n - 1}", summed, dilation)
        y = self._tdnn(f"{name}.tdnn2", mx.concatenate(groups, axis=1))
        squeezed = self._convolve(f"{name}.se_block.conv1", y.mean(axis=0, keepdims=True))
        return x + y * mx.sigmoid(self._convolve(f"{name}.se_block.conv2", mx.maximum(squeezed, 0)))

    def _tdnn(self, name: str, x: mx.array, dilation: int = 1) -> mx.array:
        return mx.maximum(self._convolve(f"{name}.conv", x, dilation), 0)

    def _convolve(self, name: str, x: mx.array, dilation: int = 1) -> mx.array:
        weight = self._tensors[f"{name}.weight"].astype(mx.float32).swapaxes(1, 2)
        bias = self._tensors[f"{name}.bias"].astype(mx.float32)
        if reach := dilation * (weight.shape[1] // 2):
            x = x[mx.array(np.pad(np.arange(len(x), dtype=np.int32), reach, mode="reflect"))]
        return mx.array(self._backend.convolution(Filter(weight, bias, dilation))(x))


def _statistics(x: mx.array, weights: mx.array) -> mx.array:
    """Return each channel's weighted mean and standard deviation over time, concatenated."""
    mean = (weights * x).sum(axis=0, keepdims=True)
    variance = (weights * mx.square(x - mean)).sum(axis=0, keepdims=True)
    return mx.concatenate([mean, mx.sqrt(mx.maximum(variance, 1e-12))], axis=1)
