"""Logs made from logs: joined, cut down, and as bytes."""

import json
from collections.abc import Collection, Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from triage.arrays import Ints, numbering, pack, ranges, unpack
from triage.traces.log import NONE, Log, Recording
from triage.traces.marks import with_language, with_marks
from triage.traces.names import respellings

_FIELDS = {field.name: field.default for field in fields(Log)}
_ZERO_IF_ABSENT = ("thread", "depth", "result", "unseen", "role", "flags", "stretch")
COLUMNS = {
    name: 0 if name in _ZERO_IF_ABSENT else NONE
    for name, default in _FIELDS.items()
    if default is None or name == "event"
}
"""The columns with a value for each event, and what stands in where one log of several lacks the column."""
CODED = {name: f"{name}s" for name in COLUMNS if f"{name}s" in _FIELDS}
"""The columns that hold indexes, each with its list of texts."""
_IN_FILE = " (in file "
_SMALL = ("result", "unseen", "role", "flags")
_TEXTS = ("names", "trace_names", *CODED.values())


def _columns(log: Log) -> dict[str, Any]:
    return {name: column for name in COLUMNS if (column := getattr(log, name)) is not None}


def join(logs: Sequence[Log]) -> Log:
    """The traces of one or more logs, one log after another, with all their names."""
    if len(logs) == 1:
        return logs[0]
    names = sorted({name for log in logs for name in log.names})
    name_codes = numbering(names)
    pieces = [_columns(log) | {"event": _recoded(log.event, log.names, name_codes)} for log in logs]
    texts: dict[str, Any] = {}
    for column, field in CODED.items():
        texts[field] = list(dict.fromkeys(text for log in logs for text in getattr(log, field)))
        codes = numbering(texts[field])
        for log, piece in zip(logs, pieces, strict=True):
            if column in piece:
                piece[column] = _recoded(piece[column], getattr(log, field), codes)
    lives = 0
    for piece in (piece for piece in pieces if "life" in piece):
        piece["life"] = np.where(piece["life"] == NONE, NONE, piece["life"] + lives)
        lives = max(lives, int(piece["life"].max(initial=NONE)) + 1)
    columns: dict[str, Any] = {}
    for name, empty in COLUMNS.items():
        if any(name in piece for piece in pieces):
            filled = [
                one[name] if name in one else np.full(len(one["event"]), empty, np.int8) for one in pieces
            ]
            columns[name] = np.concatenate(filled)
    return Log(
        names=names,
        trace_names=[name for log in logs for name in log.trace_names],
        starts=np.concatenate([[0], *(np.diff(log.starts) for log in logs)]).cumsum(),
        language=max(log.language for log in logs),
        recording=sum((log.recording for log in logs), Recording()),
        **columns,
        **texts,
    )


def _recoded(codes: Ints, texts: Sequence[str], new: dict[str, int]) -> Ints:
    return np.array([*(new[text] for text in texts), NONE], np.int32)[codes]


def respelled(log: Log, known: Collection[str]) -> Log:
    """Return the log with its events called as among the known names, where those differ."""
    if not (other := respellings(log.names, known)):
        return log
    spelled = [other.get(name, name) for name in log.names]
    return with_names(replace(log, names=spelled), sorted({*spelled}))


def with_names(log: Log, names: Sequence[str]) -> Log:
    """The same events, numbered by their places in `names`, which must hold all the log's own."""
    return replace(log, names=names, event=_recoded(log.event, log.names, numbering(names)))


def take(log: Log, rows: Ints, starts: Ints, trace_names: Sequence[str]) -> Log:
    """Return these events, as traces with these starts and names. Names and sites keep their codes."""
    columns = {name: column[rows] for name, column in _columns(log).items()}
    if log.life is not None:
        # An object of which some calls are left out is no longer seen whole.
        before = np.bincount(log.life + 1)
        whole = np.bincount(columns["life"] + 1, minlength=len(before)) == before
        columns["life"] = np.where(whole[columns["life"] + 1], columns["life"], NONE)
    return replace(log, starts=starts, trace_names=trace_names, **columns)


def select(log: Log, trace_numbers: Sequence[int] | Ints) -> Log:
    """Return these traces, in this order."""
    numbers = np.asarray(trace_numbers, np.int64)
    lengths = log.starts[numbers + 1] - log.starts[numbers]
    names = [log.trace_names[number] for number in numbers.tolist()]
    return take(log, ranges(log.starts[numbers], lengths), np.append(0, lengths.cumsum()), names)


def labelled(log: Log, path: Path) -> Log:
    """Add the file's name, without its folders, to each trace's, for files that reuse ids."""
    return replace(log, trace_names=[f"{name}{_IN_FILE}{path.name})" for name in log.trace_names])


def unlabelled(trace_name: str) -> str:
    """The id as its file spells it."""
    return trace_name.partition(_IN_FILE)[0]


def to_bytes(log: Log) -> bytes:
    about = {"language": log.language, "recording": asdict(log.recording)}
    texts = json.dumps({name: list(getattr(log, name)) for name in _TEXTS} | about).encode()
    # Fewer bytes to compress make saving several times faster.
    narrow = {
        name: column.astype(np.min_scalar_type(-int(column.max(initial=0)) - 1))
        for name, column in _columns(log).items()
    }
    return pack({"texts": np.frombuffer(texts, np.uint8), "starts": log.starts, **narrow})


def from_bytes(data: bytes) -> Log:
    arrays = unpack(data)
    columns: dict[str, Any] = {
        name: arrays[name].astype(np.int8 if name in _SMALL else np.int64 if name == "time" else np.int32)
        for name in COLUMNS
        if name in arrays
    }
    texts = json.loads(arrays["texts"].tobytes())
    if "recording" in texts:
        texts["recording"] = Recording(**texts["recording"])
        return Log(starts=arrays["starts"], **columns, **texts)
    # Sessions of versions 1 and 2 hold a recording's marks as its file spells them.
    marks = texts.pop("marks", ())
    log = with_language(Log(starts=arrays["starts"], **columns, **texts))
    return with_marks(log, arrays["mark"], marks) if marks else log
