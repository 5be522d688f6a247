"""Render one book, or a shelf of them."""

from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from zbook.api import StrPath, absolute
from zbook.api.batches import Batch
from zbook.api.drafts import Draft, check_listening
from zbook.api.editions import GapChanges, TagChanges, Wishes
from zbook.api.library import Library
from zbook.api.narrator import Casting
from zbook.api.planning import Planner
from zbook.api.sampling import plan_sample
from zbook.api.scripts import with_voice_files
from zbook.api.shelf import Shelf, find_books
from zbook.api.speech import say_plan
from zbook.engines.options import EngineOptions
from zbook.errors import UsageError
from zbook.jobs.cluster import check_address
from zbook.jobs.job import Job
from zbook.jobs.locks import lock_cleaning
from zbook.jobs.needs import release_set_aside, set_aside
from zbook.jobs.outputs import Outputs
from zbook.jobs.progress import OnProgress
from zbook.jobs.results import Result
from zbook.jobs.run import finish_jobs
from zbook.jobs.status import job_id_for
from zbook.jobs.workspace import Workspace, open_workspace
from zbook.pipeline.book import Book
from zbook.pipeline.export import output_paths
from zbook.pipeline.master import Mastering
from zbook.pipeline.read import kept_kinds, read_book
from zbook.pipeline.read.language import require_language
from zbook.pipeline.stitch import Gaps


def render(
    books: StrPath | Iterable[StrPath],
    *,
    voice: StrPath | None = None,
    dialogue_voice: StrPath | None = None,
    output: StrPath | None = None,
    format: str | None = None,
    split: bool = False,
    bitrate: int | None = None,
    preset: str | None = None,
    subtitles: str | None = None,
    loudness: float | None = None,
    speed: float | None = None,
    tags: TagChanges | None = None,
    chapters: str | None = None,
    keep: Collection[str] = (),
    language: str | None = None,
    lexicon: StrPath | None = None,
    chars_per_second: float | None = None,
    max_seconds: float = 40,
    gaps: GapChanges | None = None,
    options: EngineOptions | None = None,
    seed: int = 0,
    check: bool = True,
    listen: bool | None = None,
    sample: bool = False,
    cluster: str | None = None,
    force: bool = False,
    progress: OnProgress | None = None,
) -> list[Result]:
    """Turn books into audiobooks, speaking only the chunks that have no take yet.

    A folder stands for the books in it. Every book, the voice and every output are checked before
    the first word is spoken, and one bad book of several stops no other. With `sample`, only half
    a minute of each book is spoken, and no job is made or changed.
    """
    if cluster is not None:
        if sample:
            raise UsageError("--sample is spoken here, so it does not go with --cluster.")
        check_address(cluster)
    shelf = find_books(books, lexicon)
    wishes = Wishes(output, format, split, bitrate, preset, subtitles, gaps, loudness, speed, tags)
    planner = Planner(voice, options, lexicon, chars_per_second, max_seconds, dialogue_voice)
    with closing(Batch(len(shelf.books), alone=shelf.is_one_book)) as batch:
        order = _Order(
            shelf, batch, wishes, planner, voice, dialogue_voice, options,
            chapters, keep, language, seed, check, listen, force,
        )  # fmt: skip
        if not shelf.is_one_book:
            order.check_options()
        if sample:
            return order.speak_samples(progress)
        with open_workspace() as workspace:
            jobs = order.save_jobs(workspace)
            return batch.finish(
                jobs,
                lambda: finish_jobs(
                    workspace,
                    jobs,
                    order.casting.open_engine,
                    force=force,
                    progress=progress,
                    cluster=cluster,
                ),
            )


@dataclass
class _Order:
    """What one command asks for. Whatever fails outside `batch.trying` is the command's fault."""

    shelf: Shelf
    batch: Batch
    wishes: Wishes
    planner: Planner
    voice: StrPath | None
    dialogue_voice: StrPath | None
    options: EngineOptions | None
    chapters: str | None
    keep: Collection[str]
    language: str | None
    seed: int
    check: bool
    listen: bool | None
    force: bool

    @cached_property
    def casting(self) -> Casting:
        return Casting(self.voice, self.options)

    def check_options(self) -> None:
        """Refuse once what would fail for every book."""
        check_listening(self.check, self.listen)
        kept_kinds(self.keep)
        self.wishes.check_for_shelf(len(self.shelf.books))
        stated = None if self.language is None else require_language(self.language)
        self.planner.rehearse(self.chapters, stated)

    def speak_samples(self, progress: OnProgress | None) -> list[Result]:
        drafts, shared, titles = [], not self.shelf.is_one_book, Counter[str]()
        for path in self.batch.each("Planning", self.shelf.books):
            with self.batch.trying(path):
                paced = plan_sample(self.planner, self._read(path), self.chapters)
                target = self.wishes.sample_target(paced.plan.metadata, shared=shared)
                titles[name := target.path.stem.casefold()] += 1
                if titles[name] > 1:
                    stem = f"{target.path.stem} ({titles[name]})"
                    target = replace(target, path=target.path.with_stem(stem))
                drafts.append(Draft(path, paced, target, *self._sound))
        results = []
        for draft, job in self._cast(drafts):
            with self.batch.trying(draft.source):
                results.append(say_plan(draft.plan, job, self.casting, self.force, progress))
        return self.batch.conclude(results)

    def save_jobs(self, workspace: Workspace) -> list[Job]:
        library, drafts = self._library(workspace), list[Draft]()
        for path in self.batch.each("Planning", self.shelf.books):
            with self.batch.trying(path):
                drafts.append(self._draft(workspace, library, path))
            if len(drafts) == 1 and self.voice is not None and not self.shelf.is_one_book:
                self._require_model(drafts[0])
        _refuse_shared_outputs(drafts)
        jobs = []
        for draft, job in self.batch.each("Saving", self._cast(drafts)):
            with self.batch.trying(draft.source):
                _save(workspace, job, draft)
                jobs.append(job)
        return jobs

    @property
    def _sound(self) -> tuple[Gaps, Mastering]:
        return self.wishes.change_gaps(Gaps()), self.wishes.change_mastering(Mastering())

    def _read(self, path: Path) -> Book:
        book = with_voice_files(read_book(path, self.language, keep=self.keep), path)
        return replace(book, metadata=self.wishes.change_tags(book.metadata))

    def _library(self, workspace: Workspace) -> Library | None:
        output = self.wishes.output
        if self.shelf.is_one_book or (output is None and not self.shelf.has_folder):
            return None
        return Library(absolute(output or "."), workspace.connection)

    def _draft(self, workspace: Workspace, library: Library | None, path: Path) -> Draft:
        book, job_id, chapters = self._read(path), job_id_for(path), self.chapters
        self.batch.lock(path, job_id)
        earlier = workspace.queue.load(job_id)
        paced = self.planner.plan(book, chapters, job_id)
        named = book.metadata
        if chapters is not None and not (self.wishes.split or self.wishes.preset):
            # Under the book's own name, a few chapters would replace the whole audiobook.
            named = replace(named, title=f"{named.title[:50]} (chapters {chapters.strip()})")
        target = self.wishes.target(named, shared=not self.shelf.is_one_book)
        if library:
            target = library.place(job_id, named, target)
        titles = [(chapter.number, chapter.title) for chapter in paced.plan.chapters]
        paths = output_paths(target, book.metadata.title, titles, chapters is None)
        Outputs(workspace.connection, job_id, target, force=self.force).reserve(paths)
        return Draft(path, paced, target, *self._sound, chapters is None, earlier)

    def _cast(self, drafts: list[Draft]) -> list[tuple[Draft, Job]]:
        casting, voiced, cast = self.casting, [], []
        for draft in drafts:
            with self.batch.trying(draft.source):
                casting.narrator_voice(draft.plan.metadata.language)
                voiced.append(draft)
        narrators = {casting.narrator_voice(draft.plan.metadata.language) for draft in voiced}
        if len(narrators) == 1 and not self.shelf.is_one_book:
            self._require_model(voiced[0])
        for draft in self.batch.each("Checking", voiced):
            with self.batch.trying(draft.source):
                cast.append((draft, draft.to_job(casting, self.seed, self.check, self.listen)))
        return cast

    def _require_model(self, draft: Draft) -> None:
        """That of the voices which all books share."""
        names = [] if self.dialogue_voice is None else [str(self.dialogue_voice)]
        self.casting.cast(draft.plan.metadata.language, names, draft.paced.engines, draft.earlier)


def _save(workspace: Workspace, job: Job, draft: Draft) -> None:
    with lock_cleaning():
        if draft.earlier and not draft.whole_book:
            set_aside(workspace.connection, draft.earlier)
        workspace.queue.save(job, draft.plan.chapters, draft.paced.lexicon)
        if draft.whole_book:
            release_set_aside(workspace.connection, job)


def _refuse_shared_outputs(drafts: list[Draft]) -> None:
    sources: dict[str, Path] = {}
    for draft in drafts:
        # A Mac's disk does not tell upper case from lower.
        other = sources.setdefault(str(draft.target.path).casefold(), draft.source)
        if other != draft.source:
            raise UsageError(
                f"{other} and {draft.source} would both be written to {draft.target.path}. "
                "Render them one at a time, each with its own -o."
            )
