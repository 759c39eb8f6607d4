"""Rules in other tools' notations: Declare constraints and LTL formulas."""

import re
from collections.abc import Callable, Sequence
from urllib.parse import unquote

from triage.errors import TriageError
from triage.rules.kinds import KIND
from triage.rules.listed import Listed, RuleFile, Unsaid, from_fields, parse_json
from triage.rules.ltl import rule_of
from triage.rules.rule import Rule

COMMENT = "# rule-triage "
"""Starts a line that holds a rule as JSON, for what neither notation can say, such as its scope."""
LEFT_OUT = "# Left out: "
"""Starts a line that names a rule which the notation cannot say."""

_ALTERNATE = ("alternateresponse", "alternateprecedence")
_SHORTHANDS = {
    "succession": ("response", "precedence"),
    "alternatesuccession": _ALTERNATE,
    "notprecedence": ("notresponse",),
    "notsuccession": ("notresponse",),
    "chainsuccession": ("chainresponse", "chainprecedence"),
    "notchainprecedence": ("notchainresponse",),
    "notchainsuccession": ("notchainresponse",),
    "notcoexistence": ("notrespondedexistence",),
    "exclusivechoice": ("choice", "notrespondedexistence"),
    "atmostone": ("absence2",),
    "atleastone": ("existence",),
    "participation": ("existence",),
    "exactlyone": ("exactly",),
}
_NUMBERED = re.compile(r"(existence|absence|exactly)([1-9][0-9]{0,7})")
_TIME_BOUND = re.compile(r"\|\s*\|\s*\|\s*0\s*,\s*([1-9][0-9]{0,7})\s*,\s*([smhd])")
_CONSTRAINT = re.compile(r"([A-Za-z][\w -]*)(?:\[(.*?)\]|\((.*?)\))\s*(\|.*)?")
_DECLARATION = re.compile(r"(?i:activity|bind)\s|[^[(]*:")
_STATISTIC = re.compile(r"(support( potential)?|confidence):")
# Spot, which parses for Texada, also knows these. A formula may end in a semicolon or a comment.
_SPOTS = dict(zip("□◇◊○◯¬∧∨→↔", [*"GFFXX!&|", "->", "<->"], strict=True))  # noqa: RUF001
_SPOTS |= {"/\\": "&", "\\/": "|", "+": "|", "-->": "->", "()": "X", "=1": ""}
_SPELLING = re.compile("|".join([r'("(?:[^"\\]|\\.)*+")', *map(re.escape, _SPOTS), r";$|;? ?(?:#|//).*"]))
_ENDS_A_NAME = re.compile(r"[]|[]|,(?= )|^ | \Z|%(?=[0-9A-F]{2})|[^ -~]")


def declare_name(name: str) -> str:
    """Return a name for Declare, which has no quoting: what would end it is percent-encoded."""

    def encoded(found: re.Match[str]) -> str:
        if found[0].isprintable() and not found[0].isascii():
            return found[0]
        return "".join(f"%{byte:02X}" for byte in found[0].encode(errors="surrogatepass"))

    return _ENDS_A_NAME.sub(encoded, name)


def constraints(rule: Rule) -> list[str]:
    """The rule in Declare; nothing if Declare cannot say it."""
    kind, names = KIND[rule.kind], [declare_name(call.name) for call in rule.firsts + rule.thens]
    plain = rule.changed(within="")
    templates = () if plain.forms else kind.declare if rule.thens else kind.declare_alone
    if rule.kind == "choice" and len(names) <= 2 and "result" not in rule.forms:
        templates = ("Choice" if names[1:] else "Existence",)
    elif rule.untils and rule.thens and plain in (halves := _halves(rule.first, rule.then)):
        templates = (KIND["alternation"].declare[halves.index(plain)],)
    if rule.kind == "together":  # Declare4Py reads Co-Existence, but cannot check it.
        halves = (rule.changed(kind="with"), rule.changed(kind="with", first=rule.thens, then=rule.firsts))
        return [line for half in halves for line in constraints(half)]
    times = rule.times + (rule.kind == "at-most") if kind.counts else ""
    bound = re.sub(r"(\d+)", r"0,\1,", rule.within)
    if bound.endswith("ms"):
        return []
    return [f"{name}{times}[{', '.join(names)}] | |{' |' * (len(names) - 1)}{bound}" for name in templates]


def formulas(rule: Rule) -> list[str]:
    """The rule in LTL; nothing if LTL cannot say it."""
    return [formula] if (formula := rule.ltl()) else []


def _statements(
    text: str, origin: str, spell: Callable[[Rule], Sequence[str]]
) -> tuple[RuleFile, list[tuple[str, str]]]:
    """The rules in our comments whose statements still stand, and every other statement with its place."""
    commented, left_out, statements = [], list[str](), {}
    for number, line in enumerate(text.split("\n"), 1):
        where, line = f"{origin}, line {number}", line.strip()
        if line.startswith(COMMENT + "{"):
            commented.append(from_fields(parse_json(line.removeprefix(COMMENT), where), where))
        elif line.startswith(LEFT_OUT):
            left_out.append(Unsaid(line.removeprefix(LEFT_OUT)))
        elif line and not line.startswith("#"):
            statements[line] = where
    ours = [one for one in commented if (own := spell(one.rule)) and statements.keys() >= set(own)]
    taken = {line for one in ours for line in spell(one.rule)}
    return RuleFile(ours, left_out), [pair for pair in statements.items() if pair[0] not in taken]


def read_ltl(text: str, origin: str) -> RuleFile:
    """Read a file with one formula a line."""
    found, statements = _statements(text, origin, formulas)
    for formula, where in statements:
        plain = _SPELLING.sub(lambda part: part[1] or f" {_SPOTS.get(part[0], '')} ", formula)
        if rule := rule_of(plain, where):
            found.listed.append(Listed(rule))
        elif not _STATISTIC.match(formula):  # Texada's --print-stats
            found.left_out.append(formula)
    return found


def read_declare(text: str, origin: str) -> RuleFile:
    found, statements = _statements(text, origin, constraints)
    conditional: dict[Rule, bool] = {}
    left_out = set()
    for line, where in statements:
        # An attribute's name can be a template's, but its values have no brackets around them.
        if _DECLARATION.match(line) and not re.fullmatch(r"[\w -]+: *[\[(].*", line):
            continue
        if not (match := _CONSTRAINT.fullmatch(line)):
            raise TriageError(f"{where}: not a constraint such as Response[a, b]")
        template, inside, conditions = match[1].strip(), match[2] or match[3] or "", match[4] or ""
        events = [_plain_name(name.strip()) for name in inside.split(", " if ", " in inside else ",")]
        parts, bound = _SHORTHANDS.get(_key(template), [_key(template)]), _TIME_BOUND.fullmatch(conditions)
        for rule in (_rule(part, events, template, where) for part in parts):
            if rule is None:
                left_out.add(template)
                continue
            limited = bool(conditions.strip("| \t"))
            if bound and KIND[rule.kind].timed:
                rule, limited = rule.changed(within=bound[1] + bound[2]), False
            conditional[rule] = conditional.get(rule, True) and limited
    listed = []
    for rule, limited in conditional.items():
        first, second = _halves(rule.first, rule.then) if rule.untils and not rule.within else (None, None)
        if first is None or second is None or not conditional.keys() >= {first, second}:
            listed.append(Listed(rule, conditional=limited))
        elif rule == first:
            whole = Rule("alternation", rule.firsts, rule.thens)
            listed.append(Listed(whole, conditional=limited or conditional[second]))
    return RuleFile(found.listed + listed, found.left_out + sorted(left_out))


def _rule(key: str, events: list[str], template: str, where: str) -> Rule | None:
    """Return the rule that a template states, or None if there is no such template."""
    numbered = _NUMBERED.fullmatch(key)
    name, times = (numbered[1], int(numbered[2])) if numbered else (key, 1)
    if name not in _KIND_OF:
        return None
    kind, count = _KIND_OF[name]
    if len(events) != count or not all(events):
        needed = f"two activities, as in {template}[a, b]" if count == 2 else "one activity"
        raise TriageError(f"{where}: {template} needs {needed}")
    if name == "absence":  # It names the first number of times that is too many.
        kind, times = {1: "absent", 2: "once"}.get(times, "at-most"), times - 1
    if name in _ALTERNATE:
        return _halves(*events)[_ALTERNATE.index(name)]
    if name == "choice":
        return Rule(kind, events)
    return Rule(kind, events[0], events[1:], times=times * KIND[kind].counts)


def _halves(first: str, then: str) -> tuple[Rule, Rule]:
    """Alternate Response and Alternate Precedence, which together are an alternation."""
    return Rule("response", first, then, first), Rule("precedence", first, then, then)


def _plain_name(name: str) -> str:
    """The inverse of `declare_name`, for the names that it could have written. Other tools quote theirs."""
    if re.fullmatch(r"""'[^']+'|"[^"]+\"""", name):
        return name[1:-1]
    return plain if declare_name(plain := unquote(name)) == name and plain.strip() else name


def _key(template: str) -> str:
    """The same for "Alternate Response", "AlternateResponse", "alternate_response" and "altresponse"."""
    bare = re.sub(r"[\W_]", "", template.lower())
    return re.sub("^non", "not", re.sub("^alt(ernate)?", "alternate", bare))


_KIND_OF = {
    _key(template): (name, count)
    for name, kind in KIND.items()
    for count, templates in ((1, kind.declare_alone), (2, kind.declare))
    for template in templates
} | {"choice": ("choice", 2)}
