"""The review as a whole: its tally, the recall curve, and the protocol accepted so far."""

from rich.text import Text

from triage.review.loop import Candidate, Progress, Review
from triage.rules.automaton import Machine, machines
from triage.rules.listed import Listed
from triage.text import counted
from triage.tui import card
from triage.tui.curve import recall_curve
from triage.tui.layout import BLANK, Lines, clickable, heading, line, paragraphs, tail, wrap
from triage.tui.theme import GOOD, MARKS, QUIET, RULED, WARN

_ROWS_A_LINE = 10


def tally(progress: Progress) -> Text:
    return line(
        (f"{progress.facts:,} found", f"bold {GOOD}"),
        (" · ", QUIET),
        f"about {round(progress.facts_remaining):,} left",
        (f" ({progress.facts_low:,} to {progress.facts_high:,}) · ", QUIET),
        f"{progress.answered:,} answered",
    )


def gauge(share: float, width: int, target: float | None = None) -> Text:
    """A ruled line that fills as the work gets done, with a ring at the target."""
    done = round(share * width)
    bar = line(("━" * done, GOOD), ("─" * (width - done), RULED))
    if target is None:
        return bar
    ring = min(round(target * width), width - 1)
    return bar[:ring] + line(("●", GOOD) if ring < done else ("○", QUIET)) + bar[ring + 1 :]


def overview(review: Review, width: int, height: int) -> Lines:
    progress = review.progress()
    counts = {
        "implied": progress.implied,
        "rejected": progress.rejected,
        "skipped": progress.skipped,
        "dismissed": progress.dismissed,
        "waiting for a vote": progress.waiting,
        "disputed": progress.conflicts,
    }
    others = "".join(f", {count:,} {name}" for name, count in counts.items() if count)
    return [
        *recall_curve(review.curve(), progress, width, min(max(height // 2, 9), 20)),
        BLANK,
        *paragraphs(review.recommendation(), width),
        *paragraphs(f"{counted(progress.candidates, 'candidate')}{others}.", width, QUIET),
        BLANK,
        *protocol(review, width),
    ]


def sidebar(review: Review, shown: Candidate | None, width: int, height: int) -> Lines:
    progress = review.progress()
    lines = [BLANK, heading(line(("Recall", "bold")), width)]
    lines += [*recall_curve(review.curve(), progress, width, min(height // 4, 12)), BLANK]
    if related := review.related(shown, height // 5) if shown else []:
        lines.append(heading(line(("Related", "bold")), width))
        lines += [clickable(card.row(other, width), "app.simulate_key('l')") for _, other in related]
        lines.append(BLANK)
    return lines + protocol(review, width, height - len(lines))


def protocol(review: Review, width: int, most: int | None = None) -> Lines:
    """Each class as its accepted facts describe it, or a list's accepted rows."""
    rows = review.search(verdict="accept")
    accepted = [review.candidate(row, fresh=False) for row in rows[: most and _ROWS_A_LINE * most].tolist()]
    key = line(("●", GOOD), (" may end here", QUIET)) if review.events else BLANK
    lines = [heading(line(("Accepted", "bold")), width, key)]
    for machine in machines(Listed(one.rule, one.scope) for one in accepted if one.rule):
        lines += _diagram(machine, width)
    lines += [card.placed(one, width) for one in accepted if not one.rule]
    if most and len(lines) > most:
        lines[most - 1 :] = [line((f"… {len(rows):,} in all: press p", QUIET))]
    return lines if accepted else [*lines, line(("Nothing yet", QUIET))]


def _diagram(machine: Machine, width: int) -> Lines:
    lines = [line((tail(machine.title, width), "bold"))] if machine.title else []
    for own, state in enumerate(machine.states):
        sign = ("  ● ", GOOD) if state.may_end else ("  ○ ", WARN)
        lines.append(line(sign, (tail(state.name, width - 4), MARKS["then"])))
        for number, (calls, to) in enumerate(state.steps, 1):
            target = tail(machine.states[to].name, width // 3)
            end = line((" ↺", QUIET)) if to == own else line((" → ", QUIET), (target, "magenta"))
            rows = wrap(line((", ".join(calls), QUIET if to == own else "cyan")), width - 7 - end.cell_len, 2)
            branch, below = ("└─ ", "   ") if number == len(state.steps) else ("├─ ", "│  ")
            rows[-1] = rows[-1] + end
            lines += [line(("    " + (below if at else branch), RULED), row) for at, row in enumerate(rows)]
    return lines + [line("  ", card.brief(rule, width - 2)) for rule in machine.left_out]
