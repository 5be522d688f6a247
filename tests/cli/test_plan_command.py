import re

import pytest

import zbook
from zbook.pipeline.master.settings import Gaps


def test_the_text_shows_what_is_spoken_with_its_voices(cli, story, tmp_path):
    story.write_text("Chapter 1\n\nZoë had 2 cats.\n\n“Come here,” she said.")
    voice = "piper:en_US-ljspeech-medium"
    shown = cli("plan", story, "--text", "--language", "en", "--dialogue-voice", voice).stdout
    assert re.search(r"^# 1\. Chapter 1 \(0:\d\d\)$", shown, re.MULTILINE)
    assert re.search(r"^ +\d  Zoë had two cats\.$", shown, re.MULTILINE)
    assert re.search(rf"^ +\d  \[{voice}\] .?Come here", shown, re.MULTILINE)


def test_chunks_have_the_numbers_that_review_gives_them(cli, cli_json, story, engine):
    cli("render", story, "--language", "en", "--max-seconds", 2)
    numbers = [each["chunk"] for each in cli_json("review", "--all") if each["chapter"] == 2]
    shown = cli("plan", story, "--text", "--chapters", 2).stdout
    assert len(numbers) > 1
    assert [*map(int, re.findall(r"^ +(\d+)  ", shown, re.MULTILINE))] == numbers


def test_the_length_holds_the_gaps_and_the_speed_of_the_book(cli, story, engine):
    def silence(plan):
        return sum(c.seconds - sum(chunk.seconds for chunk in c.chunks) for c in plan.chapters)

    gaps, engine.gives_marks = Gaps(), True
    (usual,), before = zbook.render(story, language="en"), zbook.plan(story)
    each_chapter = (gaps.paragraph_ms + gaps.scene_ms) / 2 + 3 * gaps.paragraph_ms + gaps.chapter_ms
    assert silence(before) == pytest.approx(2 * each_chapter / 1000, abs=0.02)
    (longer,), after = zbook.render(story, gaps={"paragraph_ms": 9000}), zbook.plan(story)
    gained = longer.audio_seconds - usual.audio_seconds
    assert silence(after) - silence(before) == pytest.approx(gained, abs=0.3)
    zbook.render(story, speed=2)
    half = sum(chapter.seconds for chapter in after.chapters) / 2
    assert f"about 0:{round(half)}" in cli("plan", story).stdout
