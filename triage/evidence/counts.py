"""Evidence from how often a rule holds, and from where its two events fall. It is never unknown."""

from typing import Any

import numpy as np

from triage.arrays import Bools, Evidence, Floats, Ints, Reason, share
from triage.evidence.names import owner_sizes
from triage.evidence.subject import Subject
from triage.mining.counts import Counts
from triage.mining.rule_list import RuleList
from triage.mining.tally import Tally
from triage.rules.keys import SCOPE
from triage.rules.words import constructors

NEARLY = 0.95
_LEARNT = "confidence held broke triggered ordered reversed trigger_at_edge trigger_alone other_at_edge"
WEIGHED: dict[str, dict[str, float]] = {name: {} for name in _LEARNT.split()} | {
    "clean": {"needed": 1.5, "forbidden": 1.0, "repeated": 1.0, "paired": 1.0}
}
REASONS = [
    Reason("one comes right after the other", "adjacent", 0.8, {"adjacent": 0.2, "distance": 2}),
    Reason("in this order whenever both occur", "ordered", 1, {"ordered": 0.6}),
    Reason("holds far more than chance", "lift", 0.4, {"lift": 0}),
    Reason("each needs the other", "converse", 0.95, {"converse": 0.3}),
    Reason("{required} {edge} most uses", "other_at_edge", 0.7, {"other_at_edge": 0}),
    Reason("ends with a constructor", "then_constructs", 1, {"then_constructs": 0}, against=True),
    Reason("often seen in the reverse order", "reversed", 0.3, {"reversed": 0}, against=True),
    Reason("many other events would fit as well", "rivals", 2, {"rivals": 1}, against=True),
]


def columns(subject: Subject, known: Evidence) -> dict[str, Floats | Bools]:
    tally, rules, (first, then) = subject.tally, subject.rules, subject.expected
    found, on_one_object = (
        _holding(rules),
        np.array([one.is_one_object for one in SCOPE.values()])[rules.scope],
    )
    for scope, counts in tally.counts.items():
        # A rule on an object and its owner is compared with others as the trace shows them.
        rows = np.flatnonzero(on_one_object == SCOPE[scope].by_object)
        pair = tally.find(first[rows], then[rows])
        own = _order(counts, pair, _at(tally.reverses, pair, -1))
        own |= _among_rivals(tally, counts, subject.looks_ahead[rows], (first[rows], then[rows]), pair)
        for column, values in own.items():
            found.setdefault(column, np.zeros(len(rules), np.float32))[rows] = values
    found["lift"] = found["held"] - found["other_presence"]
    # A rule with alternatives is measured on its commonest one, which makes only a part of the calls.
    for name in ("trigger_turns", "other_at_edge"):
        found[name] = np.where(
            known["has_alternatives"] > 0, np.minimum(found[name] / _lead_share(subject), 1), found[name]
        )
    adrift = _adrift(tally)
    found |= _construction(tally, first, then, {**known, **found})
    starts = np.maximum(found["first_constructs"], known["first_opens"])
    return found | {
        "adrift": adrift[first] | adrift[then],
        "names": np.full(len(rules), float(len(tally.names))),
        "owner_names": np.maximum(*owner_sizes(tally.names, ~adrift)[np.array([first, then])]),
        "edge_role": np.where(subject.looks_ahead, known["then_closes"], starts),
    }


def _lead_share(subject: Subject) -> Floats:
    """Of the calls on each rule's widest side, the share that its commonest event has."""
    rules, part = subject.rules, np.ones(len(subject.rules))
    occurrences = subject.tally.counts["trace"].occurrences
    for row, rule in rules.rich.items():
        calls = occurrences[[rules.codes[call.name] for call in max(rule.sides[:2], key=len)]] + 1e-9
        part[row] = calls.max() / calls.sum() if len(calls) else 1
    return part


def _at(column: Any, pair: Ints, otherwise: int = 0) -> Any:
    """A column's values for these pairs, and `otherwise` for a pair that was not counted, which is -1."""
    return np.append(column, otherwise)[pair]


def _construction(tally: Tally, first: Ints, then: Ints, columns: Evidence) -> dict[str, Floats]:
    """Whether `first` is the only constructor of the objects of `then`, and whether `then` is one."""
    constructs = np.array(constructors(tally.names), bool)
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
    """The names whose place in a trace and whose neighbours look like chance, as with logging."""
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


def _holding(rules: RuleList) -> dict[str, Floats]:
    support, satisfied, triggered, held = rules.support, rules.satisfied, rules.triggered, rules.held
    return {
        "confidence": share(satisfied, support),
        "held": share(held, triggered),
        "broke": np.log((triggered - held + 0.5) / (triggered + 1)),
        "triggered": np.log1p(triggered),
        "clean": (held == triggered).astype(float),
    }


def _order(counts: Counts, pair: Ints, reverse: Ints) -> dict[str, Floats]:
    ordered, together = _at(counts.ordered, pair), _at(counts.together, pair)
    return {
        "ordered": share(ordered, together),
        "reversed": share(_at(counts.ordered, reverse), together),
        "equal": share(_at(counts.equal, pair), together),
        "adjacent": share(_at(counts.adjacent, pair), _at(counts.turns, pair)),
        "distance": share(_at(counts.distance, pair), ordered),
    }


def _among_rivals(
    tally: Tally, counts: Counts, ahead: Bools, events: tuple[Ints, Ints], pair: Ints
) -> dict[str, Floats]:
    """Where the trigger and the other event fall, and how the rule compares with others on them."""
    (first, then), side, turns = events, ahead.astype(np.intp), _at(counts.turns, pair)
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
        "converse": np.where(ahead, _at(holds[0], pair), _at(holds[1], pair)),
        "rivals": np.log1p(rivals[side, trigger]),
        "trigger_turns": share(turns, counts.occurrences[trigger]),
        "other_turns": share(turns, counts.occurrences[other]),
        "trigger_presence": presence[trigger],
        "other_presence": presence[other],
        "trigger_at_edge": edge[1 - side, trigger],
        "trigger_alone": edge[side, trigger],
        "other_at_edge": edge[side, other],
        "first_position": position[first],
        "then_position": position[then],
    }
