"""A review as one HTML page that needs no network and runs no script."""

import re
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files

from triage import progress
from triage.export import figures
from triage.export.diagrams import diagram
from triage.export.markup import Html, tag
from triage.export.outcome import Accepted, AcceptedRule, Outcome
from triage.rules.automaton import machines
from triage.rules.calls import Scope
from triage.rules.excerpts import Group, examples, excerpt
from triage.rules.listed import Listed
from triage.rules.rule import Rule
from triage.source.site import Site
from triage.text import counted
from triage.traces.log import Log

MOST_BESIDE = 6
"""The rules that are spelled out under a diagram which cannot show them."""
_OF_CASES = {
    "trace": "case",
    "traces": "cases",
    "call": "activity",
    "event": "activity",
    "Events": "Activities",
}
_HEAD = (
    '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
    """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
)


def page(outcome: Outcome) -> str:
    style = Html(files("triage.export").joinpath("report.css").read_text("utf-8"))
    sections = [
        _progress(outcome),
        _protocol(outcome.rules, outcome.log),
        *_accepted(outcome),
        _reviewers(outcome),
    ]
    header = tag("header", tag("p", "rule-triage review", class_="muted"), tag("h1", outcome.name))
    body = tag("body", tag("main", header, _tiles(outcome), sections))
    return f"{_HEAD}{tag('title', f'{outcome.name}: review')}{tag('style', style)}</head>\n{body}</html>\n"


def _section(title: str, *content: str | Iterable[str]) -> Html:
    return tag("section", tag("h2", title), *content)


def _tiles(outcome: Outcome) -> Html:
    (found, noun), left = outcome.finds, outcome.estimate
    implied = sum(bool(one.premises) for one in outcome.rules)
    recall = f"{found / (found + left.remaining):.0%}" if found else "0%"
    tiles = [
        (
            f"{found:,}",
            f"{noun}{'s' * (found != 1)} accepted",
            f"in {counted(outcome.found, 'rule')}"
            if noun == "fact"
            else f"{implied:,} of them implied" * bool(implied),
        ),
        (f"{outcome.answered:,}", "answered", f"for {counted(outcome.candidates, 'candidate')}"),
        (f"{left.remaining:,.1f}", f"real {noun}s left, estimated", f"{left.low:,} to {left.high:,}, at 90%"),
        (recall, "recall, estimated", f"the target is {100 * outcome.target:g}%"),
    ]
    cards = (
        tag("div", tag("b", value), tag("span", what), tag("small", more)) for value, what, more in tiles
    )
    return tag("div", cards, class_="tiles")


def _progress(outcome: Outcome) -> Html:
    verdict = tag("b", "Stopping is recommended" if outcome.stop else "The review is not finished")
    advice = tag("div", verdict, tag("p", outcome.grounds), class_="stop yes" if outcome.stop else "stop")
    if not outcome.answered:
        return _section("Progress", advice)
    target = outcome.target * (outcome.finds[0] + outcome.estimate.remaining)
    keys = {"found": "found", "band": f"all real {outcome.finds[1]}s, estimated at 90%", "target": "target"}
    return _section("Progress", advice, tag("figure", figures.curve(outcome.curve(), target), _legend(keys)))


def _legend(keys: dict[str, str]) -> Html:
    return tag("figcaption", (tag("span", text, class_=f"key {style}") for style, text in keys.items()))


def _is_of_cases(log: Log | None) -> bool:
    return log is not None and log.object is None and log.site is None


def _worded(text: str, log: Log | None) -> str:
    """Return our own text, which holds no name, in the words of process mining if the log is of cases."""
    return re.sub(r"\w+", lambda word: _OF_CASES.get(word[0], word[0]), text) if _is_of_cases(log) else text


def _protocol(rules: Sequence[AcceptedRule], log: Log | None) -> Html:
    if not rules:
        return Html()
    cards = (
        tag(
            "div",
            tag("h3", machine.title or _worded("Events", log)),
            diagram(machine) if machine.states else "",
            (tag("p", _sentence(rule, log), class_="muted") for rule in machine.left_out[:MOST_BESIDE]),
        )
        for machine in machines(Listed(one.rule, one.scope) for one in rules if not one.premises)
    )
    about = (
        "Each class as its accepted rules describe it. An object may end in a green state. A call that"
        " the diagram names is allowed only where it stands, and other calls are free."
    )
    if _is_of_cases(log):
        about = (
            "The order of activities that the accepted rules allow. A case may end in a green state."
            " An activity that the diagram names is allowed only where it stands; others are free."
        )
    return _section("Protocol", tag("p", about, class_="muted"), tag("div", cards, class_="protocols"))


def _accepted(outcome: Outcome) -> Iterator[Html]:
    if table := outcome.table:
        rows = (
            tag(
                "details",
                _summary(
                    [table.titles[one.row] or table.ids[one.row]],
                    [table.ids[one.row], table.places[one.row], _who(one)],
                    one,
                ),
                tag("p", table.texts[one.row], class_="body"),
            )
            for one in outcome.rows
        )
        yield _section("Accepted rows", tag("div", rows, class_="list") if outcome.rows else "None yet.")
        return
    entries: dict[str, list[Html]] = {"Accepted rules": [], "Implied rules": []}
    for number, one in enumerate(sorted(outcome.rules, key=lambda one: (one.rule.sides, one.rule))):
        progress.report("Finding examples", number / len(outcome.rules))
        entries["Implied rules" if one.premises else "Accepted rules"].append(_rule(one, outcome.log))
    sample = " They come from the sample of the traces that the session holds." if outcome.reread else ""
    about = tag("p", f"Open a rule for its formula and examples.{sample}", class_="muted")
    for title, listed in entries.items():
        if listed:
            yield _section(
                title, about if title.startswith("Accepted") else "", tag("div", listed, class_="list")
            )
    if not outcome.rules:
        yield _section("Accepted rules", "None yet.")


def _who(one: Accepted) -> str:
    return one.reviewer and f"accepted by {one.reviewer}"


def _summary(title: Iterable[str], facts: Iterable[str], one: Accepted) -> Html:
    note = tag("span", one.note, class_="note") if one.note else ""
    line = tag("small", (tag("span", fact) for fact in facts if fact))
    return tag("summary", tag("span", title, class_="title"), line, note)


def _sentence(rule: Rule, log: Log | None, scope: Scope | None = None) -> list[str]:
    return [tag("code", text) if role else _worded(text, log) for text, role in rule.words(scope)]


def _rule(one: AcceptedRule, log: Log | None) -> Html:
    kind = tag("span", one.rule.kind, class_=f"key {one.rule.kind}")
    meter = tag("meter", value=one.held, max=one.triggered) if one.triggered else ""
    facts = [kind, tag("span", meter, _worded(one.evidence, log)), _who(one)]
    premises = tag("ul", (tag("li", _sentence(rule, log)) for rule in one.premises))
    shown: list[Html] = []
    if log:
        holding, breaking = examples(log, one.rule, one.scope)
        shown += [_example(log, one, "Holds", group) for group in holding[:1]]
        shown += [_example(log, one, "Breaks", group) for group in breaking[:3]]
    return tag(
        "details",
        _summary(_sentence(one.rule, log, one.scope), facts, one),
        tag("p", tag("code", one.rule.ltl() or one.rule.id)),
        tag("div", "It follows from:", premises, class_="body") if one.premises else "",
        tag("div", shown, class_="examples"),
    )


def _example(log: Log, one: AcceptedRule, verb: str, group: Group) -> Html:
    shown = excerpt(log, one.rule, one.scope, int(group.positions[0]))
    place = Site.parse(group.site).place
    heading = f"{verb} {counted(len(group.positions), 'time')}" + (place and f" at {place}")
    rows = (tag("b" if row[0] in ">*" else "span", f"{row}\n") for row in shown.text())
    remark = re.sub(r"^no other call|^this event", lambda start: _worded(start[0], log), shown.remark)
    caption = tag("small", f"{remark}, in {_worded('trace', log)} {shown.trace}")
    return tag("div", tag("h3", heading), caption, tag("pre", rows), class_=verb.lower())


def _reviewers(outcome: Outcome) -> Html:
    accepted: list[Accepted] = [*outcome.rules, *outcome.rows]
    rows = [
        tag(
            "tr",
            tag("td", name),
            tag("td", f"{answers:,}"),
            tag("td", f"{sum(name in one.reviewers for one in accepted):,}"),
        )
        for name, answers in sorted(outcome.answers_by.items(), key=lambda item: (-item[1], item[0]))
    ]
    header = tag("tr", (tag("th", title) for title in ("Reviewer", "Answers", "Accepted")))
    return _section("Who answered", tag("table", header, rows) if rows else "Nobody yet.")
