"""Load a checkpoint's trunk and codec onto a backend."""

from zbook.engines.options import Sampling
from zbook.engines.zonos2.backends.seam import Backend
from zbook.engines.zonos2.batch import Batch
from zbook.engines.zonos2.checkpoint import Checkpoint
from zbook.engines.zonos2.codec import Codec
from zbook.engines.zonos2.device import Restarts, on_device
from zbook.engines.zonos2.trunk import Trunk
from zbook.engines.zonos2.weights import TrunkWeights, load_tensors


class Model:
    def __init__(self, checkpoint: Checkpoint, backend: Backend) -> None:
        self.config, self.backend = checkpoint.config, backend
        restarts = Restarts()
        with on_device():
            while True:
                try:
                    self.codec = Codec(
                        checkpoint.codec, load_tensors(checkpoint.codec_file), backend
                    )
                    self.trunk = Trunk(checkpoint.config, TrunkWeights.of(checkpoint), backend)
                    return
                except RuntimeError as error:
                    if not restarts.allow(error):
                        raise

    def new_batch(self, sampling: Sampling, kind: type[Batch] = Batch) -> Batch:
        return kind(self.trunk, self.backend, sampling)
