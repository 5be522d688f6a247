"""Run the engine once: take requests in, get their codes, and decode those to takes."""

import logging
import time
from collections.abc import Callable, Iterator

import mlx.core as mx
import numpy as np

from zbook.audio import Audio
from zbook.engines.interface import Event, NextRequest, Progress, Request, Saved, Take
from zbook.engines.zonos2 import memory
from zbook.engines.zonos2.codec import Codec
from zbook.engines.zonos2.device import Restarts, is_exhausted
from zbook.engines.zonos2.scheduler import Scheduler
from zbook.engines.zonos2.sequence import Sequence

log = logging.getLogger(__name__)

# More would stall decoding, and hold more of the codec's large activations at once.
_WINDOWS_PER_STEP = 2
_STEPS_BETWEEN_MEMORY_CHECKS = 16
SECONDS_BETWEEN_SAVES = 20.0


class Speaking:
    def __init__(
        self, scheduler: Scheduler, codec: Codec, to_sequence: Callable[[Request], Sequence]
    ) -> None:
        self._scheduler, self._codec, self._to_sequence = scheduler, codec, to_sequence
        self._requests: dict[Sequence, Request] = {}
        self._decoding: dict[Sequence, Iterator[Take | None]] = {}
        self._saved_at = time.monotonic()
        self._restarts = Restarts()

    def run(self, next_request: NextRequest) -> Iterator[Event]:
        while True:
            try:
                yield from self._run(next_request)
                return
            except (MemoryError, RuntimeError) as error:
                yield self._save()
                if not is_exhausted(error):
                    if not self._restarts.allow(error):
                        raise
                # A GPU has a limit of its own, so free memory elsewhere must not undo this.
                elif not self._shrink(for_good=memory.has_gpu()):
                    raise memory.NotEnoughMemory(
                        "ZONOS2 ran out of memory, even for one chunk. Close other programs."
                    ) from error
            self._scheduler.restart()
            self._decoding = {sequence: self._decode(sequence) for sequence in self._decoding}
            mx.clear_cache()

    def withdraw(self, key: str) -> None:
        sequence = next(s for s, request in self._requests.items() if request.key == key)
        del self._requests[sequence]
        self._decoding.pop(sequence, None)
        self._scheduler.withdraw(sequence)

    def _run(self, next_request: NextRequest) -> Iterator[Event]:
        def next_sequence() -> Sequence | None:
            while (request := next_request()) is not None:
                sequence = self._to_sequence(request)
                self._requests[sequence] = request
                if not sequence.is_finished:
                    return sequence
                self._decoding[sequence] = self._decode(sequence)
            return None

        while True:
            for step, finished in enumerate(self._scheduler.run(next_sequence), start=1):
                self._decoding.update((s, self._decode(s)) for s in finished if s in self._requests)
                yield from self._advance_codec()
                if step % _STEPS_BETWEEN_MEMORY_CHECKS == 0:
                    self._follow_free_memory()
            if not self._decoding:
                return
            # The batch is empty, but a take that is still to come may bring a retry.
            yield from self._advance_codec()

    def _follow_free_memory(self) -> None:
        if (spare := memory.spare_bytes()) < 0:
            self._shrink()
        else:
            self._scheduler.grow(spare - memory.WORKSPACE_BYTES)

    def _shrink(self, for_good: bool = False) -> bool:
        if shrunk := self._scheduler.shrink(for_good):
            log.warning("Memory is short, so zbook goes on with a smaller batch.")
        return shrunk

    def _advance_codec(self) -> Iterator[Event]:
        """Decode a little of the oldest finished chunk, so that it is safe on disk soonest."""
        for _ in range(_WINDOWS_PER_STEP):
            if (oldest := next(iter(self._decoding), None)) is None:
                break
            if (take := next(self._decoding[oldest])) is not None:
                del self._decoding[oldest], self._requests[oldest]
                self._restarts.reset()
                yield take
        if time.monotonic() - self._saved_at >= SECONDS_BETWEEN_SAVES:
            yield self._save()
        frame_rate = self._codec.config.frame_rate
        yield Progress({r.key: s.steps / frame_rate for s, r in self._requests.items()})

    def _save(self) -> Saved:
        self._saved_at = time.monotonic()
        return Saved({request.key: s.save() for s, request in self._requests.items()})

    def _decode(self, sequence: Sequence) -> Iterator[Take | None]:
        windows = []
        for window in self._codec.windows(sequence.frames()):
            windows.append(window)
            yield None
        if sequence.overflowed:
            log.warning(
                "ZONOS2's arithmetic failed on a chunk. If it recurs, fetch the model again."
            )
        samples = np.concatenate([np.zeros(0, np.float32), *map(np.asarray, windows)])
        audio = Audio(samples, self._codec.config.sampling_rate)
        yield Take(self._requests[sequence], audio, ended=sequence.eos_frame is not None)
