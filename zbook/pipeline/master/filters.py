"""Applies the FFmpeg filters that mastering needs."""

import numpy as np

from zbook.audio import Audio, filtered


def k_weighted(audio: Audio) -> Audio:
    """Weight the sound as ITU-R BS.1770 does for loudness: less bass, and 4 dB more treble."""
    shelf, low_cut = "f=1500:g=4:t=q:w=0.7071", "f=38:t=q:w=0.5"
    return Audio(filtered(audio, len(audio.samples), highshelf=shelf, highpass=low_cut), audio.rate)


def change_tempo(audio: Audio, speed: float) -> Audio:
    # The filter drops or blurs the end of its input, so the input ends in silence.
    padded = Audio(np.pad(audio.samples, (0, audio.rate // 2)), audio.rate)
    return Audio(filtered(padded, round(len(audio.samples) / speed), atempo=str(speed)), audio.rate)
