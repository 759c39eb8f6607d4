"""Source files to inspect, from a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from triage import progress
from triage.errors import TriageError
from triage.io.files import is_source_code
from triage.lists.table import Table
from triage.text import counted

MAX_BYTES = 1 << 20
_NOT_OURS = {"node_modules", "site-packages", "__pycache__"}


def read_code(path: Path) -> str | None:
    """A file's text, or None if it is too large, binary or not a plain file."""
    if not os.path.isfile(path) or path.stat().st_size > MAX_BYTES:  # noqa: PTH113  Never raises.
        return None
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    return None if "\0" in text else text


def read_folder(folder: Path) -> Table:
    paths = sorted(_files(folder))
    texts = {}
    for number, path in enumerate(paths):
        progress.report("Reading source files", number / len(paths))
        # A session holds what it reads, and a folder's other files may be keys or data.
        if is_source_code(path) and not path.is_symlink() and (text := read_code(path)):
            texts[path] = text
    if not texts:
        raise TriageError(
            f"{folder}: holds no source files, such as .py, .java or .c; list other things in a CSV file"
        )
    ids = [
        os.fsencode(path.relative_to(folder).as_posix()).decode(errors="backslashreplace") for path in texts
    ]
    left_out = counted(len(paths) - len(texts), "file")
    note = f"Left out {left_out}: not source code, empty, a link, or over {MAX_BYTES >> 20} MB."
    return Table(
        "files",
        ids,
        ids,
        list(texts.values()),
        [(folder / name).as_posix() for name in ids],
        {"lines": np.array([text.count("\n") for text in texts.values()], float)},
        notes=[note] if len(texts) < len(paths) else [],
    )


def _files(folder: Path) -> Iterator[Path]:
    """Without what is hidden or installed."""

    def fail(error: OSError) -> None:
        raise TriageError(f"{error.filename}: {error.strerror}")

    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = [
            name
            for name in folders
            if not (name.startswith(".") or name in _NOT_OURS or Path(parent, name, "pyvenv.cfg").exists())
        ]
        yield from (Path(parent, name) for name in names if not name.startswith("."))
