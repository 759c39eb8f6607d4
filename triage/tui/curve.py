"""The recall curve, in characters: what was found, the band of the estimated total, and the target."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import groupby

from triage.export.outcome import Point
from triage.review.loop import Progress
from triage.text import counted
from triage.tui.layout import Lines, line
from triage.tui.theme import GOOD, QUIET, RULED, WARN

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_BAND, _TARGET = ("░", "dim blue"), ("╌", WARN)


def recall_curve(points: Sequence[Point], progress: Progress, width: int, height: int) -> Lines:
    now, rows = points[-1], max(height - 2, 2)
    # Only the latest band sets the scale: early ones are wide, and would flatten the curve.
    top = now.high + now.high // 8 + 1
    goal = progress.target * (progress.facts + progress.facts_remaining) * rows / top
    margin = len(f"{top:,}")
    columns = max(width - margin - 2, 2)
    moments = (round(now.answered * column / (columns - 1)) for column in range(columns))
    shown = [points[max(bisect_right(points, at, key=lambda point: point.answered) - 1, 0)] for at in moments]
    lines = []
    for level in reversed(range(rows)):
        cells = groupby(_cell(level, point, rows / top, goal) for point in shown)
        label = f"{top:,}" if level == rows - 1 else ""
        runs = ((cell * len(list(run)), style) for (cell, style), run in cells)
        lines.append(line((label.rjust(margin), QUIET), (" │", RULED), *runs))
    answers = " " + counted(now.answered, "answer")
    key = ("█", GOOD), (" found  ", QUIET), _BAND, (" likely total  ", QUIET), _TARGET
    return [
        *lines,
        line(("0".rjust(margin), QUIET), (" └" + "─" * (columns - len(answers)), RULED), (answers, QUIET)),
        line(" " * (margin + 2), *key, (f" {progress.target:.0%} target", QUIET)),
    ]


def _cell(level: int, point: Point, scale: float, goal: float) -> tuple[str, str]:
    if eighths := min(max(round(8 * (point.found * scale - level)), 0), 8):
        return _EIGHTHS[eighths], GOOD
    if level <= goal < level + 1:
        return _TARGET
    return _BAND if point.low * scale < level + 1 and point.high * scale > level else (" ", "")
