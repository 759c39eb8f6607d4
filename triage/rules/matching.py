"""Which calls of a log a rule's events stand for."""

from urllib.parse import unquote

import numpy as np

from triage.arrays import Bools, Ints, distinct
from triage.rules.calls import Call, Side
from triage.rules.cleanup import swept_up
from triage.rules.index import per_log
from triage.rules.lineage import calls_of
from triage.traces.log import Log, Result

_RESULTS = {
    "": set(Result) - {Result.THROW},
    "true": {Result.TRUE},
    "false": {Result.FALSE},
    "null": {Result.NULL, Result.VOID},
    "value": {Result.VALUE, Result.OBJECT},
    "raised": {Result.THROW},
    "any": set(Result),
}
_MATCHES = {name: np.array([one in results for one in Result]) for name, results in _RESULTS.items()}


def matching(log: Log, calls: Side) -> Ints:
    """The positions of the calls that match any of these, in order."""
    found = [_matching(log, call) for call in calls]
    return found[0] if len(found) == 1 else distinct(np.concatenate([np.empty(0, np.int64), *found]))


@per_log
def _matching(log: Log, call: Call) -> Ints:
    positions, matches = calls_of(log, call.name), _MATCHES[call.result]
    if (swept := swept_up(log)) is not None:
        positions = positions[~swept[positions]]
    if call.given:
        positions = positions[_meets(log, positions, call.given)]
    if log.result is None:
        return positions if matches[Result.UNKNOWN] else positions[:0]
    found: Ints = positions[matches[log.result[positions]]]
    return found


def all_but(log: Log, calls: Side) -> Ints:
    """The positions of every other call that did not raise."""
    other = np.ones(len(log), bool) if log.result is None else log.result != Result.THROW
    for call in calls:
        other[_matching(log, call)] = False
    if (swept := swept_up(log)) is not None:
        other &= ~swept
    return np.flatnonzero(other)


def raised(log: Log, calls: Side) -> Ints:
    """Return the positions of the calls that would match, had they not raised."""
    return matching(log, tuple(call._replace(result="raised") for call in calls if not call.result))


def untested(log: Log, calls: Side) -> Side:
    """Return the calls that occur in the log, and whose condition on an argument was not recorded."""
    given = (call for call in calls if call.given and is_known(log, call.name))
    return tuple(call for call in given if call.given not in tested(log, calls_of(log, call.name)))


def is_known(log: Log, name: str) -> bool:
    """Whether the name stands for any call of the log."""
    return bool(len(calls_of(log, name)))


@per_log
def _outcomes(log: Log) -> list[dict[str, bool]]:
    """Return what each of `log.conditions` says, and then nothing, for NONE."""
    return [
        {unquote(word.removeprefix("!")): not word.startswith("!") for word in text.split()}
        for text in (*log.conditions, "")
    ]


def _meets(log: Log, calls: Ints, condition: str) -> Bools:
    """Return for each call whether it is known to have met the condition."""
    if log.condition is None:
        return np.zeros(len(calls), bool)
    return np.array([said.get(condition, False) for said in _outcomes(log)])[log.condition[calls]]


def tested(log: Log, calls: Ints) -> list[str]:
    """Return the conditions that the recorder tested at any of these calls."""
    codes = () if log.condition is None else np.unique(log.condition[calls]).tolist()
    return sorted({condition for code in codes for condition in _outcomes(log)[code]})
