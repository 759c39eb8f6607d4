"""A rule, and how it reads in English and in LTL."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from string import Formatter
from typing import Any, Literal, TypeAlias

from triage.errors import TriageError
from triage.io.spreadsheet import as_json
from triage.rules import durations, ids, values
from triage.rules.calls import RESULTS, Calls, Clause, Scope, Side, Sides, side, spelled
from triage.rules.keys import SCOPE
from triage.rules.kinds import KIND, KINDS

Role: TypeAlias = Literal["first", "then", "until", ""]
Words: TypeAlias = list[tuple[str, Role]]
"""A sentence in pieces, each event's name with the side that it is on."""


@dataclass(frozen=True, order=True, init=False)
class Rule:
    """`first` and `then` are in time order. Each is an event's name, a `Call`, or a list of alternatives."""

    kind: str
    firsts: Side
    thens: Side
    untils: Side
    of_class: str
    """If given, only the calls on objects of this class trigger the rule."""
    times: int
    """For a kind that counts its event, how often."""
    within: str
    """If given, the longest that a response may take, such as "1h"."""

    def __init__(
        self,
        kind: str,
        first: Calls,
        then: Calls = (),
        until: Calls = (),
        of_class: str = "",
        *,
        times: int = 0,
        within: str = "",
    ) -> None:
        sides = {"firsts": side(first), "thens": side(then), "untils": side(until)}
        if kind in KIND and not sides["untils"]:
            sides["untils"] = KIND[kind].usual_until(sides["firsts"])
        within = within and durations.spelled(durations.milliseconds(within))
        vars(self).update(kind=kind, **sides, of_class=of_class, times=times, within=within)
        if fault := self._fault():
            raise TriageError(fault)

    def _fault(self) -> str:
        if self.kind not in KIND:
            return f"the kind is {self.kind!r}; use one of {', '.join(KINDS)}"
        kind, calls = KIND[self.kind], self.firsts + self.thens + self.untils
        a_rule = f"{'an' if self.kind[0] in 'ae' else 'a'} {self.kind} rule"
        has_first = self.firsts or not kind.needs_event
        if not has_first or not (self.thens or kind.english_alone) or not all(call.name for call in calls):
            return f"{a_rule} needs the names of {'its' if kind.english_alone else 'two'} events"
        if kind.counts and not (type(self.times) is int and 0 < self.times < 10**9):
            return f"`{self.kind}` needs a whole number of times, from 1 up; for none, use `never-occurs`"
        for part, is_wrong in {
            "an `until`": self.untils and not kind.english_until,
            "a second event": self.thens and not kind.english,
            "a number of `times`": self.times and not kind.counts,
            "a time bound": self.within and not kind.timed,
            "a `class`": self.of_class and kind.is_of_every_trace,
        }.items():
            if is_wrong:
                return f"{a_rule} cannot have {part}"
        for call in calls:
            if call.result not in RESULTS:
                return f"the result is {call.result!r}; use one of {', '.join(filter(None, RESULTS))}"
            if call.given and not values.is_condition(call.given):
                return values.ADVICE
        return ""

    @classmethod
    def from_id(cls, id: str) -> "Rule | None":
        """Return the rule that has this id, or None if the text is no rule's id."""
        try:
            kind, sides, of_class, times, within = ids.parse(id)
            return cls(kind, *sides, of_class, times=times, within=within)
        except (ValueError, TriageError):
            return None

    def changed(self, **parts: Any) -> "Rule":
        """Return the rule with other values for some of its constructor's arguments."""
        own: dict[str, Any] = dict(zip(("first", "then", "until"), self.sides, strict=True))
        rest = {name: getattr(self, name) for name in ("kind", "of_class", "times", "within")}
        return Rule(**own | rest | parts)

    @property
    def id(self) -> str:
        """The same in every session, and different for every rule."""
        return ids.spell(self.kind, self.sides, self.of_class, self.times, self.within)

    @property
    def first(self) -> str:
        return spelled(self.firsts)

    @property
    def then(self) -> str:
        return spelled(self.thens)

    @property
    def limits(self) -> str:
        """All that it says beside its two sides, to go after them where room is short."""
        until = f" until {spelled(self.untils)}" if self.untils else ""
        until += f" {_times(self.times)}" if self.times else self.within and f" within {self.within}"
        return f"{until} ({self.of_class})" if self.of_class else until

    @property
    def cells(self) -> tuple[str, str]:
        """Its columns `first` and `then` in a table, which must never read like another rule's."""
        return self.first, self.then + self.limits if self.thens else self.limits.lstrip()

    @property
    def brief(self) -> str:
        """A short spelling, for naming the rule within a sentence."""
        return f"{self.kind}({self.first}, {self.then})" if self.is_pair else self.id

    @property
    def sides(self) -> Sides:
        return Sides(self.firsts, self.thens, self.untils)

    @property
    def events(self) -> tuple[str, ...]:
        """The names of all its events, each once."""
        return tuple(dict.fromkeys(call.name for calls in self.sides for call in calls))

    @property
    def clauses(self) -> Sequence[Clause]:
        clauses = KIND[self.kind].clauses(self.sides)
        if not (self.times or self.within):
            return clauses
        return [one._replace(times=self.times, within=durations.milliseconds(self.within)) for one in clauses]

    @property
    def forms(self) -> frozenset[str]:
        """Which of `FORMS` it uses."""
        used = (
            len(self.firsts) > 1 or len(self.thens) > 1,
            bool(self.untils),
            any(call.result or call.given for calls in self.sides for call in calls),
            bool(self.of_class),
            bool(self.within),
        )
        return frozenset(form for form, uses in zip(FORMS, used, strict=True) if uses)

    @property
    def is_pair(self) -> bool:
        """Whether its kind and two names say all of it."""
        return ids.is_pair(self.sides, self.of_class) and not self.within

    def members(self) -> Iterator["Rule"]:
        """The smallest rules that together say the same."""
        spreads = KIND[self.kind].spreads
        firsts = [(call,) for call in self.firsts] if "firsts" in spreads else [self.firsts]
        thens = [(call,) for call in self.thens] if "thens" in spreads else [self.thens]
        return (self.changed(first=first, then=then) for first, then in product(firsts, thens))

    def words(self, scope: Scope | None, name: Callable[[str], str] = str, template: str = "") -> Words:
        """The rule in English, or in another of its kind's templates. `name` may shorten each name."""
        kind = KIND[self.kind]
        template = template or (kind.english if self.thens else kind.english_alone)
        sides: dict[str, tuple[Role, Side]] = {
            "first": ("first", self.firsts),
            "then": ("then", self.thens),
            "until": ("until", self.untils),
        }
        template += f" within {self.within}" * bool(self.within) + kind.english_until * bool(self.untils)
        plain = {
            "unit": SCOPE[scope or "trace"].unit,
            "times": _times(self.times),
            "count": f"{len(self.firsts):,}",
        }
        words: Words = []
        for text, field, _, _ in Formatter().parse(template):
            words.append((text + plain.get(field or "", ""), ""))
            role, calls = sides.get(field or "", ("", ()))
            for number, call in enumerate(calls):
                words += [(" or " * bool(number), ""), (name(call.name), role), (call.detail, "")]
        words.append(("" if kind.is_of_every_trace else where(scope, self.of_class), ""))
        return [piece for piece in words if piece[0]]

    def fact(self, members: int, scope: Scope, name: Callable[[str], str] = str) -> Words:
        """The English for this rule together with others that differ from it in one event."""
        kind = KIND[self.kind]
        varying = f"{{{kind.spreads[-1].removesuffix('s')}}}"
        these = f"these {members} {'events' if scope == 'trace' else 'calls'}"
        return self.words(scope, name, kind.fact.replace(varying, these))

    def english(self, scope: Scope | None) -> str:
        return "".join(text for text, _ in self.words(scope))

    def ltl(self, name: Callable[[str], str] = as_json) -> str | None:
        """Return the formula, if there is one, for one trace or object without the calls that raised."""
        if self.forms & {"result", "class", "within"}:
            return None

        def formula(calls: Side) -> str:
            either = " | ".join(name(call.name) for call in calls)
            return f"({either})" if len(calls) > 1 else either

        return KIND[self.kind].ltl(*map(formula, self.sides))


FORMS = ("alternatives", "until", "result", "class", "within")
"""What any kind of rule may add to its plain form."""
EVERYTHING = (*KINDS, *FORMS)


def _times(times: int) -> str:
    return {1: "once", 2: "twice"}.get(times, f"{times:,} times")


def where(scope: Scope | None, of_class: str = "") -> str:
    """The ending of a rule's sentence."""
    return SCOPE[scope].ending(of_class) if scope else of_class and f", for calls on a {of_class}"
