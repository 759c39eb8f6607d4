"""Fills in what a recording knows of its calls, from the words in its column `marks`.

`record/export.py` writes these words:

    swallowed        The call raised, and the project's code went on.
    cleanup          A fixture made the call, on an object that the project's code had dropped.
    replaced=close   A test replaced this method or function.
    base=db.Conn     The method comes from this base class.
    life=...         This links and orders the calls of an object that several traces share.
    waived           The test has the marker `triage_ignore`.
    injected         The test ran again, to make a call raise.
    fault=...        This call was owed when that one raised.
    injections       All such runs were made.
    package=sqlite3  `--package` named this.
    partial          Only some tests were chosen.
    stopped          The run ended before its last test.
    line=...         This is a digest of a site's line, which finds it again after an edit.
    lost=...         The recorder missed calls, so no check of the recording passes.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

import numpy as np

from triage.arrays import Ints, numbering
from triage.traces.log import NONE, Flag, Log, Recording
from triage.verbs import role_of


def with_language(log: Log) -> Log:
    """Return the log with its language and each call's role, if its sites are in Python files."""
    if not any(".py:" in site for site in log.sites):
        return log
    return replace(log, language="python", role=np.array([*map(role_of, log.names)], np.int8)[log.event])


def with_marks(log: Log, codes: Ints, cells: Sequence[str]) -> Log:
    """Return the log with the columns that the marks spell. `codes` has each call's index in `cells`."""
    said = [*map(_words, cells), _words("")]
    flags = [sum(flag for flag in Flag if str(flag.name).lower() in words) for words in said]
    columns: dict[str, Any] = {"flags": np.array(flags, np.int8)[codes]}
    for column, mark in ("double", "replaced"), ("base", "base"), ("fault", "fault"):
        columns[column], columns[f"{column}s"] = _coded([" ".join(words[mark]) for words in said], codes)
    # A life is spelled OBJECT.STRETCH.
    lives = ["".join(words["life"]).rpartition(".") for words in said]
    columns["life"], _ = _coded([name for name, _, _ in lives], codes)
    if columns["life"] is not None:
        stretches = [
            int(stretch) if stretch.isdecimal() and len(stretch) < 10 else 0 for *_, stretch in lives
        ]
        columns["stretch"] = np.array(stretches, np.int32)[codes]

    def all_values(mark: str) -> list[str]:
        return sorted({value for words in said for value in words[mark]})

    lines = {place: digest for digest, _, place in (line.partition("@") for line in all_values("line"))}
    partial, stopped = bool(all_values("partial")), bool(all_values("stopped"))
    recording = Recording(
        all_values("package"), all_values("lost"), partial, stopped, lines, bool(all_values("injections"))
    )
    return replace(log, **columns, recording=recording)


def _words(cell: str) -> defaultdict[str, list[str]]:
    """Return the values of each `mark=value` in a cell. A bare mark has an empty one."""
    found = defaultdict[str, list[str]](list)
    for word in cell.split():
        mark, _, value = word.partition("=")
        found[mark].append(unquote(value))
    return found


def _coded(texts: Sequence[str], codes: Ints) -> tuple[Ints | None, list[str]]:
    """Return a column and its distinct texts, from a text for each cell. It is None if all are empty."""
    number = numbering(dict.fromkeys(filter(None, texts)))
    column = np.array([number.get(text, NONE) for text in texts], np.int32)[codes] if number else None
    return column, [*number]
