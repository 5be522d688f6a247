"""The text that stands for weights, voice and settings in the address of a ZONOS2 take.

It is stored data: any change to it would have every book spoken again. A new setting may be
added only where it differs from its default.
"""

import re

from zbook.engines.options import EngineOptions

_WHOLE_NUMBER = re.compile(r"\b((?:temperature|top_p|min_p|repetition_penalty)=\d+),")


def identity_of(fingerprint: str, speaker: str, options: EngineOptions) -> str:
    sampling = options.sampling
    return (
        f"zonos2 {fingerprint} {speaker} EngineOptions(quant=None, model_dir=None, batch=None, "
        f"speaking_rate={options.speaking_rate}, expressive={bool(options.expressive)}, "
        f"clean_background={bool(options.clean_background)}, "
        f"sampling=Sampling(temperature={float(sampling.temperature)}, top_k={sampling.top_k}, "
        f"top_p={float(sampling.top_p)}, min_p={float(sampling.min_p)}, "
        f"repetition_penalty={float(sampling.repetition_penalty)}, "
        f"repetition_window={sampling.repetition_window}, "
        f"repetition_codebooks={sampling.repetition_codebooks}), "
        f"max_new_tokens={options.max_new_tokens}, exact={bool(options.exact)})"
    )


def is_same_identity(stored: str, current: str) -> bool:
    """Return whether a job's identity is this one. Jobs from 0.2.0 may have 1 for 1.0."""
    return current in (stored, _WHOLE_NUMBER.sub(r"\1.0,", stored))
