"""Known violations: which code each belongs to, and how it is found again when that code has changed."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from triage.checking.blame import Blamed
from triage.checking.checkout import Checkout
from triage.rules.index import trace_of
from triage.rules.lineage import last
from triage.rules.listed import Known
from triage.source.site import Site
from triage.text import without_parameters
from triage.traces.edit import unlabelled
from triage.traces.log import Log

_REPEAT = re.compile(r"(?:(?<=\w)\[\d+])?(?: #\d+)?(?= > |$)")


class Spot(NamedTuple):
    """What is counted: a line of code, however many calls break the rule there, or a call without a site."""

    key: Known
    """With no count."""
    line: int
    blamed: list[Blamed]


class Locator:
    """What a log and, if it is at hand, the source say about the places of violations."""

    def __init__(self, log: Log, checkout: Checkout | None) -> None:
        self.log, self.checkout = log, checkout

    def spots(self, violations: Iterable[Blamed]) -> list[Spot]:
        found: dict[tuple[Known, int], list[Blamed]] = defaultdict(list)
        for one in violations:
            if one.site.path:
                found[self.key(one), one.site.line or 0].append(one)
                continue
            for position, trace in zip(one.positions, trace_of(self.log, one.positions), strict=True):
                key = Known(trace=self.trace_name(trace))
                alone = one._replace(positions=np.array([position]))
                found[key, int(position)].append(alone)
        return [Spot(*place, blamed) for place, blamed in sorted(found.items())]

    def trace_name(self, trace: int) -> str:
        return without_parameters(unlabelled(self.log.trace_names[trace]))

    def key(self, blamed: Blamed) -> Known:
        site, event = blamed.site, self.log.names[self.log.event[blamed.positions[0]]]
        here = self.checkout.at(site) if self.checkout else []
        if not self.checkout or not (calls := [name for each in here for name in each.calls]):
            return Known(file=site.path, function=site.function)
        # The one that is to blame comes first: the method, the class or the factory.
        meant = {*event.split("."), last(blamed.origin.function)}
        calls.sort(key=lambda name: name not in meant)
        # Where a function makes the same calls twice, the variable tells which statement is meant.
        twins = (one for one in self.checkout.within(site.path, site.function) if one.calls == here[0].calls)
        if len({one.names[:1] for one in twins}) > 1:
            calls += [f"({name})" for name in here[0].names[:1]]
        alike = self.checkout.alike(site.path)[calls[0]]
        return Known(file=site.path, function=site.function, calls=" ".join(calls), alike=alike)

    def excuse(self, spots: Sequence[Spot], known: Iterable[Known]) -> dict[int, Known]:
        """By index, the spots that are known, and as which entry. None serves more than its count."""
        left, excused = Counter({one: one.times for one in sorted(known) if one.times}), dict[int, Known]()
        exact = defaultdict(list)
        for one in left:
            exact[_identity(one)].append(one)
        searches: list[Callable[[Known], Iterable[Known]]] = [
            lambda key: exact[_identity(key)],
            lambda key: exact[_identity(key._replace(calls=" ".join(_calls(key))))],
            lambda key: (one for one in left if left[one] and key.file and self._edited(one, key)),
            lambda key: (one for one in left if left[one] and key.file and self._moved(one, key)),
        ]
        for search in searches:
            for at in sorted(set(range(len(spots))) - excused.keys()):
                if entry := next((one for one in search(spots[at].key) if left[one]), None):
                    excused[at] = entry
                    left[entry] -= 1
        return excused

    def by_test(self, blamed: Blamed, known: Iterable[Known]) -> Blamed:
        """The violation, less the calls that a version 1 entry excuses by their test and their function."""
        function = f"{blamed.origin.path} {blamed.origin.function}".strip()
        bare = (lambda name: _REPEAT.sub("", name)) if blamed.origin.function else str
        if not (tests := {bare(one.trace) for one in known if not one.times and one.function == function}):
            return blamed
        names = map(self.trace_name, trace_of(self.log, blamed.positions).tolist())
        return blamed._replace(positions=blamed.positions[[bare(name) not in tests for name in names]])

    def is_unreached(self, known: Known, prune: bool) -> bool:
        """Whether this log cannot say that it was mended, since its code or its trace did not run.

        Without the source, a rename looks the same, so then only pruning keeps it.
        """
        if not known.file:
            return prune and _REPEAT.sub("", known.trace) not in self._traces
        there = prune or bool(self.checkout and self.checkout.within(known.file, known.function))
        there = self._stands(known) if self.checkout and known.calls else there
        return there and (known.file, known.function) not in self._ran

    @cached_property
    def _traces(self) -> set[str]:
        return {_REPEAT.sub("", self.trace_name(trace)) for trace in range(self.log.traces)}

    @cached_property
    def _ran(self) -> set[tuple[str, str]]:
        return {Site.parse(site)[::2] for site in (*self.log.sites, *self.log.holders)}

    def _stands(self, known: Known) -> bool:
        """Whether its statement is still in its function, as many times."""
        if self.checkout is None:
            return False
        calls, variable = sorted(_calls(known)), known.calls.partition("(")[2].rstrip(")")
        same = [one for one in self.checkout.within(known.file, known.function) if sorted(one.calls) == calls]
        return bool(calls) and sum(not variable or variable in one.names for one in same) >= known.times

    def _edited(self, known: Known, now: Known) -> bool:
        """The same function, in which the statement was changed, but not doubled."""
        same = (known.file, known.function) == (now.file, now.function)
        return same and not _doubled(known, now) and not self._stands(known)

    def _moved(self, known: Known, now: Known) -> bool:
        """Whether the statement went to a helper, or its function or its file was renamed."""
        checkout = self.checkout
        if not known.function or _doubled(known, now) or self._stands(known):
            return False
        if checkout is None:
            return known.file == now.file and (known.file, known.function) not in self._ran
        before, after = _calls(known), _calls(now)
        if before[:1] != after[:1] and sorted(before) != sorted(after) if before else known.file != now.file:
            return False
        alike = checkout.alike(now.file)[before[0]] if before else now.alike
        # Had the statement been deleted, its file would make that call less often.
        if known.file == now.file and alike < known.alike:
            return False
        if checkout.within(known.file, known.function):
            return last(now.function) in self._callees(known, now.file)
        renamed_file = not checkout.has(known.file) and alike == known.alike
        return known.file == now.file or renamed_file or last(known.function) == last(now.function)

    def _callees(self, known: Known, other: str) -> list[str]:
        """The names that its function uses, directly or through others of its file or the `other` one."""
        assert self.checkout
        reached = [last(known.function)]
        statements = [each for path in {known.file, other} for each in self.checkout.statements(path)]
        for function in reached:
            names = {name for each in statements if last(each.function) == function for name in each.names}
            reached += names.difference(reached)
        return reached


def _identity(known: Known) -> Known:
    """Its calls in any order: an export names a method after its base class, and may put another first."""
    return known._replace(calls=" ".join(sorted(known.calls.split())), alike=0, times=0)


def _calls(known: Known) -> list[str]:
    return known.calls.partition("(")[0].split()


def _doubled(known: Known, now: Known) -> bool:
    """Whether the statement makes the call that is to blame more often than it did."""
    before, after = _calls(known), _calls(now)
    if not before or not after:
        return False
    return after.count(after[0]) > (before.count(after[0]) or before.count(before[0]))


def counted_known(keys: Iterable[Known]) -> frozenset[Known]:
    """One entry for each key, with how often it was given."""
    return frozenset(key._replace(times=times) for key, times in Counter(keys).items())
