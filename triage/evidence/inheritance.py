"""Evidence from the classes of a rule's objects. It is unknown in a log that does not name them."""

from collections import defaultdict
from functools import cache

import numpy as np

from triage.arrays import Bools, Evidence, Floats, Reason
from triage.evidence.subject import Subject
from triage.rules.lineage import calls_of, classes_spelled
from triage.rules.objects import by_object, object_of
from triage.rules.scope import OBJECT
from triage.rules.words import parse
from triage.source.site import names_tests

WEIGHED: dict[str, dict[str, float]] = {}
REASONS = [
    Reason("some of its objects have no {pivot}", "out_of_reach", 1, {"out_of_reach": 0}, against=True),
    Reason("a rule on the base class says the same", "repeats_base", 1, {"repeats_base": 0}, against=True),
]


def columns(subject: Subject, known: Evidence) -> dict[str, Floats | Bools]:
    log, rules = subject.tally.glimpse, subject.rules
    if log.lineage is None:
        return {}
    lineages, lineage_of = [*map(str.split, log.lineages)], by_object(log, log.lineage)
    real = [code for code, one in enumerate(lineages) if one and not names_tests(one[0].split(".")[:-1])]

    @cache
    def called_on(event: str) -> frozenset[int]:
        """The classes, by their lineages, on whose objects the event occurs. A test's own do not count."""
        return frozenset(np.intersect1d(lineage_of[object_of(log, calls_of(log, event))], real).tolist())

    @cache
    def having(event: str) -> frozenset[int]:
        owners = classes_spelled(log, parse(event).owner)
        return called_on(event) | {code for code in real if not owners.isdisjoint(lineages[code])}

    @cache
    def bases(event: str) -> frozenset[str]:
        owners = classes_spelled(log, parse(event).owner)
        above = (line[line.index(one) + 1 :] for line in lineages for one in owners.intersection(line))
        return frozenset().union(*above) - owners

    def is_base(base: str, of: str) -> bool:
        return not bases(of).isdisjoint(classes_spelled(log, parse(base).owner))

    out_of_reach, repeats_base = np.zeros((2, len(rules)), bool)
    closings = defaultdict[tuple[str, ...], list[tuple[int, str]]](list)
    for row in np.flatnonzero((known["owed"] > 0) & (rules.scope == OBJECT)).tolist():
        first, rule = rules.names[rules.first[row]], rules.rich.get(row)
        ends = [call.name for call in rule.thens] if rule else [rules.names[rules.then[row]]]
        if not (rule and rule.of_class):
            out_of_reach[row] = not called_on(first) <= frozenset().union(*map(having, ends))
        if parse(first).constructor:
            out_of_reach[row] |= all(is_base(first, end) for end in ends)
            closings[*ends,] += [] if out_of_reach[row] else [(row, first)]
    for alike in closings.values():
        sound = [first for row, first in alike if 2 * rules.held[row] >= rules.triggered[row]]
        for row, first in alike:
            repeats_base[row] = any(is_base(base, first) for base in sound)
    return {"out_of_reach": out_of_reach, "repeats_base": repeats_base}
