"""rules.toml: the file of rules that people read, write and commit. docs/rules.md describes it."""

import re
import textwrap
import tomllib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import compress
from typing import Any

from triage.errors import TriageError
from triage.io.spreadsheet import as_json
from triage.rules.calls import Call, Side
from triage.rules.kinds import KIND
from triage.rules.listed import (
    KNOWN_KEYS,
    VERSION,
    Known,
    Listed,
    RuleFile,
    all_members,
    classes_from,
    joined,
    paths_from,
    require_version,
    scope_from,
    side_data,
    side_from,
)
from triage.rules.rule import Rule
from triage.text import suggestion
from triage.traces.reading import Reading

WIDTH = 100
_ANY_KIND = ("of", "class", "scope", "note")
_SPELLED_OUT = ("first", "then")
"""With `kind`, these may stand for the keys of any kind, as they do in JSON."""
_OF_SOME_KINDS = ("until", "within", "times")
_OF_FILE = ("version", "classes", "packs", "paths")
_KEYS = {key for kind in KIND.values() for key in kind.keys if key}
_KEYS |= {"kind", *_OF_SOME_KINDS, *_SPELLED_OUT, *_ANY_KIND}
_HEADER = re.compile(r"""\s*\[\[\s*["']?(\w+)["']?\s*]]""")
KNOWN_TITLE = "# Known violations."
ABOUT_KNOWN = f"{KNOWN_TITLE} A check passes these, and fails on any other and on those to fix."
OF_VIOLATIONS = ("known", "fix")
"""The tables that name a violation: one that passes, and one that a person wants mended."""


class _Entry:
    """One table of the file, which knows its lines, since `tomllib` does not."""

    def __init__(self, table: Mapping[str, Any], origin: str, start: int, lines: list[str]) -> None:
        self.table, self._origin, self._start, self._lines = table, origin, start, lines

    def fault(self, key: str, cause: object) -> TriageError:
        named = re.compile(rf"""\s*["']?{re.escape(key)}["']?\s*=""")
        places = (at for at in range(self._start, len(self._lines)) if key and named.match(self._lines[at]))
        return TriageError(f"{self._origin}, line {next(places, self._start) + 1}: {cause}")

    @contextmanager
    def at(self, key: str) -> Iterator[None]:
        """An error within the block gets the line of this key, or else the entry's first."""
        try:
            yield
        except TriageError as error:
            raise self.fault(key, error) from None

    def require_only(self, keys: Iterable[str]) -> None:
        for key in self.table:
            if key not in keys:
                hint = " Put it at the top of the file." if key in _OF_FILE else suggestion(key, sorted(keys))
                raise self.fault(key, f"`{key}` means nothing here.{hint}")

    def text(self, key: str) -> str:
        if not isinstance(value := self.table.get(key, ""), str):
            raise self.fault(key, f"`{key}` must be text in quotes")
        return value

    def texts(self, key: str) -> list[str]:
        value = self.table.get(key)
        return value if isinstance(value, list) and {*map(type, value)} == {str} else [self.text(key)]

    def side(self, key: str) -> list[Call]:
        owner = self.text("of")
        with self.at(key):
            return side_from(self.table.get(key), owner and f"{owner}.")


def read(text: str, origin: str) -> RuleFile:
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        cause, _, place = str(error).removesuffix(")").partition(" (at ")
        if not place:
            raise TriageError(f"{origin}: has a number or a nesting that is too large") from None
        raise TriageError(f"{origin}, {place}: not valid TOML: {cause}") from None
    lines = text.split("\n")
    whole = _Entry(document, origin, 0, lines)
    require_version(document.get("version", VERSION), origin)
    headers = [(found[1], number) for number, line in enumerate(lines) if (found := _HEADER.match(line))]
    for name, number in headers:
        if name not in ("rule", *OF_VIOLATIONS):
            raise _Entry({}, origin, number, []).fault(
                "", f"an entry is [[rule]], [[known]] or [[fix]], not [[{name}]]"
            )
    whole.require_only((*_OF_FILE, "rule", "reading", *OF_VIOLATIONS))

    def entries(name: str) -> Iterator[_Entry]:
        tables, starts = document.get(name, []), [number for kind, number in headers if kind == name]
        if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
            raise whole.fault(name, f"each entry starts with [[{name}]], in double brackets")
        for number, table in enumerate(tables):
            start = starts[number] if len(starts) == len(tables) else 0
            yield _Entry(table, origin, start, lines)

    known: dict[str, set[Known]] = defaultdict(set)
    for name in OF_VIOLATIONS:
        for entry in entries(name):
            entry.require_only(("rule", *("test", "share", "per") * (name == "known"), *KNOWN_KEYS))
            with entry.at(""):
                violation = known_of(name, entry.table)
            for rule in entry.texts("rule"):
                known[rule].add(violation)
    with whole.at("paths"):
        paths = paths_from(document.get("paths", ""))
    with whole.at("classes"):
        classes = classes_from(document.get("classes"))
    members = all_members(map(_listed, entries("rule")), origin)
    listed = [replace(one, classes=classes).with_entries(known.get(one.rule.id, ())) for one in members]
    if not isinstance(packs := document.get("packs", []), list) or not all(isinstance(n, str) for n in packs):
        raise whole.fault("packs", 'give a list of names, such as packs = ["stdlib"]')
    return RuleFile(
        listed,
        [],
        Reading.from_saved(document.get("reading", {}), origin),
        packs,
        {rule: frozenset(found) for rule, found in known.items()},
        paths,
    )


def known_of(name: str, table: Mapping[str, Any]) -> Known:
    """Return what a table of one of the names in `OF_VIOLATIONS` says."""
    known = Known.from_fields({key: value for key, value in table.items() if key != "rule"})
    return known._replace(to_fix=name == "fix")


def rule_of(table: Mapping[str, Any]) -> tuple[Listed, tuple[str, str]]:
    """Return what a valid `[[rule]]` entry says, and the keys that hold its two sides."""
    entry = _Entry(table, "", 0, [])
    return _listed(entry), _kind(entry)[1]


def _listed(entry: _Entry) -> Listed:
    entry.require_only(_KEYS)
    kind, (first, then) = _kind(entry)
    own = KIND[kind]
    allowed = compress(_OF_SOME_KINDS, (own.english_until, own.timed, own.counts and first == "first"))
    entry.require_only({first, then, *_ANY_KIND, "kind", *allowed} - {""})
    times = entry.table.get("times", entry.table.get(then, 0)) if own.counts else 0
    sides = (
        entry.side(first),
        [] if own.counts else entry.side(then),
        [] if then == "until" else entry.side("until"),
    )
    of_class, within, note = map(entry.text, ("class", "within", "note"))
    with entry.at("scope"):
        scope = scope_from(entry.table.get("scope"))
    with entry.at("within" if within else ""):
        return Listed(Rule(kind, *sides, of_class, times=times, within=within), scope, note=note)


def _kind(entry: _Entry) -> tuple[str, tuple[str, str]]:
    """The kind, and the keys of its two sides."""
    if (named := entry.text("kind").strip().lower()) and named not in KIND:
        raise entry.fault("kind", f"the kind is {named!r}; use one of {', '.join(KIND)}")
    if named and _SPELLED_OUT[0] in entry.table:
        return named, _SPELLED_OUT
    for name, kind in KIND.items():
        if named in ("", name) and entry.table.keys() >= {*kind.keys} - {"until", ""}:
            return name, kind.keys
    # Of the many kinds, name those that have one of the entry's keys.
    near = [kind for kind in KIND.values() if entry.table.keys() & {*kind.keys} - {"until"}] or KIND.values()
    shapes = (" and ".join(f"`{key}`" for key in _in_order(kind.keys) if key != "until") for kind in near)
    raise entry.fault("", f"a rule needs {'; or '.join(shapes)}")


def _in_order(keys: Iterable[str]) -> list[str]:
    return sorted(filter(None, keys), key=lambda key: key != "every")


def write(rules: Iterable[Listed], reading: Mapping[str, Any] | None = None, packs_line: str = "") -> str:
    """Return a new file's text. Rules that differ only in one event, and have one note, are one entry."""
    members = [member for one in rules for member in one.members()]
    classes = sorted({name for one in members for name in one.classes})
    settings = f"version = {VERSION}", _line("classes", classes) if classes else "", packs_line
    parts = ["\n".join(filter(None, settings)), *map(rule_entry, joined(members))]
    parts += [table_text("[reading]", reading)] if reading else []
    if known := known_entries(rules_by_known(members)):
        parts += [ABOUT_KNOWN, *known]
    return "\n\n".join(parts) + "\n"


def known_entries(broken: Mapping[Known, Collection[str]]) -> list[str]:
    """Return one entry for each place, with the ids of all the rules that it breaks."""
    return [
        table_text(f"[[{OF_VIOLATIONS[known.to_fix]}]]", known_fields(known, broken[known]))
        for known in sorted(broken, key=lambda known: (known.file, known))
    ]


def known_fields(known: Known, rules: Collection[str]) -> dict[str, Any]:
    return {"rule": sorted(rules) if len(rules) > 1 else min(rules)} | known.fields()


def rules_by_known(rules: Iterable[Listed]) -> dict[Known, set[str]]:
    broken = defaultdict[Known, set[str]](set)
    for one in rules:
        for known in one.known:
            broken[known].add(one.name)
    return broken


def table_text(header: str, values: Mapping[str, Any]) -> str:
    return "\n".join([header, *(_line(key, value) for key, value in values.items())])


def rule_entry(fact: Listed) -> str:
    rule = fact.rule
    owners = {name.partition("(")[0].rpartition(".")[0] for name in rule.events}
    shared = len(owners) == 1 and not any(re.search(r"\.\s*$|^[^(]* ", name) for name in rule.events)
    owner = owners.pop() if shared else ""
    prefix = owner and f"{owner}."

    def data(side: Side) -> Any:
        return side_data(tuple(call._replace(name=call.name.removeprefix(prefix)) for call in side))

    sides = dict(zip(KIND[rule.kind].keys, (data(rule.firsts), rule.times or data(rule.thens)), strict=True))
    lines = ["[[rule]]", _line("of", owner)] if owner else ["[[rule]]"]
    lines += [_line(key, sides[key] or []) for key in _in_order(sides) if sides[key] or key != "until"]
    more = {"until": data(rule.untils), "within": rule.within, "class": rule.of_class}
    more |= {"scope": fact.scope, "note": fact.note}
    return "\n".join(lines + [_line(key, value) for key, value in more.items() if value])


def _line(key: str, value: Any) -> str:
    line = f"{key} = {_value(value)}"
    if len(line) <= WIDTH or not isinstance(value, list):
        return line
    rows = [""]
    for item in map(_value, value):
        if rows[-1] and len(rows[-1] + item) + 5 > WIDTH:
            rows.append("")
        rows[-1] += f"{item}, "
    return "\n".join([f"{key} = [", textwrap.indent("\n".join(map(str.rstrip, rows)), "    "), "]"])


def _value(value: Any) -> str:
    if isinstance(value, int | float):
        return str(value).lower()
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, dict):
        # A call's `result` is spelled as a truth value, and an argument that is called so stays a text.
        bare = ("result",) if "event" in value and value.get("result") in ("true", "false") else ()
        keys = (key if key.isascii() else _value(key) for key in value)
        items = (item if key in bare else _value(item) for key, item in value.items())
        return f"{{ {', '.join(map('{} = {}'.format, keys, items))} }}"
    # JSON's strings are TOML's, but for halves of a character, which TOML cannot spell.
    return as_json(value.encode(errors="replace").decode())
