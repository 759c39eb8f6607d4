"""Rules in other tools' notations: Declare constraints and LTL formulas."""

import re
from collections.abc import Callable, Iterable, Sequence

from triage.errors import TriageError
from triage.rules.kinds import KIND
from triage.rules.listed import Listed, RuleFile, from_fields, parse_json
from triage.rules.rule import Rule

COMMENT = "# rule-triage "
"""Starts a line that holds a rule as JSON, for what neither notation can say, such as its scope."""
LEFT_OUT = "# Left out: "
"""Starts a line that names a rule which the notation cannot say."""

_TEMPLATES = {name: kind.declare for name, kind in KIND.items() if kind.declare}
_KIND_OF = {template: kind for kind, templates in _TEMPLATES.items() for template in templates}
_ALONE = {template: name for name, kind in KIND.items() for template in kind.declare_alone}
_SHORTHANDS = {
    "Succession": ("Response", "Precedence"),
    "Alternate Succession": ("Alternate Response", "Alternate Precedence"),
    "Not Precedence": ("Not Response",),
    "Not Succession": ("Not Response",),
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


def constraints(rule: Rule) -> list[str]:
    """The rule in Declare; nothing if Declare cannot say it."""
    kind, events = KIND[rule.kind], ", ".join(declare_name(call.name) for call in rule.firsts + rule.thens)
    templates = () if rule.forms else kind.declare if rule.thens else kind.declare_alone
    return [f"{template}[{events}] | |{' |' * bool(rule.thens)}" for template in templates]


def formulas(rule: Rule) -> list[str]:
    """The rule in LTL; nothing if LTL cannot say it."""
    return [formula] if (formula := rule.ltl()) else []


def from_formula(formula: str, where: str) -> Rule | None:
    """The pair that a formula spells as `Rule.ltl` does, its events quoted or plain; else None."""
    events = list(dict.fromkeys(_EVENT.findall(formula)))
    if len(events) not in (1, 2):
        return None
    for first, then in ((events[0], events[-1]), (events[-1], events[0])):
        for name, kind in KIND.items():
            if "".join(formula.split()) == "".join((kind.ltl(first, then, "") or "").split()):
                names = [parse_json(e, where) if e[0] == '"' else e for e in (first, then)]
                return from_fields({"kind": name, "first": names[0], "then": names[1]}, where).rule
    return None


def _statements(
    text: str, origin: str, spell: Callable[[Rule], Sequence[str]]
) -> tuple[RuleFile, list[tuple[str, str]]]:
    """The rules in our comments whose statements still stand, and every other statement with its place."""
    commented, left_out, statements = [], [], {}
    for number, line in enumerate(text.split("\n"), 1):
        where, line = f"{origin}, line {number}", line.strip()
        if line.startswith(COMMENT + "{"):
            commented.append(from_fields(parse_json(line.removeprefix(COMMENT), where), where))
        elif line.startswith(LEFT_OUT):
            left_out.append(line.removeprefix(LEFT_OUT))
        elif line and not line.startswith("#"):
            statements[line] = where
    ours = [one for one in commented if (own := spell(one.rule)) and statements.keys() >= set(own)]
    taken = {line for one in ours for line in spell(one.rule)}
    return RuleFile(ours, left_out), [pair for pair in statements.items() if pair[0] not in taken]


def read_ltl(text: str, origin: str) -> RuleFile:
    """One formula a line."""
    found, statements = _statements(text, origin, formulas)
    for formula, where in statements:
        if rule := from_formula(formula, where):
            found.listed.append(Listed(rule))
        else:
            found.left_out.append(formula)
    return found


def read_declare(text: str, origin: str) -> RuleFile:
    found, statements = _statements(text, origin, constraints)
    conditional = _constraints(statements)
    rules: dict[Rule, bool] = {}
    left_out = set()
    for (template, events), limited in conditional.items():
        kind = _KIND_OF.get(template)
        if kind and all((half, events) in conditional for half in _TEMPLATES[kind]):
            rules[Rule(kind, events[0], events[1])] = any(
                conditional[half, events] for half in _TEMPLATES[kind]
            )
        elif template in _ALONE and len(events) == 1 and events[0]:
            rules[Rule(_ALONE[template], events[0])] = limited
        else:
            left_out.add(template)
    listed = [Listed(rule, conditional=limited) for rule, limited in rules.items()]
    return RuleFile(found.listed + listed, found.left_out + sorted(left_out))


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
