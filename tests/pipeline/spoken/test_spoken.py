import pytest

from zbook.errors import ZbookError
from zbook.pipeline.book import Paragraph
from zbook.pipeline.spoken.lexicon import read_lexicon
from zbook.pipeline.spoken.speller import spoken_form

LANGUAGES = (
    "en zh ja ko ru it pt fr es vi de he nl sv hi ta te th no bn tl ar da id pl uk ro fi hu lt et "
    "sk hr lv"
)


def say(text, language="en", heading=False, lexicon=None):
    return spoken_form(Paragraph(text, heading), language, lexicon).spoken


@pytest.mark.parametrize(
    ("language", "written", "spoken"),
    [
        ("en", "June 21, 1996", "June twenty-first, nineteen ninety-six"),
        ("en", "$1.50 or $5 million", "one dollar and fifty cents or five million dollars"),
        ("en", "at No. 7 Baker St. by St. Paul's", "at number seven Baker Street by Saint Paul's"),
        ("en", "Henry VIII, -5 °C, .5", "Henry the eighth, minus five degrees Celsius, point five"),
        ("de-AT", "am 3. Mai 1.000,5 km", "am dritten Mai eintausend Komma fünf Kilometer"),
        ("fr", "M. Fogg, 20 000 £, Louis XIV", "Monsieur Fogg, vingt mille livres, Louis quatorze"),
        ("es", "9:45", "nueve y cuarenta y cinco"),
        ("zh", "1984年有5%", "一九八四年有百分之五"),
        ("bn", "২১", "একুশ"),
        ("tlh", "21 km", "21 km"),
    ],
)
def test_readings(language, written, spoken):
    assert say(written, language) == spoken


@pytest.mark.parametrize(
    ("language", "written", "spoken"),
    [
        ("en", "At 5 a.m. Then at 6 P.M. again", "At five A-M. Then at six P-M again"),
        ("en", "if x < 5 and y > z", "if x less than five and y greater than z"),
        ("en", "at <$5, or >10%", "at less than five dollars, or greater than ten percent"),
        ("en", "n <= 2 and m >= 3", "n at most two and m at least three"),
        (
            "en",
            "BackgroundWriter <2> if Score > 5",
            "BackgroundWriter <two> if Score greater than five",
        ),
        ("en", "Open File > 3D Print", "Open File > three D Print"),
        ("en", "> 2 said File > Save", "> two said File > Save"),
        ("en", "1 000 000 or 10 000", "one million or ten thousand"),
        ("en", "100 200 300", "one hundred two hundred three hundred"),
        ("en", "John 20:5 on 20/5/99", "John twenty, five on twenty, five, ninety-nine"),
        ("en", "In May 20 men died", "In May twenty men died"),
        ("en", "No. 20 men cannot", "No. twenty men cannot"),
        ("en", "$40K, $5-$10", "forty thousand dollars, five dollars to ten dollars"),
        ("en", "a $20 million deal, 20p", "a twenty million dollar deal, twenty pence"),
        ("en", "in 1066, c. 1850", "in ten sixty-six, circa eighteen fifty"),
        ("en", "on 1st Jan. 1900", "on the first of January nineteen hundred"),
        ("en", "the 22d of May at 7.30.", "the twenty-second of May at seven thirty."),
        ("en", "6 ft. 2 in., 10 in. wide", "six foot two, ten inches wide"),
        ("en", "3/16, 4\u00d74, B-52s", "three sixteenths, four times four, B-fifty-twos"),
        ("en", "See fig. 3, Scene ii.", "See figure three, Scene two."),
        ("en", "Charles I was beheaded", "Charles the first was beheaded"),
        ("en", "the letter X in chapter V, Letter V", "the letter X in chapter five, Letter five"),
        ("de", "Er zog die 7. Dann 2 Mio. Euro", "Er zog die sieben. Dann zwei Millionen Euro"),
        ("es", "21 años, 200 mujeres", "veintiún años, doscientas mujeres"),
        ("zh", "101人3-5天-5℃", "一百零一人三到五天零下五摄氏度"),
    ],
)
def test_what_surrounds_a_number_decides_its_reading(language, written, spoken):
    assert say(written, language) == spoken


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("ADVENTURE I. A SCANDAL", "ADVENTURE one. A SCANDAL"),
        ("The Day I Left", "The Day I Left"),
        ("V for Victory", "V for Victory"),
        ("Appendix C", "Appendix C"),
        ("The 3D Age", "The three D Age"),
    ],
)
def test_letters_and_numerals_in_headings(written, spoken):
    assert say(written, heading=True) == spoken


@pytest.mark.parametrize("text", ["Without Mary I died a little.", "The son of John I had met."])
def test_the_pronoun_after_a_royal_name_is_untouched(text):
    assert say(text) == text


def test_ordinary_prose_is_untouched():
    text = "I told Charles I sat in the sun. MIX it? No. The last chapter I read was on Malcolm X."
    assert say(text) == text


@pytest.mark.parametrize("case", [str.upper, str.lower, str.title])
def test_the_case_of_a_heading_changes_no_word(case):
    assert say(case("Chapter IV: Henry V"), heading=True).lower() == "chapter four: henry the fifth"
    assert say(case("The Mix I Made"), heading=True).lower() == "the mix i made"


@pytest.mark.parametrize("language", LANGUAGES.split())
def test_every_language_says_different_numbers_differently(language):
    numbers = [*map(str, range(130)), *(f"{a}{b}" for a in (1, 2, 21) for b in ("000", "00001"))]
    said = {say(number, language) for number in [*numbers, "2.5", "2.05", "9" * 40]}
    assert len(said) == len(numbers) + 3
    assert not any(character.isdecimal() for character in "".join(said))
    assert say("xiv", language, heading=True) == say("14", language)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_lexicon_wins_and_takes_whole_words(tmp_path, encoding):
    path = tmp_path / "words.txt"
    lines = '# names\r\n\r\nOsric=Oz-rick\r\n "Dr. Who" = the Doctor\r\nUS = U S\r\n灯台 = とうだい'
    path.write_bytes(lines.encode(encoding))
    assert (
        say("King Osric III, Osrics, Dr. Who, us, US, 古い灯台へ", lexicon=read_lexicon(path))
        == "King Oz-rick the third, Osrics, the Doctor, us, U S, 古いとうだいへ"
    )


@pytest.mark.parametrize("line", ["no sign", "word =", "a = c", "b = c = d"])
def test_a_bad_entry_is_named_by_its_line(tmp_path, line):
    (tmp_path / "words.txt").write_text(f"a = b\n{line}\n")
    with pytest.raises(ZbookError, match="line 2"):
        read_lexicon(tmp_path / "words.txt")


@pytest.mark.parametrize("line", ["\x1b[31mAnn = An", "Ann = An\x07"])
def test_an_entry_with_a_control_character_is_refused(tmp_path, line):
    (tmp_path / "names.txt").write_text(f"Cy = Sigh\n{line}\n" + "Dee = Dea\n" * 50)
    with pytest.raises(ZbookError, match="line 2: remove the control"):
        read_lexicon(tmp_path / "names.txt")
