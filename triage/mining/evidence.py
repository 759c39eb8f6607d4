"""The numbers that describe a rule, from the counts of its pair of events."""

from dataclasses import dataclass

import numpy as np

from triage.arrays import Evidence, Floats, Ints
from triage.mining.counts import Counts
from triage.mining.structure import structure
from triage.mining.tally import Tally
from triage.mining.wording import wording
from triage.rules.rule import KINDS, SCOPES

PRECEDENCE, NEVER = KINDS.index("precedence"), KINDS.index("never")


def share(part: Ints | Floats, whole: Ints | Floats | int) -> Floats:
    quotient: Floats = part / np.maximum(whole, 1)
    return quotient


def reverses(tally: Tally) -> Ints:
    """For each pair, where its reverse is."""
    names = len(tally.names)
    return np.searchsorted(tally.first * names + tally.then, tally.then * names + tally.first)


def of_kind(counts: Counts, field: str, kind: Ints, pair: Ints) -> Ints:
    return np.choose(kind, [getattr(counts.kinds[name], field)[pair] for name in KINDS])


@dataclass(frozen=True)
class _Rules:
    kind: Ints
    pair: Ints
    """The two events in the order that they are expected in: a `never` rule's are reversed."""
    reverse: Ints
    stated: Ints


def evidence(tally: Tally, kind: Ints, pair: Ints, scope: Ints, *, listed: bool) -> Evidence:
    reverse = reverses(tally)
    expected = np.where(kind == NEVER, reverse[pair], pair)
    columns: dict[str, Floats] = {}
    for number, name in enumerate(SCOPES):
        if name in tally.counts:
            rows = np.flatnonzero(scope == number)
            rules = _Rules(kind[rows], expected[rows], reverse[expected[rows]], pair[rows])
            for column, values in _in_scope(tally, tally.counts[name], rules).items():
                columns.setdefault(column, np.zeros(len(kind), np.float32))[rows] = values
    first, then = tally.first[expected], tally.then[expected]
    traces, objects = tally.counts["trace"], tally.counts.get("object")
    unknown = np.full(len(kind), np.nan)
    columns |= {
        "listed": np.full(len(kind), float(listed)),
        "kind": kind.astype(float),
        "looks_ahead": (kind != PRECEDENCE).astype(float),
        "names": np.full(len(kind), np.log(max(np.count_nonzero(traces.occurrences), 1))),
        "trace_held": share(*(of_kind(traces, field, kind, pair) for field in ("held", "triggered"))),
        "trace_together": np.log1p(traces.together[expected]),
        "trace_ordered": share(traces.ordered[expected], traces.together[expected]),
        "trace_reversed": share(traces.ordered[reverse[expected]], traces.together[expected]),
        "same_object": (scope == SCOPES.index("object")).astype(float) if objects else unknown,
    }
    columns |= wording(tally.names, first, then)
    columns |= structure(tally.sample, first, then)
    return {name: values.astype(np.float32) for name, values in columns.items()}


def _in_scope(tally: Tally, counts: Counts, rules: _Rules) -> dict[str, Floats]:
    pair, ahead = rules.pair, rules.kind != PRECEDENCE
    first, then = tally.first[pair], tally.then[pair]
    trigger, other = np.where(ahead, first, then), np.where(ahead, then, first)
    support, satisfied, triggered, held = (
        of_kind(counts, field, rules.kind, rules.stated)
        for field in ("support", "satisfied", "triggered", "held")
    )
    response, precedence, turns = (counts.kinds[kind] for kind in KINDS[:3])
    held_by = {
        True: share(response.held, response.triggered),
        False: share(precedence.held, precedence.triggered),
    }
    best, rivals = np.zeros((2, len(tally.names))), np.zeros((2, len(tally.names)))
    typical = np.zeros((2, len(tally.names)))
    for side, (triggers, others) in enumerate([(tally.then, tally.first), (tally.first, tally.then)]):
        np.maximum.at(best[side], triggers, held_by[bool(side)])
        close = held_by[bool(side)] >= 0.95 * best[side][triggers]
        rivals[side] = np.bincount(triggers[close], minlength=len(tally.names))
        typical[side] = share(
            np.bincount(others[close], minlength=len(tally.names)), np.count_nonzero(counts.units)
        )
    side = ahead.astype(int)
    together, holds = counts.together[pair], share(held, triggered)
    presence = share(counts.units, counts.total)
    opens, closes = share(counts.opens, counts.units), share(counts.closes, counts.units)
    position, repeats = share(counts.position, counts.occurrences), share(counts.occurrences, counts.units)
    broke = (triggered - held + 0.5) / (triggered + 1)
    least_broke = ((1 - best[side, trigger]) * triggered + 0.5) / (triggered + 1)
    return {
        "confidence": share(satisfied, support),
        "held": holds,
        "broke": np.log(broke),
        "triggered": np.log1p(triggered),
        "behind_best": best[side, trigger] - holds,
        "excess": np.log(broke / least_broke),
        "rivals": np.log1p(rivals[side, trigger]),
        "other_serves": typical[side, other],
        "converse": np.where(ahead, held_by[False][pair], held_by[True][pair]),
        "response": held_by[True][pair],
        "precedence": held_by[False][pair],
        "alternation": share(turns.satisfied[pair], turns.support[pair]),
        "held_together": share(held, together),
        "ordered": share(counts.ordered[pair], together),
        "reversed": share(counts.ordered[rules.reverse], together),
        "leads": share(precedence.held[pair], together),
        "trails": share(response.held[pair], together),
        "equal": share(counts.equal[pair], together),
        "adjacent": share(counts.adjacent[pair], counts.turns[pair]),
        "distance": share(counts.distance[pair], counts.ordered[pair]),
        "turns_trigger": share(counts.turns[pair], counts.occurrences[trigger]),
        "turns_other": share(counts.turns[pair], counts.occurrences[other]),
        "lift": holds - presence[other],
        "trigger_presence": presence[trigger],
        "other_presence": presence[other],
        "other_at_edge": np.where(ahead, closes[other], opens[other]),
        "trigger_at_edge": np.where(ahead, opens[trigger], closes[trigger]),
        "trigger_alone": np.where(ahead, closes[trigger], opens[trigger]),
        "first_position": position[first],
        "then_position": position[then],
        "first_repeats": np.log(np.maximum(repeats[first], 1)),
        "then_repeats": np.log(np.maximum(repeats[then], 1)),
    }
