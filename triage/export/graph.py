"""The accepted protocol as a graph, without the edges that the others imply."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from triage.export.outcome import AcceptedRule
from triage.rules import implication
from triage.rules.calls import spelled
from triage.rules.kinds import KIND, KINDS, LISTING_KINDS
from triage.rules.rule import Rule
from triage.text import printable


def essential(rules: Iterable[AcceptedRule]) -> list[AcceptedRule]:
    """Without the implied rules, nor those that were answered before others came to imply them."""
    answered = {(one.rule, one.scope): one for one in rules if not one.premises}
    return [answered[key] for key in implication.essential(answered)]


def _drawing(rules: Sequence[AcceptedRule]) -> tuple[list[str], list[tuple[int, int, list[str], bool]]]:
    """The events, and for each arrow its ends, its label's lines and whether it forbids."""
    kept = sorted(essential(rules), key=lambda one: KINDS.index(one.rule.kind))
    ends = [(first := _node(one.rule), one.rule.then or first) for one in kept]
    events = sorted({name for both in ends for name in both})
    node = {name: number for number, name in enumerate(events)}
    labels: dict[tuple[int, int, bool], list[str]] = defaultdict(list)
    for one, (first, then) in zip(kept, ends, strict=True):
        rule, kind = one.rule, KIND[one.rule.kind]
        limits = [f"per {one.scope}", f"until {spelled(rule.untils)}" * bool(rule.untils), rule.of_class]
        link = f"{kind.link if rule.thens else kind.link_alone} {rule.times or ''}".strip()
        link += rule.within and f" within {rule.within}"
        labels[node[first], node[then], kind.forbids].append(
            printable(f"{link} ({', '.join(filter(None, limits))})")
        )
    arrows = [(tail, head, lines, forbids) for (tail, head, forbids), lines in sorted(labels.items())]
    return [printable(name) for name in events], arrows


def _node(rule: Rule) -> str:
    return f"{len(rule.firsts):,} known events" if rule.kind in LISTING_KINDS else rule.first


def _in_mermaid(text: str) -> str:
    """Labels are Markdown and HTML at once, so everything but letters is a character code."""
    return re.sub(r"[^\w .,()]|_", lambda found: f"#{ord(found[0])};", text)


def _in_dot(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


def mermaid(rules: Sequence[AcceptedRule]) -> str:
    events, arrows = _drawing(rules)
    lines = ["%% rule-triage", "flowchart LR"]
    lines += [f'    e{number}["{_in_mermaid(name)}"]' for number, name in enumerate(events)]
    for tail, head, label_lines, forbids in arrows:
        label = "<br>".join(map(_in_mermaid, label_lines))
        lines.append(f'    e{tail} {"-.-x" if forbids else "-->"}|"{label}"| e{head}')
    return "\n".join(lines) + "\n"


def dot(rules: Sequence[AcceptedRule]) -> str:
    events, arrows = _drawing(rules)
    lines = [
        "// rule-triage",
        "digraph protocol {",
        "    rankdir=LR;",
        "    node [shape=box, style=rounded];",
    ]
    lines += [f'    e{number} [label="{_in_dot(name)}"];' for number, name in enumerate(events)]
    for tail, head, label_lines, forbids in arrows:
        label, style = (
            "\\n".join(map(_in_dot, label_lines)),
            ", style=dashed, arrowhead=tee, color=red" * forbids,
        )
        lines.append(f'    e{tail} -> e{head} [label="{label}"{style}];')
    return "\n".join([*lines, "}"]) + "\n"
