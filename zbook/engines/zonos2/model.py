"""Load a checkpoint's trunk and codec onto a backend."""

from functools import partial

import numpy as np

from zbook.engines.options import Sampling
from zbook.engines.zonos2.backends.interface import Backend
from zbook.engines.zonos2.batch import Batch
from zbook.engines.zonos2.checkpoint import Checkpoint
from zbook.engines.zonos2.codec import Codec
from zbook.engines.zonos2.device import Restarts, on_device
from zbook.engines.zonos2.trunk import Trunk
from zbook.engines.zonos2.tuning import remembered
from zbook.engines.zonos2.weights import TrunkWeights, load_tensors

# The error must stay 45 dB under the signal. It is measured on a short sample, hence the margin.
_MOST_CODEC_ERROR, _SAMPLE_FRAMES = 10 ** (-48 / 20), 40
# Each layer is read into the buffers of the one before, as fresh memory is slow to get.
_LOADING_BUFFER_BYTES = 10**9


class Model:
    def __init__(self, checkpoint: Checkpoint, backend: Backend) -> None:
        self.config, self.backend = checkpoint.config, backend
        restarts = Restarts()
        with on_device(_LOADING_BUFFER_BYTES):
            while True:
                try:
                    may_round = _may_round(checkpoint, backend)
                    self.codec = _load_codec(checkpoint, backend, may_round)
                    self.trunk = Trunk(checkpoint.config, TrunkWeights.of(checkpoint), backend)
                    self.codec_bits = 16 if may_round else 32
                    return
                except RuntimeError as error:
                    if not restarts.allow(error):
                        raise

    def new_batch(self, sampling: Sampling, kind: type[Batch] = Batch) -> Batch:
        return kind(self.trunk, self.backend, sampling)


def codec_error(checkpoint: Checkpoint, backend: Backend) -> float:
    """Return the error that 16-bit products add to this codec, as a share of the signal."""
    shape = _SAMPLE_FRAMES, checkpoint.codec.n_codebooks
    frames = np.random.default_rng(0).integers(0, checkpoint.codec.codebook_size, shape, np.int32)
    exact, rounded = (
        np.concatenate(list(_load_codec(checkpoint, backend, may_round).windows(frames)))
        for may_round in (False, True)
    )
    return float(np.std(rounded - exact) / max(np.std(exact), 1e-20))


def _may_round(checkpoint: Checkpoint, backend: Backend) -> bool:
    question = f"error of 16-bit products in the codec of {checkpoint.fingerprint}"
    measure = partial(codec_error, checkpoint, backend)
    return backend.rounds_filters and remembered(question, measure) <= _MOST_CODEC_ERROR


def _load_codec(checkpoint: Checkpoint, backend: Backend, may_round: bool) -> Codec:
    return Codec(checkpoint.codec, load_tensors(checkpoint.codec_file), backend, may_round)
