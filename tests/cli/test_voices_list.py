import shutil

import pytest

from zbook.voices.builtin import builtin_voice
from zbook.voices.catalogue import enrolled_path


@pytest.fixture
def listed(cli_json):
    def run(*options):
        return {voice["name"]: voice for voice in cli_json("voices", "list", *options)}

    return run


@pytest.mark.parametrize(("given", "language"), [("de", "de"), ("pt-BR", "pt"), ("SV", "sv")])
def test_a_language_has_a_choice_of_voices_with_its_default_first(listed, given, language):
    voices = listed("--language", given)
    assert next(iter(voices)) == f"piper:{builtin_voice(language).name}"
    assert len(voices) >= 3
    assert {voice["language"] for voice in voices.values()} == {language}


@pytest.mark.parametrize("code", ["no", "nb", "nn-NO"])
def test_each_code_for_norwegian_has_the_voice_that_is_listed_for_it(listed, code):
    assert list(listed("--language", code)) == [f"piper:{builtin_voice(code).name}"]


def test_accent_and_sex_are_shown_only_where_they_are_stated(cli, listed):
    voices = {name: (voice["accent"], voice["sex"]) for name, voice in listed().items()}
    assert voices["kokoro:bm_george"] == ("British", "male")
    assert voices["kitten:Bella"] == (None, "female")
    assert voices["piper:de_DE-ramona-low"] == (None, None)
    rows = [line.split() for line in cli("voices", "list").stdout.splitlines()]
    assert rows[0][2:5] == ["LANGUAGE", "ACCENT", "SEX"]
    assert ["kokoro:bm_george", "kokoro", "en", "British", "male", "built", "in"] in rows


def test_a_voice_of_many_languages_is_listed_under_those_that_it_speaks(listed, golden):
    enrolled_path("alice").parent.mkdir(parents=True)
    shutil.copy(golden / "alice.zonos", enrolled_path("alice"))
    both = {"alice", "maya2:Ahana"}
    assert both & set(listed("--language", "hi")) == both
    assert both & set(listed("--language", "de")) == {"alice"}
    assert both & set(listed("--language", "mr")) == {"maya2:Ahana"}


def test_a_language_without_voices_gets_advice_and_a_bad_code_is_refused(cli, listed):
    assert listed("--language", "sw") == {}
    assert "No listed voice speaks 'sw'" in cli("voices", "list", "--language", "sw").stderr
    assert "takes a code" in cli("voices", "list", "--language", "??", status=2).stderr
