"""FFmpeg's filters, applied to a whole piece of sound."""

import av.filter
import numpy as np

from zbook.audio import Audio, to_frame


def k_weighted(audio: Audio) -> Audio:
    """As ITU-R BS.1770 hears it: less bass, and 4 dB more treble."""
    shelf, low_cut = "f=1500:g=4:t=q:w=0.7071", "f=38:t=q:w=0.5"
    return _filtered(audio, len(audio.samples), highshelf=shelf, highpass=low_cut)


def change_tempo(audio: Audio, speed: float) -> Audio:
    # The filter drops or blurs the last of what it is given, so that is silence.
    padded = Audio(np.pad(audio.samples, (0, audio.rate // 2)), audio.rate)
    return _filtered(padded, round(len(audio.samples) / speed), atempo=str(speed))


def _filtered(audio: Audio, length: int, **filters: str) -> Audio:
    if not length:
        return Audio(audio.samples[:0], audio.rate)
    graph = av.filter.Graph()
    graph.threads = 1  # One channel cannot use more, and starting them costs time.
    graph.link_nodes(
        graph.add("abuffer", f"sample_rate={audio.rate}:sample_fmt=fltp:channel_layout=mono"),
        *(graph.add(name, options) for name, options in filters.items()),
        graph.add("abuffersink"),
    ).configure()
    graph.set_audio_frame_size(length)
    graph.push(to_frame(audio.samples, audio.rate))
    graph.push(None)
    frame = graph.pull()
    assert isinstance(frame, av.AudioFrame)
    return Audio(frame.to_ndarray()[0].astype(np.float32, copy=False), audio.rate)
