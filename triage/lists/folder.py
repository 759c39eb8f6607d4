"""What a folder holds: source files to inspect, or lists."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from triage import progress
from triage.errors import TriageError
from triage.io import bibliography
from triage.io.files import is_source_code
from triage.lists.table import Table
from triage.text import counted

MAX_BYTES = 1 << 20
_NOT_OURS = {"node_modules", "site-packages", "__pycache__"}
_LIST = re.compile(rf"({'|'.join(map(re.escape, bibliography.SUFFIXES))}|\.sarif|\.decl|\.ltl)(\.gz)?$")
_SHEET = re.compile(r"^(?!~\$).*\.(csv|tsv|xls[xmb]?|ods)(\.gz)?$")  # Excel's lock files start with ~$.


def lists_in(folder: Path) -> list[Path]:
    """Nothing if it is a tree of source code, which may well have some data or a bibliography too."""
    paths = sorted(filter(Path.is_file, files(folder))) if folder.is_dir() else []
    lists = {path for path in paths if _LIST.search(path.name.lower()) or _holds_papers(path)}
    if sum(map(is_source_code, paths)) >= max(len(lists), 1):
        return []
    return [path for path in paths if path in lists or _SHEET.match(path.name.lower())]


def _holds_papers(path: Path) -> bool:
    """Few suffixes tell a format. Only ASCII matters here, so any encoding will do but UTF-16."""
    if path.suffix.lower() not in (".txt", ".xml", ".ovd", ".cgi"):
        return False
    with path.open("rb") as file:
        start = file.read(1 << 14)
    head = start.decode(json.detect_encoding(start), "replace").replace("\r", "\n")
    return bool(bibliography.format_of(head)) or head.startswith("PT\t")


def read_code(path: Path) -> str | None:
    """A file's text, or None if it is too large, binary or not a plain file."""
    if not os.path.isfile(path) or path.stat().st_size > MAX_BYTES:  # noqa: PTH113  Never raises.
        return None
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    return None if "\0" in text else text


def read_folders(folders: Sequence[Path]) -> Table:
    """A file's id is its path below its folder or, if there are several, below their common one."""
    top = folders[0] if len(folders) == 1 else Path(os.path.commonpath([one.resolve() for one in folders]))
    roots = folders if len(folders) == 1 else [one.resolve() for one in folders]
    shown = top if len(folders) == 1 else Path(os.path.relpath(top))
    paths = sorted({path for root in roots for path in files(root)})
    texts = {}
    for number, path in enumerate(paths):
        progress.report("Reading source files", number / len(paths))
        # A session holds what it reads, and a folder's other files may be keys or data.
        if is_source_code(path) and not path.is_symlink() and (text := read_code(path)):
            texts[path] = text
    if not texts:
        raise TriageError(
            f"{folders[0]}: holds no source files, such as .py, .java or .c; list other things in a CSV file"
        )
    ids = [os.fsencode(path.relative_to(top).as_posix()).decode(errors="backslashreplace") for path in texts]
    left_out = counted(len(paths) - len(texts), "file")
    note = f"Left out {left_out}: not source code, empty, a link, or over {MAX_BYTES >> 20} MB."
    return Table(
        "files",
        ids,
        ids,
        list(texts.values()),
        [(shown / name).as_posix() for name in ids],
        {"lines": np.array([text.count("\n") for text in texts.values()], float)},
        notes=[note] if len(texts) < len(paths) else [],
    )


def files(folder: Path) -> Iterator[Path]:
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
