"""Joins the tapes of all processes into one CSV log, a chunk at a time."""

import gzip
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from triage import progress
from triage.io.files import replacing
from triage.record import layout, tapes
from triage.record.lives import Lives, Rows
from triage.record.recording import COLUMNS
from triage.text import counted

OUTSIDE_TESTS = "(outside tests)"
CUT_WORDS = ("trace-start", "trace-end", "object-start", "object-end")
TRACE_START, TRACE_END, OBJECT_START, OBJECT_END = 1, 2, 4, 8
_CUTS = {bits: " ".join(w for at, w in enumerate(CUT_WORDS) if bits >> at & 1) for bits in range(16)}


@dataclass
class Recorded:
    calls: int = 0
    cut: int = 0
    lost: list[str] = field(default_factory=list)
    """Where calls are missing because the recorder was disturbed."""
    tests: dict[str, str] = field(default_factory=dict)
    """For each trace, the name of the test that made it, or ""."""
    waived: set[str] = field(default_factory=set)
    marks: list[str] = field(default_factory=list)
    """Those that hold for the whole recording."""
    taken: Counter[str] = field(default_factory=Counter)

    @property
    def warning(self) -> str:
        if not self.lost:
            return ""
        where = f"{counted(len(self.lost), 'trace')}, first {self.lost[0]}"
        return (
            f"calls are missing from {where}: a profiler, the recursion limit or a full disk was in the way"
        )

    def new_trace(self, process: tapes.Process, trace: int) -> str:
        name = process.tests.get(trace) or (OUTSIDE_TESTS if process.tests else process.program)
        name = f"{process.started_in} > {name}" if process.started_in else name
        self.taken[name] += 1
        name = name if self.taken[name] == 1 else f"{name} #{self.taken[name]}"
        self.tests[name] = process.started_in or process.tests.get(trace, "")
        self.cut += trace not in process.whole
        return name


def assemble(folder: Path, output: Path) -> Recorded:
    processes = tapes.processes(folder)
    recorded = Recorded(waived={test for process in processes for test in process.waived})
    for process in processes:
        lost = (process.started_in or process.tests.get(trace, process.program) for trace in process.unheard)
        recorded.lost += sorted({*lost} - recorded.waived)
    recorded.lost += [] if (folder / layout.WHOLE).exists() else ["the one that ran when the disk was full"]
    recorded.marks = [
        f"package={name}" for name in json.loads((folder / "project.json").read_text())["packages"]
    ]
    recorded.marks += [f"lost={quote(name)}" for name in recorded.lost[:3]]
    processes = [process for process in processes if process.calls.exists()]
    total = sum(process.calls.stat().st_size for process in processes) / tapes.ROW.itemsize
    with (
        replacing(output) as scratch,
        scratch.open("wb") as file,
        # Without a name or a time in its header, the same calls make the same file.
        gzip.GzipFile("", "wb", 3, file, mtime=0) if output.suffix == ".gz" else file as log,
    ):
        log.write(COLUMNS + b",holder,marks,class,owner\n")
        for number, process in enumerate(processes):
            writer = _Writer(process, number, recorded)
            for calls, _ in process.chunks():
                progress.report("Writing the log", recorded.calls / total)
                recorded.calls += len(calls)
                log.write(writer.text(calls).encode(errors="backslashreplace") if len(calls) else b"")
    return recorded


class _Writer:
    """Spells the calls of one process."""

    def __init__(self, process: tapes.Process, number: int, recorded: Recorded) -> None:
        self.process, self.lives = process, Lives(process)
        self.number = crc32(repr([number, *process.tests.values()]).encode())
        """Tells its objects from those of other processes, in other recordings too."""
        named = {trace: recorded.new_trace(process, trace) for trace in self.lives.traces}
        self.traces, self.sites = _cells(named), _cells(process.sites)
        self.lineages = _cells({number: " ".join(one.lineage) for number, one in process.classes.items()})
        self.marks = {
            trace: recorded.marks + ["waived"] * (recorded.tests[name] in recorded.waived)
            for trace, name in named.items()
        }
        self.stretches = np.full(1, -1)
        """The trace of each run of calls. That outside the tests has many, between theirs."""
        self.born = np.zeros(len(self.lives.kind), np.int64)
        """The stretch of each object's first call."""

    def text(self, calls: Rows) -> str:
        changes = np.diff(calls["trace"], prepend=self.stretches[-1]) != 0
        stretch = len(self.stretches) - 1 + np.cumsum(changes)
        self.stretches = np.concatenate([self.stretches, calls["trace"][changes]])
        calls["trace"] = stretch
        new = np.flatnonzero(self.born[calls["object"]] == 0)[::-1]
        self.born[calls["object"][new]] = stretch[new]
        # A long log is mostly loops, whose rows need spelling only once.
        rows, index = _distinct(calls)
        columns, marks = self._columns(rows), self._marks(rows)
        lines = np.array([*map(",".join, zip(*columns, strict=True))], object)
        written = (lines + "," + np.array(marks, object) + ",,\n")[index]
        # What holds for an object is said once for each of its events, so that no filter loses it.
        at = np.unique(index, return_index=True)[1]
        order = np.argsort(at)
        keys = np.column_stack([rows[name][order] for name in ("trace", "object", "event", "event")])
        firsts = order[np.unique(_distinct(keys.view("i4,i4,i4,i4").ravel())[1], return_index=True)[1]]
        objects, lives = rows["object"][firsts], self.lives
        described = np.column_stack(
            [self.stretches[rows["trace"][firsts]], lives.kind[objects], rows["event"][firsts], objects]
        )
        described[:, -1] *= np.isin(objects, [*lives.replaced])
        told = zip(firsts.tolist(), described.tolist(), lives.owner[objects].tolist(), strict=True)
        describe = cache(self._description)
        written[at[firsts]] = [
            f"{lines[row]},{describe(marks[row], *call)},{owner or ''}\n" for row, call, owner in told
        ]
        return "".join(written.tolist())

    def _description(self, marks: str, trace: int, kind: int, event: int, patched: int) -> str:
        """The cells for the marks and the class. `patched` is the object, if a test has patched it."""
        words = [marks, *self.marks[trace], self._base(kind, event)]
        words += [f"replaced={name}" for name in self.lives.replaced_methods(kind, patched, trace)]
        words += [f"replaced=.{quote(name)}" for name in sorted(self.lives.functions.get(trace, ()))]
        return f"{' '.join(filter(None, words))},{self.lineages[kind]}"

    def _base(self, kind: int, event: int) -> str:
        """The mark for a method that its class has from a base."""
        module, owner, function = self.process.events[event]
        if not owner or (described := self.process.classes.get(kind)) is None:
            return ""
        definer = f"{module}.{owner}"
        base = definer if function == "__init__" else described.declaring(function.partition(".")[0])
        inherited = base and base.rpartition(".")[2] != described.naming(definer).rpartition(".")[2]
        return f"base={quote(base)}" if inherited else ""

    def _columns(self, rows: Rows) -> list[list[str]]:
        lives, process = self.lives, self.process
        objects, results, flags = rows["object"], rows["result"], rows["flags"]
        traces = self.stretches[rows["trace"]]
        start, end = lives.unseen(rows, rows["trace"] != self.born[objects])
        cuts = OBJECT_START * start + OBJECT_END * end + TRACE_START * process.forked
        cuts += TRACE_END * ~np.isin(traces, [*process.whole])
        never_a_receiver = (results > 0) & (lives.first["event"][results.clip(0)] == 0)
        kinds = np.where(flags & layout.BASE_CONSTRUCTS, 0, lives.kind[objects]).astype(np.int64)
        first = (objects > 0) & np.all(
            [rows[n] == lives.first[n][objects] for n in ("event", "site")], axis=0
        )
        return [
            _spell(traces, self.traces.__getitem__),
            _spell(kinds << 32 | rows["event"], lambda both: self._event(*divmod(both, 1 << 32))),
            _spell(objects, lambda number: str(number or "")),
            _spell(rows["thread"], str),
            _spell(rows["depth"], str),
            _spell(rows["site"], self.sites.__getitem__),
            _spell(np.where(never_a_receiver, layout.VALUE, results), _result),
            _spell(cuts, _CUTS.__getitem__),
            _spell(
                np.where(first, lives.holder[objects], flags >> layout.HOLDER_SHIFT), self.sites.__getitem__
            ),
        ]

    def _event(self, kind: int, event: int) -> str:
        """A method is named after its object's class, which no new base class or mixin changes."""
        module, owner, function = self.process.events[event]
        described = self.process.classes.get(kind)
        derived = owner and described and described.naming(f"{module}.{owner}")
        return _cell(f"{derived or owner or module}.{function}")

    def _marks(self, rows: Rows) -> list[str]:
        objects, flags = rows["object"], rows["flags"]
        cleanup = (flags & layout.IN_FIXTURE > 0) & self.lives.dropped[objects]
        words = ("", "swallowed", "cleanup", "swallowed cleanup")
        marks = _spell((flags & layout.SWALLOWED > 0) + 2 * cleanup, words.__getitem__)
        for row in np.flatnonzero(self.lives.followed[objects]).tolist():
            marks[row] = f"life={self.number}.{objects[row]}.{rows['trace'][row]} {marks[row]}".strip()
        return marks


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
    return f"@{code}" if code > 0 else layout.RESULTS[-code]


def _spell(codes: NDArray[Any], spell: Callable[[int], str]) -> list[str]:
    distinct, index = np.unique(codes, return_inverse=True)
    spelled: list[str] = np.array([*map(spell, distinct.tolist())], object)[index].tolist()
    return spelled


def _cell(text: str) -> str:
    return text if set(text).isdisjoint(',"\r\n') else '"' + text.replace('"', '""') + '"'


def _cells(texts: Mapping[int, str]) -> dict[int, str]:
    """By number, and empty for any other."""
    return defaultdict(str, {number: _cell(text) for number, text in texts.items()})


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
            f"nothing public in {' or '.join(packages)} was called; --package takes the name that is "
            "imported, and leaves out the tests inside a package unless it names them"
        )
    return "nothing public in this project was called; run it in the project's folder, or give --package"
