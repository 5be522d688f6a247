"""The page, in headless Chromium, against a real server."""

import re
import shutil
from html import escape
from pathlib import Path

import av
import pytest
from ebooklib import epub
from playwright.sync_api import expect, sync_playwright

import zbook
from zbook.pipeline.export.formats.table import FORMATS

EXAMPLE = Path(__file__).parents[2] / "examples" / "the-night-ferry.epub"
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
MARKUP = "<img src=x onerror=alert(1)> <b>bold</b> &amp;"
NOTE_START = "audio => { audio.onplaying = () => audio.dataset.start = audio.currentTime }"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def page(browser, served):
    """A page that fails its test on any console error, or any request to another origin."""
    server = served()
    errors, requests = [], []
    with browser.new_context(base_url=server.url) as context:
        page = context.new_page()
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.on("pageerror", lambda error: errors.append(error.message))
        page.on("request", lambda request: requests.append(request.url.removeprefix("blob:")))
        yield page
    assert errors == []
    # Chromium draws its own audio controls from data: URLs.
    assert [url for url in requests if not url.startswith((f"{server.url}/", "data:"))] == []


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def heading(page, name):
    return page.get_by_role("heading", name=name, exact=True)


def write_epub(path, title, chapters):
    book = epub.EpubBook()
    book.set_title(title)
    book.add_author(title)
    for number, (name, *paragraphs) in enumerate(chapters):
        body = f"<h1>{escape(name)}</h1>" + "".join(f"<p>{escape(p)}</p>" for p in paragraphs)
        book.spine.append(
            book.add_item(epub.EpubHtml(title=name, file_name=f"{number}.xhtml", content=body))
        )
    book.toc = book.spine
    book.add_item(epub.EpubNcx())
    epub.write_epub(path, book)
    return path


@pytest.fixture
def flagged_book(engine, tmp_path):
    """Three chapters, of which the first and the last hold a flagged passage."""
    chapters = [
        ("Quay", "The 𝒻𝒾𝓇𝓈𝓉 lamp was lit. A gull stood on the rail and would not leave."),
        ("River", "The water was high that night. Nobody spoke."),
        ("Shore", "They came to the far bank. A heron rose out of the reeds."),
    ]
    engine.faults = {"gull": [1.5] * 50, "heron": [1.5] * 50}
    (result,) = zbook.render(write_epub(tmp_path / "birds.epub", "Birds", chapters), format="wav")
    assert result.flagged == 2
    return result.job


def test_from_an_upload_to_a_corrected_audiobook(page, tmp_path):
    page.goto("/")
    expect(page.get_by_text("or drop one here: EPUB, text, Markdown or HTML.")).to_be_visible()
    page.get_by_label("Choose a book").set_input_files(EXAMPLE)
    expect(heading(page, "3 chapters")).to_be_visible()
    expect(page.get_by_label("Format").locator("option")).to_have_text([*FORMATS])
    button(page, "Start").click()
    expect(page.get_by_text("Finished", exact=True)).to_be_visible(timeout=120_000)

    sentence = page.locator("[data-sentence='1']").first
    narration = page.locator("#narration")
    narration.evaluate(NOTE_START)
    sentence.click()
    expect(sentence).to_have_class("current")
    expect(narration).to_have_attribute("data-start", re.compile("."))
    assert 2 < float(narration.get_attribute("data-start")) < 5

    def download(name):
        with page.expect_download() as started:
            page.get_by_role("link", name="Download").click()
        assert started.value.suggested_filename == "The Night Ferry.m4b"
        started.value.save_as(tmp_path / name)
        with av.open(tmp_path / name) as file:
            titles = [chapter["metadata"]["title"] for chapter in file.chapters()]
            assert titles == ["The Knock", "The Crossing", "The Other Side"]
            return file.duration / av.time_base

    before = download("before.m4b")
    wrong = sentence.inner_text().strip()
    right = f"{wrong[:-1]}, and the wind came down the river, and the rain came after it."
    page.keyboard.press("r")
    text = page.get_by_label("Text to speak")
    expect(text).to_have_value(re.compile(re.escape(wrong)))
    text.fill(text.input_value().replace(wrong, right))
    button(page, "Retake").click()
    expect(page.get_by_text("The audiobook is up to date.")).to_be_visible()
    expect(page.get_by_role("article")).to_contain_text(right)
    assert before + 1 < download("after.m4b") < before + 8


def test_markup_in_a_book_is_shown_as_text(page, engine, tmp_path):
    chapters = [(f"One {MARKUP}", f"She wrote {MARKUP} on the wall."), ("Two", "That was all.")]
    book = write_epub(tmp_path / "markup.epub", MARKUP, chapters)
    zbook.render(book, format="wav")

    def shows_it(locator):
        expect(locator).to_contain_text(MARKUP)
        assert page.locator("main img, main b:text-is('bold')").count() == 0

    page.goto("/")
    shows_it(page.get_by_role("heading", level=2))
    page.get_by_role("link", name=MARKUP, exact=True).click()
    shows_it(page.get_by_role("heading", level=1))
    shows_it(page.get_by_role("navigation", name="Chapters", exact=True))
    shows_it(page.locator(".text p").last)
    assert MARKUP in page.title()

    page.get_by_role("link", name="Shelf").click()
    page.get_by_label("Choose a book").set_input_files(book)
    shows_it(page.get_by_role("heading", level=1))
    shows_it(page.locator("ol li").first)


def test_keys_step_through_flags_and_typing_is_kept(page, flagged_book):
    page.goto(f"/#/book/{flagged_book}")
    expect(page.locator(".timeline .flag")).to_have_count(2)
    expect(page.get_by_role("article")).to_contain_text("gull")
    text = page.get_by_label("Text to speak")
    for key, word in ("n", "gull"), ("n", "heron"), ("n", "gull"), ("p", "heron"):
        page.keyboard.press(key)
        expect(text).to_have_value(re.compile(word))
        expect(page.get_by_role("article")).to_contain_text(word)

    page.reload()
    expect(page.get_by_text("Flag 2 of 2")).to_be_visible()
    text.clear()
    with page.expect_response(f"**/api/jobs/{flagged_book}"):
        text.press_sequentially("no prank")
    expect(text).to_be_focused()
    page.keyboard.press("Escape")
    expect(text).to_be_hidden()
    expect(page.get_by_role("button", name=re.compile("flagged"))).to_be_focused()
    page.keyboard.press("Enter")
    expect(text).to_be_visible()
    expect(text).to_have_value("no prank")


def test_playing_runs_on_into_the_next_chapter(page, flagged_book):
    page.goto(f"/#/book/{flagged_book}/1")
    second = page.get_by_text("A gull stood")
    expect(second).to_have_text("A gull stood on the rail and would not leave.")
    second.click()
    page.locator("#narration").evaluate("audio => audio.defaultPlaybackRate = 4")
    expect(page.locator(".current")).to_contain_text("The water was high")
    assert page.url.endswith("/2")
    button(page, "Pause").click()
    expect(button(page, "Play")).to_be_visible()
