"""Reading back what the agent wrote."""

import json
import shutil
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from triage.record.layout import FIELDS, Class, Name
from triage.traces.log import VIA

ROW = np.dtype([(name, np.int32) for name in FIELDS])
CHUNK_ROWS = 1 << 16
_INHERITED = (
    "program",
    "events",
    "classes",
    "on_class",
    "names",
    "sites",
    "ways",
    "conditions",
    "test_sites",
)


class Injections(NamedTuple):
    """How many calls a process was to make raise, and how that went."""

    planned: int
    tried: int
    missed: int
    hung: int


@dataclass
class Process:
    """What the numbers in one process's rows stand for."""

    calls: Path
    program: str = ""
    started_in: str = ""
    """The test that started this process."""
    forked: bool = False
    events: dict[int, Name] = field(default_factory=dict)
    classes: dict[int, Class] = field(default_factory=dict)
    on_class: dict[int, int] = field(default_factory=dict)
    """By a static or class method's event, the class of those calls that have no object."""
    names: dict[int, str] = field(default_factory=dict)
    sites: dict[int, str] = field(default_factory=dict)
    ways: dict[int, str] = field(default_factory=dict)
    """By site, those of the project's functions that led to it."""
    conditions: dict[int, str] = field(default_factory=dict)
    """What calls' arguments met and missed, as `Log.conditions` spells it."""
    test_sites: dict[int, list[str]] = field(default_factory=dict)
    """The sites in tests' code, each with the attributes that its function assigns to."""
    tests: dict[int, str] = field(default_factory=dict)
    waived: set[str] = field(default_factory=set)
    unjudged: list[int] = field(default_factory=list)
    """The objects that something may have been about to close when the recording ended."""
    abandoned: list[int] = field(default_factory=list)
    """The objects that the project's code dropped in a test that skipped, or that was meant to fail."""
    whole: set[int] = field(default_factory=set)
    """The traces that ran to their end."""
    unheard: set[int] = field(default_factory=set)
    """The traces in which the agent lost its hook."""
    running: str = ""
    """The test that had not ended when the notes did."""
    partial: bool = False
    stopped: bool = False
    is_still: bool = False
    """Whether nothing more is written to `calls`."""
    fault: str = ""
    """If the process ran a test again to make a call raise, that call, as `Log.faults` has it."""
    injections: Injections | None = None

    def test_of(self, trace: int) -> str:
        """Return the name of the test, or else of the program, that a trace belongs to."""
        return self.started_in or self.tests.get(trace, self.program)

    def chunks(self) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
        """The calls, and the facts."""
        if not self.is_still:
            # Its threads may go on writing, and each pass over the rows has to see the same ones.
            self.calls, self.is_still = Path(shutil.copy(self.calls, self.calls.with_suffix(".copy"))), True
        with self.calls.open("rb") as file:
            for _ in range(0, self.calls.stat().st_size, CHUNK_ROWS * ROW.itemsize):
                rows = np.fromfile(file, ROW, CHUNK_ROWS)
                yield rows.compress(np.isin(rows["event"], [*self.events])), rows.compress(rows["event"] < 0)


def processes(folder: Path) -> list[Process]:
    """Oldest first."""
    found: dict[Path, Process] = {}
    for notes in sorted(folder.glob("*.notes")):
        found[notes] = _read(notes, found)
    return [*found.values()]


def _notes(text: bytes) -> Iterator[Any]:
    try:
        yield from json.loads(b"[%b]" % b",".join(text.splitlines()))
    except ValueError:  # A crash or a full disk has cut a line short.
        for line in text.splitlines():
            with suppress(ValueError):
                yield json.loads(line)


def _read(notes: Path, earlier: dict[Path, Process], size: int | None = None) -> Process:
    process = Process(notes.with_suffix(".calls"))
    for note in _notes(notes.read_bytes()[:size]):
        match note:
            case ["process", started_in, program]:
                process.started_in, process.program = started_in, program
            case ["fork", name, test]:
                parent = earlier.get(notes.with_stem(name)) or _read(notes.with_stem(name), earlier)
                for inherited in _INHERITED:
                    setattr(process, inherited, copy(getattr(parent, inherited)))
                process.started_in, process.forked = parent.tests.get(test, parent.started_in), True
            case ["during", name, written]:
                process.started_in = _read(notes.with_name(name), earlier, written).running
            case ["event", number, *name]:
                process.events[number] = Name(*name)
            case ["class", number, *description]:
                process.classes[number] = Class(*description)
            case ["on class", _, event, kind]:
                process.on_class[event] = kind
            case ["conditions", number, *words]:
                process.conditions[number] = " ".join(quote(word, '!="') for word in words)
            case ["name", number, name]:
                process.names[number] = name
            case ["site", number, site, stored, *way]:
                process.sites[number], process.ways[number] = site, VIA.join(way[0] if way else ())
                if stored is not None:
                    process.test_sites[number] = stored
            case ["test", number, name, waived]:
                process.tests[number] = process.running = name
                if waived:
                    process.waived.add(name)
            case ["partial" | "stopped" as fact]:
                setattr(process, fact, True)
            case ["exited"]:
                process.is_still = True
            case ["abandoned", *numbers]:
                process.abandoned += numbers
            case ["fault", *fault]:
                # A wider fixture that the error cut short is no reason to judge nothing.
                process.fault, process.unjudged, process.is_still = VIA.join(fault), [], True
            case ["injected", *counts]:
                process.injections = Injections(*counts)
            case ["unjudged", *numbers]:
                process.unjudged += numbers
            case ["end", number, whole, heard]:
                process.running = ""
                if not heard:
                    process.unheard.add(number)
                elif whole and number not in process.unheard:
                    process.whole.add(number)
    return process
