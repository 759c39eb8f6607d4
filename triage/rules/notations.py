"""Rules in other tools' notations: Declare constraints and LTL formulas."""

import re
from collections.abc import Iterable
from dataclasses import replace

from triage.errors import TriageError
from triage.rules.listed import Listed, RuleFile, from_fields, parse_json
from triage.rules.rule import LTL, Kind, Rule

COMMENT = "# rule-triage "
"""Starts a line that holds a rule as JSON, for what neither notation can say, such as its scope."""

# Declare4Py reads Alternate Succession but cannot check it, so an alternation is its two halves.
_TEMPLATES: dict[Kind, tuple[str, ...]] = {
    "response": ("Response",),
    "precedence": ("Precedence",),
    "alternation": ("Alternate Response", "Alternate Precedence"),
    "never": ("Not Response",),
}
_KIND_OF = {template: kind for kind, templates in _TEMPLATES.items() for template in templates}
_SHORTHANDS = {
    "Succession": ("Response", "Precedence"),
    "Alternate Succession": _TEMPLATES["alternation"],
    "Not Precedence": _TEMPLATES["never"],
    "Not Succession": _TEMPLATES["never"],
}
_CONSTRAINT = re.compile(r"([A-Za-z][\w -]*)\[([^]]*)\]\s*(\|.*)?")
_ENDS_A_NAME = re.compile(r"[]|[]|,(?= )|^ | \Z|%(?=[0-9A-F]{2})|[^ -~]")
_EVENT = re.compile(r'"(?:[^"\\]|\\.)*+"|[a-z_]\w*')


def declare_name(name: str) -> str:
    """Declare has no quoting, so what would end a name there is percent-encoded."""

    def encoded(found: re.Match[str]) -> str:
        if found[0].isprintable() and not found[0].isascii():
            return found[0]
        return "".join(f"%{byte:02X}" for byte in found[0].encode(errors="surrogatepass"))

    return _ENDS_A_NAME.sub(encoded, name)


def _in_declare(rule: Rule) -> Rule:
    return Rule(rule.kind, declare_name(rule.first), declare_name(rule.then))


def constraints(rule: Rule) -> list[str]:
    _, first, then = _in_declare(rule)
    return [f"{template}[{first}, {then}] | | |" for template in _TEMPLATES[rule.kind]]


def from_formula(formula: str, where: str) -> Rule | None:
    """The rule that a formula spells as `Rule.ltl` does, its events quoted or plain; else None."""
    events = list(dict.fromkeys(_EVENT.findall(formula)))
    if len(events) not in (1, 2):
        return None
    for first, then in ((events[0], events[-1]), (events[-1], events[0])):
        for kind, template in LTL.items():
            if "".join(formula.split()) == "".join(template.format(first=first, then=then).split()):
                return Rule(kind, *(parse_json(e, where) if e[0] == '"' else e for e in (first, then)))
    return None


def _statements(text: str, origin: str) -> tuple[list[Listed], list[tuple[str, str]]]:
    """The rules in our comments, and the lines that are no comment, each with its place."""
    commented, statements = [], []
    for number, line in enumerate(text.split("\n"), 1):
        where, line = f"{origin}, line {number}", line.strip()
        if line.startswith(COMMENT + "{"):
            commented.append(from_fields(parse_json(line.removeprefix(COMMENT), where), where))
        elif line and not line.startswith("#"):
            statements.append((line, where))
    return commented, statements


def read_ltl(text: str, origin: str) -> RuleFile:
    """One formula a line."""
    commented, statements = _statements(text, origin)
    ours = {listed.rule: listed for listed in commented}
    rules = {formula: from_formula(formula, where) for formula, where in statements}
    return RuleFile(
        [ours.get(rule, Listed(rule)) for rule in rules.values() if rule],
        [formula for formula, rule in rules.items() if not rule],
    )


def read_declare(text: str, origin: str) -> RuleFile:
    commented, statements = _statements(text, origin)
    ours = {_in_declare(listed.rule): listed for listed in commented}
    conditional = _constraints(statements)
    rules: dict[Rule, Listed] = {}
    left_out = set()
    for template, events in conditional:
        kind = _KIND_OF.get(template)
        if kind and all((half, events) in conditional for half in _TEMPLATES[kind]):
            rule, limited = Rule(kind, *events), any(conditional[half, events] for half in _TEMPLATES[kind])
            rules[rule] = replace(ours.get(rule, Listed(rule)), conditional=limited)
        else:
            left_out.add(template)
    return RuleFile(list(rules.values()), sorted(left_out))


def _constraints(statements: Iterable[tuple[str, str]]) -> dict[tuple[str, tuple[str, ...]], bool]:
    """Each template with its activities, and whether it is only ever given with conditions."""
    conditional: dict[tuple[str, tuple[str, ...]], bool] = {}
    for line, where in statements:
        if line.startswith(("activity ", "bind ")) or "[" not in line.partition(":")[0]:
            continue
        if not (found := _CONSTRAINT.fullmatch(line)):
            raise TriageError(f"{where}: not a constraint such as Response[a, b]")
        # "ChainResponse" and "chain response" are both "Chain Response".
        template = " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z\d]+", found[1])).title()
        events = tuple(name.strip() for name in found[2].split(", " if ", " in found[2] else ","))
        limited = bool((found[3] or "").replace("|", "").strip())
        for part in _SHORTHANDS.get(template, [template]):
            if part in _KIND_OF and (len(events) != 2 or not all(events)):
                raise TriageError(f"{where}: {template} needs two activities, as in {template}[a, b]")
            conditional[part, events] = conditional.get((part, events), True) and limited
    return conditional
