"""The numbers that describe a rule. docs/ranking.md explains them."""

import numpy as np

from triage.arrays import Bools, Evidence, Floats, Ints, share
from triage.evidence.names import constructors, owner_sizes, wording
from triage.evidence.structure import structure
from triage.mining.counts import Counts
from triage.mining.tally import Tally
from triage.rules.rule import ALTERNATION, KINDS, NEVER, PRECEDENCE, SCOPES

NEARLY = 0.95


def reverses(tally: Tally) -> Ints:
    """For each pair, where its reverse is."""
    names, first, then = len(tally.names), tally.first.astype(np.int64), tally.then.astype(np.int64)
    return np.searchsorted(first * names + then, then * names + first)


def of_kind(counts: Counts, field: str, kind: Ints, pair: Ints) -> Ints:
    return np.choose(kind, [getattr(counts.kinds[name], field)[pair] for name in KINDS])


def evidence(tally: Tally, kind: Ints, pair: Ints, scope: Ints, *, listed: bool) -> Evidence:
    reverse = reverses(tally)
    # "No read after close" is judged as "read, and then close" is: by the order that is expected.
    expected = np.where(kind == NEVER, reverse[pair], pair)
    columns: dict[str, Floats] = {}
    for name, counts in tally.counts.items():
        rows = np.flatnonzero(scope == SCOPES.index(name))
        own = _holding(counts, kind[rows], pair[rows])
        ahead, ordered = kind[rows] != PRECEDENCE, expected[rows]
        own |= _order(counts, ordered, reverse[ordered]) | _standing(
            tally, counts, ahead, ordered, own["held"]
        )
        for column, values in own.items():
            columns.setdefault(column, np.zeros(len(kind), np.float32))[rows] = values
    first, then = tally.first[expected], tally.then[expected]
    same_object = scope == SCOPES.index("object") if "object" in tally.counts else np.full(len(kind), np.nan)
    more = wording(tally.names, first, then) | structure(tally.sample, first, then)
    more |= {"same_object": same_object, "looks_ahead": kind != PRECEDENCE}
    adrift = _adrift(tally)
    more["adrift"] = adrift[first] | adrift[then]
    more["names"] = np.full(len(kind), len(tally.names))
    more["owner_names"] = np.maximum(*owner_sizes(tally.names, ~adrift)[np.array([first, then])])
    # Miners list pairs as alternations where they mean only that the order matters.
    more["about_pair"] = listed & (kind == ALTERNATION)
    columns |= {name: values.astype(np.float32) for name, values in more.items()}
    columns |= _construction(tally, first, then, columns)
    starts = np.maximum(columns["first_constructs"], columns["first_opens"])
    columns["edge_role"] = np.where(kind == PRECEDENCE, starts, columns["then_closes"])
    return columns


def _construction(tally: Tally, first: Ints, then: Ints, columns: Evidence) -> dict[str, Floats]:
    """A constructor is a sure start only for its own objects' calls, and only if no other makes them too."""
    constructs = constructors(tally.names)
    own = np.where(np.isnan(columns["same_object"]), columns["same_owner"], columns["same_object"]) > 0
    counts = tally.counts.get("object", tally.counts["trace"])
    makers = np.bincount(
        tally.then[constructs[tally.first] & (counts.ordered > 0)], minlength=len(constructs)
    )
    sole = (makers[then] <= 1) | (columns["held"] >= NEARLY)
    starts = constructs[first] & ~constructs[then] & own & sole
    return {
        "first_constructs": starts.astype(np.float32),
        "then_constructs": constructs[then].astype(np.float32),
    }


def _adrift(tally: Tally) -> Bools:
    """The names that fall anywhere in a trace and beside any event, as if nothing had to do with them."""
    counts = tally.counts["trace"]
    seen = counts.occurrences
    beside = seen[tally.first] * share(seen[tally.then], int(seen.sum()))
    together = counts.units[tally.first] * share(counts.units[tally.then], counts.total)
    tied = counts.adjacent > 1.1 * beside + 4 * np.sqrt(beside + 1)
    # Long traces bring any two names together, so this needs a wider margin over chance.
    tied |= counts.together > 3 * together + 4 * np.sqrt(together + 1)
    # A uniform position has a standard deviation of 0.29.
    central = np.abs(share(counts.position, seen) - 0.5) < 0.05 + 2.5 * 0.29 / np.sqrt(np.maximum(seen, 1))
    adrift: Bools = central & (seen >= 10)
    adrift[tally.first[tied]] = adrift[tally.then[tied]] = False
    return adrift


def _holding(counts: Counts, kind: Ints, pair: Ints) -> dict[str, Floats]:
    support, satisfied, triggered, held = (
        of_kind(counts, field, kind, pair) for field in ("support", "satisfied", "triggered", "held")
    )
    return {
        "confidence": share(satisfied, support),
        "held": share(held, triggered),
        "broke": np.log((triggered - held + 0.5) / (triggered + 1)),
        "triggered": np.log1p(triggered),
    }


def _order(counts: Counts, pair: Ints, reverse: Ints) -> dict[str, Floats]:
    return {
        "ordered": share(counts.ordered[pair], counts.together[pair]),
        "reversed": share(counts.ordered[reverse], counts.together[pair]),
        "equal": share(counts.equal[pair], counts.together[pair]),
        "adjacent": share(counts.adjacent[pair], counts.turns[pair]),
        "distance": share(counts.distance[pair], counts.ordered[pair]),
    }


def _standing(tally: Tally, counts: Counts, ahead: Bools, pair: Ints, held: Floats) -> dict[str, Floats]:
    """Where the trigger and the other event fall, and how the rule compares with others on them."""
    first, then, side = tally.first[pair], tally.then[pair], ahead.astype(np.intp)
    trigger, other = np.where(ahead, first, then), np.where(ahead, then, first)
    # Row 0 of these arrays looks back, as a precedence does, and row 1 ahead.
    ways = counts.kinds["precedence"], counts.kinds["response"]
    holds = np.array([share(way.held, way.triggered) for way in ways])
    best, rivals = np.zeros((2, 2, len(tally.names)))
    for way, triggers in enumerate([tally.then, tally.first]):
        np.maximum.at(best[way], triggers, holds[way])
        top = holds[way] >= NEARLY * best[way][triggers]
        rivals[way] = np.bincount(triggers[top], minlength=len(tally.names))
    edge = np.array([share(counts.opens, counts.units), share(counts.closes, counts.units)])
    presence, position = share(counts.units, counts.total), share(counts.position, counts.occurrences)
    return {
        "converse": holds[1 - side, pair],
        "rivals": np.log1p(rivals[side, trigger]),
        "lift": held - presence[other],
        "trigger_turns": share(counts.turns[pair], counts.occurrences[trigger]),
        "other_turns": share(counts.turns[pair], counts.occurrences[other]),
        "trigger_presence": presence[trigger],
        "other_presence": presence[other],
        "trigger_at_edge": edge[1 - side, trigger],
        "trigger_alone": edge[side, trigger],
        "other_at_edge": edge[side, other],
        "first_position": position[first],
        "then_position": position[then],
    }
