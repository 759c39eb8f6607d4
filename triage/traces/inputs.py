"""From the paths that a user gives to plain files that can be read more than once."""

import atexit
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import TypeAlias
from urllib.parse import unquote

from triage import progress
from triage.errors import TriageError
from triage.io.input_file import CHUNK, MAX_BYTES, MAX_LINE, STANDARD_INPUT

Paths: TypeAlias = Iterable[str | os.PathLike[str]] | str | os.PathLike[str]

_NOT_TRACES = re.compile(
    r"^(?:readme|licen[cs]e)\b|^~\$|^_(?:SUCCESS$|(?:common_)?metadata$|committed_|started_)"
    r"|^labels\.csv$|\.(?:md|decls|triage|triage-journal)$",
    re.IGNORECASE,
)
# As Spark, Hadoop, Dask, Arrow, DuckDB and Hugging Face name the parts of one table.
_PART = re.compile(
    r"part-(?:[mr]-)?\d{5}|(?:(?:.*[._-])?(?:part|chunk|shard|batch|data)[._-]?\d.*"
    r"|.*\d-of-\d.*|[\da-f_-]+(?:\..*)?)"
    r"\.(?:parquet|parq|pq)$"
)


def files(paths: Paths) -> list[Path]:
    """Each file once: folders expanded, and `-` or a pipe copied to a file that lasts until exit."""
    given = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
    if not given:
        raise TriageError("no traces given: name a file, a folder, or - for standard input")
    found: dict[Path, Path] = {}
    for path in given:
        for file in _expanded(path):
            found.setdefault(file.resolve(), file)
    return list(found.values())


def partition(path: Path) -> tuple[Path, dict[str, str]]:
    """Return the folder of a file's table, and the columns that folders such as `day=3` give the file."""
    folder, cells = path.absolute().parent, {}
    while found := re.fullmatch(r"([^=]+)=(.*)", folder.name):
        cells[unquote(found[1])] = unquote(found[2]).replace("__HIVE_DEFAULT_PARTITION__", "")
        folder = folder.parent
    return folder, cells


def table_of(path: Path) -> Path:
    """Return the folder of the table that this file is a part of, or else the file."""
    folder, cells = partition(path)
    is_parquet = path.suffix.lower() == ".parquet"
    return (
        folder
        if _PART.match(path.name) or (is_parquet and (cells or (folder / "_SUCCESS").exists()))
        else path
    )


def _expanded(path: Path) -> list[Path]:
    if path == Path("-") or path.is_fifo() or path == Path("/dev/stdin"):
        return [_copied(path)]
    if not path.exists():
        raise TriageError(f"{path}: no such file or folder")
    if not path.is_dir():
        return [path]
    inside = [
        file
        for file in path.rglob("*")
        if file.is_file()
        and not _NOT_TRACES.search(file.name)
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    if not inside:
        raise TriageError(f"{path}: the folder holds no trace files")
    return sorted(inside, key=_numbers_in_order)


def _numbers_in_order(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.as_posix())


@cache
def _copied(pipe: Path) -> Path:
    standard = pipe == Path("-")
    if standard and (sys.stdin is None or sys.stdin.isatty()):
        raise TriageError("- stands for standard input, but nothing is piped in")
    folder = Path(tempfile.mkdtemp(prefix="triage-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    copy = folder / STANDARD_INPUT
    with nullcontext(sys.stdin.buffer) if standard else pipe.open("rb") as stream, copy.open("wb") as file:
        # Reading refuses a copy that is over the limit, so the rest need not be taken.
        unbroken = 0
        while file.tell() <= MAX_BYTES and (chunk := stream.read(CHUNK)):
            unbroken = 0 if any(mark in chunk for mark in b"\n\r}>") else unbroken + len(chunk)
            if unbroken > MAX_LINE:
                raise TriageError(f"{STANDARD_INPUT}: a line is over {MAX_LINE >> 20} MB long")
            file.write(chunk)
            progress.report(f"Reading {STANDARD_INPUT}")
    return copy
