"""The rules, on transcripts that are written out, so that any language and slip can be tried."""

import numpy as np
import pytest
import regex

from zbook.audio import Audio
from zbook.pipeline.check import compare
from zbook.pipeline.check.hearing import Hearing
from zbook.pipeline.check.verdict import UNFOLLOWED
from zbook.pipeline.check.words import Heard

FIRST = "Queequeg rowed to the quay in eighteen hundred and five."
SECOND = "Their boat was full of the finest oil, and it lay low in the water."
THIRD = "Nobody on the shore could tell him where the captain had gone."
TEXT = f"{FIRST} {SECOND} {THIRD}"
CHINESE = "那座山正當頂上，有一塊仙石。四面更無樹木遮陰，左右倒有芝蘭相襯。內育仙胞，一日迸裂。"
JAPANESE = (
    "山路を登りながら、こう考えた。智に働けば角が立つ。情に棹させば流される。意地を通せば窮屈だ。"
)


def judge(text, first_look, second_look=None, language="en"):
    """Whisper's words come at an even pace. An underscore is one that it leaves out."""

    def hear(audio, start, end, beams):
        said = first_look if beams == 1 or second_look is None else second_look
        words = list(regex.finditer(r"\s*\S+" if " " in said else ".", said))
        timed = [Heard(w[0], 10 * w.start() / len(said)) for w in words if "_" not in w[0]]
        return [word for word in timed if start <= word.seconds < end]

    return Hearing(hear, Audio(np.full(160_000, 0.1, np.float32), 16000), text, language).verdict()


@pytest.mark.parametrize(
    "heard",
    [
        TEXT.upper().replace(",", ""),
        f"Quick wig road to the key in 1805. {SECOND.replace('Their', 'There')} {THIRD}",
        TEXT.replace("Nobody", "No body").replace("and it lay", "lay"),
    ],
)
def test_mishearings_pass(heard):
    verdict = judge(TEXT, heard)
    assert (verdict.fault, verdict.damage, verdict.heard) == (None, 0, heard)


@pytest.mark.parametrize(
    ("heard", "fault"),
    [
        (f"{FIRST} {THIRD}", compare.MISSING),
        (f"{SECOND} {THIRD}", compare.MISSING),
        (TEXT.replace("and it lay low in ", ""), compare.MISSING),
        (TEXT.removesuffix(" had gone."), compare.CUT_ENDING),
        (f"{FIRST} {SECOND} {SECOND} {THIRD}", compare.REPEATED),
        (f"{TEXT} Please turn over now.", compare.EXTRA),
        (
            f"{FIRST} Mum gave us every pink cup by my zinc mixing jug, sums up Vicky. {THIRD}",
            compare.GARBLED,
        ),
        (f"{FIRST} {SECOND} {'_' * len(SECOND)} {THIRD}", compare.EXTRA_SOUND),
        ("Mum gave us every pink cup by my zinc mixing jug, sums up Vicky. " * 3, UNFOLLOWED),
        ("", compare.CUT_ENDING),
    ],
)
def test_faults_are_named(heard, fault):
    verdict = judge(TEXT, heard)
    assert verdict.fault == fault
    assert 0 < verdict.damage <= 1


def test_losing_more_ranks_worse():
    assert judge(TEXT, f"{FIRST} {THIRD}").damage < judge(TEXT, THIRD).damage


def test_a_fault_stands_only_if_a_second_look_finds_it_in_the_same_place():
    assert judge(TEXT, f"{FIRST} {THIRD}", TEXT).fault is None
    assert judge(TEXT, f"{SECOND} {THIRD}", f"{TEXT} Thanks for watching!").fault is None


@pytest.mark.parametrize(
    "heading", ["Etymology.", "Chapter Seventeen", "Incomprehensible Mesopotamia", "…"]
)
@pytest.mark.parametrize("heard", ["", "Thank you very much for watching."])
def test_a_heading_is_not_failed_for_being_misheard(heading, heard):
    assert judge(heading, heard).fault is None


def test_a_name_after_the_last_pause_is_heard_by_itself():
    def hear(audio, start, end, beams):
        words = [Heard(f" {word}", n * 0.6) for n, word in enumerate(THIRD.split())]
        return [word for word in words if start <= word.seconds < end] or [Heard(" Merry man", 8)]

    sound = np.repeat(np.float32([0.1, 0, 0.1]), [112_000, 16_000, 10_000])
    verdict = Hearing(hear, Audio(sound, 16000), f"{THIRD}\n\nMerriman", "en").verdict()
    assert (verdict.fault, verdict.heard) == (None, f"{THIRD} Merry man")


def test_a_refrain_in_the_text_is_no_repeat_and_must_all_be_there():
    text = f"{FIRST} {THIRD} {THIRD} {SECOND} {THIRD}"
    assert judge(text, text).fault is None
    assert judge(text, f"{FIRST} {THIRD} {SECOND} {THIRD}").fault == compare.MISSING


@pytest.mark.parametrize(
    ("language", "text", "heard", "sentence"),
    [
        (
            "zh-Hant",
            CHINESE,
            "那座山正当顶上有一块先石,四面更无树木遮音,左右到有知兰相称,内育仙包1日崩裂",
            "左右到有知兰相称",
        ),
        (
            "ja",
            JAPANESE,
            "やまみちをのぼりながらこう考えた。地に働けばカドがたつ。情にさおさせば流される。意地を通せばきゅうくつだ。",
            "情にさおさせば流される。",
        ),
        (
            "ru",
            "Однажды играли в карты у конногвардейца Нарумова. "
            "Долгая зимняя ночь прошла незаметно; сели ужинать в пятом часу.",
            "Однажды играли в карты у конно-гвардейца на Румова. "
            "Долгая зимняя ночь прошла не заметно, сели ужинать в 5 часу.",
            "Долгая зимняя ночь",
        ),
    ],
)
def test_other_scripts_are_compared_by_sound(language, text, heard, sentence):
    assert judge(text, heard, language=language).fault is None
    assert judge(text, heard.replace(sentence, ""), language=language).fault == compare.MISSING


def test_word_times_point_into_the_spoken_text():
    text = "“Well,” said Zoë, “it’s 12 o’clock.”"
    verdict = judge(text, "Well, said Joey, it's twelve o'clock.")
    assert [text[mark.offset :][:2] for mark in verdict.words] == ["We", "sa", "it", "12", "o’"]
    assert [mark.seconds for mark in verdict.words] == sorted(m.seconds for m in verdict.words)


def test_a_last_name_that_whisper_leaves_out_is_not_a_cut_if_its_sound_is_there():
    assert judge(f"{TEXT} Algernon", f"{TEXT} ________").fault is None
    assert judge(f"{TEXT} Algernon", TEXT).fault == "ending cut off"


def test_a_mishearing_that_aligns_on_the_wrong_word_passes():
    text = "I think you could draw treacle out of a treacle well eh stupid, said the old hatter."
    heard = (
        "I think you could draw a trickle out of the trickle well a stupid, said the old hatter."
    )
    assert judge(text, heard).fault is None
