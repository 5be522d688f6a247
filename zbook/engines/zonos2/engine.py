"""Offer ZONOS2 as an engine: requests become sequences, and their codes become takes."""

import hashlib
import logging
import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import cached_property

import numpy as np

from zbook.engines.interface import Event, NextRequest, Request, on_one_line
from zbook.engines.options import EngineOptions
from zbook.engines.zonos2 import memory
from zbook.engines.zonos2.backends import choose_backend
from zbook.engines.zonos2.batch import Batch
from zbook.engines.zonos2.checkpoint import Checkpoint, find_checkpoint, require_memory_for_tier
from zbook.engines.zonos2.device import on_device
from zbook.engines.zonos2.identity import identity_of
from zbook.engines.zonos2.model import Model
from zbook.engines.zonos2.placement import Lanes
from zbook.engines.zonos2.prompt import Conditioning, Rows, build_prompt
from zbook.engines.zonos2.scheduler import Scheduler
from zbook.engines.zonos2.sequence import Sequence
from zbook.engines.zonos2.speaking import Speaking
from zbook.errors import ZbookError
from zbook.voices.profile import Profile
from zbook.voices.voice import Voice

log = logging.getLogger(__name__)

# A take may run this much over its estimate before it counts as one that would never end.
_LIMIT_FACTOR, _LIMIT_EXTRA_SECONDS = 2.0, 4.0
_USUAL_SECONDS, _USUAL_BYTES_PER_SECOND = 40, 15


def open_engine(name: str, options: EngineOptions) -> Zonos2:
    require_memory_for_tier(options)
    return Zonos2(find_checkpoint(options), options)


class Zonos2:
    can_skip_words = True

    def __init__(self, checkpoint: Checkpoint, options: EngineOptions) -> None:
        self.checkpoint, self._options = checkpoint, options
        self._backend = choose_backend(options.exact, checkpoint.tier)
        widened = options.exact and checkpoint.quantization is None
        weight_bytes = checkpoint.weight_bytes * (2 if widened else 1)
        memory.require(weight_bytes, checkpoint.tier)
        self.planned_bytes = memory.usable_bytes()
        self._cache_bytes = self.planned_bytes - weight_bytes - memory.WORKSPACE_BYTES
        self._speaking: Speaking | None = None
        self._conditioning = Conditioning(
            clean_background=options.clean_background,
            accurate=not options.expressive,
            speaking_rate=options.speaking_rate,
        )

    @property
    def description(self) -> str:
        return f"ZONOS2 {self.checkpoint.tier} on {self._backend.name}"

    @property
    def capacity(self) -> int:
        rows_a_second = self.checkpoint.codec.frame_rate / 2 + _USUAL_BYTES_PER_SECOND
        return self.lanes().capacity(round(_USUAL_SECONDS * rows_a_second))

    def lanes(self) -> Lanes:
        """Return the cache's layout. A GPU may choose another once the model has been loaded."""
        return self._backend.lanes(self.checkpoint.config, self._cache_bytes, self._options.batch)

    @cached_property
    def model(self) -> Model:
        log.info("Loading the model. The first time on a machine, this can take a minute.")
        return Model(self.checkpoint, self._backend)

    def identity(self, voice: Voice) -> str:
        speaker = hashlib.sha256(self._speaker(voice).tobytes()).hexdigest()[:16]
        return identity_of(self.checkpoint.fingerprint, speaker, self._options)

    def sample_rate(self, voice: Voice) -> int:
        return self.checkpoint.codec.sampling_rate

    def can_speak(self, text: str, seconds: float) -> bool:
        config = self.checkpoint.config
        steps = seconds * self.checkpoint.codec.frame_rate + config.n_codebooks
        return len(self._prompt(text)) + steps <= config.max_seqlen

    def speak(self, next_request: NextRequest) -> Iterator[Event]:
        with on_device(), closing(self.new_batch()) as batch:
            self._speaking = Speaking(self.scheduler(batch), self.model.codec, self.sequence)
            try:
                yield from self._speaking.run(next_request)
            finally:
                self._speaking = None

    def withdraw(self, key: str) -> None:
        if self._speaking:
            self._speaking.withdraw(key)

    def new_batch(self, kind: type[Batch] = Batch) -> Batch:
        return self.model.new_batch(self._options.sampling, kind)

    def scheduler(self, batch: Batch | None = None) -> Scheduler:
        return Scheduler(batch or self.new_batch(), self.lanes())

    def sequence(self, request: Request, max_steps: int | None = None) -> Sequence:
        config, frame_rate = self.checkpoint.config, self.checkpoint.codec.frame_rate
        if not self.can_speak(request.text, request.seconds):
            raise ZbookError(
                f"A text of {len(request.text)} characters is more than ZONOS2 reads in one go."
            )
        speaker = self._speaker(request.voice) if request.voice.profile else None
        prompt = self._prompt(request.text, has_speaker=speaker is not None)
        longest_seconds = request.seconds * _LIMIT_FACTOR + _LIMIT_EXTRA_SECONDS
        limit = max_steps or self._options.max_new_tokens or math.ceil(longest_seconds * frame_rate)
        sequence = Sequence(
            config,
            prompt,
            speaker,
            seed=request.seed,
            expected_steps=math.ceil(request.seconds * frame_rate),
            max_steps=min(limit, config.max_seqlen - len(prompt)),
        )
        sequence.restore(request.saved)
        return sequence

    def _prompt(self, text: str, has_speaker: bool = True) -> Rows:
        conditioning = replace(self._conditioning, has_speaker=has_speaker)
        return build_prompt(self.checkpoint.config, on_one_line(text), conditioning)

    def _speaker(self, voice: Voice) -> np.ndarray:
        lda, size = Profile.from_bytes(voice.profile).lda, self.checkpoint.config.speaker_lda_dim
        if len(lda) != size:
            raise ZbookError(
                f"The voice {voice.name} holds {len(lda)} numbers and this model wants {size}. "
                "Enrol its clip again with this model."
            )
        return lda
