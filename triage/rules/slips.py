"""What a rule is worth: the slips of a programmer that it would catch.

A slip is one call site's call being dropped, made one call too early, made twice, or made too late.
It is also a path that skips a call which is owed, as an early return or an exception would; tests seldom
take such a path, but `check` reads it. A violation that is there already counts as one too.
"""

import numpy as np

from triage.arrays import Bools, Floats, Ints, distinct
from triage.rules import search
from triage.rules.calls import Scope
from triage.rules.evaluator import Judged, evaluate, nearest
from triage.rules.index import objects, per_log, traces, units
from triage.rules.keys import SCOPE
from triage.rules.matching import all_but, matching
from triage.rules.nesting import from_outside, is_with, last_inner, own_callers
from triage.rules.objects import first_calls
from triage.rules.rule import Rule
from triage.rules.words import constructors
from triage.traces.log import NONE, Log

WAYS = DROPPED, EARLY, TWICE, LATE, PRESENT, SKIPPED, UNLEFT = range(7)
_WEIGHTS = np.array([1, 1, 1, 0.05, 0.3, 0.5, 0.02])
"""A call that strays past its object's end takes a larger change than the other slips do, and a violation
that the traces show already is often a test's own. Hardly anybody enters a `@contextmanager` by hand,
and so can fail to leave it."""


@per_log
def places(log: Log) -> tuple[Ints, Ints]:
    """For each call a number for its event and call site together, and each such place's event."""
    # Without sites, calls that follow the same event are taken for one piece of code.
    site = np.append(log.event, NONE)[_previous(log, "object")] if log.site is None else log.site
    site = site.astype(np.int64) + 1
    both, place = np.unique(site * len(log.names) + log.event, return_inverse=True)
    return place, both % len(log.names)


def slip_count(log: Log) -> int:
    """Every slip's number is below this."""
    return len(places(log)[1]) * len(WAYS)


def weights(log: Log, slips: Ints) -> Floats:
    """All the sites of one event together weigh about 1 for each way to slip, however many they are."""
    event = places(log)[1]
    weight: Floats = np.bincount(event)[event[slips // len(WAYS)]] ** -0.9 * _WEIGHTS[slips % len(WAYS)]
    return weight


def caught(log: Log, rule: Rule, scope: Scope) -> Ints:
    """The slips that would break the rule, each as `place * len(WAYS) + way`."""
    found, slips = evaluate(log, rule, scope), []
    broken = units(log, found.triggers[~found.satisfied], scope)
    for one in found.clauses:
        for way, calls in (_missing if one.clause.want else _misplaced)(log, one, scope):
            calls = calls[
                ~np.isin(units(log, calls, scope), broken) & (_can_slip(log)[calls] | (way >= SKIPPED))
            ]
            slips.append(places(log)[0][calls] * len(WAYS) + way)
    if any(map(len, slips)) and found.satisfied.sum() > 3 * (~found.satisfied).sum():
        slips.append(places(log)[0][found.blamed] * len(WAYS) + PRESENT)
    return distinct(np.concatenate(slips))


@per_log
def _starts_block(log: Log) -> Bools:
    """The calls of a `@contextmanager` function, whose end is an event of its own."""
    blocks = [name.removesuffix(".__exit__") for name in log.names if name.endswith(".__exit__")]
    starts: Bools = np.isin(log.names, blocks)[log.event]
    return starts


@per_log
def _can_slip(log: Log) -> Bools:
    """The calls that a programmer writes: no constructor, `with` method, or call of an object on itself."""
    free: Bools = ~(
        np.array(constructors(log.names), bool)[log.event] | _starts_block(log) | is_with(log)
    ) & from_outside(log)
    return free


@per_log
def _previous(log: Log, scope: Scope) -> Ints:
    """For each call, the one that it would change places with: the one before it on its object and level."""
    every = np.arange(len(log))
    level = [column for column in (log.depth, log.thread) if column is not None]
    key = [objects(log, every, scope), *level, traces(log)]
    order = np.lexsort(key)
    follows = np.logical_and.reduce([np.diff(column[order]) == 0 for column in key])
    previous = np.full(len(log), NONE)
    previous[order[1:][follows]] = order[:-1][follows]
    return np.where(np.array(constructors(log.names), bool)[log.event[previous]], NONE, previous)


def _missing(log: Log, judged: Judged, scope: Scope) -> list[tuple[int, Ints]]:
    """For a clause that wants a call: each way to slip, with the calls at which that would break it."""
    clause, kept = judged.clause, judged.satisfied
    trigger, witness = judged.triggers[kept], judged.witness[kept]
    if clause.held:
        return [(EARLY, trigger)]
    if not clause.paired:
        # Only a witness that has no stand-in is missed.
        beyond = search.moved(
            search.unsorted_keys(log, witness, scope), last_inner(log)[witness] if clause.later else witness
        )
        stand_in, stop = (
            nearest(log, beyond, side, scope, clause.later) for side in (clause.find, clause.stop)
        )
        sole = (stand_in == NONE) | ((stop != NONE) & ((stop < stand_in) == clause.later))
        trigger, witness = trigger[sole], witness[sole]
    earlier, later = (trigger, witness) if clause.later else (witness, trigger)
    # What a method always does inside itself is not its callers' to forget.
    separate = own_callers(log)[later] != earlier
    swaps = _previous(log, scope)[later] == earlier
    if clause.paired:
        # Inside another pair, the two may change places.
        keys, start = search.unsorted_keys(log, earlier, scope), log.starts[traces(log)[earlier]] - 1
        at, found = (
            np.diff(search.between(keys, search.calls(log, side, scope), start, earlier), axis=0)[0]
            for side in clause[:2]
        )
        swaps &= at == found
    # A path skips the end of each class's objects on its own, even where classes share one `close`.
    made = np.array(constructors(log.names), bool)[log.event[trigger]]
    skipped = np.where(made, first_calls(log)[trigger], witness)
    owed = (witness > last_inner(log)[trigger]) & clause.later
    block = _starts_block(log)[trigger] & is_with(log)[witness]
    # What `with` opens, it closes.
    by_hand = ~(clause.later & is_with(log)[trigger])
    slips = [(DROPPED, witness[separate & by_hand]), (EARLY, later[swaps & by_hand])]
    slips += [(SKIPPED, skipped[owed & ~block]), (UNLEFT, skipped[owed & block])]
    repeats = clause.paired or clause.at == clause.stop
    return [*slips, (TWICE, trigger[separate & by_hand & repeats])]


def _misplaced(log: Log, judged: Judged, scope: Scope) -> list[tuple[int, Ints]]:
    """The same, for a clause that forbids one."""
    clause, trigger = judged.clause, judged.triggers[judged.satisfied]
    forbidden = all_but(log, clause.find + clause.stop) if clause.others else matching(log, clause.find)
    stop = nearest(log, search.unsorted_keys(log, trigger, scope), clause.stop, scope, True)
    # A call that is made twice brings its inner calls twice, and they may be what allows the second.
    allows_itself = (stop != NONE) & (stop <= last_inner(log)[trigger])
    slips = [(TWICE, trigger[np.isin(trigger, forbidden) & ~allows_itself])]
    if not clause.others and clause.at != clause.find:
        slips.append((LATE, forbidden))
    if SCOPE[scope].reaches_owner:
        # The owner may be ended before the last call on anything that it owns.
        owners = search.on_owner(log, forbidden) >> 32
        return [*slips, (EARLY, trigger[np.isin(objects(log, trigger, scope), owners)])]
    previous = _previous(log, scope)
    slips.append((EARLY, trigger[np.isin(previous[trigger], forbidden) & (clause.at != clause.find)]))
    if clause.stop and not clause.others:
        stop = search.unsorted_keys(log, stop[stop != NONE], scope)
        needed = nearest(log, stop, clause.find, scope, True)
        stop, needed = search.positions(stop)[needed != NONE], needed[needed != NONE]
        slips += [(DROPPED, stop), (EARLY, needed[previous[needed] == stop])]
    return slips
