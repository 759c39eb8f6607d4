"""Random small logs, and every count by its definition, one event at a time."""

import math
from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np

from triage.traces.log import NONE, Log, Result, Unseen


def random_log(seed, names=5, traces=8, longest=14):
    """Some names never occur. The seed also decides which optional columns there are."""
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, longest + 1, rng.integers(1, traces + 1))
    size = lengths.sum()
    return Log(
        names=[f"e{number:03}" for number in range(names)],
        event=rng.choice(names, size, p=rng.dirichlet(np.ones(names))).astype(np.int16),
        starts=np.r_[0, np.cumsum(lengths)].astype(np.int32),
        trace_names=[f"t{number}" for number in range(len(lengths))],
        object=rng.integers(NONE, 3, size, np.int32) if seed & 1 else None,
        result=rng.choice(np.int8([Result.VOID, Result.THROW]), size, p=[0.8, 0.2]) if seed & 2 else None,
        unseen=rng.choice(np.uint8([0, 1, 2, 3]), size, p=[0.55, 0.15, 0.15, 0.15]) if seed & 4 else None,
    )


def units_of(log, scope):
    """Each unit as a list of (name, unseen)."""
    units = defaultdict(list)
    for trace, (start, end) in enumerate(pairwise(log.starts)):
        for at in range(start, end):
            owner = 0 if scope == "trace" else NONE if log.object is None else log.object[at]
            if owner != NONE and (log.result is None or log.result[at] != Result.THROW):
                units[trace, owner].append(
                    (int(log.event[at]), 0 if log.unseen is None else int(log.unseen[at]))
                )
    return list(units.values())


def verdicts(unit, kind, first, then):
    """For each trigger in the unit, whether it satisfies the rule."""
    names = [name for name, _ in unit]
    firsts, thens = ([at for at, name in enumerate(names) if name == wanted] for wanted in (first, then))
    if kind == "response":
        return [then in names[at + 1 :] for at in firsts if not unit[at][1] & Unseen.END]
    if kind == "precedence":
        return [first in names[:at] for at in thens if not unit[at][1] & Unseen.START]
    if kind == "never":
        return [then not in names[at + 1 :] for at in firsts]
    turns = [(x, y) for x, y in pairwise(sorted({*firsts, *thens})) if (names[x], names[y]) == (first, then)]
    firsts = [at for at in firsts if not (at == firsts[-1] and unit[at][1] & Unseen.END)]
    thens = [at for at in thens if not (at == thens[0] and unit[at][1] & Unseen.START)]
    return [at in dict(turns) for at in firsts] + [at in dict(turns).values() for at in thens]


def kind_counts(units, kind, first, then):
    found = [each for unit in units if (each := verdicts(unit, kind, first, then))]
    return {
        "support": sum(map(len, found)),
        "satisfied": sum(map(sum, found)),
        "triggered": len(found),
        "held": sum(map(all, found)),
    }


def name_counts(units, name):
    counts = Counter()
    for unit in units:
        names = [each for each, _ in unit]
        counts["occurrences"] += names.count(name)
        counts["units"] += name in names
        counts["opens"] += names[0] == name
        counts["closes"] += names[-1] == name
        counts["position"] += sum((at + 0.5) / len(names) for at, each in enumerate(names) if each == name)
    return {field: counts[field] for field in ("occurrences", "units", "opens", "closes", "position")}


def pair_counts(units, first, then):
    counts = Counter()
    for unit in units:
        names = [each for each, _ in unit]
        if first in names and then in names:
            rest = names[names.index(first) + 1 :]
            counts["together"] += 1
            counts["ordered"] += then in rest
            counts["equal"] += names.count(first) == names.count(then)
            counts["adjacent"] += list(pairwise(names)).count((first, then))
            counts["turns"] += list(pairwise(n for n in names if n in (first, then))).count((first, then))
            counts["distance"] += math.log2(rest.index(then) + 1) if then in rest else 0
    return {
        field: counts[field] for field in ("together", "ordered", "equal", "adjacent", "turns", "distance")
    }
