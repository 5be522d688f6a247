import random

import pytest

from zbook.pipeline.book import Book, Break, Chapter, Metadata, Paragraph
from zbook.pipeline.plan.planning import plan_book
from zbook.pipeline.sentences import has_words
from zbook.pipeline.spoken.speller import spoken_form


def chunks(paragraphs, language="en", voice="bob", limit=999):
    blocks = [Paragraph(p) if isinstance(p, str) else p for p in paragraphs]
    book = Book(Metadata("Title", None, language), [Chapter("One", blocks)], [])
    plan = plan_book(book, chars_per_second=1, max_seconds=limit, dialogue_voice=voice)
    return plan.chapters[0].chunks


# Braces hold what the dialogue voice says, and a bar ends a paragraph.
CASES = {
    "en": [
        "{“Come in,”} she said, {“and sit.”}",
        '{"Come in,"} she said. {"Sit."} He sat.',
        "{‘It’s the dogs’ dinner, so give ’em it,’} said Tom.",
        "{'I was goin' to tell 'em,'} he said. {'Honest.'}",
        "{'Tis true,'} he said.",
        "'Tis the Joneses' house, built in the '90s for 'em.",
        "The 'ouse was dark. {\"Say 'no,' Tom,\"} she said.",
        "{“He said ‘go away,’ and I went,”} said Ann.",
        "{‘He said “go away,” and I went,’} said Ann.",
        'The plank was 6" by 2" and split.',
        '{"It is 6" long,"} he said.',
        "Their “help” was a copy of “The Raven,” and he called it a “miracle.”",
        "“Help” was not the word.",
        "He said {“no”} and left.",
        "{“I was—”} He stopped.",
        "He began. {“First this.|“Then that.”} He sat.",
        "{“A mark is lost.}|The narrator goes on.|{“Yes,”} she said.",
        "A stray mark.” Then more.|And more.",
        "—John Milton",
    ],
    "de": [
        "{„Komm“,} sagte er, {„wir gehen.“}",
        "{»Komm!«} rief er. Das »Hotel« war zu.",
        "{«Komm!»} rief er.",
        "Er las: {„Eins.|Zwei.|Drei.“} Dann schwieg er.",
    ],
    "sv": ["{”Kom in”,} sa hon. {”Sätt dig.”}", "{– Kom in,} sa hon."],
    "fr": [
        "{« Entrez,} dit-il, {et asseyez-vous. »} Elle entra.",
        "{— Où ?} demanda Mr. Fogg. {Je ne vois rien.}",
        "{«Partons.|--Ah!»} fit le consul.",
        "{— Et lui, viendra-t-il demain ?}",
        "Il lisait le « Times » du jour.",
    ],
    "es": [
        "{—No} —dijo Sancho—, {no quiero.}",
        "{-¿Vienes?} -preguntó-. {Es tarde. -Ya voy} -respondió ella.",
    ],
    "ru": [
        "{— Брось,} — сказала она, {— что за вздор!}",
        "{— Москва — столица. А погода? — кажется, ветер.}",
        "{— В церкви, может быть, — на гулянье!}",
        "{«Я могу,} — сказал он, {— но не хочу».}",
    ],
    "pl": ["{— Tak} — powiedział. {— Idziemy.}"],
    "zh": ["他道：{「古人云：『好。』走罷。」}旗上書「大聖」二字。", "他说：{“走吧。”}她没动。"],
    "ja": ["{「そうかい」}と云った。これを「非人情」と呼ぶ。"],
}


@pytest.mark.parametrize(("language", "marked"), [(k, v) for k in CASES for v in CASES[k]])
def test_speech_gets_the_dialogue_voice(language, marked):
    planned = chunks(marked.replace("{", "").replace("}", "").split("|"), language)
    heard = "".join(
        (f"{{{c.text}}}" if c.voice else c.text) + "|" * (c.break_after == Break.PARAGRAPH)
        for c in planned
    )
    assert heard.replace("\n\n", "|").replace(" ", "") == marked.replace(" ", "")


def test_headings_and_cast_paragraphs_keep_their_voice():
    said = "“Go,” he said."
    planned = chunks([Paragraph(said, is_heading=True), Paragraph(said, voice="ann"), said])
    assert [(c.text, c.voice, c.break_after) for c in planned] == [
        (said, None, Break.HEADING),
        (said, "ann", Break.PARAGRAPH),
        ("“Go,”", "bob", Break.CHUNK),
        ("he said.", None, Break.CHAPTER),
    ]


def test_naming_another_dialogue_voice_moves_no_boundary():
    text = [Paragraph("Before.", voice="ann"), "“Go.”", Paragraph("After.", voice="ann")]
    assert [c.text for c in chunks(text, voice="ann")] == [c.text for c in chunks(text)]


TOKENS = [
    *"\"'“”‘’„«»「」—-,.!?:  ",
    " Mr. ",
    "Go",
    " dit-il",
    " сказал",
    "字",
    " $5",
    "6",
    "x" * 40,
]


@pytest.mark.parametrize("language", CASES)
def test_all_text_is_spoken_once_and_in_order(language):
    rng = random.Random(language)
    for _ in range(60):
        texts = (["".join(rng.choices(TOKENS, k=rng.randrange(20))) for _ in "ab"] for _ in "abc")
        paragraphs = [Paragraph(" ".join("z".join(text).split())) for text in texts]
        planned = chunks(paragraphs, language, limit=60)
        assert all(has_words(c.spoken) and c.seconds <= 60 for c in planned)
        written = "".join(p.text for p in paragraphs)
        assert "".join("".join(c.text for c in planned).split()) == written.replace(" ", "")
        said = "".join(spoken_form(p, language).spoken for p in paragraphs)
        heard = "".join(c.spoken for c in planned)
        assert list(filter(has_words, heard)) == list(filter(has_words, said))
