"""What a whole tape says about each of its objects."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from triage.record import layout, tapes
from triage.record.layout import OUTSIDE
from triage.verbs import ENDS

Rows = NDArray[Any]
_WRAPPERS = 4
"""How many objects deep the keeper of an object's keeper is looked for."""


class Lives:
    """The arrays are by an object's number, and 0 stands for no object."""

    def __init__(self, process: tapes.Process) -> None:
        self.process = process
        numbers = (
            rows[name] for chunk in process.chunks() for rows in chunk for name in ("object", "result")
        )
        size = 1 + max((int(column.max(initial=0)) for column in numbers), default=0)
        self.first, self.last = np.zeros(size, tapes.ROW), np.zeros(size, tapes.ROW)
        """Its first and last call."""
        self.kind, self.owner, self.keeper = np.zeros((3, size), np.int32)
        self.shared, self.dropped, self.tested, self.ended = np.zeros((4, size), bool)
        self.traces: dict[int, None] = {}
        self.replaced: dict[int, set[str]] = defaultdict(set)
        self.functions: dict[int, set[str]] = defaultdict(set)
        """By trace: the functions that a test replaced."""
        self.assigned: dict[int, set[str]] = defaultdict(set)
        """By trace: the attributes that its tests' code assigns to."""
        for calls, facts in process.chunks():
            self._add_facts(facts)
            self._add_calls(calls)
        self.unjudged = np.isin(np.arange(size), process.unjudged) | (self.last["flags"] & layout.IN_WITH > 0)
        self.dropped &= ~self.tested & (self.first["flags"] & layout.IN_FIXTURE == 0)
        self.holder = self.first["flags"] >> layout.HOLDER_SHIFT
        self._blame_keepers()
        constructed = np.isin(self.kind, [n for n, each in process.classes.items() if each.constructed])
        self.copied = constructed & (self.first["flags"] & layout.CONSTRUCTS == 0)
        began, ended = (np.isin(call["trace"], [*process.whole]) for call in (self.first, self.last))
        # A test that failed may have been about to close it, unless no test made it.
        seen = began & (ended | (self.first["trace"] == OUTSIDE))
        self.followed = self.shared & seen & ~self.copied & ~self.unjudged
        """Whether its calls in several traces are all that it had."""
        self.followed |= np.isin(np.arange(size), process.abandoned) & ~self.tested & ~self.unjudged
        self.followed &= OUTSIDE in process.whole and not process.forked and not process.unheard

    def _add_facts(self, facts: Rows) -> None:
        met, kept, dropped, replaced = (
            facts[facts["event"] == what]
            for what in (layout.MET, layout.KEPT, layout.DROPPED, layout.REPLACED)
        )
        self.kind[met["object"]], self.owner[met["object"]] = met["site"], met["result"]
        self.keeper[kept["object"]] = kept["site"]
        self.dropped[dropped["object"]] = True
        for number, trace, name in replaced[["object", "trace", "site"]].tolist():
            (self.replaced[number] if number else self.functions[trace]).add(self.process.names.get(name, ""))

    def _add_calls(self, calls: Rows) -> None:
        process, objects = self.process, calls["object"]
        self.traces |= dict.fromkeys(np.unique(calls["trace"]).tolist())
        firsts = calls[np.unique(objects, return_index=True)[1]]
        firsts = firsts[self.first["event"][firsts["object"]] == 0]
        self.first[firsts["object"]] = firsts
        lasts = calls[::-1][np.unique(objects[::-1], return_index=True)[1]]
        self.last[lasts["object"]] = lasts
        self.shared[objects[(calls["trace"] != self.first["trace"][objects]) & (objects > 0)]] = True
        endings = [number for number, name in process.events.items() if name.function in ENDS]
        self.ended[objects[np.isin(calls["event"], endings)]] = True
        by_tests = calls[np.isin(calls["site"], [*process.test_sites])]
        self.tested[by_tests["object"][by_tests["flags"] & layout.IN_FIXTURE == 0]] = True
        for trace, site in set(by_tests[["trace", "site"]].tolist()):
            self.assigned[trace].update(process.test_sites[site])

    def _blame_keepers(self) -> None:
        """Whoever leaves a client open has leaked its connection, and not the client's constructor."""
        closable = np.isin(self.kind, [n for n, each in self.process.classes.items() if each.closable])
        keeper = self.keeper
        left_open = (keeper > 0) & (closable & ~self.ended)[keeper]
        mocked = [
            number
            for number in np.unique(keeper[left_open]).tolist()
            if ENDS & {*self.replaced_methods(self.kind[number], number, self.first["trace"][number])}
        ]
        self.unjudged |= np.isin(keeper, mocked)
        for _ in range(_WRAPPERS):
            place = np.where(self.holder > 0, self.holder, self.first["site"])
            self.holder = np.where(left_open, place[keeper], self.holder)
            self.dropped |= (keeper > 0) & self.dropped[keeper] & ~self.tested

    def replaced_methods(self, of_class: int, number: int, trace: int) -> list[str]:
        if (kind := self.process.classes.get(of_class)) is None:
            return []
        by_tests = self.replaced.get(number, set()) | self.assigned.get(trace, set())
        return sorted({*kind.replaced, *(by_tests.intersection(kind.methods) if by_tests else ())})

    def unseen(self, rows: Rows, returning: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Whether each row's trace lacks the start, and the end, of its object.

        `returning` are the rows that come after their object was used in another trace.
        """
        objects = rows["object"]
        start = (self.shared[objects] & returning) | self.copied[objects]
        return start & (objects > 0), (self.shared[objects] | self.unjudged[objects]) & (objects > 0)
