"""Joins the tapes of all processes into one CSV log, a chunk at a time."""

import gzip
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from triage import progress
from triage.io.files import replacing
from triage.record import tapes
from triage.record.agent import tape
from triage.record.agent.runners import OUTSIDE
from triage.record.names import TraceNames, event_names
from triage.record.recording import HEADER
from triage.text import counted

CUT_WORDS = ("trace-start", "trace-end", "object-start", "object-end")
TRACE_START, TRACE_END, OBJECT_START, OBJECT_END = 1, 2, 4, 8
_CUTS = {bits: " ".join(w for at, w in enumerate(CUT_WORDS) if bits >> at & 1) for bits in range(16)}


@dataclass
class Recorded:
    calls: int = 0
    cut: int = 0
    unheard: list[str] = field(default_factory=list)
    """The traces that miss calls because the recorder was disturbed."""
    tests: dict[str, str] = field(default_factory=dict)
    """For each trace, the id of the test that made it, or ""."""

    @property
    def warning(self) -> str:
        if not self.unheard:
            return ""
        where = f"{counted(len(self.unheard), 'trace')}, first {self.unheard[0]}"
        return (
            f"calls are missing from {where}: a profiler, the recursion limit or a full disk was in the way"
        )


class Lives:
    """In which traces each object of a process was used. Index 0 stands for no object."""

    def __init__(self, process: tapes.Process) -> None:
        size = 1 + max(
            int(max(r["object"].max(initial=0), r["result"].max(initial=0))) for r in process.chunks()
        )
        self.first_trace = np.full(size, -1, np.int32)
        self.shared = np.zeros(size, bool)
        self.survived = np.isin(np.arange(size), process.survivors)
        self.first_flags = np.zeros(size, np.int8)
        self.last_flags = np.zeros(size, np.int8)
        self.traces: dict[int, None] = {}
        for rows in process.chunks():
            self.traces |= dict.fromkeys(np.unique(rows["trace"]).tolist())
            objects = rows["object"]
            firsts = rows[np.unique(objects, return_index=True)[1]]
            firsts = firsts[self.first_trace[firsts["object"]] < 0]
            self.first_trace[firsts["object"]] = firsts["trace"]
            self.first_flags[firsts["object"]] = firsts["flags"]
            lasts = rows[::-1][np.unique(objects[::-1], return_index=True)[1]]
            self.last_flags[lasts["object"]] = lasts["flags"]
            self.shared[objects[rows["trace"] != self.first_trace[objects]]] = True

    def cuts(self, rows: NDArray[Any]) -> NDArray[Any]:
        objects, trace = rows["object"], rows["trace"]
        # The calls outside tests are not one stretch of time: a shared object misses its middle there.
        began_elsewhere = self.shared[objects] & ((trace != self.first_trace[objects]) | (trace == OUTSIDE))
        start = began_elsewhere | (self.first_flags[objects] == tape.NEEDS_CONSTRUCTOR)
        end = self.shared[objects] | self.survived[objects] | (self.last_flags[objects] == tape.IN_WITH)
        return np.where(objects > 0, start * OBJECT_START + end * OBJECT_END, 0)


def assemble(folder: Path, root: Path, output: Path) -> Recorded:
    recorded = Recorded()
    with (
        replacing(output) as scratch,
        scratch.open("wb") as file,
        # Without a name or a time in its header, the same calls make the same file.
        gzip.GzipFile("", "wb", 3, file, mtime=0) if output.suffix == ".gz" else file as log,
    ):
        log.write(HEADER.encode())
        for text in _texts(tapes.processes(folder), root, recorded):
            log.write(text.encode(errors="backslashreplace"))
    return recorded


def _texts(processes: list[tapes.Process], root: Path, recorded: Recorded) -> Iterator[str]:
    spelled, trace_names = event_names(processes), TraceNames(root)
    total = sum(process.calls.stat().st_size for process in processes) / tapes.ROW.itemsize
    for process in processes:
        if not process.calls.stat().st_size:
            continue
        lives = Lives(process)
        named = {trace: trace_names.new(process, trace) for trace in lives.traces}
        recorded.tests |= {named[trace]: process.tests.get(trace, process.started_in) for trace in named}
        recorded.cut += len(named.keys() - process.whole)
        recorded.unheard += [process.tests.get(trace, process.program) for trace in sorted(process.unheard)]
        traces = _cells(named)
        events = _cells({number: spelled[event] for number, event in process.events.items()})
        sites = defaultdict(str, _cells(process.sites))
        whole = np.array([*process.whole])
        for chunk in process.chunks():
            progress.report("Writing the log", recorded.calls / total)
            recorded.calls += len(chunk)
            # A long log is mostly loops, whose rows need spelling only once.
            rows, index = _distinct(chunk)
            cuts = (
                lives.cuts(rows) + TRACE_END * ~np.isin(rows["trace"], whole) + TRACE_START * process.forked
            )
            results = rows["result"]
            never_a_receiver = (results > 0) & (lives.first_trace[results.clip(0)] < 0)
            columns = (
                _spell(rows["trace"], traces.__getitem__),
                _spell(rows["event"], events.__getitem__),
                _spell(rows["object"], lambda number: str(number or "")),
                _spell(rows["thread"], str),
                _spell(rows["depth"], str),
                _spell(rows["site"], sites.__getitem__),
                _spell(np.where(never_a_receiver, tape.VALUE, results), _result),
                _spell(cuts, lambda bits: _CUTS[bits] + "\n"),
            )
            lines = np.array([*map(",".join, zip(*columns, strict=True))], object)
            yield "".join(lines[index].tolist())


def _distinct(rows: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """`np.unique(rows, return_inverse=True)` in some order, and many times faster."""
    words = rows.view((np.int64, rows.itemsize // 8))
    order = np.lexsort(words.T)
    new = np.ones(len(rows), bool)
    new[1:] = np.diff(words.T.take(order, axis=1)).any(axis=0)
    index = np.empty_like(order)
    index[order] = np.cumsum(new) - 1
    return rows[order[new]], index


def _result(code: int) -> str:
    return f"@{code}" if code > 0 else tape.RESULTS[-code]


def _spell(codes: NDArray[Any], spell: Callable[[int], str]) -> list[str]:
    distinct, index = np.unique(codes, return_inverse=True)
    spelled: list[str] = np.array([*map(spell, distinct.tolist())], object)[index].tolist()
    return spelled


def _cells(texts: Mapping[int, str]) -> dict[int, str]:
    quoted = {number: '"' + text.replace('"', '""') + '"' for number, text in texts.items()}
    return {n: text if set(text).isdisjoint(',"\r\n') else quoted[n] for n, text in texts.items()}


def reached_python(folder: Path) -> bool:
    return any(folder.glob("*.notes"))


def why_empty(folder: Path, packages: Sequence[str]) -> str:
    """Why no call was recorded, or "" if one was."""
    if any(folder.glob("*.calls")):
        return ""
    if not reached_python(folder):
        return "the command started no Python 3.11 or later that kept its PYTHONPATH (-I and -E drop it)"
    if packages:
        return (
            f"nothing public in {' or '.join(packages)} was called; --package takes the name that is imported"
        )
    return "nothing public in this project was called; run it in the project's folder, or give --package"
