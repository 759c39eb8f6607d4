"""The report's two pictures, as SVG that its style sheet colours."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence

from triage.export.markup import Html, tag
from triage.export.outcome import AcceptedRule, Point
from triage.rules.kinds import KIND, KINDS
from triage.text import printable

_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 880, 300, 52, 16, 14, 42
_MOST_POINTS = 400
_TANGLED = 6
"""With more rules than this, a set of events gets a diagram for each kind."""
_ROW, _LETTER, _LONGEST = 30, 7.9, 64


def curve(points: Sequence[Point], target_found: float) -> Html:
    """Found against answered, the estimate's band, and the number that would meet the target."""
    points = [*points[:-1][:: len(points) // _MOST_POINTS + 1], points[-1]]
    # The first estimates are far too wide to share a scale with the rest.
    settled = max(point.high for point in points[len(points) // 3 :])
    across, up = _ticks(points[-1].answered), _ticks(max(settled, target_found))
    floor, wall = _HEIGHT - _BOTTOM, _WIDTH - _RIGHT

    def x(answered: float) -> float:
        return round(_LEFT + (wall - _LEFT) * answered / across[-1], 1)

    def y(found: float) -> float:
        return round(floor - (floor - _TOP) * min(found / up[-1], 1), 1)

    band = [(p.answered, p.high) for p in points] + [(p.answered, p.low) for p in reversed(points)]
    last = points[-1]
    return tag(
        "svg",
        (tag("line", x1=_LEFT, x2=wall, y1=y(n), y2=y(n), class_="grid") for n in up),
        (tag("text", f"{n:,}", x=_LEFT - 8, y=y(n) + 4, text_anchor="end") for n in up),
        (tag("text", f"{n:,}", x=x(n), y=floor + 18, text_anchor="middle") for n in across),
        tag("text", "answers", x=(_LEFT + wall) / 2, y=_HEIGHT - 4, text_anchor="middle"),
        tag("polygon", points=" ".join(f"{x(a)},{y(b)}" for a, b in band), class_="band"),
        tag("line", x1=_LEFT, x2=wall, y1=y(target_found), y2=y(target_found), class_="target"),
        tag("polyline", points=" ".join(f"{x(p.answered)},{y(p.found)}" for p in points), class_="found"),
        tag("circle", cx=x(last.answered), cy=y(last.found), r=4, class_="now"),
        viewBox=f"0 0 {_WIDTH} {_HEIGHT}",
        class_="curve",
        role="img",
        aria_label=f"Recall curve: {last.found} found in {last.answered} answers",
    )


def _ticks(most: float) -> range:
    """Round numbers from zero to at least `most`."""
    most = max(most, 1)
    magnitude = 10 ** max(math.floor(math.log10(most / 6)), 0)
    step = next(factor * magnitude for factor in (1, 2, 5, 10) if factor * magnitude * 7 >= most)
    return range(0, math.ceil(most / step) * step + 1, step)


def protocols(rules: Sequence[AcceptedRule]) -> Iterator[Html]:
    """An arc diagram for each connected set of events, the largest first: time runs down the page."""
    for joined in _connected(rules):
        by_kind = (part for kind in KINDS for part in _connected([r for r in joined if r.rule.kind == kind]))
        order = _in_time_order(joined)
        yield from (_arcs(part, order) for part in ([joined] if len(joined) <= _TANGLED else by_kind))


def _ends(one: AcceptedRule) -> tuple[str, str]:
    return one.rule.first, one.rule.then or one.rule.first


def _connected(rules: Sequence[AcceptedRule]) -> list[list[AcceptedRule]]:
    touching: dict[str, list[AcceptedRule]] = defaultdict(list)
    for one in rules:
        for name in _ends(one):
            touching[name].append(one)
    parts = []
    while touching:
        queue, part = [next(iter(touching))], set()
        for name in queue:
            joined = touching.pop(name, [])
            part.update(joined)
            queue += [other for one in joined for other in _ends(one)]
        parts.append(sorted(part, key=lambda one: one.rule))
    return sorted(parts, key=len, reverse=True)


def _in_time_order(rules: Sequence[AcceptedRule]) -> list[str]:
    """Each event after those that the rules put before it, as far as cycles allow."""
    before: dict[str, set[str]] = {name: set() for one in rules for name in _ends(one)}
    for kind, first, then in ((one.rule.kind, *_ends(one)) for one in rules):
        earlier, later = (then, first) if KIND[kind].forbids else (first, then)
        before[later].add(earlier)
    order = []
    while before:
        order.append(min(before, key=lambda name: (len(before[name]), name)))
        del before[order[-1]]
        for waiting in before.values():
            waiting.discard(order[-1])
    return order


def _arcs(rules: Sequence[AcceptedRule], order: Sequence[str]) -> Html:
    drawn = {name for one in rules for name in _ends(one)}
    names = [name for name in order if name in drawn]
    height = {name: _ROW * row + _ROW // 2 for row, name in enumerate(names)}
    labels = [name if len(name) <= _LONGEST else f"…{name[1 - _LONGEST :]}" for name in map(printable, names)]
    # Each kind bulges a little differently, so that two rules on one pair of events stay apart.
    bulges = [
        round(340 * math.tanh(abs(height[first] - height[then]) ** 0.85 / 240) + 9 * KINDS.index(kind), 1)
        for kind, first, then in ((one.rule.kind, *_ends(one)) for one in rules)
    ]
    spine = math.ceil(0.75 * max(bulges)) + 16
    arcs = [
        tag(
            "path",
            tag("title", one.rule.english(one.scope)),
            d=f"M{spine - 4},{height[one.rule.first] + 2} C{spine - 12 - bulge},{height[one.rule.first] + 2} "
            f"{spine - 12 - bulge},{height[_ends(one)[1]] - 2} {spine - 12},{height[_ends(one)[1]] - 2}",
            class_=f"arc {one.rule.kind}",
            marker_end=f"url(#{one.rule.kind})",
        )
        for one, bulge in zip(rules, bulges, strict=True)
    ]
    width = spine + 16 + math.ceil(_LETTER * max(map(_columns, labels)))
    return tag(
        "svg",
        arcs,
        (tag("circle", cx=spine, cy=height[name], r=4) for name in names),
        (
            tag("text", tag("title", name), label, x=spine + 10, y=height[name] + 4)
            for name, label in zip(names, labels, strict=True)
        ),
        viewBox=f"0 0 {width} {_ROW * len(names)}",
        width=width,
        class_="protocol",
    )


def _columns(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)


def arrowheads() -> Html:
    """The markers that every arc refers to."""
    shape = {"markerWidth": 8, "markerHeight": 8, "refX": 1, "refY": 4, "markerUnits": "userSpaceOnUse"}
    markers = [
        tag("marker", tag("path", d="M0,0 L8,4 L0,8 z", class_=kind), id=kind, orient=0, **shape)
        for kind in KINDS
    ]
    return tag("svg", tag("defs", markers), width=0, height=0, class_="markers")
