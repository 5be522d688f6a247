import json
import resource
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import zbook
from zbook.api.prepare import draft, inputs
from zbook.cli import main
from zbook.jobs.store.locks import lock_job
from zbook.jobs.store.status import job_id_for

pytestmark = pytest.mark.usefixtures("engine")


def put(name, text=None):
    """Each file gets its own text, as identical files are one book."""
    path = Path(name)
    text = f"The boat of {path.stem} left at noon." if text is None else text
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def titled(name, title, author="Ann Lee"):
    return put(name, f"---\ntitle: {title}\nauthor: {author}\n---\n\nThe boat of {name} left.\n")


def render(given="shelf", **options):
    results = zbook.render(given, **{"output": "lib", "format": "wav", "language": "en"} | options)
    return [str(result.output.relative_to(Path.cwd())) for result in results]


def test_a_folder_stands_for_its_books_in_natural_order():
    wanted = ["2.txt", "10.txt", "apple.epub", "cal/b.epub", "License to Kill.txt", "scan.pdf"]
    others = [".a.txt", ".git/a.txt", "README.md", "LICENSE-MIT.txt", "cover.jpg", "words.txt"]
    others += ["cal/b.mobi", "cal/metadata.opf", "out/a.m4b", "out/a.srt", "apple.epub/page.html"]
    for name in {*wanted, *others} - {"apple.epub"}:
        put(f"shelf/{name}")
    Path("shelf/cal/loop").symlink_to("..")
    Path("shelf/twin.txt").symlink_to("2.txt")
    found = inputs.find_books("shelf", "shelf/words.txt").books
    assert found == [Path("shelf", name) for name in wanted]


def test_an_empty_or_overfull_folder_is_refused(monkeypatch):
    put("shelf/cover.jpg")
    with pytest.raises(zbook.ZbookError, match=r"no books in shelf.*Markdown and HTML"):
        render()
    put("shelf/a.txt"), put("shelf/b.txt")
    monkeypatch.setattr(inputs, "MOST_BOOKS", 1)
    with pytest.raises(zbook.UsageError, match="up to 1 books"):
        render()


def test_an_empty_name_is_not_the_current_folder():
    put("a.txt")
    with pytest.raises(zbook.UsageError, match="name is empty"):
        render("")


@pytest.mark.parametrize("voice", ["kokoro:~draft.bin", "voxcpm2:~draft.wav"])
def test_a_voice_file_whose_name_starts_with_a_tilde_is_looked_for(voice):
    with pytest.raises(zbook.ZbookError, match="~draft"):
        render(put("a.txt"), voice=voice)


def test_books_go_under_author_and_title_and_share_a_batch(engine):
    titled("shelf/a.md", "../Up", author="../AC/DC")
    put("shelf/b.txt")
    assert render() == ["lib/AC DC/Up/Up.wav", "lib/Unknown Author/b/b.wav"]
    assert len(engine.batches[0]) == 2
    named = ["shelf/a.md", "shelf/b.txt"]
    assert render(named, output="cut", split=True) == ["cut/AC DC/Up", "cut/Unknown Author/b"]
    assert render(named, output=None, reset=True) == ["Up.wav", "b.wav"]


def test_the_output_folder_may_hold_a_home_named_after_zbook(monkeypatch):
    monkeypatch.setenv("ZBOOK_HOME", str(Path(".zbook").absolute()))
    Path(".zbook").mkdir()
    assert render([put("a.txt"), put("b.txt")], output=None) == ["a.wav", "b.wav"]


def test_namesakes_keep_their_places():
    first, second, third = (f"lib/Ann Lee/{n}/{n}.wav" for n in ("Sea", "Sea (2)", "SEA (3)"))
    titled("shelf/b.md", "Sea"), titled("shelf/c.md", "Sea")
    assert render() == [first, second]
    render(output="elsewhere")
    titled("shelf/a.md", "SEA")
    assert render() == [third, first, second]
    Path("shelf/b.md").unlink()
    assert render() == [third, second]


def test_each_bad_book_gets_a_line_and_stops_no_other(monkeypatch, caplog):
    for name in "blocked", "busy", "crash", "good":
        put(f"shelf/{name}.txt")
    put("shelf/empty.txt", ""), put("shelf/scan.pdf")
    theirs = put("lib/Unknown Author/blocked/blocked.wav", "theirs")
    read = draft.read_book
    monkeypatch.setattr(
        draft,
        "read_book",
        lambda path, *a, **k: [][0] if "crash" in path.name else read(path, *a, **k),
    )
    with lock_job(job_id_for(Path("shelf/busy.txt"))), pytest.raises(zbook.Unfinished) as raised:
        render()
    *lines, count = str(raised.value).splitlines()
    bad = ["blocked.txt", "busy.txt", "crash.txt", "empty.txt", "scan.pdf"]
    assert [line.split()[0].rstrip(":") for line in lines] == [f"shelf/{name}" for name in bad]
    assert set(lines) <= set(caplog.messages)
    assert count == "Books not written: 5 of 6."
    assert [result.output.name for result in raised.value.results] == ["good.wav"]
    assert theirs.read_text() == "theirs"


@pytest.mark.parametrize(
    "options",
    [
        {"voice": "nobody"},
        {"dialogue_voice": "nobody"},
        {"format": "aiff"},
        {"chapters": "3-1"},
        {"keep": ["nothing"]},
        {"language": "?"},
        {"output": "one.m4b"},
        {"output": "shelf/a.txt/lib"},
        {"listen": True, "check": False},
        {"tags": {"title": "Same"}},
        {"tags": {"date": "soon"}},
        {},
    ],
    ids=str,
)
def test_a_fault_of_the_command_stops_it_with_one_line(options, engine, monkeypatch, caplog):
    def missing(voice):
        raise zbook.ZbookError("No model.")

    put("shelf/a.txt"), put("shelf/b.txt")
    monkeypatch.setattr(engine, "identity", missing)
    with pytest.raises(zbook.ZbookError) as raised:
        render(**options)
    assert not isinstance(raised.value, zbook.Unfinished)
    assert (str(raised.value) == "No model.") == (not options)
    assert not [record for record in caplog.records if record.levelname == "WARNING"]
    assert zbook.status() == []


def stop(progress):
    raise KeyboardInterrupt


def test_resume_all_goes_past_jobs_that_cannot_go_on(engine):
    with pytest.raises(zbook.Interrupted):
        render(put("old.txt"), output="old.wav", progress=stop)
    engine.weights = "second"
    for name in "a", "b", "blocked", "busy":
        put(f"shelf/{name}.txt", f"This is the tale of {name}.")
    with pytest.raises(zbook.Interrupted):
        render(progress=stop)
    put("lib/Unknown Author/blocked/blocked.wav")
    with lock_job(job_id_for(Path("shelf/busy.txt"))):
        run = CliRunner().invoke(main, ["resume", "--all", "--json"])
    assert run.exit_code == 1
    assert [Path(book["output"]).name for book in json.loads(run.stdout)] == ["a.wav", "b.wav"]
    assert len(engine.batches[-2]) == 2
    for line in "old.txt: The model has changed", "busy.txt: Another zbook", "blocked.txt: /":
        assert run.stderr.count(line) == 2
    with pytest.raises(zbook.UsageError):
        zbook.resume("old", everything=True)


def test_a_shelf_can_have_more_books_than_open_files_were_allowed():
    for number in range(300):
        put(f"shelf/{number}.txt")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        with pytest.raises(zbook.Interrupted) as raised:
            render(progress=stop)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert len(raised.value.jobs) == 300


def test_the_shared_cases_as_a_shelf(shared):
    cases = shutil.copytree(shared / "cases", "shelf")
    run = CliRunner().invoke(main, ["render", cases, "-o", "lib", "--format", "wav", "--json"])
    assert run.exit_code == 1
    errors = [line for line in run.stderr.splitlines() if line.startswith("Error: shelf/")]
    failed = {Path(line.split()[1]).stem for line in errors}
    assert failed == {"chinese-unspaced", "locked-content", "ruby"}
    written = {Path(book["output"]) for book in json.loads(run.stdout)}
    assert written == set(Path("lib").absolute().glob("*/*/*.wav"))
    assert len(written) + len(failed) == len(list(Path(cases).glob("*.json")))
