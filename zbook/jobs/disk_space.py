"""Check before a run that its takes and audiobooks will fit on their disks."""

import os
import shutil
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from zbook.errors import ZbookError
from zbook.jobs.store.workspace import Workspace
from zbook.jobs.write.export import cache_folder
from zbook.jobs.write.work import Work
from zbook.storage import file_bytes, size_text

# FLAC leaves speech at about half of its 16 bits, and some takes are made twice.
_TAKE_BYTES_PER_SAMPLE = 1.1
# For the database's log, and the files under way.
_SPARE_BYTES = 5 * 10**6


def require_disk_space(workspace: Workspace, works: list[tuple[Work, int]], samples: float) -> None:
    """Raise if a disk is too full for these jobs, each given with its sample rate.

    `samples` is how much sound is still to be spoken.
    """
    sizes = [(workspace.takes.folder, samples * _TAKE_BYTES_PER_SAMPLE + _SPARE_BYTES)]
    for work, rate in works:
        chunks, cache = work.chunks(workspace), cache_folder() / work.job.id
        cached = sum(map(file_bytes, cache.glob("*-packets")))
        for export in work.exports:
            edition = export.edition
            seconds = sum(edition.planned_seconds(q.chunk) for q in chunks if export.has(q.chapter))
            encoded = seconds * edition.encoding(rate, [0]).bytes_per_second
            sizes += [(cache, max(0, encoded - cached)), (export.target.path, encoded)]
    for folder, needed in _by_disk(sizes).items():
        disk = shutil.disk_usage(folder)
        # Some network shares give no size at all.
        if disk.total and needed > disk.free:
            raise ZbookError(
                f"This needs about {size_text(needed)} on the disk of {folder}, which has "
                f"{size_text(disk.free)} free. Make room: `zbook clean` shows what zbook holds."
            )


def _by_disk(sizes: Iterable[tuple[Path, float]]) -> Counter[Path]:
    """Sum (path, bytes) pairs by file system, each keyed by the first folder seen on it."""
    disks: dict[int, Path] = {}
    totals: Counter[Path] = Counter()
    for path, size in sizes:
        folder = next(filter(os.path.isdir, [path, *path.parents]))
        totals[disks.setdefault(folder.stat().st_dev, folder)] += round(size)
    return totals
