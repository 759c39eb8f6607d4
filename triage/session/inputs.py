"""Telling whether files are the ones that a session was made from, without storing where they are."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from triage import progress
from triage.errors import TriageError


class Input(NamedTuple):
    name: str
    digest: str
    path: str = ""
    """From the session's folder. Kept only by a session that holds a sample, to find the whole again."""


def fingerprint(path: Path) -> Input:
    progress.report(f"Reading {path.name}")
    with path.open("rb") as file:
        return Input(path.name, hashlib.file_digest(file, "sha256").hexdigest())


def digests(inputs: Iterable[Input]) -> set[str]:
    return {one.digest for one in inputs}


def find_again(inputs: Iterable[Input], session: Path) -> list[Path]:
    """The files of which the session holds a sample."""
    paths = []
    for one in inputs:
        paths.append(path := Path(os.path.normpath(session.resolve().parent / one.path)))
        if not path.is_file() or fingerprint(path).digest != one.digest:
            raise TriageError(
                f"{session}: it holds a sample of its traces, and {one.name} is gone or has changed;"
                f" name all of today's traces in `triage add {session} --replace TRACES`"
            )
    return paths


def relative(path: Path, session: Path) -> str:
    try:
        return Path(os.path.relpath(path.resolve(), session.resolve().parent)).as_posix()
    except ValueError:  # On another drive.
        return path.name


def origin(given: Iterable[Path], session: Path) -> str:
    """The same for the same command, also after the project's folder has moved."""
    places = sorted(relative(path, session) for path in given)
    return hashlib.sha256(os.fsencode("\0".join(places))).hexdigest()[:16]
