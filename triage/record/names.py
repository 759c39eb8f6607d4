"""The names of events and traces in the log: short, unambiguous, and the same on every run and machine."""

import os
import re
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from triage.record.agent.naming import Name
from triage.record.agent.project import is_test
from triage.record.tapes import Process

OUTSIDE_TESTS = "(outside tests)"
_CLASS = re.compile(rb"^class (\w+)", re.MULTILINE)


def event_names(processes: Sequence[Process]) -> dict[Name, str]:
    """`Class.method`, with its module where two classes share the name."""
    events = {event for process in processes for event in process.events.values()}
    modules = defaultdict(set)
    for event in events:
        modules[event.owner].add(event.module)
    # The source has a say too, so that a name does not depend on which tests ran.
    defined: Counter[bytes] = Counter()
    for folder in {Path(each).resolve() for process in processes for each in process.package_folders}:
        for file in folder.rglob("*.py"):
            if file.is_file() and not is_test([*file.relative_to(folder).parts]):
                defined.update(set(_CLASS.findall(file.read_bytes())))

    def spelled(event: Name) -> str:
        shared = len(modules[event.owner]) > 1 or defined[event.owner.partition(".")[0].encode()] > 1
        return ".".join(filter(None, event if shared or not event.owner else event[1:]))

    return {event: spelled(event) for event in events}


class TraceNames:
    def __init__(self, root: Path) -> None:
        self.taken: Counter[str] = Counter()
        places = {sys.prefix: "<python>", sys.base_prefix: "<python>", tempfile.gettempdir(): "<tmp>"}
        places |= {os.path.expanduser("~"): "~", str(root): "."}  # noqa: PTH111 - Path.home() can raise
        self.places = [
            (re.compile(rf"(?<![\w/]){re.escape(place)}(?![\w.])"), places[place])
            for place in sorted(places, key=len, reverse=True)
            if len(Path(place).parts) > 1
        ]

    def new(self, process: Process, trace: int) -> str:
        name = process.tests.get(trace) or (OUTSIDE_TESTS if process.tests else process.program)
        if process.started_in:
            name = f"{process.started_in} > {name}"
        # A test's parameters are part of its id, and are often paths.
        for place, short in self.places:
            name = place.sub(short, name)
        self.taken[name] += 1
        return name if self.taken[name] == 1 else f"{name} #{self.taken[name]}"
