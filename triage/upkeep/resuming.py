"""The same command again goes on with the same session."""

import glob
import itertools
import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from triage.errors import TriageError
from triage.ranking.prior import Prior
from triage.review.loop import Review
from triage.review.start import listing_digest
from triage.session import inputs
from triage.session.contents import About
from triage.session.file import SessionFile
from triage.traces.inputs import files
from triage.traces.reading import Reading

FOLDER = Path("sessions")
CHANGEABLE = ("target", "votes", "experts")
_PACKINGS = (".gz", ".bz2", ".xz", ".zst")


def session_for(traces: Sequence[Path], candidates: Sequence[Path]) -> Path:
    """The session that these inputs started, or else a free name after the first of them."""
    given = [*traces, *candidates]
    piped = any(str(path) == "-" or path.is_fifo() for path in given)
    stem = "stdin" if piped else _stem(given[0])[:60]
    # What comes through a pipe has no place, and is known by its content.
    content = _digests(traces) if piped else None
    unreadable = None
    for path in sorted(FOLDER.glob(f"{glob.escape(stem)}*.triage"), key=lambda path: len(path.name)):
        if path.stem == stem or (path.stem.startswith(f"{stem}-") and path.stem[len(stem) + 1 :].isdigit()):
            try:
                with closing(SessionFile.open(path)) as file:
                    about = About.read(file)
            except TriageError as error:
                unreadable = unreadable or error
                continue
            if (
                inputs.digests(about.history[0]) == content
                if piped
                else about.origin == inputs.origin(given, path)
            ):
                return path
    if unreadable:  # It may be the one, and to start afresh would hide that.
        raise unreadable
    names = (f"{stem}-{number}" if number > 1 else stem for number in itertools.count(1))
    return next(path for name in names if not os.path.lexists(path := FOLDER / f"{name}.triage"))


def _stem(path: Path) -> str:
    if path.is_dir():
        return path.resolve().name or "traces"
    return Path(path.stem).stem if path.suffix.lower() in _PACKINGS else path.stem


def _digests(traces: Sequence[Path]) -> set[str]:
    return inputs.digests(map(inputs.fingerprint, files(traces)))


def require_same_input(review: Review, traces: Sequence[Path], candidates: Sequence[Path]) -> None:
    about, session = review.contents.about, review.path
    others = f"`triage review {session}` goes on as it was, and --session NEW starts afresh"
    if candidates and listing_digest(candidates) != about.listing:
        raise TriageError(f"{candidates[0]}: not the list that {session} was started with. {others}")
    if traces:
        now, held = _digests(traces), inputs.digests(about.inputs)
        # The command that began a review still resumes it after `triage add`.
        if not any(now == inputs.digests(then) and now <= held for then in about.history):
            raise TriageError(
                f"the traces have changed since {session} read them. `triage add {session} --replace"
                f" {' '.join(map(str, traces))}` brings them in and keeps every answer; {others}"
            )


def require_same_choices(
    review: Review, settings: Mapping[str, Any], reading: Reading, prior: Prior | None
) -> None:
    """Options that shaped the candidates or the model cannot be changed, and are never silently ignored."""
    contents, wanted = review.contents, replace(review.settings, **settings)
    differing = [
        f"--{name.replace('_', '-')}"
        for name, value in vars(wanted).items()
        if name not in CHANGEABLE and value != getattr(review.settings, name)
    ]
    if reading not in (Reading(), contents.about.reading):
        differing.append("way of reading the traces")
    if prior is not None and contents.table is None and not _same(prior, contents.prior):
        differing.append("prior")
    if differing:
        raise TriageError(
            f"{review.path}: it was started with another {' and '.join(differing)}; leave that out to go on,"
            " or start afresh with --session NEW"
        )


def _same(one: Prior, other: Prior) -> bool:
    return (one.ranker, one.arrays.keys()) == (other.ranker, other.arrays.keys()) and all(
        np.array_equal(values, other.arrays[name], equal_nan=values.dtype.kind == "f")
        for name, values in one.arrays.items()
    )
