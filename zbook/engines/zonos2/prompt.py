"""Turn a text and its conditioning into the rows that the trunk reads first."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from zbook.engines.zonos2.config import TrunkConfig
from zbook.errors import UsageError

Rows = NDArray[np.int32]

_START_OF_TEXT, _END_OF_TEXT, _FIRST_BYTE = 2, 3, 192

# 0.2 s of silence in the codec's codes, which every prompt ends with.
_SILENCE = np.array(
    [
        [568, 778, 338, 524, 967, 360, 728, 550, 90],
        [568, 778, 10, 674, 364, 981, 741, 378, 731],
        *[[568, 804, 10, 674, 364, 981, 568, 378, 731]] * 14,
        [568, 778, 721, 842, 264, 974, 989, 507, 308],
    ]
)


@dataclass(frozen=True)
class Conditioning:
    has_speaker: bool = True
    clean_background: bool = False
    accurate: bool = True
    speaking_rate: int | None = None
    quality: dict[str, int] = field(default_factory=lambda: {"trailing_silence_s": 3})


def build_prompt(config: TrunkConfig, text: str, conditioning: Conditioning) -> Rows:
    """Return ZONOS2's input tokens as [positions, codebooks + 1], with text in the last column."""
    ids = [
        *_conditioning_ids(config, conditioning),
        _START_OF_TEXT,
        *(_FIRST_BYTE + byte for byte in text.encode(errors="replace")),
        _END_OF_TEXT,
        *[config.text_vocab] * len(_SILENCE),
    ]
    rows = np.full((len(ids), config.n_codebooks + 1), config.audio_pad_id, np.int32)
    rows[:, -1] = ids
    for book in range(config.n_codebooks):
        delayed = _SILENCE[: len(_SILENCE) - book, book]
        rows[-len(delayed) :, book] = delayed
    return rows


def _conditioning_ids(config: TrunkConfig, wanted: Conditioning) -> list[int]:
    accurate_id = config.text_vocab - config.accurate_mode_token_enabled
    clean_id = accurate_id - 2 * config.speaker_background_token_enabled
    quality_id = clean_id - sum(config.quality_bucket_counts)
    rate_id = quality_id - config.speaking_rate_num_buckets

    ids = []
    if wanted.has_speaker:
        ids.append(config.text_vocab)
        if config.speaker_background_token_enabled:
            ids.append(clean_id if wanted.clean_background else clean_id + 1)
        if config.accurate_mode_token_enabled and wanted.accurate:
            ids.append(accurate_id)
    if wanted.speaking_rate is not None:
        if wanted.speaking_rate >= config.speaking_rate_num_buckets:
            raise UsageError(f"This model has {config.speaking_rate_num_buckets} speaking rates.")
        ids.append(rate_id + wanted.speaking_rate)
    for feature, count in zip(config.quality_features, config.quality_bucket_counts, strict=True):
        if feature in wanted.quality:
            ids.append(quality_id + wanted.quality[feature])
        quality_id += count
    return ids
