"""Turns the tapes of all processes into the columns of a log, a chunk at a time."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from triage.arrays import Ints
from triage.record import layout, tapes
from triage.record.lives import Lives, Rows
from triage.text import counted
from triage.traces import cuts
from triage.traces.edit import CODED, COLUMNS
from triage.traces.log import NONE, Flag, Log, Recording, Result
from triage.traces.reading import Reading
from triage.verbs import role_of

Columns: TypeAlias = dict[str, Ints]
"""Some calls in time order, under the names that `Log` has, with their `trace` and their `cut` bits."""
OUTSIDE_TESTS = "(outside tests)"
_RESULTS = np.array([Result[name.upper() or "UNKNOWN"] for name in layout.RESULTS], np.int8)
_MOST_NAMED = 3


class Recorded:
    """What the agents wrote into one folder. Read it once, by `log` or by `chunks`."""

    def __init__(self, folder: Path) -> None:
        project, processes = json.loads((folder / "project.json").read_text()), tapes.processes(folder)
        self.root, self.started = Path(project["root"]), bool(processes)
        self.waived = {test for process in processes for test in process.waived}
        self.lost: list[str] = []
        """Where calls are missing because the recorder was disturbed."""
        for process in (process for process in processes if not process.fault):
            self.lost += sorted({*map(process.test_of, process.unheard)} - self.waived)
        self.lost += [] if (folder / layout.WHOLE).exists() else ["the one that ran when the disk was full"]
        suites = [process for process in processes if not process.started_in]
        partial, stopped = any(one.partial for one in suites), any(one.stopped for one in suites)
        self.injections = [one.injections for one in suites if one.injections]
        injected = bool(self.injections) and all(one.tried == one.planned for one in self.injections)
        self.recording = Recording(
            project["packages"], self.lost[:_MOST_NAMED], partial, stopped, {}, injected
        )
        self.processes = [process for process in processes if process.calls.exists()]
        self.calls = self.cut = 0
        self.tests: dict[str, str] = {}
        """For each trace, the name of the test that made it, or ""."""
        self._taken = Counter[str]()
        self._codes = defaultdict[str, dict[str, int]](lambda: defaultdict(count().__next__))

    @property
    def warning(self) -> str:
        where = f"{counted(len(self.lost), 'trace')}, first {self.lost[0]}" if self.lost else ""
        cause = "a profiler, the recursion limit or a full disk was in the way"
        return where and f"calls are missing from {where}: {cause}"

    @property
    def injection_summary(self) -> str:
        """Return how making calls raise went."""
        if not self.injections:
            return "No call was made to raise: that takes a run of pytest or unittest that comes to its end."
        planned, tried, missed, hung = map(sum, zip(*self.injections, strict=True))
        losses = {
            "the test did not come back to": missed,
            "hung": hung,
            "there was no time for": planned - tried,
        }
        aside = ", and ".join(f"{number:,} that {why}" for why, number in losses.items() if number)
        return f"Made {counted(tried - missed - hung, 'call')} raise{aside and f', apart from {aside}'}."

    def why_empty(self) -> str:
        """Return why no call was recorded, or "" if one was."""
        if self.processes:
            return ""
        if not self.started:
            return "the command started no Python 3.11 or later that kept its PYTHONPATH (-I and -E drop it)"
        if packages := self.recording.packages:
            return (
                f"nothing public in {' or '.join(packages)} was called; --package takes the name that is "
                "imported, and leaves out the tests inside a package unless it names them"
            )
        return "nothing public in this project was called; run it in the project's folder, or give --package"

    def code(self, column: str, text: str) -> int:
        """Return a text's index among those of its column, or NONE for an empty one."""
        return self._codes[column][text] if text else NONE

    def texts(self, column: str) -> list[str]:
        """Return the texts that the column's codes have stood for so far."""
        return [*self._codes[column]]

    def new_trace(self, process: tapes.Process, trace: int) -> str:
        name = process.tests.get(trace) or (OUTSIDE_TESTS if process.tests else process.program)
        name = f"{process.started_in} > {name}" if process.started_in else name
        name += " > injection" * bool(process.fault)
        self._taken[name] += 1
        name = name if self._taken[name] == 1 else f"{name} #{self._taken[name]}"
        self.tests[name] = process.started_in or process.tests.get(trace, "")
        self.cut += trace not in process.whole
        return name

    def chunks(self) -> Iterator[Columns]:
        lives = 0
        for process in self.processes:
            reader = _ProcessReader(process, self, lives)
            lives += len(reader.lives.kind)
            for calls, _ in process.chunks():
                self.calls += len(calls)
                yield from [reader.columns(calls)] if len(calls) else ()

    def log(self, reading: Reading) -> Log:
        """Return all the calls that `reading` keeps."""
        pieces = [*self.chunks()]
        columns = {
            name: np.concatenate([np.empty(0, np.int8), *(piece.pop(name) for piece in pieces)])
            for name in ("trace", "cut", *COLUMNS.keys() - {"unseen", "role", "time"})
        }
        trace, events = columns.pop("trace"), self.texts("event")
        columns["unseen"] = cuts.unseen_ends(columns.pop("cut"), trace, columns["object"])
        names = sorted(filter(reading.keeps, events))
        code = {name: number for number, name in enumerate(names)}
        columns["event"] = np.array([code.get(name, NONE) for name in events], np.int32)[columns["event"]]
        rows = np.argsort(trace, kind="stable")
        rows = rows[columns["event"][rows] != NONE]
        starts, traces = np.flatnonzero(np.diff(trace[rows], prepend=NONE)), self.texts("trace")
        kept: dict[str, Any] = {name: columns.pop(name)[rows] for name in [*columns]}
        kept["role"] = np.array([*map(role_of, names)], np.int8)[kept["event"]]
        # As in a log that is read from a file, a column that says nothing is left out.
        kept = {name: held for name, held in kept.items() if name == "event" or (held != NONE).any()}
        kept |= {texts: self.texts(column) for column, texts in CODED.items()}
        return Log(
            names=names,
            starts=np.append(starts, len(rows)),
            trace_names=[traces[number] for number in trace[rows[starts]].tolist()],
            language="python",
            recording=self.recording,
            **kept,
        )


class _ProcessReader:
    """Gives the calls of one process their columns."""

    def __init__(self, process: tapes.Process, recorded: Recorded, first_life: int) -> None:
        self.process, self.recorded, self.first_life = process, recorded, first_life
        self.lives = Lives(process)
        self.traces = {trace: recorded.new_trace(process, trace) for trace in self.lives.traces}
        self.waived = [
            trace for trace, name in self.traces.items() if recorded.tests[name] in recorded.waived
        ]
        self.last_trace, self.stretch = NONE, 0
        """A stretch is a run of calls in one trace. That outside the tests has many, between theirs."""
        self.born = np.zeros(len(self.lives.kind), np.int32)
        """The stretch of each object's first call."""
        self.on_class = np.zeros(max(process.events, default=0) + 1, np.int32)
        self.on_class[[*process.on_class]] = [*process.on_class.values()]

    def columns(self, calls: Rows) -> Columns:
        lives, process = self.lives, self.process
        traces, objects, results, flags = (calls[name] for name in ("trace", "object", "result", "flags"))
        stretch = self._stretches(traces, objects)
        start, end = lives.unseen(calls, stretch != self.born[objects])
        cut = cuts.OBJECT_START * start + cuts.OBJECT_END * end + cuts.TRACE_START * process.forked
        cut += cuts.TRACE_END * ~np.isin(traces, [*process.whole])
        is_receiver = (results > 0) & (lives.first["event"][results.clip(0)] != 0)
        result = np.where(results > 0, Result.VALUE, _RESULTS[(-results).clip(0)])
        first = lives.first[objects]
        is_first = (objects > 0) & (calls["event"] == first["event"]) & (calls["site"] == first["site"])
        holder = np.where(is_first, lives.holder[objects], flags >> layout.HOLDER_SHIFT)
        at_stake = flags & layout.AT_STAKE > 0
        holder = np.where(at_stake, flags >> layout.HOLDER_SHIFT, holder)
        said = Flag.SWALLOWED.value * (flags & layout.SWALLOWED > 0)
        said += Flag.CLEANUP.value * ((flags & layout.IN_FIXTURE > 0) & lives.dropped[objects])
        said += Flag.WAIVED.value * np.isin(traces, self.waived)
        said += Flag.INJECTED.value * bool(process.fault)
        kind = np.where(objects > 0, lives.kind[objects], self.on_class[calls["event"]])
        followed = lives.followed[objects]
        named_as = np.where(flags & layout.BASE_CONSTRUCTS, 0, kind)
        # An object that no test patched stands for its class, which is told by a number below 0.
        patched = np.where(np.isin(objects, [*lives.replaced]), objects, -kind)
        return {
            "trace": self._coded("trace", self.traces.__getitem__, traces),
            "event": self._coded("event", self._event, named_as, calls["event"]),
            "object": np.where(objects > 0, objects, NONE),
            "thread": calls["thread"].copy(),
            "depth": calls["depth"].copy(),
            "site": self._coded("site", lambda site: process.sites.get(site, ""), calls["site"]),
            "way": self._coded("way", lambda site: process.ways.get(site, ""), calls["site"]),
            "holder": self._coded("holder", lambda site: process.sites.get(site, ""), holder),
            "result": np.where(is_receiver, Result.OBJECT, result).astype(np.int8),
            "returned": np.where(is_receiver, results, NONE),
            "cut": cut.astype(np.int8),
            "flags": said.astype(np.int8),
            "life": np.where(followed, objects + self.first_life, NONE),
            "stretch": stretch * followed,
            "lineage": self._coded("lineage", self._lineage, kind),
            "owner": np.where(lives.owner[objects] > 0, lives.owner[objects], NONE),
            "base": self._coded("base", self._base, kind, calls["event"]),
            "argument": np.where(calls["argument"] > 0, calls["argument"], NONE),
            "condition": self._coded(
                "condition", lambda n: process.conditions.get(n, ""), calls["condition"]
            ),
            "double": self._coded("double", self._doubles, patched, traces),
            "fault": np.where(at_stake, self.recorded.code("fault", process.fault), NONE).astype(np.int32),
        }

    def _stretches(self, traces: Ints, objects: Ints) -> Ints:
        changes = np.diff(traces, prepend=self.last_trace) != 0
        for trace in traces[changes].tolist():  # Traces are numbered in the order of their first calls.
            self.recorded.code("trace", self.traces[trace])
        stretch = self.stretch + np.cumsum(changes, dtype=np.int32)
        self.last_trace, self.stretch = int(traces[-1]), int(stretch[-1])
        new = np.flatnonzero(self.born[objects] == 0)[::-1]
        self.born[objects[new]] = stretch[new]
        return stretch

    def _coded(self, column: str, spell: Callable[..., str], *numbers: Ints) -> Ints:
        """Return the code of each row's text, which `spell` makes of the row's one or two numbers."""
        keys = numbers[0].astype(np.int64) << 32 | numbers[1] if numbers[1:] else numbers[0]
        distinct, index = np.unique(keys, return_inverse=True)
        parts: Sequence[Ints] = np.divmod(distinct, 1 << 32) if numbers[1:] else [distinct]
        texts = map(spell, *(part.tolist() for part in parts))
        return np.array([self.recorded.code(column, text) for text in texts], np.int32)[index]

    def _event(self, kind: int, event: int) -> str:
        """Name a method after its object's class, which no new base class or mixin changes."""
        module, owner, function = self.process.events[event]
        described = self.process.classes.get(kind)
        derived = owner and described and described.naming(f"{module}.{owner}")
        return f"{derived or owner or module}.{function}"

    def _lineage(self, kind: int) -> str:
        return " ".join(self.process.classes[kind].lineage) if kind in self.process.classes else ""

    def _base(self, kind: int, event: int) -> str:
        """Return the base class from which the class has this method, or ""."""
        module, owner, function = self.process.events[event]
        if not owner or (described := self.process.classes.get(kind)) is None:
            return ""
        definer = f"{module}.{owner}"
        base = definer if function == "__init__" else described.declaring(function.partition(".")[0])
        return base if base.rpartition(".")[2] != described.naming(definer).rpartition(".")[2] else ""

    def _doubles(self, patched: int, trace: int) -> str:
        kind = int(self.lives.kind[patched]) if patched > 0 else -patched
        functions = (f".{name}" for name in sorted(self.lives.functions.get(trace, ())))
        return " ".join([*self.lives.replaced_methods(kind, max(patched, 0), trace), *functions])
