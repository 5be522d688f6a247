import re

import pytest

import zbook
from zbook.cli import main
from zbook.pipeline.export.formats.table import FORMATS
from zbook.pipeline.master.settings import SOUND_OPTIONS
from zbook.pipeline.read.readers import READERS


@pytest.mark.parametrize("name", ["render", "plan", "export", "serve"])
def test_a_grouped_help_shows_each_option_once(cli, name):
    shown = re.findall(r"^  (?:-\w, )?(--[\w-]+)", cli(name, "--help").stdout, re.MULTILINE)
    flags = [each.opts[-1] for each in main.commands[name].params if each.opts[-1][0] == "-"]
    assert sorted(shown) == sorted([*flags, "--help"])


def test_the_help_leads_with_a_few_options_and_names_every_format(cli):
    shown = cli("render", "--help").stdout
    first = re.findall(r"^  (-[\w-]+)", shown.split("Options:")[1].split("\n\n")[0], re.MULTILINE)
    assert first[:2] == ["-o", "--voice"]
    assert len(first) < 10
    assert all(name in shown for name in [*FORMATS, *(reader.name for reader in READERS)])


@pytest.mark.parametrize("name", SOUND_OPTIONS)
def test_a_sound_option_is_checked_and_kept_wherever_it_is_given(
    cli, story, zbook_home, engine, name
):
    option = SOUND_OPTIONS[name]
    flag, value = f"--{option.flag}", option.kind(option.low)
    assert flag in cli("render", story, flag, option.high + 1, status=2).stderr
    with pytest.raises(zbook.UsageError, match=flag):
        zbook.export(output="a.wav", **{name: option.high + 1})
    zbook_home.mkdir(exist_ok=True)
    (zbook_home / "config.toml").write_text(f"{option.flag} = {value}")
    cli("render", story, "--language", "en", "-o", "a.wav")
    assert f"{flag} {value}" in cli("plan", story).stderr


def test_a_keyword_that_a_function_lacks_is_refused(story):
    with pytest.raises(TypeError, match=r"'loudnes'\. Did you mean loudness"):
        zbook.render(story, loudnes=-20)
    with pytest.raises(TypeError, match="'voice'"):
        zbook.export(output="a.wav", voice="alice")
    with pytest.raises(TypeError, match="'keep'"):
        zbook.say("Hello.", "a.wav", keep=None)
    with pytest.raises(TypeError, match="'seed'"):
        zbook.plan(story, seed=1)


def test_one_name_needs_no_list(cli, story, engine):
    story.write_text(story.read_text() + "\n\n[Illustration: A heron]\n\nThey slept.")
    zbook.render(story, language="en", keep="pictures", output="a.wav")
    assert any("heron" in request.text for request in engine.requests)
    assert zbook.plan(story, forget="keep").skipped
    assert not zbook.plan(story, keep="notes, pictures").skipped
