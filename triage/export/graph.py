"""The accepted protocol as a graph, without the edges that the others imply."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from triage.export.outcome import AcceptedRule
from triage.rules.rule import KINDS, Kind, Rule, Scope
from triage.text import printable

LABELS: dict[Kind, str] = {
    "response": "is followed by",
    "precedence": "must precede",
    "alternation": "alternates with",
    "never": "forbids a later",
}


def essential(rules: Iterable[AcceptedRule]) -> list[AcceptedRule]:
    """Without the implied rules, nor those that were answered before others came to imply them."""
    answered = sorted((one for one in rules if not one.premises), key=lambda one: one.rule)
    onward: dict[tuple[Scope, Kind, str], set[Rule]] = defaultdict(set)
    for one in answered:
        for kind in ("response", "precedence"):
            if one.rule.kind in (kind, "alternation"):
                onward[one.scope, kind, one.rule.first].add(one.rule)

    def follows(rule: Rule, scope: Scope) -> bool:
        reached: set[str] = set()
        queue = [rule.first]
        for event in queue:
            new = {step.then for step in onward[scope, rule.kind, event] if step != rule} - reached
            if rule.then in new:
                return True
            reached |= new
            queue += new
        return False

    kept = []
    for one in answered:
        if follows(one.rule, one.scope):
            # In a cycle each rule may follow from the rest, so one that is dropped is no premise any more.
            onward[one.scope, one.rule.kind, one.rule.first].remove(one.rule)
        else:
            kept.append(one)
    return kept


def _drawing(rules: Sequence[AcceptedRule]) -> tuple[list[str], list[tuple[int, int, list[str], bool]]]:
    """The events, and for each arrow its ends, its label's lines and whether it forbids."""
    kept = sorted(essential(rules), key=lambda one: KINDS.index(one.rule.kind))
    events = sorted({name for one in kept for name in one.rule[1:]})
    node = {name: number for number, name in enumerate(events)}
    labels: dict[tuple[int, int, bool], list[str]] = defaultdict(list)
    for one in kept:
        kind, first, then = one.rule
        labels[node[first], node[then], kind == "never"].append(f"{LABELS[kind]} (per {one.scope})")
    arrows = [(tail, head, lines, forbids) for (tail, head, forbids), lines in sorted(labels.items())]
    return [printable(name) for name in events], arrows


def mermaid(rules: Sequence[AcceptedRule]) -> str:
    events, arrows = _drawing(rules)
    lines = ["%% rule-triage", "flowchart LR"]
    for number, name in enumerate(events):
        # Labels are Markdown and HTML at once, so everything but letters is a character code.
        label = re.sub(r"[^\w .]|_", lambda found: f"#{ord(found[0])};", name)
        lines.append(f'    e{number}["{label}"]')
    for tail, head, label_lines, forbids in arrows:
        lines.append(f'    e{tail} {"-.-x" if forbids else "-->"}|"{"<br>".join(label_lines)}"| e{head}')
    return "\n".join(lines) + "\n"


def dot(rules: Sequence[AcceptedRule]) -> str:
    events, arrows = _drawing(rules)
    lines = [
        "// rule-triage",
        "digraph protocol {",
        "    rankdir=LR;",
        "    node [shape=box, style=rounded];",
    ]
    for number, name in enumerate(events):
        label = name.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        lines.append(f'    e{number} [label="{label}"];')
    for tail, head, label_lines, forbids in arrows:
        label, style = "\\n".join(label_lines), ", style=dashed, arrowhead=tee, color=red" * forbids
        lines.append(f'    e{tail} -> e{head} [label="{label}"{style}];')
    return "\n".join([*lines, "}"]) + "\n"
