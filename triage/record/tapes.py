"""Reading back what the agent wrote."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from triage.record.agent.naming import Name
from triage.record.agent.tape import FIELDS

ROW = np.dtype([(name, np.int32) for name in FIELDS])
CHUNK_ROWS = 1 << 15


@dataclass
class Process:
    """What the numbers in one process's rows stand for."""

    calls: Path
    program: str = ""
    started_in: str = ""
    """The test that started this process."""
    forked: bool = False
    events: dict[int, Name] = field(default_factory=dict)
    sites: dict[int, str] = field(default_factory=dict)
    tests: dict[int, str] = field(default_factory=dict)
    package_folders: set[str] = field(default_factory=set)
    survivors: list[int] = field(default_factory=list)
    """The objects that outlived all tests, as a global does."""
    whole: set[int] = field(default_factory=set)
    """The traces that ran to their end."""
    unheard: set[int] = field(default_factory=set)
    """The traces in which the agent lost its hook, or could not write."""

    def chunks(self) -> Iterator[NDArray[Any]]:
        # The size is fixed here, in case a process that outlived the command is still writing.
        with self.calls.open("rb") as file:
            for _ in range(0, self.calls.stat().st_size, CHUNK_ROWS * ROW.itemsize):
                rows = np.fromfile(file, ROW, CHUNK_ROWS)
                yield rows.compress(np.isin(rows["event"], [*self.events]))


def processes(folder: Path) -> list[Process]:
    """Those that made a recorded call, oldest first."""
    return [_read(calls.with_suffix(".notes")) for calls in sorted(folder.glob("*.calls"))]


def _read(notes: Path) -> Process:
    process = Process(notes.with_suffix(".calls"))
    # What follows the last line break was cut off by a crash.
    for line in notes.read_bytes().split(b"\n")[:-1]:
        match json.loads(line):
            case ["process", started_in, program]:
                process.started_in, process.program = started_in, program
            case ["fork", name, test]:
                parent = _read(notes.with_stem(name))
                process.events, process.sites, process.program = parent.events, parent.sites, parent.program
                process.started_in, process.forked = parent.tests.get(test, parent.started_in), True
            case ["event", number, *name]:
                process.events[number] = Name(*name)
            case ["site", number, site]:
                process.sites[number] = site
            case ["test", number, name]:
                process.tests[number] = name
            case ["package", _, *folders]:
                process.package_folders.update(folders)
            case ["survivors", *numbers]:
                process.survivors = numbers
            case ["end", number, whole, heard]:
                if not heard:
                    process.unheard.add(number)
                elif whole:
                    process.whole.add(number)
    return process
