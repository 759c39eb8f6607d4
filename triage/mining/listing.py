"""Candidates as text, the most probable first, in pieces so that a million of them take little memory."""

import csv
import io
from collections.abc import Iterator

import numpy as np

from triage.arrays import Evidence, Floats, Ints
from triage.io.spreadsheet import guard
from triage.mining.rule_list import RuleList
from triage.rules.calls import SCOPES
from triage.rules.kinds import KINDS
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
            rules.satisfied[rows] / np.maximum(rules.support[rows], 1),
            *(values[rows] for values in more.values()),
            *[ids[rows]] * bool(rules.rich),
        ]
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            zip(*(each.tolist() for each in columns), strict=True)
        )
        yield text.getvalue()


def as_table(rules: RuleList, probability: Floats) -> Iterator[str]:
    def line(row: int) -> str:
        support = int(rules.support[row])
        # Rounded down, so that 100% is said only of a rule without exception.
        confidence = 1000 * int(rules.satisfied[row]) // max(support, 1) / 1000
        rule = printable(rules.rule(row).english(SCOPES[rules.scope[row]]))
        return f"{probability[row]:11.2f} {confidence:10.1%} {support:10,}  {rule}\n"

    if len(rules):
        yield "probability confidence    support  rule\n"
    for rows in _pieces(rules, probability):
        yield "".join(map(line, rows.tolist()))


def _pieces(rules: RuleList, probability: Floats) -> Iterator[Ints]:
    order = np.lexsort((-rules.support, -rules.satisfied / np.maximum(rules.support, 1), -probability))
    return (order[start : start + PIECE] for start in range(0, len(order), PIECE))
