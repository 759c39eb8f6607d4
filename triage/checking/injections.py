"""Both ends of making calls raise: what the agent is asked to do, and how a report tells of the result."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from triage.arrays import Ints
from triage.checking.blame import Blamed
from triage.errors import TriageError
from triage.record import layout, recording
from triage.rules.calls import Side
from triage.rules.keys import SCOPE
from triage.rules.lineage import last, owner_and_method
from triage.rules.listed import Listed
from triage.source.site import Site
from triage.traces.log import NONE, VIA, Log


class Request(NamedTuple):
    seconds: float | None = None
    """After so long, no further call is made to raise."""
    at: str = ""
    """A `path:line` whose calls alone are to raise."""

    def write(self, folder: Path, rules: Iterable[Listed]) -> None:
        """Ask the agent that records into this folder to inject wherever these rules owe something."""
        if not hasattr(os, "fork"):
            raise TriageError("making calls raise needs `fork`, which this system lacks")
        if self.at and not re.fullmatch(r".+:\d+", self.at):
            raise TriageError(f"--inject-at takes a file and a line, such as shop/db.py:42, not {self.at!r}")
        root = str(recording.project_root(Path.cwd()))
        request = self._asdict() | {"root": root, "rules": [*_duties(rules)]}
        (folder / layout.INJECT).write_text(json.dumps(request), encoding="utf-8")


def _duties(rules: Iterable[Listed]) -> Iterator[layout.Owed]:
    def names(side: Side) -> list[list[str]]:
        pairs = (owner_and_method(call.name) for call in side)
        return [[last(owner), method] for owner, method in pairs if owner]

    for listed in rules:
        for clause in (clause for clause in listed.rule.clauses if clause.is_duty):
            opens, closes = names(clause.at), names(clause.find)
            is_one_class = not {owner for owner, _ in opens}.isdisjoint(owner for owner, _ in closes)
            scope = SCOPE[listed.scope or ("object" if is_one_class else "trace")]
            if_raised = any(call.result in ("any", "raised") for call in clause.at)
            paired = clause.paired or scope.by_argument
            yield layout.Owed(opens, closes, scope.is_one_object, paired, if_raised)


def _fault_at(log: Log, position: int) -> layout.Fault | None:
    text = "" if log.fault is None or log.fault[position] == NONE else log.faults[log.fault[position]]
    parts = text.split(VIA)
    return layout.Fault(*parts) if len(parts) == len(layout.Fault._fields) else None


def with_faults(log: Log, violations: Iterable[Blamed]) -> Iterator[Blamed]:
    """Yield the violations, with those that an injection brought about apart, and at the line that owes."""
    for one in violations:
        if log.fault is None:
            yield one
            continue
        is_plain = log.fault[one.positions] == NONE
        yield from [one._replace(positions=one.positions[is_plain])] * bool(is_plain.any())
        for position in one.positions[~is_plain]:
            if fault := _fault_at(log, position):
                site, call = Site.parse(log.holder_at(position)), Site.parse(fault.site)
                is_beside = (call.path, call.function) == (site.path, site.function)
                where = f"on line {call.line}" if is_beside else f"at {call.place} (in {call.function})"
                verb = "is cancelled" if fault.error == "CancelledError" else "raises"
                remark, raising = f"if {fault.words} {where} {verb}", fault.words.replace("`", "")
                calls = np.array([position])
                yield Blamed(one.clause, one.event, site, one.origin, calls, remark, raising=raising)


def how_to_repeat(log: Log, positions: Ints, rules: str) -> str:
    """Return a line with the command that repeats the injection behind the first of these calls, or ""."""
    if not len(positions) or not (fault := _fault_at(log, positions[0])):
        return ""
    test, place = re.sub(r"\[\d+]$", "", fault.test), Site.parse(fault.site).place
    runner = ["pytest"] if "::" in test else ["python", "-m", "unittest"]
    command = ["triage", "check", rules or "stdlib", "--inject-at", place, "--", *runner, test]
    return f"{fault.error} was injected. To repeat: {shlex.join(command)}"
