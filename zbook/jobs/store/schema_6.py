"""Migrate 0.2.0's tables to those of a job that remembers its book."""

import json
import os
import sqlite3
from dataclasses import asdict, fields
from itertools import groupby
from pathlib import Path
from typing import Any

from sqlite_utils import Database

from zbook.engines.options import EngineOptions, Sampling
from zbook.jobs.addresses import content_key
from zbook.jobs.store.database import path_text
from zbook.jobs.store.files import stamp_of
from zbook.pipeline.book import Correction
from zbook.pipeline.plan.corrections import BookText, Change, corrections_for, numbered
from zbook.voices.builtin import BUILTIN_NAMES

Row = dict[str, Any]

_NEW_TABLES = """
    CREATE TABLE voices (
        job TEXT NOT NULL REFERENCES jobs,
        role TEXT NOT NULL,
        engine TEXT NOT NULL,
        name TEXT NOT NULL,
        profile BLOB NOT NULL,
        language TEXT NOT NULL,
        settings TEXT NOT NULL,
        PRIMARY KEY (job, role)
    );
    CREATE TABLE books (job TEXT PRIMARY KEY REFERENCES jobs, book BLOB NOT NULL);
    CREATE TABLE retakes (
        job TEXT NOT NULL REFERENCES jobs,
        content TEXT NOT NULL,
        sentence INTEGER,
        twin INTEGER NOT NULL,
        twins INTEGER NOT NULL,
        first_attempt INTEGER NOT NULL,
        accepted_take TEXT
    );
    CREATE TABLE exports (
        job TEXT NOT NULL REFERENCES jobs,
        key TEXT NOT NULL,
        upkeep TEXT NOT NULL,
        is_stale INTEGER NOT NULL,
        written TEXT NOT NULL,
        settings TEXT NOT NULL,
        cover BLOB,
        PRIMARY KEY (job, key)
    );
    CREATE TABLE shown (job TEXT PRIMARY KEY, time REAL NOT NULL);
    ALTER TABLE set_aside RENAME TO earlier_words;
    ALTER TABLE jobs ADD COLUMN digest TEXT;
    CREATE INDEX jobs_by_digest ON jobs (digest);
    CREATE INDEX jobs_by_source ON jobs (source);
    ALTER TABLE chapters ADD COLUMN is_chosen INTEGER NOT NULL DEFAULT 1;
    ALTER TABLE chunks ADD COLUMN first_attempt INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE chunks ADD COLUMN accepted_take TEXT;
    DROP INDEX idx_chunks_job_content;
    ALTER TABLE takes ADD COLUMN halves TEXT NOT NULL DEFAULT '[]'"""
_GAPS = {"chunk_ms": 300, "paragraph_ms": 700, "scene_ms": 1700, "chapter_ms": 2500}
_HEARD_BY_DEFAULT = ("zonos2", "zonos2-server", "server", "voxcpm2", "maya2")
_TELLING_CHARS = 10


def migrate(db: Database) -> None:
    for statement in _NEW_TABLES.split(";"):
        db.execute(statement)
    for job in list(db.query("SELECT * FROM jobs")):
        settings = json.loads(job["settings"])
        roles = {"": settings} | settings.get("roles", {})
        _move_voices(db, job, roles)
        corrections, is_spoken = _move_edits(db, job, settings, roles)
        _add_export(db, job, settings, is_current=job["finished"] and is_spoken)
        said = settings.get("pronunciations", {}).items()
        corrections += [Correction("pronunciation", written, spoken, 0) for written, spoken in said]
        kept = {
            name: settings[name] for name in ("seed", "check", "chars_per_second", "max_seconds")
        }
        kept |= {
            "choices": _choices(db, job, settings, roles),
            "lexicon_entries": settings.get("credit_readings", []),
            "corrections": [asdict(each) for each in numbered([], corrections, set())],
            "has_all_chapters": settings["whole_book"],
            "has_whole_lexicon": False,
        }
        db.execute("UPDATE jobs SET settings = ? WHERE id = ?", [json.dumps(kept), job["id"]])
    for table in "edits", "other_voices":
        db.execute(f"DROP TABLE {table}")
    for column in "finished", "voice_engine", "voice_name", "voice_profile":
        db.execute(f"ALTER TABLE jobs DROP COLUMN {column}")


def _move_voices(db: Database, job: Row, roles: dict[str, Row]) -> None:
    narrator = "", job["voice_engine"], job["voice_name"], job["voice_profile"], job["language"]
    others = db.execute("SELECT * FROM other_voices WHERE job = ?", [job["id"]]).fetchall()
    for voice in narrator, *(row[1:] for row in others):
        own = {
            name: roles[voice[0]][name] for name in ("options", "identity", "listen", "pace_key")
        }
        db.execute(
            "INSERT INTO voices VALUES (?,?,?,?,?,?,?)", [job["id"], *voice, json.dumps(own)]
        )


def _choices(db: Database, job: Row, settings: Row, roles: dict[str, Row]) -> Row:
    """Reconstruct an old job's non-default render options from its stored settings."""
    engine, name, target = job["voice_engine"], job["voice_name"], settings["target"]
    usual: Row = {"seed": 0, "check": True, "max_seconds": 40, "loudness": -18, "speed": 1, **_GAPS}
    usual |= {"format": "m4b", "split": False, "bitrate": None, "preset": None, "subtitles": None}
    usual |= {each.name: each.default for each in fields(EngineOptions) + fields(Sampling)}
    del usual["sampling"], usual["quant"]
    values = settings | target | settings["gaps"] | settings.get("mastering", {})
    # The empty name of a lexicon stands for the job's own copy.
    choices = {"language": job["language"], "lexicon": ""}
    engines = dict(db.execute("SELECT role, engine FROM voices WHERE job = ?", [job["id"]]))
    for role, own in roles.items():
        found = values | own["options"] | own["options"]["sampling"]
        choices |= {key: found[key] for key in usual if found.get(key, usual[key]) != usual[key]}
        if found["model_dir"]:
            choices["model_engine"] = engines[role]
    if settings["check"] and settings["listen"] != (engine in _HEARD_BY_DEFAULT):
        choices["listen"] = settings["listen"]
    if (engine, name) != ("server", "default") and not (
        engine == "piper" and name in BUILTIN_NAMES
    ):
        choices["voice"] = name if engine in _HEARD_BY_DEFAULT[:3] else f"{engine}:{name}"
    elif engine == "piper" and not name.startswith(job["language"][:2]):
        choices["voice"] = f"piper:{name}"
    if settings["whole_book"] or target["split"]:
        choices["output"] = target["path"]
    return choices


def _add_export(db: Database, job: Row, settings: Row, is_current: bool) -> None:
    target, query = settings["target"], "SELECT number FROM chapters WHERE job = ? ORDER BY number"
    chapters = None if settings["whole_book"] else [n for (n,) in db.execute(query, [job["id"]])]
    path = (
        Path(target["path"], f"*.{target['format']}") if target["split"] else Path(target["path"])
    )
    place = path_text(path.parent.resolve() / path.name)
    query = "SELECT DISTINCT path FROM outputs WHERE owner = ? AND target = ? ORDER BY path"
    files = [name for (name,) in db.execute(query, [job["id"], place]) if os.path.lexists(name)]
    audio = [name for name in files if name.endswith(f".{target['format']}")]
    query = "SELECT total(takes.seconds) FROM chunks JOIN takes ON key = take WHERE job = ?"
    written = {
        "output": os.fspath(Path(audio[0]).parent) if len(audio) > 1 else target["path"],
        "files": audio + [name for name in files if name not in audio],
        "stamps": {name: stamp_of(name) for name in audio},
        "seconds": db.execute(query, [job["id"]]).fetchone()[0],
        "fingerprint": None,
    }
    kept = {
        "target": target,
        "gaps": settings["gaps"],
        "mastering": settings.get("mastering", {}),
        "tags": {name: job[name] for name in ("title", "author", "language")}
        | json.loads(job["tags"]),
        "chapters": chapters,
    }
    key = f"{place} {chapters}" if target["split"] and chapters else place
    row = job["id"], key, not is_current, json.dumps(written), json.dumps(kept), job["cover"]
    db.execute("INSERT INTO exports VALUES (?, ?, 'required', ?, ?, ?, ?)", row)


def _move_edits(
    db: Database, job: Row, settings: Row, roles: dict[str, Row]
) -> tuple[list[Correction], bool]:
    """Apply `edits` rows to a job's chunks; return its corrections and whether none is pending."""
    seed, pace = settings["seed"], settings["chars_per_second"]
    edits = list(db.query("SELECT * FROM edits WHERE job = ? ORDER BY rowid", [job["id"]]))
    by_planned = {edit["planned"]: edit for edit in edits}
    chunks = list(db.query("SELECT * FROM chunks WHERE job = ? ORDER BY position", [job["id"]]))
    corrections = _corrections(db, job, chunks, edits)
    is_spoken, keep = True, "INSERT OR IGNORE INTO earlier_words VALUES (?, ?, ?, ?)"
    for chunk in chunks:
        edit, identity = (
            by_planned.get(chunk["spoken"], {}),
            roles[chunk["voice"] or ""]["identity"],
        )
        new = {name: edit[name] for name in ("first_attempt", "accepted_take") if edit}
        if spoken := edit.get("spoken"):
            db.execute(keep, [job["id"], identity, str(seed), chunk["spoken"]])
            new |= {"text": edit["text"] or chunk["text"], "spoken": spoken}
            new |= {"seconds": len(spoken) / pace, "content": content_key(spoken, identity, seed)}
        if new and not _has_its_take(db.conn, chunk | new):
            new, is_spoken = new | {"state": "pending", "take": None}, False
        elif not new and (first := _round_of(db.conn, chunk["take"])):
            new = {"first_attempt": first}  # It took the retake of another job.
        if new:
            db.table("chunks").update((job["id"], chunk["position"]), new)
    for planned in by_planned.keys() - {chunk["spoken"] for chunk in chunks}:
        edit, identity = by_planned[planned], settings["identity"]
        db.execute(keep, [job["id"], identity, str(seed), edit["spoken"] or planned])
        content = content_key(edit["spoken"] or planned, identity, seed)
        row = job["id"], content, edit["first_attempt"], edit["accepted_take"]
        db.execute("INSERT INTO retakes VALUES (?, ?, NULL, 0, 1, ?, ?)", row)
    return corrections, is_spoken


def _has_its_take(connection: sqlite3.Connection, chunk: Row) -> bool:
    """Return whether a chunk's chosen take exists and satisfies the user's latest retake."""
    query = """SELECT key, attempt FROM takes WHERE content = :content"""
    takes = dict(connection.execute(query, chunk))
    is_retaken = any(n >= chunk["first_attempt"] or n < 0 for n in takes.values())
    return chunk["take"] in takes and is_retaken and chunk["accepted_take"] in (None, chunk["take"])


def _round_of(connection: sqlite3.Connection, take: str | None) -> int:
    rows = connection.execute("SELECT attempt / 100 * 100 FROM takes WHERE key = ?", [take])
    return max([0, *(first for (first,) in rows)])


def _corrections(db: Database, job: Row, chunks: list[Row], edits: list[Row]) -> list[Correction]:
    """Return the corrections that lead from the book's own text to that of the job."""
    edits = [edit for edit in edits if edit["text"] is not None]
    corrections = [
        Correction("credits", edit["written"], edit["text"], start=0)
        for edit in edits
        if edit["in_chapter"] is None
    ]
    edits = [edit for edit in edits if edit["in_chapter"] is not None]
    numbers = {n for (n,) in db.execute("SELECT number FROM chapters WHERE job = ?", [job["id"]])}
    body = [chunk for chunk in chunks if edits and chunk["chapter"] in numbers]
    spaces = [" " if chunk["break_after"] == "chunk" else "\n\n" for chunk in body]
    texts = {edit["planned"]: edit["text"] for edit in edits}
    wanted = [f"{texts.get(c['spoken'], c['text'])}{s}" for c, s in zip(body, spaces, strict=True)]
    original = BookText(chunk["text"] + space for chunk, space in zip(body, spaces, strict=True))
    overlaid = {chunk["spoken"] for chunk in body}
    # A new plan wrote these into its chunks, so they are taken out again, the latest first.
    for edit in reversed([edit for edit in edits if edit["planned"] not in overlaid]):
        letters = BookText([edit["text"]]).letters
        starts = [
            original.starts[n] for n, t in enumerate(original.pieces) if t.strip() == edit["text"]
        ]
        if not starts and len(letters) >= _TELLING_CHARS and letters in original.letters:
            starts = [original.letters.index(letters)]
        if starts and edit["fits"]:
            original = BookText(
                original.changed(Change(at, edit["text"], edit["written"]) for at in starts)
            )
        else:
            corrections.append(Correction("text", edit["written"], edit["text"]))
    for is_changed, run in groupby(range(len(body)), lambda n: original.pieces[n] != wanted[n]):
        if is_changed and (places := list(run)):
            corrections += corrections_for(original, places[0], wanted[places[0] : places[-1] + 1])
    return corrections
