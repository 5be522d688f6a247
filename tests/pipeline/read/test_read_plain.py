import logging
import random
import textwrap

import pytest

from zbook.errors import ZbookError
from zbook.pipeline.read import limits
from zbook.pipeline.read.read_book import read_book
from zbook.pipeline.read.vocabulary import LANGUAGES

PROSE = "The ferry left at dawn, and nobody on the bank looked up from the nets to see it go."


@pytest.fixture
def read(tmp_path):
    def read(*paragraphs, encoding="utf-8", language="en"):
        path = tmp_path / "Book.txt"
        path.write_bytes("\n\n".join(paragraphs).encode(encoding))
        return read_book(path, language)

    return read


def titles(book):
    return [chapter.title for chapter in book.chapters]


def said(book):
    return " ".join(p.text for chapter in book.chapters for p in chapter.paragraphs)


def kinds(book):
    return {skipped.kind for skipped in book.skipped}


HEADINGS = {
    "en": "Chapter the First|Chapter Twenty-One: Home",
    "zh": "第一章 渡口|第一○回",
    "ja": "第１話|第二章 港",
    "ko": "제1장 나루|2장",
    "ru": "Глава первая|Глава 2. Дорога",
    "it": "Capitolo primo|Capitolo II",
    "pt": "Capítulo um|Capítulo décimo segundo",
    "fr": "Chapitre premier|Deuxième chapitre",
    "es": "Capítulo primero. Que trata del río|Capitulo treinta y dos",
    "vi": "Chương 1|Chương thứ hai",
    "de": "Erstes Kapitel|2. Kapitel: Der Weg",
    "he": "פרק א|פרק שני",
    "nl": "Eerste hoofdstuk|Hoofdstuk 2",
    "sv": "Första kapitlet|Kapitel 2",
    "hi": "अध्याय १|दूसरा अध्याय",
    "ta": "அத்தியாயம் 1|இரண்டாம் அத்தியாயம்",
    "te": "అధ్యాయం 1|రెండవ అధ్యాయం",
    "th": "บทที่ ๑|บทที่สอง",
    "no": "Første kapittel|Kapittel to",
    "bn": "প্রথম পরিচ্ছেদ|অধ্যায় ২",
    "tl": "Kabanata I|Ikalawang Kabanata",
    "ar": "الفصل الأول|الفصل ٢",
    "da": "Første kapitel|Andet kapitel",
    "id": "Bab Satu|Bab 2",
    "pl": "Rozdział pierwszy|Rozdział II",
    "uk": "Розділ перший|Розділ п’ятий",
    "ro": "Capitolul 1|Capitolul al doilea",
    "fi": "Ensimmäinen luku|2. luku",
    "hu": "Első fejezet|II. fejezet",
    "lt": "Pirmas skyrius|II skyrius",
    "et": "Esimene peatükk|2. peatükk",
    "sk": "Prvá kapitola|Kapitola 2",
    "hr": "Prvo poglavlje|Glava druga",
    "lv": "Pirmā nodaļa|2. nodaļa",
}


@pytest.mark.parametrize("language", LANGUAGES)
def test_headings_in_every_language_and_letter_case(read, language):
    for case in (str, str.upper, str.lower):
        first, second = case(HEADINGS[language]).split("|")
        assert titles(read(first, PROSE, second, PROSE)) == [first, second]


@pytest.mark.parametrize(
    "pair",
    ["I.|II.", "1|2", "One|Two", "一|二", "1. The Ferry|2. The Mill", "I THE FERRY|II THE MILL"],
)
def test_bare_numbers_that_count_upwards_open_chapters(read, pair):
    first, second = pair.split("|")
    assert titles(read(first, PROSE, second, PROSE)) == [first, second]


@pytest.mark.parametrize(
    "text",
    [
        "1. Eggs\n2. Milk\n3. Flour",
        "1914",
        "Part one of the plan was simple.",
        "The first part was easy.",
        "Book two rooms, he said.",
        "第一回他没有来，第二回也没有。",
        "Contents\n\nThe box held a key.",
        "Take 3 m² of a[1], [sic] and snake_case_name.",
        "[Illustration: never closed",
    ],
)
def test_lookalikes_are_read_as_prose(read, text):
    book = read(PROSE, text, PROSE, text, PROSE)
    assert titles(book) == ["Book"]
    assert said(book).split() == " ".join([PROSE, text, PROSE, text, PROSE]).split()


def test_parts_and_titles_on_the_next_line(read):
    book = read("Prologue", PROSE, "BOOK ONE", "I.\nThe Ferry", PROSE, "II.", "The Mill", PROSE)
    assert titles(book) == ["Prologue", "BOOK ONE: I: The Ferry", "II: The Mill"]


def test_titles_without_numbers(read):
    body = " ".join([PROSE] * 8)
    assert titles(read("The Ferry\n=====", body, "The Mill\n=====", body)) == [
        "The Ferry",
        "The Mill",
    ]


@pytest.mark.parametrize(
    "contents",
    [
        "Contents\n\nChapter 1: The Ferry\nChapter 2: The Mill",
        "Chapter 1: The Ferry\n\nChapter 2: The Mill",
        "CONTENTS.\n\nCHAPTER    PAGE\n\n I. The Ferry . . . . 1\nII. The Mill . . . . 17",
        "Inhalt\n\nThe Ferry   1\nThe Mill   17",
    ],
)
def test_contents_are_skipped_but_the_words_after_them_are_not(read, contents):
    body = ["For my mother.", "Chapter 1: The Ferry", PROSE, "Chapter 2: The Mill", PROSE]
    book = read(contents, *body)
    assert said(book) == " ".join(body)
    assert kinds(book) == {"contents"}


def test_chapters_that_restart_in_each_part_are_no_contents(read):
    part = ["Chapter 1", "It rained.", "Chapter 2", "It snowed."]
    book = read("Part 1", *part, "Part 2", *part)
    assert len(book.chapters) == 4
    assert not book.skipped


@pytest.mark.parametrize("form", ["{}", "- {} -", "Page {}", "[Pg {}]"])
def test_page_numbers_are_skipped_and_the_sentence_goes_on(read, form):
    one, two = form.format(11), form.format(12)
    book = read("The ferry left at", one, "dawn, and nobody looked up from the nets.", two, PROSE)
    assert book.chapters[0].paragraphs[0].text.startswith("The ferry left at dawn, and")
    assert not any(map(str.isdigit, said(book)))


def test_notes_placeholders_and_emphasis(read):
    book = read(
        "It was _very_ late.[1] The mill[A] stood [Pg 4] still.²",
        "[Illustration: The mill",
        "at night.]",
        "FOOTNOTES:",
        "[1] Past ten.\n² Quite still.",
        "[Footnote A: Now a barn [or shed].]",
        "[Illustration] He slept.",
    )
    assert said(book) == "It was very late. The mill stood still. He slept."
    assert {"notes", "markers", "pages", "pictures"} <= kinds(book)


def test_terminal_colour_codes_are_not_read(read):
    assert said(read(*[PROSE] * 5, f"\x1b[32m{PROSE}\x1b[0m")) == " ".join([PROSE] * 6)


def test_ruby_readings_do_not_double_a_word(read):
    assert said(read("［＃５字下げ］山路《やまみち》を登る。")) == "山路を登る。"


@pytest.mark.parametrize(
    "top", ["Title: Tides\nAuthor: Ann Lee", "Tides\nby Ann Lee", "Tides\n\nvon\n\nAnn Lee"]
)
def test_title_and_author(read, top):
    metadata = read(top, PROSE).metadata
    assert (metadata.title, metadata.author) == ("Tides", "Ann Lee")


def test_producer_credits_are_skipped(read):
    book = read(
        "Title: Tides\nAuthor: Ann Lee\nRelease date: 2001",
        "*** START OF THE PROJECT GUTENBERG EBOOK TIDES ***",
        "This etext was prepared by Bo Ek",
        "Note: Project Gutenberg also has an HTML version of this file.",
        PROSE,
    )
    assert (said(book), book.metadata.title, book.metadata.author) == (PROSE, "Tides", "Ann Lee")


@pytest.mark.parametrize(
    ("text", "language", "encodings"),
    [
        ("El niño soñó con la montaña. ¿Vendrá mañana el señor?", "es", "cp1252 mac_roman"),
        ("Der Fährmann ging müde über die Straße.", "de", "latin_1 utf-16-le"),
        ("Żółta łódź płynęła powoli wzdłuż brzegu, aż zniknęła.", "pl", "cp1250 iso8859_2"),
        ("Старый паромщик привязал лодку и пошёл домой.", "ru", "cp1251 koi8_r cp866"),
        ("年老いた船頭は舟をつないで、家へ帰った。", "ja", "cp932 euc_jp"),
        ("天还没亮，摆渡的老人就解开了缆绳。", "zh", "gb18030 utf-32"),
    ],
)
def test_encoding_and_language_of_a_short_text(read, text, language, encodings):
    for encoding in encodings.split():
        assert said(read(text, encoding=encoding)) == text
    assert read(text, language=None).metadata.language == language


def test_a_guessed_language_is_announced(read, caplog):
    with caplog.at_level(logging.WARNING):
        assert read("Er kam spät.", language=None).metadata.language == "de"
    assert "--language" in caplog.text


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "huge.txt").open("wb") as file:
        file.truncate(limits.LARGEST_TEXT_MB * 10**6 + 1)
    with pytest.raises(ZbookError, match="limit"):
        read_book(tmp_path / "huge.txt")


def invented_book(rng):
    """Pairs of (is a heading, text)."""
    stock = "the café first part of a book I saw one chapter façade naïve 12 well-known mill"
    stock += " river stood and was there it’s morning with she they"

    def sentence():
        words = rng.choices(stock.split(), k=rng.randint(4, 18))
        return f"{rng.choice(['Then', 'She', 'I saw'])} {' '.join(words)} today{rng.choice('.?!')}"

    form = rng.choice(["Chapter {n}", "Chapter {r}. The Mill", "{r}.", "{n}", "{n}. Kapitel"])
    for n, r in enumerate(["I", "II", "III", "IV"][: rng.randint(2, 4)], 1):
        yield True, form.format(n=n, r=r)
        for _ in range(rng.randint(2, 4)):
            yield False, " ".join(sentence() for _ in range(rng.randint(1, 5)))


@pytest.mark.parametrize("seed", range(40))
def test_the_way_of_saving_changes_no_chapter_and_no_word(read, seed):
    rng = random.Random(seed)
    book = list(invented_book(rng))
    case = rng.choice([str, str.upper, str.lower])
    width = rng.choice([40, 60, 72, 100, 10_000])
    saved = rng.choice(["\n", "\n\n", "\n\n\n"]).join(
        case(text) if is_heading else textwrap.fill(text, width, break_on_hyphens=False)
        for is_heading, text in book
    )
    saved = saved.replace("\n", rng.choice(["\n", "\r\n", "\r", " \n"]))
    got = read(saved, encoding=rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    assert titles(got) == [case(text) for is_heading, text in book if is_heading]
    assert said(got).lower() == " ".join(text for _, text in book).lower()


@pytest.mark.parametrize("seed", range(40))
def test_every_character_is_read_or_skipped(read, seed):
    rng = random.Random(seed)
    pieces = "Contents|Chapter 1|Chapter 2|I|II|1|2|3|[1]|[1] Note.|word[1]|[Illustration: a|b]"
    pieces += f"|_so_|* * *|== Part 1 ==|Page 4|and so|Title: T|by Ann|{PROSE}"
    text = PROSE + "".join(
        rng.choice(["\n", "\n\n", " "]) + piece for piece in rng.choices(pieces.split("|"), k=40)
    )
    book = read(text)
    missing = len("".join(text.split())) - len("".join(said(book).split()))
    # The count of skipped characters includes their spaces.
    assert missing <= sum(skipped.chars for skipped in book.skipped) <= 2 * missing
