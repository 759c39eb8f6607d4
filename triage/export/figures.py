"""The recall curve, as SVG that the report's style sheet colours."""

import math
from collections.abc import Sequence

from triage.export.markup import Html, tag
from triage.export.outcome import Point

_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 880, 300, 52, 16, 14, 42
_MOST_POINTS = 400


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
