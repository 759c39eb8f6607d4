"""A class's state machine, as SVG that the report's style sheet colours."""

import math
import textwrap
import unicodedata

from triage.export.markup import Html, tag
from triage.rules.automaton import Machine
from triage.text import printable

_ROW, _LANE, _LETTER, _WIDEST = 22, 11, 7.9, 60


def diagram(machine: Machine) -> Html:
    """The states stand one below another. Under each are its calls, with arrows to the next state."""
    moves = sum(to != own for own, state in enumerate(machine.states) for _, to in state.steps)
    left, y, width = 16 + _LANE * moves, 4, 0.0
    parts, middles, arrows = [], [], []
    for own, state in enumerate(machine.states):
        name = printable(state.name)[:_WIDEST]
        box = {"x": left, "y": y, "width": _width(name) + 24, "height": _ROW + 4, "rx": 13}
        parts += [
            tag("rect", **box, class_="end" if state.may_end else "owing"),
            tag("text", name, x=left + 12, y=y + 17, class_="state"),
        ]
        middles.append(y + 13)
        y, width = y + _ROW + 8, max(width, _width(name) + 24)
        for calls, to in state.steps:
            arrows += [(y + 9, to)] * (to != own)
            text = "↺ " * (to == own) + printable(", ".join(calls))
            for row in textwrap.wrap(text, _WIDEST, max_lines=3, placeholder=" …"):
                parts.append(
                    tag("text", tag("title", text), row, x=left + 26, y=y + 13, class_="stays" * (to == own))
                )
                y, width = y + _ROW, max(width, _width(row) + 26)
        y += 12
    for lane, (start, to) in enumerate(sorted(arrows, key=lambda arrow: abs(arrow[0] - middles[arrow[1]]))):
        path = f"M{left + 20},{start} H{left - 14 - _LANE * lane} V{middles[to]} H{left - 8}"
        parts += [
            tag("path", d=path, class_="move"),
            tag("path", d=f"M{left - 9},{middles[to] - 4} l8,4 l-8,4 z"),
        ]
    size = math.ceil(left + width + 6)
    return tag("svg", parts, viewBox=f"0 0 {size} {y - 8}", width=size, class_="protocol")


def _width(text: str) -> float:
    return round(_LETTER * sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text), 1)
