from zbook.engines.options import EngineOptions
from zbook.engines.spec import Spec

SPEAKING_OPTIONS = ("speaking_rate", "expressive", "clean_background", "sampling", "max_new_tokens")

# The three tiers in Zyphra's README, best first.
_TIERS = (
    "en zh ja",
    "ko ru it pt fr es vi de he nl",
    "sv hi ta te th no bn tl ar da id pl uk ro fi hu lt et sk hr lv",
)
LANGUAGES = tuple(language for tier in _TIERS for language in tier.split())


def _settle_tier(options: EngineOptions) -> EngineOptions:
    from zbook.engines.zonos2.checkpoint import settle_tier

    return settle_tier(options)


SPECS = {
    "zonos2": Spec(
        "zbook.engines.zonos2.engine",
        rate=44100,
        languages=lambda voice: LANGUAGES,
        options=(*SPEAKING_OPTIONS, "quant", "model_dir", "batch", "exact"),
        voice=None,
        tries_any_language=True,
        settle_tier=_settle_tier,
        claims_model_dir=True,
        counterpart="zonos2-server",
    )
}
