"""Random sequences of everyday commands, checked against a model of what the user asked for.

ZBOOK_SEQUENCES sets how many sequences run, and ZBOOK_FIRST_SEED the seed of the first.
"""

import os
import random
import re
import sqlite3
import sys
import tempfile
import threading
import zlib
from collections import Counter
from contextlib import closing, contextmanager, nullcontext
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import soundfile
from tones import RATE, ToneEngine, babble

import zbook
from zbook import engines
from zbook.audio import Audio
from zbook.engines.interface import Take
from zbook.jobs.addresses import take_key
from zbook.jobs.results import Spoken
from zbook.jobs.store.database import connect
from zbook.jobs.store.exports import Export
from zbook.jobs.store.workspace import Workspace
from zbook.jobs.write.export import write_export
from zbook.pipeline.book import Metadata
from zbook.pipeline.export import cache
from zbook.pipeline.export.cache import ChapterCache
from zbook.pipeline.export.target import Target
from zbook.pipeline.master import master
from zbook.pipeline.master.settings import Gaps, Mastering

SEQUENCES = int(os.environ.get("ZBOOK_SEQUENCES", "50"))
FIRST_SEED = int(os.environ.get("ZBOOK_FIRST_SEED", "0"))

GAPS = {"chunk_ms": 1, "paragraph_ms": 2, "scene_ms": 4, "chapter_ms": 5}
TINY = {"language": "en", "format": "wav", "chars_per_second": 60, "max_seconds": 1, "check": False}
NARRATOR, JOHN = "piper:en_US-ljspeech-medium", "piper:en_US-john-medium"
FILE_OPTIONS = {
    "speed": [1, 1.25, 1.5],
    "loudness": [-20, -22],
    "title": ["First", "Second"],
    "author": ["Ann", "Ben"],
}
OPTIONS = FILE_OPTIONS | {
    "voice": [NARRATOR, "piper:en_US-joe-medium"],
    "dialogue_voice": [JOHN],
    "seed": [0, 1],
    "lexicon": ["names.txt"],
}
LEXICON = {"cat": "kat", "Alice": "Aliss"}
# Each line of words gives a sentence. Few words make many twins.
SENTENCES = [
    ("The", "old grey", "cat boat", "went came", "home."),
    ("A", "small wet", "dog cat", "sat slept", "there."),
    ("“Come", "here,”", "said cried", "Alice", "again."),
]
CORRECTED, EDITED = (2, 2, 3), ((1, 3), (1, 3), (2,))
# The functions that a stop is aimed at, and about how often a command calls each. "" is any.
STOPS = {
    "": 600,
    "transaction": 12,
    "finish_jobs": 1,
    "Worker._receive": 4,
    "_sync": 6,
    "Outputs.before_publish": 1,
    "Outputs.remove_leftovers": 1,
    "Exports.update": 3,
}
ANY = "any take"


@dataclass
class Sentence:
    id: int
    kind: int
    words: list[str]


@dataclass
class File:
    settings: dict
    chapters: list[int] | None
    changes: dict
    """The options that `export` has given for it."""


@dataclass
class Wanted:
    """What the user has asked of one job."""

    text: list
    """The chapters when the book was last rendered, each a list of paragraphs of sentences."""
    name: str
    options: dict = field(default_factory=dict)
    output: Path | None = None
    """The output that a render without one writes."""
    own: Path | None = None
    """The file without which the job is not done."""
    files: dict[Path, File] = field(default_factory=dict)
    corrected: dict[int, str] = field(default_factory=dict)
    """The words that are read in place of one, by their sentence."""
    pronounced: dict[str, str] = field(default_factory=dict)
    takes: dict = field(default_factory=dict)
    """For each chunk that the job has had: its take, ANY, or the set of those turned down."""
    is_freed: bool = False

    @property
    def voices(self):
        options = self.options
        return options.get("voice", NARRATOR), options.get("dialogue_voice"), options.get("seed", 0)

    @property
    def settings(self):
        usual = {"speed": 1, "loudness": -18, "title": self.name, "author": None}
        return {name: self.options.get(name, value) for name, value in usual.items()}

    def words(self):
        """Yield each word that is to be read, with its chapter and a name for its place."""
        for number, chapter in enumerate(self.text, 1):
            yield from ((word, number, (-number, word)) for word in ("Chapter", str(number)))
            for sentence in (each for paragraph in chapter for each in paragraph):
                for index, word in enumerate(sentence.words):
                    if index == CORRECTED[sentence.kind]:
                        word = self.corrected.get(sentence.id, word)
                    yield from ((each, number, (sentence.id, index)) for each in word.split())


@dataclass
class Book:
    """A book on the user's disk, and what was last seen of its job."""

    path: Path
    text: list
    copy: Path | None = None
    wanted: Wanted | None = None
    job: str | None = None
    chunks: list = field(default_factory=list)
    places: dict = field(default_factory=dict)
    reports: list = field(default_factory=list)

    def write(self):
        lines = []
        for number, chapter in enumerate(self.text, 1):
            paragraphs = (" ".join(w for each in own for w in each.words) for own in chapter)
            lines += [f"Chapter {number}", *paragraphs]
        self.path.write_text("\n\n".join(lines) + "\n", encoding="utf-8")


class ShortTones(ToneEngine):
    """A take never sounds the same twice, as with a real engine."""

    def _take(self, request):
        sound = babble(0.03, [request.seed, len(self.requests)])
        return Take(request, Audio(sound, RATE), ended=True)


def quick_master(passages, gaps, mastering, rate):
    """Stand in for the mastering, which takes most of the time. Each setting changes the sound."""
    for passage in passages:
        samples = soundfile.read(passage.take, dtype="float32")[0]
        yield samples[: round(len(samples) / mastering.speed)] * 10 ** (mastering.loudness / 200)
        yield np.zeros(1 + gaps.after(passage.break_after, passage.pause_ms), np.float32)


@contextmanager
def stopping(function, call):
    """Raise KeyboardInterrupt at that call of a function of zbook, or of any if none is named."""
    monitoring, tool, calls = sys.monitoring, 4, count(1)
    sources = tuple(str(Path(zbook.__file__).parent / name) for name in ("api", "jobs", "storage"))

    def on_start(code, offset):
        if not code.co_filename.startswith(sources):
            return monitoring.DISABLE
        # Encoders run at their own pace, so counting their calls would make a seed unrepeatable.
        is_counted = not threading.current_thread().name.startswith("encode")
        is_named = code.co_qualname == function or (not function and "<" not in code.co_name)
        if is_counted and is_named and next(calls) == call:
            raise KeyboardInterrupt
        return None

    monitoring.use_tool_id(tool, "stops")
    monitoring.register_callback(tool, monitoring.events.PY_START, on_start)
    monitoring.set_events(tool, monitoring.events.PY_START)
    try:
        yield
    finally:
        monitoring.set_events(tool, 0)
        monitoring.free_tool_id(tool)


def arguments(options):
    tags = {name: options[name] for name in ("title", "author") if name in options}
    return {k: v for k, v in options.items() if k not in tags} | ({"tags": tags} if tags else {})


def letters(text):
    return re.findall("[A-Za-z]+", text)


class User:
    """Runs one sequence in the current folder, and checks the home after each command."""

    def __init__(self, seed, workspace, tally):
        self.random, self.workspace, self.tally = random.Random(seed), workspace, tally
        self.steps, self.numbers = [], count(1)
        self.takes, self.freed, self.outputs, self.fresh = {}, set(), set(), {}
        self.has_lost_takes = False
        Path("names.txt").write_text("".join(f"{a} = {b}\n" for a, b in LEXICON.items()))
        self.books = [self.new_book()]

    def run(self):
        weights = {
            self.render: 5, self.edit: 4, self.move: 1.5, self.retake: 3, self.correct: 4,
            self.pronounce: 1, self.undo: 2, self.export: 3, self.delete: 1, self.clean: 2,
            self.resume: 1.5,
        }  # fmt: skip
        # A sequence that favours a few commands goes deeper with them.
        weights = {step: w * self.random.choice([0.3, 1, 3]) for step, w in weights.items()}
        if self.chance(0.4):
            weights = {self.render: 1, self.edit: 4, self.retake: 2, self.correct: 3, self.undo: 2}
        self.stop_rate = self.random.choice([0, 0.2, 0.4])
        if self.chance(0.15):
            self.books.append(self.new_book(other=self.books[0]))
        length = self.random.randint(5, 14)
        while len(self.steps) < length:
            book = self.random.choice(self.books)
            (step,) = self.random.choices([*weights], [*weights.values()])
            (step if book.wanted else self.render)(book)
        self.tally["steps"] += len(self.steps)

    def chance(self, share):
        return self.random.random() < share

    def some(self, options, most):
        names = self.random.sample([*options], self.random.randint(0, most))
        return {name: self.random.choice(options[name]) for name in names}

    def new_word(self):
        first, second = divmod(next(self.numbers), 10)
        return f"{'bdfgklmnpr'[first % 10]}u{'bdfgklmnpr'[second]}ix"

    def new_path(self, suffix):
        return Path(f"{self.new_word()}.{suffix}").absolute()

    def new_sentence(self, kind=None):
        kind = self.random.randrange(len(SENTENCES)) if kind is None else kind
        words = [self.random.choice(each.split()) for each in SENTENCES[kind]]
        return Sentence(next(self.numbers), kind, words)

    def new_book(self, other=None):
        new = self.new_sentence
        text = [[[new(), new()], [new(2)]], [[new(), new()]]]
        # Two books share takes, but are not so alike that one would pass for the other.
        if other:
            text[1][0][0].words[-1] = "in the middle of quite another story."
        book = Book(self.new_path("txt"), text)
        book.write()
        self.steps.append(f"write {book.path.name}: {book.path.read_text(encoding='utf-8')!r}")
        return book

    def render(self, book):
        old, is_reset = book.wanted, not book.wanted or self.chance(0.12)
        given = self.some(OPTIONS, 2) if is_reset or self.chance(0.5) else {}
        if is_reset and self.chance(0.5):
            given["dialogue_voice"] = JOHN
        forget = [name for name in self.some(OPTIONS, 2) if name not in given and self.chance(0.3)]
        chapter = self.random.randint(1, len(book.text)) if self.chance(0.15) else None
        path = book.copy if book.copy and self.chance(0.7) else book.path
        new = deepcopy(old) or Wanted([], "")
        if is_reset:
            new.options, new.output, new.name = {}, None, path.stem
        new.text = deepcopy(book.text)
        new.options = {k: v for k, v in new.options.items() if k not in forget} | given
        output = None
        if new.output is None or self.chance(0.15):
            output = self.random.choice([self.new_path("wav"), *new.files])
        place = output or new.output
        if chapter and not output:
            place = place.with_stem(f"{place.stem} (chapters {chapter})")
        changes = {} if is_reset or place not in new.files else new.files[place].changes
        changes = {k: v for k, v in changes.items() if k not in (*given, *forget)}
        new.files[place] = File(new.settings | changes, chapter and [chapter], changes)
        if not chapter:
            new.output = new.own = place
        elif old and (old.voices != new.voices or place == old.own):
            # A trial of other voices leaves the finished book as it is, until it is rendered whole.
            new.own = None
        extras = {"output": output, "chapters": chapter and str(chapter), "forget": forget}
        extras = {name: value for name, value in extras.items() if value}
        extras |= {"reset": True} if old and is_reset else {}
        render = partial(zbook.render, gaps=GAPS, **TINY) if is_reset else zbook.render
        call = partial(render, path, **arguments(given), **extras)
        is_shrinking = chapter and old and place in old.files and place.exists()
        self.command(book, new, call, place, refusal=is_shrinking and "would leave out")

    def edit(self, book):
        # After several edits, not even a reader could tell which twin is the new one.
        # A book that was both moved and edited is known only if it has hardly changed.
        if book.text != book.wanted.text or self.workspace.job(book.job).source != str(book.path):
            return self.render(book)
        paragraphs = [paragraph for chapter in book.text for paragraph in chapter]
        sentences = [each for paragraph in paragraphs for each in paragraph]
        corrected = [each for each in sentences if each.id in book.wanted.corrected]
        sentence = self.random.choice(corrected if corrected and self.chance(0.6) else sentences)
        twin = replace(deepcopy(sentence), id=next(self.numbers))
        kind = self.random.choice(["word", "word", "twin", "twin", "chapter"])
        if kind == "word":
            near = [s for s in sentences if abs(sentences.index(s) - sentences.index(sentence)) < 2]
            sentence = self.random.choice(near)
            sentence.words[self.random.choice(EDITED[sentence.kind])] = self.new_word()
        elif kind == "twin":
            paragraph = self.random.choice(paragraphs)
            at = self.random.randint(0, len(paragraph))
            paragraph.insert(at, twin)
            own = [each for own in paragraphs for each in own]
            index = own.index(twin)
            # Beside its like, nothing shows which of the two is new.
            if sum(each.words == twin.words for each in own[max(index - 1, 0) : index + 2]) > 1:
                del paragraph[at]
                return None
        else:
            book.text.append([[twin if self.chance(0.5) else self.new_sentence()]])
        if book.copy:
            book.copy = book.copy.unlink()
        book.write()
        self.steps.append(f"edit {book.path.name}: {book.path.read_text(encoding='utf-8')!r}")
        return self.render(book) if self.chance(0.7) else None

    def move(self, book):
        if book.text != book.wanted.text:
            return self.render(book)
        path = self.new_path("txt")
        if self.chance(0.5):
            self.steps.append(f"copy {book.path.name} to {path.name}")
            book.copy = book.path.copy(path)
            return self.render(book)
        self.steps.append(f"move {book.path.name} to {path.name}")
        book.path, book.copy = book.path.rename(path), None
        return self.render(book) if self.chance(0.7) else None

    def retake(self, book):
        new, retaken = deepcopy(book.wanted), [each for each in book.reports if each.takes[1:]]
        report = self.random.choice([self.random.choice(book.reports), *retaken])
        place, keys = book.places[report.chunk], [path.stem for path in report.takes]
        if keys and self.chance(0.6 if len(keys) > 1 else 0.1):
            number = self.random.randint(1, len(keys))
            new.takes[place], how = keys[number - 1], {"take": number}
        else:
            new.takes[place], how = set(keys), {}
        self.revise(book, new, partial(zbook.retake, [report.chunk], book.job, **how))

    def correct(self, book):
        new = deepcopy(book.wanted)
        report, before = self.random.choice(book.reports), [*new.words()]
        start = sum(len(each.chunk.text.split()) for each in book.chunks[: report.chunk - 1])
        end = start + len(report.text.split())
        sentences = (each for chapter in new.text for own in chapter for each in own)
        slots = {(each.id, CORRECTED[each.kind]) for each in sentences}
        if not (own := [place for *_, place in before[start:end] if place in slots]):
            return
        place = self.random.choice(own)
        old = " ".join(word for word, _, at in before if at == place)
        words = " ".join(self.new_word() for _ in range(self.random.choice([1, 1, 2])))
        new.corrected[place[0]] = words
        spans = [each.span() for each in re.finditer(r"\S+", report.text)]
        spans = [span for span, (*_, at) in zip(spans, before[start:], strict=False) if at == place]
        text = report.text[: spans[0][0]] + words + report.text[spans[-1][1] :]
        is_alone = report.text.count(old) == 1 and old in report.text
        how = {"replace": (old, words)} if is_alone and self.chance(0.6) else {"text": text}
        self.revise(book, new, partial(zbook.retake, [report.chunk], book.job, **how))

    def pronounce(self, book):
        new = deepcopy(book.wanted)
        word = self.random.choice([w for w, *_ in new.words() if re.fullmatch("[a-z]+|Alice", w)])
        new.pronounced[word] = self.new_word()
        self.revise(book, new, partial(zbook.pronounce, word, new.pronounced[word], book.job))

    def undo(self, book):
        if not (book.wanted.corrected or book.wanted.pronounced):
            return self.correct(book)
        new, chosen = deepcopy(book.wanted), self.random.choice(zbook.corrections(book.job))
        if chosen.kind == "pronunciation":
            del new.pronounced[chosen.written]
        else:
            new.corrected = {k: v for k, v in new.corrected.items() if v != chosen.replacement}
        return self.revise(book, new, partial(zbook.undo, [chosen.number], book.job))

    def revise(self, book, new, call):
        self.command(book, new, call, new.own, refusal=new.is_freed and "were freed")

    def export(self, book):
        new, given = deepcopy(book.wanted), self.some(FILE_OPTIONS, 2)
        place = self.random.choice([self.new_path("wav"), *new.files])
        old = new.files.get(place, File(new.settings, None, {}))
        unspoken = {each.chapter for each in book.chunks if each.choice.state == "pending"}
        spoken = [number for number in range(1, len(new.text) + 1) if number not in unspoken]
        new.files[place] = File(
            old.settings | given, spoken if unspoken else None, old.changes | given
        )
        refusal = (new.is_freed and "were freed") or (
            unspoken and "not spoken yet|No chapter is finished|would leave out"
        )
        call = partial(zbook.export, book.job, output=place, **arguments(given))
        self.command(book, new, call, place, refusal)

    def delete(self, book):
        if written := [path for path in book.wanted.files if path.exists()]:
            path = self.random.choice(written)
            self.outputs.remove(path)
            self.command(book, book.wanted, partial(os.unlink, path))

    def resume(self, book):
        how = {"force": True} if book.wanted.is_freed and self.chance(0.6) else {}
        call = partial(zbook.resume, book.job, **how)
        self.command(book, deepcopy(book.wanted), call, book.wanted.own)

    def clean(self, book):
        new, refusal = deepcopy(book.wanted), None
        ways = [{}, {}, {"models": True}, {"old_takes": True}, {"old_takes": True}]
        ways += [{name: book.job} for name in ("free_takes", "remove")]
        how = self.random.choice([*ways, {"remove": book.job, "dry_run": True}])
        if "free_takes" in how:
            new.is_freed, refusal = True, "is not finished"
        if [*how] == ["remove"]:
            new = None
        may_go = set()
        if how.keys() & {"old_takes", "free_takes", "remove"} and "dry_run" not in how:
            is_old = "old_takes" in how
            keepers = [
                each
                for each in self.books
                if each.wanted and not each.wanted.is_freed and (is_old or each is not book)
            ]
            kept = {stored.content for each in keepers for stored in each.chunks}
            if not is_old:
                kept |= {place[-1] for each in keepers for place in each.wanted.takes}
            contents = self.workspace.takes.contents()
            may_go = {key for key in self.takes if contents[key] not in kept}
        self.command(book, new, partial(zbook.clean, **how), refusal=refusal, may_go=may_go)

    def command(self, book, new, call, writes=None, refusal=None, may_go=frozenset()):
        """Run a command, perhaps stopping it, and check that it did all of `new` or none of it."""
        shown = [getattr(each, "name", repr(each)) for each in call.args]
        usual = {"gaps", *TINY}
        shown += [
            f"{k}={getattr(v, 'name', v)!r}" for k, v in call.keywords.items() if k not in usual
        ]
        self.steps.append(f"{call.func.__name__}({', '.join(shown)})")
        function = self.random.choice(["", "", "transaction", *STOPS])
        stop = function, self.random.randint(1, STOPS[function])
        if call.func is zbook.clean:
            stop = self.random.choice([("_delete_rows", 1), ("", self.random.randint(1, 80))])
        outcomes, ending = [new], "finished"
        try:
            with stopping(*stop) if self.chance(self.stop_rate) else nullcontext():
                call()
        except KeyboardInterrupt:
            outcomes, ending = [new, book.wanted], "stopped"
            self.steps[-1] += f", stopped at call {stop[1]} of {stop[0] or 'any function'}"
        except zbook.ZbookError as error:
            self.steps[-1] += f", refused: {error}"
            outcomes, ending = [book.wanted], "refused"
            if self.has_lost_takes and "has no whole take" in str(error):
                outcomes = [new]
            elif not (refusal and re.search(refusal, str(error))):
                raise
        self.tally[call.func.__name__] += 1
        self.tally[ending] += 1
        self.check_takes(may_go if ending != "refused" else set())
        self.has_lost_takes |= bool(may_go) and ending == "stopped"
        self.check(book, outcomes, writes if ending == "finished" else None)

    def check_takes(self, may_go):
        """Check that no take is gone or changed, but for those whose removal was asked for."""
        paths = self.workspace.takes.folder.glob("*/*.flac")
        named = self.workspace.takes.contents()
        now = {path.stem: zlib.crc32(path.read_bytes()) for path in paths if path.stem in named}
        gone = {key for key, checksum in self.takes.items() if now.get(key) != checksum}
        assert gone <= may_go, "A take is gone."
        self.takes, self.gone = now, gone
        self.freed |= gone

    def check(self, book, outcomes, written):
        statuses = {each.job: each for each in zbook.status()}
        known = {each.job for each in self.books}
        book.job = book.job or next((job for job in statuses if job not in known), None)
        failures = []
        for wanted in outcomes:
            try:
                self.check_job(book, wanted, statuses.get(book.job))
                break
            except AssertionError as failure:
                failures.append(failure)
        else:
            raise ExceptionGroup("The job is not as it was asked for.", failures)
        for other in self.books:
            if other is not book:
                self.check_job(other, other.wanted, statuses.get(other.job))
        assert statuses.keys() == {each.job for each in self.books} - {None}
        for each in self.books:
            if each.wanted:
                self.check_files(each, statuses[each.job], written if each is book else None)
        outputs = set(Path.cwd().glob("*.wav"))
        assert self.outputs <= outputs, "An audiobook is gone."
        self.outputs = outputs

    def check_job(self, book, wanted, status):
        """Check a job against the model, and note what was seen."""
        assert (wanted is None) == (status is None)
        if wanted is None:
            book.wanted = book.job = None
            return
        job = self.workspace.job(book.job)
        options = {k: v for k, v in job.choices.items() if k in OPTIONS}
        lexicon = {"lexicon": str(Path("names.txt").absolute())} if "lexicon" in options else {}
        assert ("lexicon" in options, options) == (
            "lexicon" in wanted.options,
            wanted.options | lexicon,
        )
        assert (TINY | GAPS).items() <= job.choices.items()
        assert job.choices.get("output") == (wanted.output and str(wanted.output))
        assert job.metadata.title == wanted.settings["title"]
        voices = [f"piper:{each.voice.name}" for each in job.cast.values()]
        assert (*[*voices, None][:2], job.seed) == wanted.voices
        files = {each.target.path: as_file(each) for each in self.workspace.exports.of(job)}
        assert files == wanted.files
        # Speaking a freed job again gives it its takes back.
        assert job.is_freed <= wanted.is_freed
        corrections = sorted((c.replacement, c.is_used) for c in job.corrections)
        words = [*wanted.corrected.values(), *wanted.pronounced.values()]
        assert corrections == sorted((each, True) for each in words)
        chunks, reports = self.workspace.jobs.chunks(job), zbook.review(job.id, everything=True)
        shown = {each.chapter for each in reports}
        assert [(w, each.chapter) for each in reports for w in each.text.split()] == [
            (word, chapter) for word, chapter, _ in wanted.words() if chapter in shown
        ]
        places = self.check_words(wanted, chunks)
        takes = self.check_choices(wanted, chunks, places)
        book.wanted = replace(wanted, takes=takes, is_freed=job.is_freed)
        book.chunks, book.reports, book.places = chunks, reports, places

    def check_words(self, wanted, chunks):
        """Check what each chunk says, and return its place in the book by its number."""
        words, places = [*wanted.words()], {}
        said = (LEXICON if "lexicon" in wanted.options else {}) | wanted.pronounced
        assert [w for each in chunks for w in each.chunk.text.split()] == [w for w, *_ in words]
        for stored in chunks:
            text = stored.chunk.text
            own, words = words[: len(text.split())], words[len(text.split()) :]
            if not text.startswith("Chapter"):
                # An entry in small letters also matches a capital.
                expected = [said.get(w, said.get(w.lower(), w)) for w in letters(text)]
                assert letters(stored.chunk.spoken) == expected
            places[stored.number] = own[0][2], own[-1][2], stored.content
        return places

    def check_choices(self, wanted, chunks, places):
        """Check that each chunk has the take that was asked for, and return the model's takes."""
        takes = {
            place: ANY if isinstance(take, str) and take in self.gone else take
            for place, take in wanted.takes.items()
        }
        for stored in chunks:
            first, take = take_key(stored.content, 0), stored.choice.take
            place = places[stored.number]
            asked = takes.setdefault(place, ANY if first in self.freed else first)
            is_same = take not in asked if isinstance(asked, set) else asked in (take, ANY)
            if take in self.takes:
                assert is_same, f"Chunk {stored.number} has another take."
                takes[place] = take
            elif isinstance(asked, set):
                assert stored.retake.first_attempt, f"Chunk {stored.number} has lost its retake."
                assert not stored.retake.accepted_take
            elif asked != ANY and take is None:
                # It has yet to be settled, so what is stored must lead to that take.
                retake = stored.retake
                coming = retake.accepted_take or take_key(stored.content, retake.first_attempt)
                assert coming == asked, f"Chunk {stored.number} will get another take."
        return takes

    def check_files(self, book, status, written):
        wanted, states = book.wanted, {each.path: each.state for each in status.files}
        assert status.state != "running"
        for path in [path for path, state in states.items() if state == "current"]:
            is_fresh = path.read_bytes() == self.fresh_export(book, wanted.files[path])
            assert is_fresh, f"{path.name} is called current, but a fresh export differs."
            self.tally["files compared"] += 1
        for path in filter(None, [written, status.state == "done" and wanted.own]):
            # A job whose takes were freed stays done when its audiobook is moved away.
            fine = ("current", "missing") if wanted.is_freed else ("current",)
            assert states.get(path) in fine, f"{path.name} is not current."

    def fresh_export(self, book, file):
        """Return the bytes of an export with the model's settings, made from a copy of the job."""
        chunks = [each for each in book.chunks if each.chapter in (file.chapters or [each.chapter])]
        sound = [(each.chunk, each.choice.take, each.checksum) for each in chunks]
        key = repr([sorted(file.settings.items()), file.chapters, book.wanted.voices[:2], sound])
        if key not in self.fresh:
            settings, folder = file.settings, Path(f"fresh-{len(self.fresh)}").absolute()
            export = Export(
                Target(folder / "book.wav", "wav", split=False),
                Gaps(**GAPS),
                Mastering(settings["loudness"], settings["speed"]),
                Metadata(settings["title"], settings["author"], "en"),
                file.chapters,
            )
            with (
                closing(sqlite3.connect(":memory:", isolation_level=None)) as copy,
                closing(ChapterCache(folder)) as chapters,
            ):
                self.workspace.connection.backup(copy)
                workspace = Workspace.of(copy)
                write_export(
                    workspace, workspace.job(book.job), export, Spoken(), chapters, False, None
                )
            self.fresh[key] = export.target.path.read_bytes()
        return self.fresh[key]


def as_file(export):
    sound, tags = export.mastering, export.tags
    settings = {"speed": sound.speed, "loudness": sound.loudness}
    settings |= {"title": tags.title, "author": tags.author}
    return File(settings, export.chapters, export.changes)


def run_sequence(seed, tally):
    # Commands wait for the disk many times, which costs nothing in memory.
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(dir=memory) as folder, pytest.MonkeyPatch.context() as patch:
        engine = ShortTones()
        patch.chdir(folder)
        patch.setenv("ZBOOK_HOME", str(Path("home").absolute()))
        patch.setattr(engines, "open_engine", lambda name, options: engine)
        patch.setattr(cache, "master", quick_master if seed % 20 else master)
        with connect() as connection:
            user = User(seed, Workspace.of(connection), tally)
            try:
                user.run()
            except Exception as failure:
                failure.add_note("\n  ".join([f"Seed {seed}, after these steps:", *user.steps]))
                raise


def test_no_sequence_of_commands_loses_a_take_a_choice_or_a_file():
    tally = Counter()
    for seed in range(FIRST_SEED, FIRST_SEED + SEQUENCES):
        run_sequence(seed, tally)
    print(f"{SEQUENCES} sequences:", ", ".join(f"{n} {what}" for what, n in tally.most_common()))


def render(book, **options):
    return zbook.render(book, output="book.wav", gaps=GAPS, **TINY | options)


def texts():
    return [each.text for each in zbook.review(everything=True) if "Chapter" not in each.text]


def test_an_unspoken_twin_does_not_get_the_retake_of_another(engine, write_book):
    book = write_book("twins", "The cat sat.", "The cat sat.")
    with stopping("finish_jobs", 1), pytest.raises(KeyboardInterrupt):
        render(book, chapters="2")
    zbook.retake([4])
    render(book)
    first, second = zbook.review(everything=True)[1::2]
    assert first.take != second.take


def test_a_correction_at_the_end_of_a_book_outlasts_an_edit_beside_it(engine, write_book):
    render(write_book("tale", "The old cat came home. The grey cat went home."))
    zbook.retake([2], replace=("cat went", "dog went"))
    render(write_book("tale", "The old cat came home. The black cat went home."))
    assert texts() == ["The old cat came home. The black dog went home."]


def test_a_correction_stays_off_a_sentence_that_is_added_after_it(engine, write_book):
    first, last = "“Come here,” cried Alice again.", "A wet cat sat there, and then it went home."
    render(write_book("tale", f"{first} {last}"), max_seconds=20)
    zbook.retake([2], replace=("Alice", "Ann"))
    render(write_book("tale", f"{first} “Go,” said Alice again. {last}"))
    assert " ".join(texts()) == f"“Come here,” cried Ann again. “Go,” said Alice again. {last}"


def test_a_correction_of_the_last_of_many_like_lines_keeps_its_place(engine, write_book):
    said, cried = "“Come here,” said Alice again.", "“Come here,” cried Alice again."
    render(write_book("tale", f"{said} {said}", said))
    zbook.retake([len(zbook.review(everything=True))], text="“Come here,” said Ann again.")
    render(write_book("tale", f"{said} {said}", f"{cried} {said}"))
    assert " ".join(texts()) == f"{said} {said} {cried} “Come here,” said Ann again."


@pytest.mark.parametrize("repeats", [3, 30])
def test_a_correction_in_a_refrain_outlasts_an_edit_beside_it(engine, write_book, repeats):
    lines, middle = ["We row the boat."] * repeats, repeats // 2
    render(write_book("song", " ".join(lines)), max_seconds=20)
    edited = [*lines[:middle], "We row the ship.", *lines[middle + 1 :]]
    zbook.retake([2], text=" ".join(edited))
    lines[middle] = "We row a boat."
    render(write_book("song", " ".join(lines)), max_seconds=20)
    assert " ".join(texts()) == " ".join(lines).replace("a boat", "a ship")


def takes():
    return [each.take for each in zbook.review(everything=True) if "Chapter" not in each.text]


def test_a_retake_returns_to_its_own_place_when_its_twins_have_changed(engine, write_book):
    render(write_book("twins", *["The cat sat."] * 3))
    zbook.retake([2])
    zbook.retake([2], replace=("cat", "dog"))
    render(write_book("twins", *["The cat sat."] * 4))
    assert takes() == [1, 1, 1, 1]
    zbook.undo([1])
    assert takes() == [2, 1, 1, 1]


def test_a_retake_stays_in_its_sentence_when_another_opens_alike(engine, write_book):
    lines = ["“Come,” said Ann.", "“Come,” said Ben."]
    render(write_book("talk", " ".join(lines)), dialogue_voice=JOHN)
    zbook.retake([4])
    render(write_book("talk", " ".join([lines[0], "“Come,” said Cid.", lines[1]])))
    assert takes()[::2] == [1, 1, 2]
