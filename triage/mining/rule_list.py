"""Candidate rules and their evidence, as columns."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from triage.arrays import Bools, Evidence, Ints
from triage.rules import ids
from triage.rules.calls import EDGE, SCOPES, Call, Scope, Side, Sides
from triage.rules.evaluator import Counts, evaluate, is_plain, is_special
from triage.rules.kinds import KIND, KINDS, ORDER_KINDS
from triage.rules.rule import Rule
from triage.traces.log import Log

COLUMNS = ("kind", "first", "then", "scope", *Counts._fields)


@dataclass(frozen=True)
class RuleList:
    """One row a rule, with the `Counts` of its own scope. These are `Candidates`."""

    names: Sequence[str]
    kind: Ints
    """An index in KINDS."""
    first: Ints
    then: Ints
    """Indexes in `names`. A rich rule has its leading events here."""
    scope: Ints
    """An index in SCOPES."""
    support: Ints
    satisfied: Ints
    triggered: Ints
    held: Ints
    rich: Mapping[int, Rule] = field(default_factory=dict)
    """By row, the rules that are more than a kind and two names."""
    evidence: Evidence = field(default_factory=dict)
    quotes: Mapping[str, str] = field(default_factory=dict)
    """By `quote_key`, the line of code or the test that shows a piece of evidence."""

    noun = "rule"

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        rules: Sequence[tuple[Rule, Scope, Counts]],
        occurrences: Ints | None = None,
    ) -> "RuleList":
        """Of alternatives, the one with most `occurrences` leads."""
        code = {name: number for number, name in enumerate(names)}

        def lead(calls: Side) -> int:
            codes = [code[call.name] for call in calls] or [0]
            return codes[0 if occurrences is None or len(codes) == 1 else int(occurrences[codes].argmax())]

        rows = [
            (
                KINDS.index(rule.kind),
                lead(rule.firsts),
                lead(rule.thens or rule.firsts),
                SCOPES.index(scope),
                *counts,
            )
            for rule, scope, counts in rules
        ]
        kind, first, then, scope, *counts = np.array(rows, np.int64).reshape(-1, len(COLUMNS)).T
        narrow = kind.astype(np.uint8), first.astype(np.int32), then.astype(np.int32), scope.astype(np.uint8)
        columns: dict[str, Any] = dict(zip(COLUMNS, (*narrow, *counts), strict=True))
        rich = {row: rule for row, (rule, *_) in enumerate(rules) if not rule.is_pair}
        return cls(names, **columns, rich=rich)

    def __len__(self) -> int:
        return len(self.kind)

    def __add__(self, other: "RuleList") -> "RuleList":
        """The other's rules after these, whose rows and name codes stay. Missing evidence is unknown."""
        code = {name: number for number, name in enumerate(dict.fromkeys([*self.names, *other.names]))}
        recoded = np.array([code[name] for name in other.names], np.int32)
        other = replace(other, first=recoded[other.first], then=recoded[other.then])
        columns = {name: np.append(getattr(self, name), getattr(other, name)) for name in COLUMNS}
        evidence = {
            name: np.concatenate(
                [one.evidence.get(name, np.full(len(one), np.nan, "f4")) for one in (self, other)]
            )
            for name in {**self.evidence, **other.evidence}
        }
        rich = {**self.rich, **{len(self) + row: rule for row, rule in other.rich.items()}}
        return RuleList(
            list(code), **columns, rich=rich, evidence=evidence, quotes={**self.quotes, **other.quotes}
        )

    def take(self, rows: Ints) -> "RuleList":
        was_rich = np.flatnonzero(np.isin(rows, list(self.rich)))
        return RuleList(
            self.names,
            **{name: getattr(self, name)[rows] for name in COLUMNS},
            rich={row: self.rich[int(rows[row])] for row in was_rich.tolist()},
            evidence={name: column[rows] for name, column in self.evidence.items()},
            quotes=self.quotes,
        )

    def recounted(self, log: Log) -> "RuleList":
        """Return the list with the evaluator's counts wherever the pair counter's may differ from them."""
        counts = np.array([getattr(self, name) for name in Counts._fields])
        special = np.array([is_special(log, name, True) for name in self.names])
        for row in np.flatnonzero(special[self.first] | special[self.then]).tolist():
            if row not in self.rich and not is_plain(log, rule := self.rule(row)):
                counts[:, row] = evaluate(log, rule, SCOPES[self.scope[row]]).counts
        return replace(self, **dict(zip(Counts._fields, counts, strict=True)))

    def rule(self, row: int) -> Rule:
        if row in self.rich:
            return self.rich[row]
        return Rule(KINDS[self.kind[row]], self.names[self.first[row]], self.names[self.then[row]])

    def id(self, row: int) -> str:
        return self.rule(row).id

    def find(self, id: str) -> int | None:
        if id not in self._found:
            # Opening a session looks up every answer, and most ids are of pairs and need no parsing.
            kind, *events = id.split("|")
            if kind in ORDER_KINDS and len(events) == 2 and ids.spell(kind, _sides(*events), "") == id:
                self._found[id] = self._pair_row(kind, *events)
            elif rule := Rule.from_id(id):
                self._found[id] = self.row_of(rule)
        return self._found.get(id)

    def row_of(self, rule: Rule) -> int | None:
        return self._pair_row(rule.kind, *leading(rule)) if rule.is_pair else self._rich_rows.get(rule)

    def _pair_row(self, kind: str, *events: str) -> int | None:
        first, then = (self.codes.get(name, -1) for name in events)
        (keys, rows), size = self._index, len(self.names)
        at = keys.searchsorted(key := (KINDS.index(kind) * size + first) * size + then)
        return int(rows[at]) if keys[at] == key and min(first, then) >= 0 else None

    def has(self, other: "RuleList") -> Bools:
        """Which of another list's rules are among these."""
        codes = np.array([self.codes.get(name, -1) for name in other.names])
        known: Bools = self._pair_rows(other.kind, codes[other.first], codes[other.then]) >= 0
        known[list(other.rich)] = [rule in self._rich_rows for rule in other.rich.values()]
        return known

    def fields(self, row: int) -> dict[str, Any]:
        counts = Counts(*(int(getattr(self, name)[row]) for name in Counts._fields))
        return described(self.rule(row), SCOPES[self.scope[row]], counts)

    @property
    def documents(self) -> list[str]:
        return [" ".join((rule.kind, *rule.events)) for rule in map(self.rule, range(len(self)))]

    def containing(self, words: Sequence[str]) -> Bools:
        keep = np.ones(len(self), bool)
        for word in words:
            named = self.about([name for name in self.names if word in name.casefold()])
            keep &= named | np.array([word == kind for kind in KINDS])[self.kind]
        return keep

    def about(self, events: Collection[str]) -> Bools:
        wanted, named = set(events), np.zeros(len(self.names), bool)
        named[[self.codes[name] for name in wanted & self.codes.keys()]] = True
        mask: Bools = named[self.first] | named[self.then]
        mask[list(self.rich)] = [not wanted.isdisjoint(rule.events) for rule in self.rich.values()]
        return mask

    @cached_property
    def roles(self) -> tuple[Ints, Ints]:
        """Each rule's pivot, which starts or ends something, and the other event, which depends on that."""
        wants_an_end = np.array([kind.looks_ahead and not kind.forbids for kind in KIND.values()])[self.kind]
        return np.where(wants_an_end, self.then, self.first), np.where(wants_an_end, self.first, self.then)

    @cached_property
    def guarded(self) -> Ints:
        """The event that would raise if the rule were enforced where it runs: the later one."""
        repeats = [(clause := kind.shape[0]).at == clause.find for kind in KIND.values()]
        return np.where(np.array(repeats)[self.kind], self.first, self.then)

    def quote_key(self, row: int, column: str) -> str:
        return "|".join(
            [column, KINDS[self.kind[row]], self.names[self.first[row]], self.names[self.then[row]]]
        )

    @cached_property
    def codes(self) -> dict[str, int]:
        return {name: code for code, name in enumerate(self.names)}

    @cached_property
    def _found(self) -> dict[str, int | None]:
        return {}

    @cached_property
    def _rich_rows(self) -> dict[Rule, int]:
        return {rule: row for row, rule in self.rich.items()}

    @cached_property
    def _index(self) -> tuple[Ints, Ints]:
        keys = self._keys(self.kind, self.first, self.then)
        keys[list(self.rich)] = -1
        rows = np.argsort(keys, kind="stable")
        return np.append(keys[rows], np.iinfo(np.int64).max), np.append(rows, -1)

    def _keys(self, kind: Ints, first: Ints, then: Ints) -> Ints:
        return (kind.astype(np.int64) * len(self.names) + first) * len(self.names) + then

    def _pair_rows(self, kind: Ints, first: Ints, then: Ints) -> Ints:
        """The row of each plain pair, or -1."""
        (keys, rows), wanted = self._index, self._keys(kind, first, then)
        at = np.searchsorted(keys, wanted)
        return np.where((keys[at] == wanted) & (first >= 0) & (then >= 0), rows[at], -1)


def _sides(first: str, then: str) -> Sides:
    return Sides((Call(first),), (Call(then),))


def leading(rule: Rule) -> tuple[str, str]:
    """The two events that stand for a rule where there is room for two."""
    firsts = rule.firsts or EDGE
    return firsts[0].name, (rule.thens or firsts)[0].name


def described(rule: Rule, scope: Scope, counts: Counts) -> dict[str, Any]:
    return {"id": rule.id, "title": rule.english(scope), "rule": rule, "scope": scope, **counts._asdict()}
