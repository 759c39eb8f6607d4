"""A rule's examples and counterexamples: which ones are shown, and how they are drawn."""

from dataclasses import dataclass, replace

from rich.text import Text

from triage.mining.rule_list import leading
from triage.rules.calls import Scope
from triage.rules.excerpts import Excerpt, Group, Line, examples, excerpt
from triage.rules.messages import without_logger
from triage.rules.rule import Rule
from triage.source.site import Site
from triage.source.tree import SourceTree
from triage.text import counted
from triage.traces.log import Log
from triage.tui import code
from triage.tui.layout import BLANK, GUTTER, Lines, beside, clickable, clip, heading, line, spread, tail
from triage.tui.theme import BAD, GOOD, KEY, MARKS, QUIET, WARN

_TWO_COLUMNS = 116
_TALLEST = 20


@dataclass
class Pane:
    """The places where a rule holds, or those where it breaks, and the one that is shown."""

    title: str
    style: str
    groups: list[Group]
    group: int = 0
    example: int = 0

    @property
    def position(self) -> int:
        return int(self.groups[self.group].positions[self.example])

    @property
    def site(self) -> str:
        return self.groups[self.group].site

    def next_site(self, step: int) -> None:
        if len(self.groups) == 1:
            self.next_example(step)
        else:
            self.group, self.example = (self.group + step) % len(self.groups), 0

    def next_example(self, step: int) -> None:
        self.example = (self.example + step) % len(self.groups[self.group].positions)

    def counter(self) -> str:
        calls = len(self.groups[self.group].positions)
        if len(self.groups) == 1:
            return f"{self.example + 1:,} of {calls:,}"
        return f"site {self.group + 1}/{len(self.groups)}" + f" · {self.example + 1}/{calls}" * (calls > 1)


class ExampleView:
    def __init__(self, log: Log, source: SourceTree, rule: Rule, scope: Scope) -> None:
        self.log, self.source, self.rule, self.scope = log, source, rule, scope
        found = examples(log, rule, scope)
        both = Pane("✓ Holds", GOOD, found.holding), Pane("✗ Breaks", BAD, found.breaking)
        self.sides = [side for side in both if side.groups]
        self.active = 0

    @property
    def side(self) -> Pane:
        return self.sides[self.active]

    def sites(self) -> list[str]:
        """Where the example in focus was called, and then where the rule's other calls around it were."""
        if not self.sides:
            return []
        shown = self._excerpt(self.side, 5)
        return list(dict.fromkeys([shown.site, *(event.site for event in shown.lines if event.mark)]))

    def step(self, step: int) -> None:
        if self.sides:
            self.side.next_site(step)

    def draw(self, width: int, height: int) -> Lines:
        """The excerpts; then, as the room allows, their call sites and the two methods."""
        methods = self._methods(width, height // 4) if height >= (18 if width >= _TWO_COLUMNS else 24) else []
        height -= len(methods)
        if not self.sides:
            return [line(("The traces in this session have no example of it.", QUIET)), *methods]
        has_code = any(self.source.place(side.site) for side in self.sides)
        room = height - height // 3 if has_code and height >= 22 else height
        if width < _TWO_COLUMNS:
            lines = self._stacked(width, room)
            return lines + self._code(self.side, width, height - len(lines)) + methods
        half = (width - GUTTER) // 2
        if len(self.sides) == 1:
            code_beside = self._code(self.side, half, height + 1)[1:]
            return beside(self._pane(0, half, height), code_beside, half) + methods
        lines = beside(self._pane(0, half, room), self._pane(1, half, room), half)
        holds, breaks = (self._code(side, half, height - len(lines)) for side in self.sides)
        return lines + beside(holds, breaks, half) + methods

    def _stacked(self, width: int, height: int) -> Lines:
        if len(self.sides) == 1:
            return self._pane(0, width, height - (height > 8))
        gap = [BLANK] if height >= 11 else []
        lines = self._pane(0, width, (height - len(gap)) // 2) + gap
        return lines + self._pane(1, width, height - len(lines))

    def _excerpt(self, side: Pane, height: int) -> Excerpt:
        return excerpt(self.log, self.rule, self.scope, side.position, max(height, 5))

    def _pane(self, index: int, width: int, height: int) -> Lines:
        side, active = self.sides[index], index == self.active
        remarks = side.style == BAD and height >= 5
        room = min(height - 1 - remarks, _TALLEST)
        shown = self._excerpt(side, room)
        remark = shown.remark
        for name in self.rule.events:
            remark = remark.replace(name, without_logger(name))
        rows = _fitted(shown, width, room) + [line((f"  ╰ {remark}", BAD))] * remarks
        counter = line((side.counter(), "" if active else QUIET), (" ↑↓" if active else "", KEY))
        trace = tail(shown.trace, width - counter.cell_len - len(side.title) - 8)
        title = heading(line((side.title, f"bold {side.style}"), (f" in {trace}", QUIET)), width, counter)
        return [clickable(clip(text, width), f"screen.look({index})") for text in [title, *rows]]

    def _code(self, side: Pane, width: int, height: int) -> Lines:
        place = self.source.place(side.site) if height >= 8 else None
        return [BLANK, *code.call_site(self.source, place, width, min(height - 2, _TALLEST))] if place else []

    def _methods(self, width: int, height: int) -> Lines:
        wide = width >= _TWO_COLUMNS
        each = (width - GUTTER) // 2 if wide else width
        found = [
            code.method(self.source, event, MARKS[mark], each)
            for mark, event in zip(("first", "then"), leading(self.rule), strict=True)
        ]
        first, then = (
            [BLANK, *[text for text in method[1] if text][: height if wide else height // 2]]
            if method
            else []
            for method in found
        )
        return beside(first, then, each) if wide and first else first + then


def event_row(event: Line, indent: int, width: int, times: int = 1) -> Text:
    """One call: `▶` is the one in question, and `•` any other of the rule's events."""
    style = MARKS[event.mark]
    after = line(
        (" raised" if event.raised else event.result and f" returned {event.result}", WARN),
        (f" ({times} times)" if times > 1 else "", QUIET),
    )
    sign = line((f"  {'▶' if event.focus else '•' if event.mark else ' '} ", style))
    sign.pad_right(min(2 * indent, width // 6))
    room = width - sign.cell_len - after.cell_len - 2
    place = line(
        (tail(Site.parse(event.site).place, max(room - line(event.name).cell_len, room // 4)), QUIET)
    )
    return spread(line(sign, (tail(event.name, room - place.cell_len), style), after), place, width)


def _fitted(shown: Excerpt, width: int, height: int) -> Lines:
    """The excerpt in so many rows: other calls join the gaps, the farthest first, and then the gaps go."""
    events, after = list(shown.lines), shown.gap_after
    focus = next(event.position for event in events if event.focus)
    while len(rows := _rows(events, after, width)) > height:
        others = [event for event in events if not (event.mark or event.focus)]
        if not others:
            break
        at = events.index(max(others, key=lambda event: abs(event.position - focus)))
        hidden = events.pop(at).gap + 1
        if at < len(events):
            events[at] = replace(events[at], gap=events[at].gap + hidden)
        else:
            after += hidden
    while len(rows) > max(height, 1):
        del rows[min((0, -1, *range(len(rows))), key=lambda at: rows[at][0])]
    return [text for _, text in rows]


def _rows(events: list[Line], after: int, width: int) -> list[tuple[int, Text]]:
    """Each row, after a rank: the lowest go first if room is short. A call that repeats is one row."""
    depths = sorted({event.depth for event in events})
    runs: list[list[Line]] = []
    for event in events:
        if runs and replace(runs[-1][0], position=event.position, gap=0) == event:
            runs[-1].append(event)
        else:
            runs.append([event])
    rows = []
    for event, *repeats in runs:
        row = event_row(event, depths.index(event.depth), width, 1 + len(repeats))
        rows += [*_gap(event.gap), (2 if event.focus else 1, row)]
    return rows + _gap(after)


def _gap(events: int) -> list[tuple[int, Text]]:
    return [(0, line((f"    … {counted(events, 'event')}", QUIET)))] if events else []
