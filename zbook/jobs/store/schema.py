"""These migrations make the tables. To change one, add another and raise `SCHEMA_VERSION`."""

import json
import os
import re
from collections import defaultdict
from pathlib import PurePath

from sqlite_utils import Database, Migrations

migrations = Migrations("zbook")


@migrations()
def create_jobs_and_takes(db: Database) -> None:
    db.execute("""
        CREATE TABLE jobs (
            id TEXT PRIMARY KEY,
            source TEXT NOT NULL,
            title TEXT NOT NULL,
            finished INTEGER NOT NULL,
            updated REAL NOT NULL,
            author TEXT,
            language TEXT NOT NULL,
            voice_engine TEXT NOT NULL,
            voice_name TEXT NOT NULL,
            settings TEXT NOT NULL,
            voice_profile BLOB NOT NULL,
            cover BLOB
        )""")
    db.execute("""
        CREATE TABLE chapters (
            job TEXT NOT NULL REFERENCES jobs,
            number INTEGER NOT NULL,
            title TEXT NOT NULL,
            PRIMARY KEY (job, number)
        )""")
    db.execute("""
        CREATE TABLE chunks (
            job TEXT NOT NULL REFERENCES jobs,
            position INTEGER NOT NULL,
            chapter INTEGER NOT NULL,
            content TEXT NOT NULL,
            state TEXT NOT NULL,
            take TEXT,
            fault TEXT,
            heard TEXT,
            seconds REAL NOT NULL,
            break_after TEXT NOT NULL,
            text TEXT NOT NULL,
            spoken TEXT NOT NULL,
            PRIMARY KEY (job, position)
        )""")
    db.table("chunks").create_index(["job", "content"])
    db.table("chunks").create_index(["job", "state"])
    db.execute("""
        CREATE TABLE takes (
            key TEXT PRIMARY KEY,
            content TEXT NOT NULL,
            attempt INTEGER NOT NULL,
            seconds REAL NOT NULL,
            ended INTEGER NOT NULL,
            marks TEXT NOT NULL,
            checksum INTEGER,
            UNIQUE (content, attempt)
        )""")
    db.execute("""
        CREATE TABLE verdicts (
            take TEXT NOT NULL REFERENCES takes ON DELETE CASCADE,
            checker TEXT NOT NULL,
            fault TEXT,
            damage REAL NOT NULL,
            heard TEXT,
            words TEXT NOT NULL,
            PRIMARY KEY (take, checker)
        )""")
    db.execute("""
        CREATE TABLE unfinished (
            take TEXT PRIMARY KEY,
            content TEXT NOT NULL,
            work BLOB NOT NULL
        )""")
    db.execute("CREATE TABLE splits (content TEXT PRIMARY KEY)")
    db.execute("""
        CREATE TABLE edits (
            job TEXT NOT NULL REFERENCES jobs,
            planned TEXT NOT NULL,
            text TEXT,
            spoken TEXT,
            first_attempt INTEGER NOT NULL,
            accepted_take TEXT,
            PRIMARY KEY (job, planned)
        )""")
    db.execute("""
        CREATE TABLE set_aside (
            job TEXT NOT NULL REFERENCES jobs,
            identity TEXT NOT NULL,
            seed TEXT NOT NULL,
            spoken TEXT NOT NULL,
            PRIMARY KEY (job, identity, seed, spoken)
        ) WITHOUT ROWID""")
    db.execute("""
        CREATE TABLE pace_samples (
            pace TEXT NOT NULL,
            take TEXT NOT NULL,
            chars INTEGER NOT NULL,
            seconds REAL NOT NULL,
            PRIMARY KEY (pace, take)
        )""")
    db.execute("CREATE TABLE set_paces (pace TEXT PRIMARY KEY, chars_per_second REAL NOT NULL)")
    db.execute("""
        CREATE TABLE outputs (
            owner TEXT NOT NULL,
            digest TEXT NOT NULL,
            path TEXT NOT NULL,
            PRIMARY KEY (owner, path, digest)
        )""")


@migrations()
def add_library_tags(db: Database) -> None:
    db.execute("ALTER TABLE jobs ADD COLUMN tags TEXT NOT NULL DEFAULT '{}'")


@migrations()
def add_other_voices(db: Database) -> None:
    db.execute("ALTER TABLE chunks ADD COLUMN voice TEXT")
    db.execute("ALTER TABLE chunks ADD COLUMN pause_ms INTEGER")
    db.execute("""
        CREATE TABLE other_voices (
            job TEXT NOT NULL REFERENCES jobs,
            role TEXT NOT NULL,
            engine TEXT NOT NULL,
            name TEXT NOT NULL,
            profile BLOB NOT NULL,
            language TEXT NOT NULL,
            PRIMARY KEY (job, role)
        )""")


@migrations()
def add_targets_of_outputs(db: Database) -> None:
    """Add and fill `outputs.target`, which groups the chapter files of one audiobook."""
    db.execute("ALTER TABLE outputs ADD COLUMN target TEXT")
    db.execute("UPDATE outputs SET target = path")
    targets = {
        job: os.path.realpath(json.loads(settings)["target"]["path"])
        for job, settings in db.execute("SELECT id, settings FROM jobs")
    }
    titles = {row[:2]: row[2] for row in db.execute("SELECT job, number, title FROM chapters")}
    numbered, chapters = defaultdict(list), []
    for owner, name in db.execute("SELECT DISTINCT owner, path FROM outputs").fetchall():
        path = PurePath(name)
        if name != targets.get(owner) and (parts := re.fullmatch(r"(\d{3,})( .+)?", path.stem)):
            number, target = int(parts[1]), str(path.with_name(f"*{path.suffix}"))
            numbered[owner, target, number].append(name)
            title = titles.get((owner, number))
            if title is not None and (
                str(path.parent) == targets[owner] or _is_named_after(parts[2] or "", title)
            ):
                chapters.append((owner, target, number))
    for owner, target, number in chapters:
        for name in numbered.pop((owner, target, number), ()):
            query = "UPDATE outputs SET target = ? WHERE owner = ? AND path = ?"
            db.execute(query, [target, owner, name])
            chapters += [(owner, target, number - 1), (owner, target, number + 1)]


def _is_named_after(name: str, title: str) -> bool:
    """Return whether a file's name is this title, less some marks and perhaps its end."""
    name, title = (re.sub(r"\W", "", text) for text in (name, title))
    return title.startswith(name) if name else not title


@migrations()
def add_places_of_edits(db: Database) -> None:
    """Add and fill columns of `edits` for the original text and chapter of each edit."""
    for column in "written TEXT", "in_chapter INTEGER", "fits INTEGER NOT NULL DEFAULT 1":
        db.execute(f"ALTER TABLE edits ADD COLUMN {column}")
    db.execute("UPDATE edits SET written = planned, in_chapter = -1")
    rows = db.execute("""
        SELECT chunks.text, chunks.chapter, edits.job, planned
        FROM chunks JOIN edits ON edits.job = chunks.job AND planned = chunks.spoken""")
    query = "UPDATE edits SET written = ?, in_chapter = ? WHERE job = ? AND planned = ?"
    db.conn.executemany(query, rows.fetchall())


@migrations()
def remember_books(db: Database) -> None:
    from zbook.jobs.store.schema_6 import migrate

    migrate(db)
