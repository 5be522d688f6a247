from zbook.engines.interface import Request
from zbook.engines.options import EngineOptions
from zbook.engines.pool import EnginePool
from zbook.voices.voice import Voice

ANN, BOB = Voice("piper", "ann"), Voice("piper", "bob")
PLAIN = EngineOptions()


def borrowed(pool, voice, options=PLAIN):
    with pool.using(voice.engine, options, voice) as thread:
        return thread


def test_voices_share_an_engine_unless_each_is_a_model_or_the_options_differ():
    pool, heart = EnginePool(), Voice("kokoro", "af_heart")
    assert borrowed(pool, heart) is borrowed(pool, Voice("kokoro", "bm_george"))
    assert borrowed(pool, heart) is not borrowed(pool, heart, EngineOptions(model_dir="other"))
    assert borrowed(pool, ANN) is borrowed(pool, ANN) is not borrowed(pool, BOB)


def test_an_engine_is_unloaded_unless_it_is_in_use_recently_used_or_kept(engine):
    pool = EnginePool()
    with pool.using("piper", PLAIN, ANN) as first:
        assert not pool.unload()
        assert first.submit(Request("a", "Words.", ANN, 1, 0.1)).take.result(30)
    assert not pool.unload(idle_seconds=60)
    assert not pool.unload(keep=ANN)
    assert pool.unload(keep=BOB)
    assert borrowed(pool, ANN) is not first
