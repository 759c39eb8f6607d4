"""Lists of rules that a person, another miner or `triage export` wrote."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, cast

from triage.errors import TriageError
from triage.rules.rule import KINDS, LTL, SCOPES, Kind, Rule, Scope
from triage.spreadsheet import unguard
from triage.traces.delimited import read_table

FORMAT, VERSION = "rule-triage rules", 1
# Declare4Py reads Alternate Succession but cannot check it, so an alternation is its two halves.
DECLARE: dict[Kind, tuple[str, ...]] = {
    "response": ("Response",),
    "precedence": ("Precedence",),
    "alternation": ("Alternate Response", "Alternate Precedence"),
    "never": ("Not Response",),
}
DECLARE_COMMENT = "# rule-triage "
"""Starts a line that holds, as JSON, what Declare cannot say of a rule: its scope and known violations."""

_SHORTHANDS = {
    "Succession": ("Response", "Precedence"),
    "Alternate Succession": DECLARE["alternation"],
    "Not Precedence": DECLARE["never"],
    "Not Succession": DECLARE["never"],
}
_CONSTRAINT = re.compile(r"([A-Za-z][\w -]*)\[([^]]*)\]\s*(\|.*)?")
_NOT_IN_DECLARE = re.compile(r"[]|[]|,(?= )|^ | $|%(?=[0-9A-F]{2})|[^ -~]")


class Known(NamedTuple):
    """Where a rule was already broken when it was exported. No line, so that edits do not move it."""

    test: str
    function: str


@dataclass(frozen=True)
class Listed:
    rule: Rule
    scope: Scope | None = None
    known: frozenset[Known] = frozenset()
    premises: tuple[Rule, ...] = ()
    conditional: bool = False
    """The source limits it by conditions on data, which a trace here does not have."""


class RuleFile(NamedTuple):
    listed: list[Listed]
    left_out: list[str]
    """The file's templates that are none of the four kinds."""


def read_rules(path: Path) -> list[tuple[Rule, Scope | None]] | None:
    """A file's rules as candidates, each once; None if the file is not a list of rules."""
    found = read_rule_file(path)
    if found is None:
        return None
    if not found.listed:
        only = f", only {', '.join(found.left_out)}" if found.left_out else ""
        raise TriageError(f"{path}: it has no rule of the kinds {', '.join(KINDS)}{only}")
    return list({listed.rule: listed.scope for listed in found.listed}.items())


def read_rule_file(path: Path) -> RuleFile | None:
    if path.is_dir() or path.suffix.lower() in (".ris", ".sarif"):
        return None
    if path.suffix.lower() == ".decl":
        return _declare(path)
    with path.open("rb") as file:
        start = file.read(4096).removeprefix(b"\xef\xbb\xbf").lstrip()
    return _json(path) if path.suffix.lower() == ".json" or start.startswith((b"{", b"[{")) else _csv(path)


def _listed(fields: Mapping[str, Any], where: str) -> Listed:
    """From a rule as the JSON export spells it."""
    scope = str(fields.get("scope") or "").strip().lower()
    if scope and scope not in SCOPES:
        raise TriageError(f"{where}: the scope is {scope!r}; use {' or '.join(SCOPES)}, or leave it empty")
    try:
        known = frozenset(Known(str(one["test"]), str(one["function"])) for one in fields.get("known", ()))
        premises = tuple(_rule(one, where) for one in fields.get("implied_by", ()))
    except (TypeError, KeyError, AttributeError):
        raise TriageError(f"{where}: `known` or `implied_by` is not as `triage export` writes it") from None
    return Listed(_rule(fields, where), cast(Scope, scope) or None, known, premises)


def _rule(fields: Mapping[str, Any], where: str) -> Rule:
    for field in Rule._fields:
        if not fields.get(field) or not isinstance(fields[field], str):
            raise TriageError(f"{where}: the rule has no `{field}`")
    kind = fields["kind"].strip().lower()
    if kind not in KINDS:
        raise TriageError(f"{where}: the kind is {fields['kind']!r}; use one of {', '.join(KINDS)}")
    return Rule(kind, fields["first"], fields["then"])


def _parse(text: str | bytes, where: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise TriageError(f"{where}: not valid JSON: {error}") from None


def _csv(path: Path) -> RuleFile | None:
    try:
        table = read_table(path, Rule._fields)
    except TriageError:
        return None
    if not set(Rule._fields) <= set(table.column_names):
        return None
    listed = []
    for number, row in enumerate(table.to_pylist(), 1):
        where = f"{path}, rule {number}"
        fields: dict[str, Any] = {column: unguard(cell or "") for column, cell in row.items()}
        fields |= {column: _parse(fields.get(column) or "[]", where) for column in ("known", "implied_by")}
        listed.append(_listed(fields, where))
    return RuleFile(listed, [])


def _json(path: Path) -> RuleFile | None:
    document = _parse(path.read_bytes(), str(path))
    if isinstance(document, dict) and document.get("format") == FORMAT:
        if document.get("version") != VERSION:
            raise TriageError(f"{path}: its format version is not {VERSION}; upgrade rule-triage to read it")
        rules = document.get("rules")
        if not isinstance(rules, list) or not all(isinstance(rule, dict) for rule in rules):
            raise TriageError(f"{path}: `rules` is not a list of rules")
        return RuleFile([_listed(rule, f"{path}, rule {n}") for n, rule in enumerate(rules, 1)], [])
    if isinstance(document, list) and any(isinstance(one, dict) and "prop-type" in one for one in document):
        try:
            return _texada(document, str(path))
        except (TypeError, KeyError, AttributeError):
            raise TriageError(f"{path}: not as Texada's --output-json writes it") from None
    return None


def _texada(document: Iterable[Any], where: str) -> RuleFile:
    found = RuleFile([], [])
    for template in document:
        formula = template["prop-type"]["str"]
        for kind, first, then in _meanings(formula):
            for instance in template["prop-instances"]:
                names = instance["vars"]
                fields = {"kind": kind, "first": names[first], "then": names[then]}
                found.listed.append(_listed(fields, where))
            break
        else:
            found.left_out.append(formula)
    return found


def _meanings(formula: str) -> Iterator[tuple[Kind, str, str]]:
    """The kind that a formula spells, with the variables that stand for `first` and `then`."""
    variables = sorted(set(re.findall(r"[a-z]\w*", formula)))
    for first, then in (variables, variables[::-1]) if len(variables) == 2 else ():
        for kind, ltl in LTL.items():
            if re.sub(r"\s", "", formula) == ltl.format(first=first, then=then).replace(" ", ""):
                yield kind, first, then


def declare_name(name: str) -> str:
    """Declare has no quoting, so what would end a name there is percent-encoded."""
    return _NOT_IN_DECLARE.sub(
        lambda found: (
            found[0]
            if not found[0].isascii() and found[0].isprintable()
            else "".join(f"%{byte:02X}" for byte in found[0].encode(errors="surrogatepass"))
        ),
        name,
    )


def _declare(path: Path) -> RuleFile:
    ours: dict[Rule, Listed] = {}
    conditional: dict[tuple[str, tuple[str, ...]], bool] = {}
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").split("\n"), 1):
        where, line = f"{path}, line {number}", line.strip()
        if line.startswith(DECLARE_COMMENT + "{"):
            listed = _listed(_parse(line.removeprefix(DECLARE_COMMENT), where), where)
            ours[Rule(listed.rule.kind, *map(declare_name, listed.rule[1:]))] = listed
        elif not line.startswith(("activity ", "bind ")) and (found := _CONSTRAINT.fullmatch(line)):
            # "ChainResponse" and "chain response" are both "Chain Response".
            template = " ".join(re.findall(r"[A-Z]?[a-z\d]+|[A-Z]+", found[1])).title()
            events = tuple(name.strip() for name in found[2].split(", " if ", " in found[2] else ","))
            for part in _SHORTHANDS.get(template, [template]):
                if any(part in parts for parts in DECLARE.values()) and (len(events) != 2 or not all(events)):
                    raise TriageError(f"{where}: {template} needs two activities, as in {template}[a, b]")
                limited = bool((found[3] or "").replace("|", "").strip())
                conditional[part, events] = conditional.get((part, events), True) and limited
    rules: dict[Rule, Listed] = {}
    left_out = set()
    for template, events in conditional:
        kind = next((kind for kind, parts in DECLARE.items() if template in parts), None)
        if kind and all((part, events) in conditional for part in DECLARE[kind]):
            rule, limited = Rule(kind, *events), any(conditional[part, events] for part in DECLARE[kind])
            rules[rule] = replace(ours.get(rule, Listed(rule)), conditional=limited)
        else:
            left_out.add(template)
    return RuleFile(list(rules.values()), sorted(left_out))
