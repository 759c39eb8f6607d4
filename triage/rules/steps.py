"""A clause as a state machine, for whoever follows one object a call at a time.

The evaluator judges a whole log at once, and tests hold the two against each other. A state is a number,
and starts at 0. It counts what is owed, prepared or held, or is 1 while a clause forbids.
"""

from typing import NamedTuple

from triage.rules.calls import Call, Clause, Side


class Step(NamedTuple):
    state: int
    broken: bool
    """Whether this call breaks the clause."""


def step(clause: Clause, state: int, call: Call) -> Step:
    """Return the clause's state after a call. A call with no result named is one that did not raise."""
    triggers, stops = _is_among(call, clause.at), _is_among(call, clause.stop)
    found = _is_among(call, clause.accepted)
    if not clause.want:
        forbidden = not found and call.result != "raised" if clause.others else found
        active = bool(state) and not stops
        return Step(int(triggers or active), active and forbidden)
    if clause.held:
        opens = _is_among(call, clause.nesting) if state else found
        return Step(max(state - _is_among(call, clause.closings), 0) + opens, triggers and not state)
    if clause.paired and clause.later:
        return Step(max(state - found, 0) + triggers, False)
    if clause.paired:
        return Step(max(state - triggers, 0) + found, triggers and not state)
    if clause.later:
        owed = bool(state) and not found
        return Step(int(triggers or (owed and not stops)), owed and stops)
    return Step(int(found or (bool(state) and not stops)), triggers and not state)


def owes(clause: Clause, state: int) -> bool:
    """Whether the clause is broken if no further call comes."""
    return clause.is_duty and state > 0


def _is_among(call: Call, side: Side) -> bool:
    return any(one.covers(call) for one in side)
