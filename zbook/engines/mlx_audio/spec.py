from functools import partial

from zbook.audio import read_audio, sound_file
from zbook.engines.spec import BuiltinVoice, Spec
from zbook.errors import ZbookError
from zbook.storage import typed_path
from zbook.voices.voice import Voice

_spec = partial(Spec, "zbook.engines.mlx_audio.engine", options=("model_dir",), extra="mlx-audio")
# Each pair is "expr-voice-N-f" and "expr-voice-N-m" in the makers' config.json.
_KITTEN_VOICES = tuple(
    BuiltinVoice(name, "en", sex=sex)
    for pair in (("Bella", "Jasper"), ("Luna", "Bruno"), ("Rosie", "Hugo"), ("Kiki", "Leo"))
    for name, sex in zip(pair, ("female", "male"), strict=True)
)
_MAYA2_VOICES = (
    *("Ahana", "Vaidehi", "Malini", "Charvi", "Jahnavi", "Anirban", "Nakul", "Vasant"),
    *("Siddhant", "Satvik", "Abhay", "Nivedita", "Ishwari", "Ritvik", "Vrinda", "Sreekar"),
    *("Kayal", "Shaunak", "Akshat", "Tanushree"),
)
_MAYA2_LANGUAGES = ("as", "bn", "en", "gu", "hi", "kn", "ml", "mr", "or", "pa", "ta", "te")
_VOXCPM2_LANGUAGES = (
    *("ar", "da", "de", "el", "en", "es", "fi", "fr", "he", "hi", "id", "it", "ja", "km", "ko"),
    *("lo", "ms", "my", "nl", "no", "pl", "pt", "ru", "sv", "sw", "th", "tl", "tr", "vi", "zh"),
)
# VoxCPM2 hears a clip at this rate, and reads all of it again before each paragraph.
_CLIP_RATE, _LONGEST_CLIP_SECONDS, _SHORTEST_CLIP_SECONDS = 16000, 30, 1
_SILENT_PEAK = 1e-3


def named_voice(engine: str, name: str) -> Voice:
    names = SPECS[engine].voice_names
    for known in names:
        if known.casefold() == name.strip().casefold():
            return Voice(engine, known)
    raise ZbookError(f"The engine {engine} has no voice {name!r}. Use one of {', '.join(names)}.")


def _cloned_voice(engine: str, name: str) -> Voice:
    path = typed_path(name)
    if not path.is_file():
        raise ZbookError(f"There is no clip {name!r}. Give a recording, as in {engine}:alice.wav.")
    clip = read_audio(path, _CLIP_RATE, _LONGEST_CLIP_SECONDS)
    if clip.seconds < _SHORTEST_CLIP_SECONDS or not abs(clip.samples).max() > _SILENT_PEAK:
        raise ZbookError(f"{path} is too short or silent. Use 5 to 30 seconds of clear speech.")
    return Voice(engine, path.stem, sound_file(clip.samples, clip.rate, "FLAC", "PCM_16"))


SPECS = {
    # No length limit: only the phonemes tell what fits, so the engine divides the text itself.
    "kitten": _spec(
        rate=24000,
        languages=lambda voice: ("en",),
        voices=_KITTEN_VOICES,
        voice=named_voice,
    ),
    "voxcpm2": _spec(
        rate=48000,
        languages=lambda voice: _VOXCPM2_LANGUAGES,
        max_seconds=45,
        max_chars=1000,
        options=("model_dir", "quant"),
        voice=_cloned_voice,
    ),
    "maya2": _spec(
        rate=24000,
        languages=lambda voice: _MAYA2_LANGUAGES,
        max_seconds=45,
        max_chars=1000,
        voices=tuple(map(BuiltinVoice, _MAYA2_VOICES)),
        voice=named_voice,
    ),
}
