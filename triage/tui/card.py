"""How a candidate reads: in full at the top of a question, and as one row of a list."""

from collections.abc import Collection

from rich.text import Text

from triage.io.spreadsheet import as_json
from triage.review.loop import Candidate, Question, Review
from triage.review.views import Verdict
from triage.rules.calls import unit
from triage.rules.kinds import KIND, LISTING_KINDS
from triage.rules.messages import without_logger
from triage.rules.rule import Rule, Words
from triage.source.site import Site
from triage.text import counted
from triage.tui.layout import BLANK, Lines, clickable, clip, hint, hints, line, tail, wrap
from triage.tui.theme import BAD, GOOD, MARKS, QUIET, WARN

VERDICTS: dict[Verdict, tuple[str, str, str]] = {
    "accept": ("✓", "accepted", GOOD),
    "implied": ("⇒", "implied", GOOD),
    "reject": ("✗", "rejected", BAD),
    "dismissed": ("–", "dismissed", QUIET),  # noqa: RUF001
    "waiting": ("…", "waiting", WARN),
    "conflict": ("!", "conflict", WARN),
    "skip": ("»", "skipped", WARN),
    "none": (" ", "", ""),
}


def sentence(candidate: Candidate, longest: int) -> Text:
    """The rule in English with its two events in colour, or a row's title."""
    rule = candidate.rule
    if rule is None or candidate.scope is None:
        return line((candidate.title, "bold"))
    words = _uncrowded(rule.words(candidate.scope), longest)
    return coloured(
        [(tail(text, longest) if role and len(text) > longest else text, role) for text, role in words]
    )


def _uncrowded(words: Words, width: int) -> Words:
    """Drop the messages' loggers if the words need more than a line, unless only those tell two apart."""
    short: Words = [(without_logger(text) if role else text, role) for text, role in words]
    fits = sum(len(text) for text, _ in words) <= width
    return words if fits or len({text for text, _ in short}) < len({text for text, _ in words}) else short


def coloured(words: Words) -> Text:
    return line(*((text, MARKS[role]) for text, role in words))


def formula(rule: Rule, width: int) -> Text:
    """The rule in LTL if that can say it, on one line. Names are shortened or replaced to fit."""
    if any(" " in name for name in rule.events) and len(rule.ltl() or "") > width // 2:
        return BLANK  # With messages for names, it would only repeat the sentence.
    for longest in (width, *range(width // 2, 11, -4)):
        short = {name: tail(name, longest) for name in rule.events}
        text = line((rule.ltl(lambda name: as_json(short[name])) or "", QUIET))  # noqa: B023
        if text.cell_len <= width and len({*short.values()}) == len(short):
            return text
    letters = rule.ltl(lambda name: chr(ord("A") + rule.events.index(name) % 26))
    return line((f"{letters}  (A first, then B)" if letters else "", QUIET))


def brief(rule: Rule, width: int) -> Text:
    """A rule on one line. What repeats or says least goes first: a shared class, then parameters."""
    kind = KIND[rule.kind]
    link = f" {kind.link} " if rule.thens else f" {kind.link_alone}"
    first, then, room = rule.first, rule.then + rule.limits, width - len(link)
    if rule.kind in LISTING_KINDS:
        first = f"{len(rule.firsts):,} known"
    if line(first, then).cell_len > room:
        then = then.replace(_owner(first), "")
    if line(first, then).cell_len > room:
        first, then = (name.partition("(")[0] or name for name in (first, then))
    first = tail(first, max(room // 2, room - line(then).cell_len))
    return line((first, "cyan"), (link, QUIET), (tail(then, room - line(first).cell_len), "magenta"))


def _owner(event: str) -> str:
    """`Pool.` for `Pool.take(a.B)`."""
    called = event.partition("(")[0]
    return "" if " " in called else "".join(called.rpartition(".")[:2])


def percent(probability: float) -> str:
    return "<1%" if probability < 0.005 else ">99%" if probability >= 0.995 else f"{probability:.0%}"


def row(candidate: Candidate, width: int) -> Text:
    """Its verdict, or else its probability, and then the candidate."""
    sign, word, style = VERDICTS[candidate.verdict]
    roomy = width >= 90
    if word:
        margin = line((f"{sign} {word}" if roomy else sign.rjust(3), style))
    else:
        margin = line(("" if candidate.blind else percent(candidate.probability).rjust(4), QUIET))
    left = 12 if roomy else 5
    text = brief(candidate.rule, width - left) if candidate.rule else placed(candidate, width)
    return clip(clip(margin, left, pad=True) + text, width)


def placed(row: Candidate, width: int) -> Text:
    """A row's title, behind its line of code if it has one, since many warnings have one title."""
    place = f"{tail(row.place, width // 3)}  " if Site.parse(row.place).line else ""
    return line((place, QUIET), row.title)


def counts(candidate: Candidate) -> Text:
    if candidate.scope is None:
        return line((candidate.place, QUIET))
    if not candidate.triggered:
        return line(("never triggered in these traces", WARN))
    broke = candidate.triggered - candidate.held
    return line(
        f"triggered in {counted(candidate.triggered, unit(candidate.scope))}: ",
        (f"held in {candidate.held:,}", GOOD if candidate.held else QUIET),
        ", ",
        (f"broke in {broke:,}", BAD if broke else QUIET),
    )


def card(
    review: Review,
    question: Question,
    shown: Candidate,
    unticked: Collection[Candidate],
    width: int,
    roomy: bool,
) -> Lines:
    """The question. In a fact, the numbers are those of the member that is `shown`."""
    if len(question.members) > 1:
        lines = _fact(question, shown, unticked, width, roomy)
    else:
        lines = wrap(sentence(shown, width), width, 6 if roomy else 3)
        if shown.rule and (ltl := formula(shown.rule, width)):
            lines += wrap(ltl, width)
    what = " likely a bug" if review.is_of_problems else " likely"
    likely = BLANK if shown.blind else line((percent(shown.probability) + what, "bold"), "   ")
    lines += [BLANK, *wrap(likely + counts(shown), width)]
    reasons = review.reasons(shown)
    if shown.rule and len("; ".join(reasons)) > width - 5:
        reasons = reasons[1:] or reasons  # The first repeats the counts above.
    if reasons:
        lines += wrap(line(("Why: " + "; ".join(reasons), QUIET)), width, 4 if roomy else 2)
    return lines + said(shown, width)


def said(candidate: Candidate, width: int) -> Lines:
    """What has been said of it so far."""
    sign, word, style = VERDICTS[candidate.verdict]
    votes = ", ".join(f"{name} {'yes' if yes else 'no'}" for name, yes in candidate.votes.items())
    texts = []
    if word:
        # Others' votes would sway one that is still to be given.
        settled = candidate.verdict in ("accept", "reject") and votes
        texts.append(line((f"{sign} {word}", style), (f" ({votes})" if settled else "", QUIET)))
    if candidate.premises:
        against = candidate.verdict == "reject"
        texts.append(line(("Yet these accepted rules imply it:", WARN) if against else "It follows from:"))
        texts += [line("  ", brief(premise, width - 2)) for premise in candidate.premises[:4]]
        if len(candidate.premises) > 4:
            texts.append(line((f"  and {len(candidate.premises) - 4} more", QUIET)))
    if candidate.flagged:
        texts.append(line(("Traces that were added since it was accepted break it", WARN)))
    if candidate.note:
        texts.append(line(("Note: ", WARN), candidate.note))
    return [part for text in texts for part in wrap(text, width, 2)]


def _fact(
    question: Question, shown: Candidate, unticked: Collection[Candidate], width: int, roomy: bool
) -> Lines:
    """Its members in columns, each with its tick and with how often it held."""
    members = question.members
    cells = []
    for number, (member, words) in enumerate(zip(members, question.labels, strict=True)):
        ticked, room = member not in unticked, max(width - 24, 12)
        label = line(*((tail(text, room), MARKS[role] if ticked else QUIET) for text, role in words))
        label.stylize("reverse" if member == shown else "not bold")
        held = f" {member.held:,}/{member.triggered:,}", QUIET if member.held == member.triggered else BAD
        box = ("[x] ", GOOD) if ticked else ("[ ] ", QUIET)
        cells.append(clickable(line(box, clip(label, room), held), f"screen.choose({number})"))
    widest = max(cell.cell_len for cell in cells) + 2
    across = max((width - 2) // widest, 1)
    rows = [
        line("  ", *(clip(cell, widest, pad=True) for cell in cells[at : at + across]))
        for at in range(0, len(cells), across)
    ]
    most = 8 if roomy else 3
    start = max(members.index(shown) // across - most + 1, 0)
    keys = [
        hint("right_square_bracket", "next", "]"),
        hint("minus", "tick" if shown in unticked else "untick", "-"),
    ]
    keys += [hint("E", "change"), hint("g", "one by one")]
    keys += [hint("l", f"list all {len(members)}")] if len(rows) > most else []
    return [
        *wrap(coloured(_uncrowded(question.heading, width)), width, 3),
        *rows[start : start + most],
        line("  ", hints(keys)),
    ]
