"""Rules on holds and on arguments. One is proposed only where the project's own code is seen to keep it."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import chain, permutations

import numpy as np

from triage.arrays import Bools, Floats, Ints
from triage.mining.rule_list import RuleList
from triage.mining.tally import Tally
from triage.rules import holds, search
from triage.rules.calls import Call, Scope
from triage.rules.evaluator import evaluate
from triage.rules.index import occurrences, per_log
from triage.rules.kinds.inside import end_of_block
from triage.rules.matching import matching, tested
from triage.rules.nesting import callers, last_inner
from triage.rules.objects import object_of
from triage.rules.rule import Rule
from triage.rules.words import parse, undoes
from triage.source.site import Site
from triage.traces.log import NONE, Log
from triage.verbs import SAVING

FEWEST_HOLDS, MOST_CARELESS = 3, 0.2
"""A class needs so many lines that take a hold for it, and this share of an event's own may lack one."""
OFTEN, SOME_CALLS = 0.3, 50
"""A switch leaves an event out that this share of other calls make. So many calls are looked at."""
Proposals = Iterator[tuple[Rule, Scope]]


def with_forms(rules: RuleList, tally: Tally, kinds: Collection[str], scopes: Collection[Scope]) -> RuleList:
    """Return the rules with these added. A pair that is about an argument is asked only in that form."""
    log = tally.sample
    if log.language != "python" or log.depth is None:
        return rules
    counted = [
        (rule, scope, evaluate(log, rule, scope).counts)
        for rule, scope in dict(chain(_while_held(log), _same_argument(log), _left_to_callers(log))).items()
        if scope in scopes and {rule.kind, *rule.forms} <= {*kinds}
    ]
    plain = (rule.changed(first=[call.name for call in rule.firsts]) for rule, *_ in counted)
    others = np.setdiff1d(range(len(rules)), [row for row in map(rules.row_of, plain) if row is not None])
    return rules.take(others) + RuleList.of(tally.names, counted) if counted else rules


@per_log
def by_project(log: Log) -> Bools:
    """Return for each call whether the project's own code made it, and no test."""
    own = np.array([*(not Site.parse(site).in_tests for site in log.sites), False])
    return np.zeros(len(log), bool) if log.site is None else own[log.site]


def lines_of(log: Log, calls: Ints) -> Ints:
    """Return the distinct sites of the project's that make these calls."""
    return calls[:0] if log.site is None else np.unique(log.site[calls[by_project(log)[calls]]])


def _is_mostly_kept(log: Log, rule: Rule, scope: Scope) -> bool:
    found = evaluate(log, rule, scope)
    kept = found.satisfied[by_project(log)[found.triggers]]
    return bool(2 * kept.sum() >= len(kept) > 0)


def _brackets(log: Log) -> Iterator[tuple[str, str]]:
    """Yield the start and the end of each block, and each two methods of a class that take turns."""
    names, by_owner = {*log.names}, defaultdict(list)
    count = dict(zip(log.names, np.bincount(log.event[by_project(log)], minlength=len(names)), strict=True))
    for name in filter(count.get, log.names):
        if end_of_block(name) in names:
            yield name, end_of_block(name)
        elif not parse(name).constructor and not parse(name).is_special:
            by_owner[parse(name).owner].append(name)
    for own in by_owner.values():
        for closing in (name for name in own if "closes" in parse(name).hints):
            for opening in own:
                is_like = opening != closing and abs(count[opening] - count[closing]) <= 0.1 * count[closing]
                if is_like and parse(opening).role not in ("closes", "asks", "reads", "writes"):
                    counts = evaluate(log, Rule("balance", opening, closing), "thread").counts
                    if counts.satisfied >= 0.95 * counts.support > 0:
                        yield opening, closing


def _while_held(log: Log) -> Proposals:
    """Propose each event that nearly always comes under a hold, which its own callers take."""
    assert log.site is not None
    keys = search.keys(log, np.flatnonzero(by_project(log)), "thread")
    calls = search.positions(keys)
    for opening, closing in _brackets(log):
        holder = np.full(len(log), NONE)
        holder[calls] = holds.holders(
            log, Rule("inside", opening, opening, closing).clauses[0], "thread", keys
        )
        # A whole program may run inside one block, which says nothing of the calls deep within it.
        held = np.flatnonzero(holder != NONE)
        direct = held[callers(log)[held] == callers(log)[holder[held]]]
        # The calls on the held object itself get a `precedence`.
        own = object_of(log, direct)
        direct = direct[(own == NONE) | (own != object_of(log, holder[direct]))]
        site, event = np.unique([log.site[direct], log.event[direct]], axis=1)
        by_owner: dict[str, list[int]] = defaultdict(list)
        for code in np.unique(event).tolist():
            name = log.names[code]
            if name in (opening, closing) or parse(name).constructor or parse(name).is_special:
                continue
            every = occurrences(log, name)
            careless = len(lines_of(log, every[holder[every] == NONE])) / len(lines_of(log, every))
            by_owner[parse(name).owner] += [code] * (careless <= MOST_CARELESS)
        for owner, codes in by_owner.items():
            # The lines that take the hold for one method of a class speak for its other methods too.
            taking = lines_of(log, holder[direct[np.isin(log.event[direct], codes)]])
            for code in codes:
                # A line that makes many events is in a helper that takes the hold for each, as `run(task)`.
                served = event[np.isin(site, site[event == code])]
                siblings = {other for other in served.tolist() if parse(log.names[other]).owner == owner}
                if max(len(taking), len(siblings)) >= FEWEST_HOLDS:
                    yield Rule("inside", opening, log.names[code], closing), "thread"


def _same_argument(log: Log) -> Proposals:
    """Propose each two twins of which the second is called for most arguments of the first."""
    codes = () if log.argument is None else np.unique(log.event[log.argument != NONE]).tolist()
    by_owner = defaultdict(list)
    for name in map(log.names.__getitem__, codes):
        by_owner[parse(name).owner].append(name)
    for first, then in (pair for names in by_owner.values() for pair in permutations(names, 2)):
        if undoes(then, first) and _is_mostly_kept(log, rule := Rule("response", first, then), "argument"):
            yield rule, "argument"


def _left_to_callers(log: Log) -> Proposals:
    """Propose the ending that a switch leaves out, if callers make it: `move(store=False)`, then `store`."""
    codes = (
        ()
        if log.condition is None
        else np.unique(log.event[(log.condition != NONE) & by_project(log)]).tolist()
    )
    ends = np.array(
        [
            not SAVING.isdisjoint(name.words[:1]) or name.family in ("ends", "stops")
            for name in map(parse, log.names)
        ]
    )
    for name in map(log.names.__getitem__, codes):
        every = matching(log, (Call(name),))
        for call in (Call(name, given=condition) for condition in tested(log, every)):
            if not by_project(log)[switched := matching(log, (call,))].any():
                continue
            left_out = ends & (_inner_events(log, switched) == 0)
            left_out &= _inner_events(log, np.setdiff1d(every, switched)) >= OFTEN
            rules = [Rule("response", call, log.names[code]) for code in np.flatnonzero(left_out).tolist()]
            for scope in _NEAREST_FIRST:
                if kept := [(rule, scope) for rule in rules if _is_mostly_kept(log, rule, scope)]:
                    yield from kept
                    break


_NEAREST_FIRST: tuple[Scope, ...] = ("object", "thread")


def _inner_events(log: Log, calls: Ints) -> Floats:
    """Return for each event the share of these calls within which it occurs."""
    some = calls[:: len(calls) // SOME_CALLS + 1].tolist()
    inner = [np.unique(log.event[call + 1 : last_inner(log)[call] + 1]) for call in some]
    return np.bincount(np.concatenate([calls[:0], *inner]), minlength=len(log.names)) / max(len(some), 1)
