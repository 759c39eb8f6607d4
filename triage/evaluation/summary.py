"""What replayed reviews show, as text and as plain data."""

import math
from collections.abc import Mapping, Sequence
from statistics import mean

from triage.evaluation.replay import HIGH_RECALL, Replay
from triage.papers.sheet import Cell, Sheet

_WIDTH, _HEIGHT = 64, 10


def text(replays: Sequence[tuple[str, Replay]], *, slips: bool) -> str:
    """Return the tables on these replays and, if there is only one, its recall curve."""
    played = [replay for _, replay in replays]
    sheets = [answers_needed(replays), stop_rules(played), *([rechecks(played)] if slips else [])]
    drawn = [curve(played[0])] if len(played) == 1 else []
    return "\n\n".join([*drawn, *(sheet.text() for sheet in sheets)])


def data(name: str, replay: Replay) -> Mapping[str, object]:
    return {
        "task": name,
        "candidates": replay.candidates,
        "true": replay.true,
        "answers": {_percent(recall): replay.answers_for(recall) for recall in _recalls(replay)},
        "stops": {
            rule: {"answers": answers, "recall": replay.recall(answers), "met": replay.met(answers)}
            for rule, answers in replay.stops.items()
        },
        "rechecks": {method: caught._asdict() for method, caught in replay.rechecks.items()},
        "found": replay.found,
    }


def curve(replay: Replay) -> str:
    """Recall against answers, in ASCII so that any terminal or log shows it. A ^ marks the stop."""
    answers = len(replay.found) - 1
    heights = [replay.recall(answers * (column + 1) // _WIDTH) * _HEIGHT for column in range(_WIDTH)]
    lines = ["Recall"]
    for level in range(_HEIGHT, 0, -1):
        bars = "".join(
            "#" if height >= level else "." if height >= level - 0.5 else " " for height in heights
        )
        lines.append(f"{level / _HEIGHT:4.0%} |{bars}".rstrip())
    stop = max(math.ceil(_WIDTH * next(iter(replay.stops.values())) / max(answers, 1)), 1)
    lines.append(f"     +{'^'.rjust(stop, '-').ljust(_WIDTH, '-')}")
    lines.append(f"     0{f'(^ is the stop)  {answers:,} answers':>{_WIDTH}}")
    return "\n".join(lines)


def answers_needed(replays: Sequence[tuple[str, Replay]]) -> Sheet:
    recalls = _recalls(replays[0][1])
    counts = [[replay.candidates, replay.true, *map(replay.answers_for, recalls)] for _, replay in replays]
    rows: list[list[Cell]] = [[name, *row] for (name, _), row in zip(replays, counts, strict=True)]
    if len(rows) > 1:
        rows.append(
            ["total", *(None if None in column else sum(column) for column in zip(*counts, strict=True))]
        )
    return Sheet(
        "Answers needed for a recall of", ["task", "candidates", "true", *map(_percent, recalls)], rows
    )


def stop_rules(replays: Sequence[Replay]) -> Sheet:
    rows: list[list[Cell]] = []
    for rule in replays[0].stops:
        recalls = [replay.recall(replay.stops[rule]) for replay in replays]
        met = sum(replay.met(replay.stops[rule]) for replay in replays)
        answers = sum(replay.stops[rule] for replay in replays)
        rows.append([rule, answers, mean(recalls), min(recalls), f"{met} of {len(replays)}"])
    title = f"At the stop, for a target of {_percent(replays[0].target)}"
    return Sheet(title, ["stop rule", "answers", "mean recall", "worst recall", "target met"], rows)


def rechecks(replays: Sequence[Replay]) -> Sheet:
    rows: list[list[Cell]] = [
        [method, *map(sum, zip(*(replay.rechecks[method] for replay in replays), strict=True))]
        for method in replays[0].rechecks
    ]
    header = ["recheck", "answers", "wrongly accepted", "wrongly rejected"]
    return Sheet("Slips that a recheck at the stop would find", header, rows)


def _recalls(replay: Replay) -> list[float]:
    return sorted({0.5, 0.8, 0.9, HIGH_RECALL, replay.target, 1.0})


def _percent(share: float) -> str:
    return f"{100 * share:g}%"
