"""The recall curve, in characters: what was found, the estimated total and its band, and the target."""

from itertools import groupby

import numpy as np

from triage.arrays import Floats
from triage.tui.layout import Lines, Part, line
from triage.tui.theme import GOOD, QUIET, WARN

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_BAND, _TARGET = ("░", "dim blue"), ("╌", WARN)


def recall_curve(points: Floats, target: float, width: int, height: int) -> Lines:
    """`points` has a row for each moment: answers so far, found, and the total's low, middle and high."""
    rows, latest = max(height - 3, 2), points[-1]
    # Early bands are wide, and would flatten the curve if they set the scale.
    top = max(np.ceil(1.1 * latest[4]), points[:, 1].max(), 1)
    margin = len(f"{top:,.0f}")
    columns = max(width - margin - 2, 2)
    moments = np.searchsorted(points[:, 0], np.linspace(0, latest[0], columns + 1)[1:].round(), "right") - 1
    scaled = (points[moments.clip(0), 1:] * rows / top).tolist()
    lines = []
    for level in reversed(range(rows)):
        label = f"{top:,.0f}" if level == rows - 1 else ""
        cells = [_cell(level, found, low, target * middle, high) for found, low, middle, high in scaled]
        lines.append(line((label.rjust(margin), QUIET), (" │", "white"), *_joined(cells)))
    answers = f"answers: {latest[0]:,.0f}"
    key = [("█", GOOD), (" found  ", QUIET), _BAND, (" likely total  ", QUIET), _TARGET]
    return [
        *lines,
        line(("0".rjust(margin), QUIET), (" └" + "─" * columns, "white")),
        line((answers.rjust(width), QUIET)),
        line(" " * (margin + 2), *key, (f" {target:.0%} target", QUIET)),
    ]


def _cell(level: int, found: float, low: float, goal: float, high: float) -> tuple[str, str]:
    if eighths := min(max(round(8 * (found - level)), 0), 8):
        return _EIGHTHS[eighths], GOOD
    if level <= goal < level + 1:
        return _TARGET
    return _BAND if low < level + 1 and high > level else (" ", "")


def _joined(cells: list[tuple[str, str]]) -> list[Part]:
    return [(cell * len(list(run)), style) for (cell, style), run in groupby(cells)]
