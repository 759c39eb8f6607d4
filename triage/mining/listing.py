"""Candidates as text, the most probable first, in pieces so that a million of them take little memory."""

import csv
import io
from collections.abc import Iterator
from functools import cache

import numpy as np

from triage.arrays import Evidence, Floats, Ints, share
from triage.io.spreadsheet import guard
from triage.mining.rule_list import RuleList
from triage.rules.calls import SCOPES
from triage.rules.kinds import KINDS
from triage.rules.rule import Rule
from triage.text import printable

PIECE = 5000


def as_csv(rules: RuleList, probability: Floats, more: Evidence) -> Iterator[str]:
    """A rule that is more than a kind and two names has its id in a last column."""
    header = ["kind", "first", "then", "scope", "probability", "support", "confidence", *more]
    yield ",".join(header + ["id"] * bool(rules.rich)) + "\n"
    names = np.array([guard(name) for name in rules.names], object)
    first, then, ids = names[rules.first], names[rules.then], np.full(len(rules), "", object)
    for row, rule in rules.rich.items():
        first[row], then[row], ids[row] = map(guard, (*rule.cells, rule.id))
    for rows in _pieces(rules, probability):
        columns = [
            np.take(KINDS, rules.kind[rows]),
            first[rows],
            then[rows],
            np.take(SCOPES, rules.scope[rows]),
            probability[rows].astype(float).round(6),
            rules.support[rows],
            share(rules.satisfied[rows], rules.support[rows]),
            *(values[rows] for values in more.values()),
            *[ids[rows]] * bool(rules.rich),
        ]
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            zip(*(each.tolist() for each in columns), strict=True)
        )
        yield text.getvalue()


def as_table(rules: RuleList, probability: Floats) -> Iterator[str]:
    names = [printable(name) for name in rules.names]

    @cache
    def plain(kind: int, scope: int) -> str:
        """The English of any plain pair, with a place for each name."""
        return Rule(KINDS[kind], "{0}", "{1}").english(SCOPES[scope])

    def english(row: int, kind: int, scope: int, first: int, then: int) -> str:
        if row in rules.rich:
            return printable(rules.rich[row].english(SCOPES[scope]))
        return plain(kind, scope).format(names[first], names[then])

    if len(rules):
        yield "probability confidence    support  rule\n"
    # Rounded down, so that 100% is said only of a rule without exception.
    confidence = 1000 * rules.satisfied.astype(np.int64) // np.maximum(rules.support, 1) / 1000
    columns = probability, confidence, rules.support, rules.kind, rules.scope, rules.first, rules.then
    for rows in _pieces(rules, probability):
        lines = zip(rows.tolist(), *(column[rows].tolist() for column in columns), strict=True)
        yield "".join(
            f"{chance:11.2f} {holds:10.1%} {support:10,}  {english(row, *rule)}\n"
            for row, chance, holds, support, *rule in lines
        )


def _pieces(rules: RuleList, probability: Floats) -> Iterator[Ints]:
    order = np.lexsort((-rules.support, -share(rules.satisfied, rules.support), -probability))
    return (order[start : start + PIECE] for start in range(0, len(order), PIECE))
