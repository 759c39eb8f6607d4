"""The parts that every rule is made of: calls, sides, and the clauses that give a rule its meaning."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias

from triage.rules.keys import SCOPE
from triage.rules.keys import SCOPES as SCOPES
from triage.rules.keys import Scope as Scope
from triage.verbs import Role, role_of


def unit(scope: Scope) -> str:
    """Return what a rule's triggers are counted by."""
    return "call" if SCOPE[scope].counts_calls else SCOPE[scope].unit


RESULTS = {
    "": "",
    "true": " that returned true",
    "false": " that returned false",
    "null": " that returned nothing",
    "value": " that returned a value",
    "raised": " that raised",
    "any": " (raising or not)",
}
"""How each result reads. A call that names none is any call that did not raise."""


class Call(NamedTuple):
    name: str
    result: str = ""
    given: str = ""
    """A condition on one of its arguments, as `values.py` spells it."""

    def __str__(self) -> str:
        return self.name + self.detail

    @property
    def detail(self) -> str:
        """What follows its name in a sentence."""
        return (self.given and f"({self.given})") + RESULTS[self.result]

    def covers(self, other: "Call") -> bool:
        """Whether every call that matches the other matches this one."""
        wider = self.result in (other.result, "any") or (not self.result and other.result not in _RAISING)
        return self.name == other.name and wider and self.given in ("", other.given)


_RAISING = ("raised", "any")

Side: TypeAlias = tuple[Call, ...]
"""Alternatives: a call matches a side if it matches any of them."""
Calls: TypeAlias = str | Call | Iterable[str | Call]


EDGE: Side = (Call(""),)
"""As a clause's trigger, it stands for the start or the end of every trace."""


def side(calls: Calls) -> Side:
    if isinstance(calls, str):
        return (Call(calls),) if calls else ()
    given = [calls] if isinstance(calls, Call) else calls
    return tuple(sorted({Call(one) if isinstance(one, str) else one for one in given if one}))


def spelled(calls: Side) -> str:
    return " or ".join(map(str, calls))


class Sides(NamedTuple):
    firsts: Side
    thens: Side = ()
    untils: Side = ()


class Clause(NamedTuple):
    """At each call in `at`, look for one in `find`, no further than the nearest in `stop`."""

    at: Side
    find: Side
    stop: Side = ()
    later: bool = True
    want: bool = True
    """Whether a find is wanted, or forbidden. A clause that forbids looks later."""
    others: bool = False
    """Look for every call that is not in `find` or `stop`."""
    inner: bool = True
    """Whether the calls that the trigger itself makes can be found."""
    paired: bool = False
    """Each find serves one trigger only, as brackets do."""
    reach: Literal["onward", "next", "whole"] = "onward"
    """Where it looks: on to the stop, at the very next call alone, or at the whole trace in any order."""
    times: int = 0
    """In a whole trace, how many finds it wants, if more than one, or how many it allows."""
    errors: bool = False
    """Of the `others`, look only for those whose names speak of a failure."""
    within: int = 0
    """If not 0, a wanted call counts only within so many milliseconds."""
    held: bool = False
    """Finds and stops pair up as brackets do, and the trigger has to lie inside such a pair."""

    @property
    def has_step(self) -> bool:
        """Whether the order of the calls that it names decides it, so that `steps.py` can follow it."""
        return self.reach == "onward" and not self.within

    @property
    def is_duty(self) -> bool:
        """Whether it wants a later call."""
        return self.want and self.later and self.reach == "onward"

    @property
    def accepted(self) -> Side:
        """`find`, widened where a call that raised will do.

        A `close` that failed is no leak, and a `close` after an `open` that failed is not too early.
        """
        closes = all(role_of(call.name) in (Role.ENDS, Role.EXITS) for call in self.at)
        if self.is_duty or (self.want and closes and not self.paired and not self.stop):
            return _raising_or_not(self.find)
        return self.find

    @property
    def nesting(self) -> Side:
        """The openings that pair with a stop: `lock("r")` does, even where only `lock("w")` is wanted."""
        return side(call._replace(given="") for call in self.find)

    @property
    def closings(self) -> Side:
        """The stops of a hold, which is over even if they raised."""
        return _raising_or_not(self.stop)


def _raising_or_not(calls: Side) -> Side:
    return tuple(call._replace(result=call.result or "any") for call in calls)
