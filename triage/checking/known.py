"""Known violations: which code each belongs to, and how it is found again when that code has changed."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple
from zlib import crc32

import numpy as np

from triage.arrays import Bools
from triage.checking.blame import Blamed
from triage.checking.checkout import Checkout
from triage.rules.index import trace_of
from triage.rules.lineage import last
from triage.rules.listed import Known
from triage.source.site import Site
from triage.text import without_parameters
from triage.traces.edit import unlabelled
from triage.traces.log import VIA, Log

_REPEAT = re.compile(r"(?:(?<=\w)\[\d+])?(?: #\d+)?(?= > |$)")


class Spot(NamedTuple):
    """What is counted: a line of code, however many calls break the rule there, or a call without a site."""

    key: Known
    """With no count."""
    line: int
    blamed: list[Blamed]


class Sorted(NamedTuple):
    """A rule's violations, held against its known ones."""

    new: list[Blamed]
    old: list[Blamed]
    used: set[Known]
    """The entries that stand for any of them."""


class Locator:
    """What a log and, if it is at hand, the source say about the places of violations."""

    def __init__(self, log: Log, checkout: Checkout | None) -> None:
        self.log, self.checkout = log, checkout

    def sort(self, violations: Iterable[Blamed], known: Collection[Known]) -> Sorted:
        """Tell the new violations from those that an entry excuses."""
        rest, new, old, used = [*violations], list[Blamed](), list[Blamed](), set[Known]()
        exact = [one for one in known if one.shape]
        wide = [one for one in known if one.times and not one.shape]
        # An entry without a shape stands where the call is made, and covers all who call that function.
        rounds: list[tuple[list[Known], Callable[[Blamed], Site]]] = [
            (exact, lambda one: one.site),
            (wide, lambda one: one.innermost),
            (wide, lambda one: one.origin if one.is_inner_call else one.innermost),
        ]
        if self.checkout is None:
            places = {(one.file, one.function) for one in exact}
            rounds[0] = exact, lambda one: next((at for at in one.chain if at[::2] in places), one.site)
        for entries, place in rounds:
            if rest and (entries := [one for one in entries if one not in used]):
                spots = self.spots(rest, place)
                matched = self.match(spots, entries)
                for at, entry in matched.items():
                    (new if entry.to_fix else old).extend(spots[at].blamed)
                rest = [one for at, spot in enumerate(spots) if at not in matched for one in spot.blamed]
                used.update(matched.values())
        for one in rest:
            by_test = self._is_known_by_test(one, known)
            if by_test.any():
                old.append(one._replace(positions=one.positions[by_test]))
            if not by_test.any() or not by_test.all():
                new.append(one._replace(positions=one.positions[~by_test]))
        return Sorted(new, old, used)

    def spots(
        self, violations: Iterable[Blamed], place: Callable[[Blamed], Site] | None = None
    ) -> list[Spot]:
        found: dict[tuple[Known, int], list[Blamed]] = defaultdict(list)
        for one in violations:
            if (site := place(one) if place else one.site).path:
                found[self._key(one, site)._replace(raising=one.raising), site.line or 0].append(one)
                continue
            for position, trace in zip(one.positions, trace_of(self.log, one.positions), strict=True):
                key = Known(trace=self._trace_name(trace))
                found[key, int(position)].append(one._replace(positions=np.array([position])))
        return [Spot(*where, blamed) for where, blamed in sorted(found.items(), key=lambda item: item[0])]

    def entry(self, key: Known) -> Known:
        """Return a spot's key with what finds its statement again in another file."""
        if not self.checkout or not key.calls:
            return key
        shape = _shape(self._calls_of(key.file, key.function))
        return key._replace(shape=shape, anywhere=self.checkout.calls_anywhere[_calls(key)[0]])

    def is_unreached(self, known: Known, prune: bool) -> bool:
        """Whether this log cannot say that it was mended, since its code or its trace did not run.

        Without the source, a rename looks the same, so then only pruning keeps it.
        """
        if not known.file:
            return prune and _REPEAT.sub("", known.trace) not in self._traces
        there = prune or bool(self.checkout and self.checkout.within(known.file, known.function))
        there = self._stands(known) if self.checkout and known.calls else there
        is_untried = bool(known.raising) and (self.log.recording.partial or not self.log.recording.injected)
        return there and (is_untried or (known.file, known.function) not in self._ran)

    def _trace_name(self, trace: int) -> str:
        return without_parameters(unlabelled(self.log.trace_names[trace]))

    def _key(self, blamed: Blamed, site: Site) -> Known:
        here = self.checkout.at(site) if self.checkout else []
        if not self.checkout or not (calls := [name for each in here for name in each.calls]):
            return Known(file=site.path, function=site.function)
        # The one that is to blame comes first: the method, the class, the factory or the helper.
        meant = {*blamed.event.split("."), *(last(each.function) for each in (blamed.origin, *blamed.way))}
        calls.sort(key=lambda name: name not in meant)
        # Where a function makes the same calls twice, the variable tells which statement is meant.
        twins = (one for one in self.checkout.within(site.path, site.function) if one.calls == here[0].calls)
        variables = [*zip(*(one.names for one in twins), strict=False)]
        telling = next((at for at, names in enumerate(variables) if len({*names}) > 1), None)
        calls += [] if telling is None else [f"({here[0].names[telling]})"]
        alike = self.checkout.alike(site.path)[calls[0]]
        return Known(file=site.path, function=site.function, calls=" ".join(calls), alike=alike)

    def match(self, spots: Sequence[Spot], known: Iterable[Known]) -> dict[int, Known]:
        """Return by index the spots that have an entry, and which. None serves more than its count."""
        ordered = sorted(known, key=lambda one: (not one.to_fix, not one.reason, one))
        left, excused = Counter({one: one.times for one in ordered}), dict[int, Known]()
        same = defaultdict(list)
        for one in left:
            same[one.statement].append(one)

        def moved(spot: Spot) -> Iterable[Known]:
            keys = [spot.key, *(self._key(one, site) for one in spot.blamed[:1] for site in one.way)]
            return (one for one in left if left[one] and any(self._moved(one, key) for key in keys))

        # An error is known by the call that raises it, or else stands in for one that was not made to.
        searches: list[Callable[[Spot], Iterable[Known]]] = [
            lambda spot: (one for one in same[spot.key.statement] if _is_same_way(one, spot.key)),
            lambda spot: same[spot.key.statement],
            lambda spot: same[_without_variable(spot.key).statement],
            lambda spot: (one for one in left if self._has_lost_its_twins(one, spot.key)),
            lambda spot: (one for one in left if left[one] and self._edited(one, spot.key)),
            # Of several that may have moved here, the one whose function makes the same calls is meant.
            lambda spot: (one for one in moved(spot) if one.shape == self.entry(spot.key).shape),
            moved,
            lambda spot: (one for one in left if self._raises_as_before(one, spot.key)),
        ]
        for search in searches:
            for at in sorted(set(range(len(spots))) - excused.keys()):
                fitting = (
                    one for one in search(spots[at]) if bool(one.raising) == bool(spots[at].key.raising)
                )
                if entry := next((one for one in fitting if left[one]), None):
                    excused[at] = entry
                    left[entry] -= 1
        return excused

    def _is_known_by_test(self, blamed: Blamed, known: Iterable[Known]) -> Bools:
        """Return which of its calls an entry of version 1 excuses, by their test and their function."""
        function = f"{blamed.origin.path} {blamed.origin.function}".strip()
        bare = (lambda name: _REPEAT.sub("", name)) if blamed.origin.function else str
        if not (tests := {bare(one.trace) for one in known if not one.times and one.function == function}):
            return np.zeros(len(blamed.positions), bool)
        names = map(self._trace_name, trace_of(self.log, blamed.positions).tolist())
        return np.array([bare(name) in tests for name in names], bool)

    @cached_property
    def _traces(self) -> set[str]:
        return {_REPEAT.sub("", self._trace_name(trace)) for trace in range(self.log.traces)}

    @cached_property
    def _ran(self) -> set[tuple[str, str]]:
        texts = (*self.log.sites, *self.log.holders, *self.log.ways)
        return {Site.parse(site)[::2] for text in texts for site in text.split(VIA)}

    def _calls_of(self, path: str, function: str) -> Counter[str]:
        statements = self.checkout.within(path, function) if self.checkout else []
        return Counter(name for each in statements for name in each.calls)

    def _stands(self, known: Known) -> bool:
        """Whether its statement is still in its function, as many times."""
        if self.checkout is None:
            return False
        calls, variable = sorted(_calls(known)), known.calls.partition("(")[2].rstrip(")")
        same = [one for one in self.checkout.within(known.file, known.function) if sorted(one.calls) == calls]
        return bool(calls) and sum(not variable or variable in one.names for one in same) >= known.times

    def _has_lost_its_twins(self, known: Known, now: Known) -> bool:
        """Whether it is the same statement, which no longer needs its variable to be told from others."""
        return _without_variable(known).statement == now.statement and self._stands(known)

    def _edited(self, known: Known, now: Known) -> bool:
        """Whether it is in the same function, where the statement was changed, but not doubled."""
        same = (known.file, known.function) == (now.file, now.function)
        return bool(now.file) and same and not _doubled(known, now) and not self._stands(known)

    def _raises_as_before(self, known: Known, now: Known) -> bool:
        """Whether its statement is gone, and the same call still raises in the same file."""
        same = (known.file, known.raising) == (now.file, now.raising)
        return bool(known.raising) and same and not self._stands(known)

    def _moved(self, known: Known, now: Known) -> bool:
        """Whether the statement went to a helper, or its function or its file was renamed."""
        checkout = self.checkout
        if not known.function or not now.file or _doubled(known, now):
            return False
        if self._stands(known) and not self._has_left_a_twin(known, now):
            return False
        if checkout is None:
            return known.file == now.file and (known.file, known.function) not in self._ran
        before, after = _calls(known), _calls(now)
        if before[:1] != after[:1] and sorted(before) != sorted(after) if before else known.file != now.file:
            return False
        remains = bool(checkout.within(known.file, known.function))
        if remains and last(now.function) not in self._callees(known, now.file):
            return False
        # Had the statement been deleted, its file and the project would make that call less often.
        if known.file == now.file:
            return not before or checkout.alike(now.file)[before[0]] >= known.alike
        if checkout.calls_anywhere[before[0]] < known.anywhere:
            return False
        if not checkout.has(known.file) and known.function == now.function:
            return known.shape != "" or checkout.alike(now.file)[before[0]] == known.alike
        if not known.shape:
            return not remains and last(known.function) == last(now.function)
        return known.shape in map(_shape, self._inlined(known, now))

    def _has_left_a_twin(self, known: Known, now: Known) -> bool:
        """Whether what stands is a like statement that the source clears, and the file has no new one."""
        is_reshaped = known.shape != _shape(self._calls_of(known.file, known.function))
        return bool(known.path) and is_reshaped and (known.file, known.alike) == (now.file, now.alike)

    def _inlined(self, known: Known, now: Known) -> list[Counter[str]]:
        """Return what the entry's function would call with its helpers of the other file written out.

        That is tried for the one helper that has the statement, and for all that the function reaches.
        """
        assert self.checkout
        own, reached = self._calls_of(known.file, known.function), self._callees(known, now.file)
        helpers = {
            each.function for each in self.checkout.statements(now.file) if last(each.function) in reached
        }
        return [
            sum((self._calls_of(now.file, name) for name in some), own)
            - Counter(map(last, some if own else ()))
            for some in ({now.function}, helpers)
        ]

    def _callees(self, known: Known, other: str) -> list[str]:
        """Return the names that its function uses, directly or through others of its file or the `other`."""
        assert self.checkout
        reached = [last(known.function)]
        statements = [each for path in {known.file, other} for each in self.checkout.statements(path)]
        for function in reached:
            names = {name for each in statements if last(each.function) == function for name in each.names}
            reached += names.difference(reached)
        return reached


def _is_same_way(known: Known, now: Known) -> bool:
    return (known.raising, known.path) == (now.raising, now.path)


def _calls(known: Known) -> list[str]:
    return known.calls.partition("(")[0].split()


def _without_variable(known: Known) -> Known:
    return known._replace(calls=" ".join(_calls(known)))


def _shape(calls: Counter[str]) -> str:
    return f"{crc32(' '.join(sorted(calls.elements())).encode()):08x}"


def _doubled(known: Known, now: Known) -> bool:
    """Whether the statement makes the call that is to blame more often than it did."""
    before, after = _calls(known), _calls(now)
    if not before or not after:
        return False
    return after.count(after[0]) > (before.count(after[0]) or before.count(before[0]))
