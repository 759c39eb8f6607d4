"""The review as a whole: its tally, the recall curve, and the protocol accepted so far."""

from itertools import groupby

from rich.text import Text

from triage.review.loop import Candidate, Progress, Review
from triage.rules.kinds import KIND
from triage.text import counted
from triage.tui import card
from triage.tui.curve import recall_curve
from triage.tui.layout import BLANK, Lines, clickable, heading, line, paragraphs, tail
from triage.tui.theme import GOOD, QUIET, RULED


def tally(progress: Progress) -> Text:
    return line(
        (f"{progress.accepted:,} found", f"bold {GOOD}"),
        (" · ", QUIET),
        f"about {round(progress.remaining):,} left",
        (f" ({progress.low:,} to {progress.high:,}) · ", QUIET),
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
        *protocol(review, progress, width),
    ]


def sidebar(review: Review, shown: Candidate | None, width: int, height: int) -> Lines:
    progress = review.progress()
    lines = [BLANK, heading(line(("Recall", "bold")), width)]
    lines += [*recall_curve(review.curve(), progress, width, min(height // 4, 12)), BLANK]
    if related := review.related(shown, height // 5) if shown else []:
        lines.append(heading(line(("Related", "bold")), width))
        lines += [clickable(card.row(other, width), "app.simulate_key('l')") for _, other in related]
        lines.append(BLANK)
    return lines + protocol(review, progress, width, height - len(lines))


def protocol(review: Review, progress: Progress, width: int, most: int | None = None) -> Lines:
    """The accepted rules under their first events, without those that they imply."""
    implied = line((f"and {progress.implied:,} implied" if progress.implied else "", QUIET))
    lines = [heading(line(("Accepted", "bold")), width, implied)]
    rows = review.search(verdict="accept")
    accepted = sorted(map(review.candidate, rows[:most].tolist()), key=lambda found: found.first or "")
    for first, members in groupby(accepted, key=lambda found: found.first):
        lines += [line((tail(first, width), "cyan"))] if first else []
        for member in members:
            if rule := member.rule:
                link = f"  {KIND[rule.kind].link if rule.thens else KIND[rule.kind].link_alone} "
                lines.append(line((link, QUIET), (tail(rule.then, width - len(link)), "magenta")))
            else:
                lines.append(line(member.title))
    if most and len(lines) > most:
        lines[most - 1 :] = [line((f"… {len(rows):,} in all: press p", QUIET))]
    return lines if accepted else [*lines, line(("Nothing yet", QUIET))]
