"""A rule as a file lists it, with what a check needs beside it."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from types import MappingProxyType
from typing import Any, NamedTuple, cast

from triage.errors import TriageError
from triage.rules import values
from triage.rules.calls import SCOPES, Call, Scope, Side
from triage.rules.kinds import KIND
from triage.rules.rule import Rule
from triage.text import without_parameters
from triage.traces.edit import respelled
from triage.traces.log import Log
from triage.traces.reading import Reading

VERSION = 3
"""Of the files of rules. Earlier versions say less, and read as they are."""
MAX_RULES = 200_000
"""In one file, with each member of an entry counted."""


class Known(NamedTuple):
    """Where a rule was already broken when it was exported. No line, so that edits do not move it."""

    trace: str = ""
    """Only in versions 1 and 2."""
    function: str = ""
    file: str = ""
    calls: str = ""
    """The names that the statement calls, the one to blame first. It is known by them when it moves."""
    alike: int = 0
    """How often the file calls that first name."""
    times: int = 0
    """The lines to blame or, without sites, the calls. Version 1 did not count, and has 0."""
    shape: str = ""
    """A digest of what its function calls. An entry without one covers all who call that function."""
    anywhere: int = 0
    """How often the whole project calls that first name."""
    share: float = 0
    """For a log without call sites, in place of all else: the share of its traces that broke the rule."""
    per_trigger: bool = False
    """Whether the share counts violations for each trigger, as suits a few long traces."""
    raising: str = ""
    """For what only an injection shows, the call that was made to raise."""
    path: str = ""
    """For what only the source shows, the kind of path: "raises", "handles", "returns" or "calls"."""
    source: str = ""
    """For what a run shows, the path on which the source shows it too, if that is an error's."""
    reason: str = ""
    """What a person said of it."""
    to_fix: bool = False
    """Whether a person took it for a bug. The entry then excuses nothing, and a baseline respects that."""

    @property
    def way(self) -> str:
        """The worst kind of path that it excuses in the source, or "" if it excuses all."""
        return "raises" if self.raising else self.path or self.source

    @property
    def is_judged(self) -> bool:
        return self.to_fix or bool(self.reason)

    @property
    def verdict(self) -> str:
        """Such as "known: the process ends here"."""
        return ": ".join(filter(None, ["to fix" if self.to_fix else "known", self.reason]))

    @property
    def unjudged(self) -> "Known":
        return self._replace(reason="", to_fix=False)

    @property
    def statement(self) -> tuple[str, ...]:
        """What it shares with its unchanged statement, whose calls an export may order otherwise."""
        return self.trace, self.file, self.function, *sorted(self.calls.split())

    def fields(self) -> dict[str, Any]:
        if self.share:
            return {"share": self.share} | ({"per": "trigger"} if self.per_trigger else {})
        if not self.times:
            return {"test": self.trace, "function": self.function}
        values = (
            self.file,
            self.function,
            self.calls,
            self.alike,
            self.anywhere,
            self.shape,
            self.trace,
            self.times,
            self.raising,
            self.path,
            self.source,
            self.reason,
        )
        return {key: value for key, value in zip(KNOWN_KEYS, values, strict=True) if value}

    @classmethod
    def from_fields(cls, fields: Any) -> "Known":
        if isinstance(fields, dict) and fields.keys() == {"test", "function"}:
            return cls(without_parameters(str(fields["test"])), str(fields["function"]))
        if isinstance(fields, dict) and "share" in fields:
            share, per_trigger = fields["share"], fields.get("per") == "trigger"
            is_share = type(share) in (int, float) and 0 < share <= (1e9 if per_trigger else 1)
            if len(fields) > 1 + per_trigger or not is_share:
                raise TriageError(
                    'a `share` is above 0 and up to 1, and has only a `rule` and `per = "trigger"`'
                )
            return cls(share=share, per_trigger=per_trigger)
        given: dict[str, Any] = dict.fromkeys(KNOWN_KEYS, "") | {"alike": 0, "anywhere": 0, "count": 1}
        fits = isinstance(fields, dict) and all(type(fields[key]) is type(given.get(key)) for key in fields)
        if not fits or not fields.keys() & {"file", "trace"} or fields.get("count", 1) < 1:
            raise TriageError("a known violation has a `file` or a `trace`, and a `count` of 1 or more")
        given |= fields
        return cls(times=given.pop("count"), **given)


def counted_known(keys: Iterable[Known]) -> frozenset[Known]:
    """Return one entry for each key, with how often it was given."""
    return frozenset(key._replace(times=times) for key, times in Counter(keys).items())


def singly(entries: Iterable[Known]) -> list[Known]:
    """The inverse of `counted_known`. It leaves out the entries that count nothing, such as a share."""
    return [one._replace(times=0) for one in sorted(entries) for _ in range(one.times)]


KNOWN_KEYS = (
    *("file", "function", "calls", "alike", "anywhere", "shape"),
    *("trace", "count", "raising", "path", "source", "reason"),
)
PATHS = ("none", "sure", "all")
"""Which reports from reading the source fail a check."""


@dataclass(frozen=True)
class Listed:
    rule: Rule
    scope: Scope | None = None
    known: frozenset[Known] = frozenset()
    conditional: bool = False
    """Its source limits it by conditions on data, which a log does not have."""
    note: str = field(default="", compare=False)
    asks_order: bool = False
    """As a candidate, it asks only whether the order of its two events matters."""
    pack: str = ""
    """The library whose pack it is from, or "" for a project's own rule."""
    classes: tuple[str, ...] = ()
    """The qualified classes that its names meant when it was exported, to tell them from namesakes."""
    recorded: frozenset[Known] = field(default=frozenset(), compare=False)
    """Its entries in its file. A strict check sets `known` aside, and still quotes the reasons of these."""

    def with_entries(self, entries: Iterable[Known]) -> "Listed":
        known = frozenset(entries)
        return replace(self, known=known, recorded=known)

    @property
    def name(self) -> str:
        """What a known violation calls it: its id or, in a pack, a name that outlasts changes."""
        return short_name(self.rule, self.pack) if self.pack else self.rule.id

    def members(self) -> list["Listed"]:
        return [replace(self, rule=member) for member in self.rule.members()]


def short_name(rule: Rule, pack: str) -> str:
    """Name a pack's rule by its class, as in `stdlib:io.FileIO`, and by its kind unless it is a response."""
    subject = (rule.of_class or min(rule.events, default="").rpartition(".")[0]) or rule.first
    return f"{pack}:{subject}" if rule.kind == "response" else f"{pack}:{subject}:{rule.kind}"


class Unsaid(str):
    """A rule that an export only mentions in a comment, since its notation cannot say it."""


class RuleFile(NamedTuple):
    listed: list[Listed]
    left_out: list[str]
    """What the file says that is no kind of rule here."""
    reading: Reading = Reading()
    """How the raw log that the rules are about was read."""
    packs: Sequence[str] = ()
    """The names of the packs that it asks to have checked too."""
    known: Mapping[str, frozenset[Known]] = MappingProxyType({})
    """By a rule's name, for the rules of those packs."""
    paths: str = ""
    """One of `PATHS`, if it says. A baseline says "all", since it has made the old reports known."""

    @property
    def is_only_packs(self) -> bool:
        return bool(self.listed) and all(one.pack for one in self.listed)

    def spelled(self, log: Log) -> Log:
        """The log, with its events called what these rules call them."""
        return respelled(
            log, {*self.reading.templates, *(name for one in self.listed for name in one.rule.events)}
        )


def all_members(entries: Iterable[Listed], where: str) -> list[Listed]:
    """Return the members of a file's entries, or refuse the file if they are over `MAX_RULES`."""
    entries = [*entries]
    sizes = (prod(len(getattr(one.rule, side)) for side in KIND[one.rule.kind].spreads) for one in entries)
    if (count := sum(sizes)) > MAX_RULES:
        raise TriageError(f"{where}: its entries spell out {count:,} rules, and the limit is {MAX_RULES:,}")
    return [member for one in entries for member in one.members()]


def joined(rules: list[Listed]) -> list[Listed]:
    """The inverse of `members`: rules that differ only in one event, and have the same note, become one."""
    for side in ("thens", "firsts"):
        groups: dict[object, list[Listed]] = defaultdict(list)
        for one in rules:
            rule = one.rule
            rest = rule.sides._replace(**{side: ()}) if side in KIND[rule.kind].spreads else rule.sides
            groups[rule.kind, rest, rule.of_class, rule.times, rule.within, one.scope, one.note].append(one)
        rules = [replace(group[0], rule=_together([one.rule for one in group])) for group in groups.values()]
    return sorted(rules, key=lambda one: (min(one.rule.events, default=""), one.rule))


def _together(rules: list[Rule]) -> Rule:
    firsts, thens, untils = ([call for rule in rules for call in rule.sides[at]] for at in range(3))
    return rules[0].changed(first=firsts, then=thens, until=untils)


def rule_fields(rule: Rule) -> dict[str, Any]:
    """A rule as JSON spells it. A plain pair is its kind and two names."""
    fields = {"kind": rule.kind, "first": side_data(rule.firsts), "then": side_data(rule.thens)}
    more = {
        "until": side_data(rule.untils),
        "class": rule.of_class,
        "times": rule.times,
        "within": rule.within,
    }
    return fields | {name: value for name, value in more.items() if value}


def side_data(side: Side) -> Any:
    """A name, an event with its argument or its result, or a list of those."""
    calls = [*map(_call_data, side)]
    return calls if calls[1:] else calls[0] if calls else ""


def _call_data(call: Call) -> Any:
    data = {"event": call.name, "with": call.given and values.table_of(call.given), "result": call.result}
    return {key: value for key, value in data.items() if value} if call.detail else call.name


def side_from(data: Any, prefix: str = "") -> list[Call]:
    """The inverse of `side_data`. `prefix` goes in front of each name."""
    calls = []
    for one in data if isinstance(data, list) else [data] if data not in ("", None) else []:
        name, result = (one.get("event"), one.get("result", "")) if isinstance(one, dict) else (one, "")
        other_keys = isinstance(one, dict) and one.keys() - {"event", "result", "with"}
        if other_keys or not (isinstance(name, str) and name.strip()):
            raise TriageError(
                'an event is a name, or has a result as in { event = "lock", result = true }, or a `with`'
            )
        given = values.condition_of(one["with"]) if isinstance(one, dict) and "with" in one else ""
        calls.append(Call(prefix + name, "null" if result is None else str(result).strip().lower(), given))
    return calls


def scope_from(data: Any) -> Scope | None:
    if (scope := str(data or "").strip().lower()) not in ("", *SCOPES):
        raise TriageError(f"the scope is {scope!r}; use one of {', '.join(SCOPES)}, or leave it out")
    return cast(Scope, scope) or None


def from_fields(fields: Mapping[str, Any], where: str) -> Listed:
    """From a rule as the JSON and CSV exports spell it."""
    try:
        rule, scope = _rule_from(fields), scope_from(fields.get("scope"))
        if (asks := str(fields.get("asks") or "").strip().lower()) not in ("", "rule", "order"):
            raise TriageError(f"`asks` is {asks!r}; use order or rule, or leave it empty")
        if not isinstance(entries := fields.get("known", []), list):
            raise TriageError("`known` must be a list")
        known, classes = frozenset(map(Known.from_fields, entries)), classes_from(fields.get("classes"))
    except TriageError as error:
        raise TriageError(f"{where}: {error}") from None
    note = str(fields.get("note") or "")
    return Listed(rule, scope, note=note, asks_order=asks == "order", classes=classes).with_entries(known)


def classes_from(data: Any) -> tuple[str, ...]:
    names = data.split() if isinstance(data, str) else data or []
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise TriageError("`classes` must be a list of qualified names")
    return tuple(names)


def _rule_from(fields: Mapping[str, Any]) -> Rule:
    kind = str(fields.get("kind") or "").strip().lower()
    needs_then = kind in KIND and not KIND[kind].english_alone
    needs_first = kind not in KIND or KIND[kind].needs_event
    for name in ("kind", "first", "then")[: 1 + needs_first + needs_then]:
        if not fields.get(name):
            raise TriageError(f"the rule has no `{name}`")
    # A table's cells cannot hold alternatives or results, so there the id says what the rule is.
    if (rule := Rule.from_id(str(fields.get("id") or ""))) and not rule.is_pair:
        if (kind, fields.get("first") or "", fields.get("then") or "") != (rule.kind, *rule.cells):
            raise TriageError("its id is that of another rule; change both, or empty the id")
        return rule
    first, then, until = (side_from(fields.get(name)) for name in ("first", "then", "until"))
    of_class, within = (str(fields.get(name) or "").strip() for name in ("class", "within"))
    return Rule(kind, first, then, until, of_class, times=fields.get("times", 0), within=within)


def paths_from(data: Any) -> str:
    if data not in ("", *PATHS):
        raise TriageError(f"`paths` is {data!r}; use one of {', '.join(PATHS)}")
    return str(data)


def require_version(version: object, where: str) -> None:
    if str(version) not in map(str, range(1, VERSION + 1)):
        raise TriageError(
            f"{where}: its format version is not 1 to {VERSION}; upgrade rule-triage to read it"
        )


def parse_json(text: str | bytes, where: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise TriageError(f"{where}: not valid JSON: {error}") from None
