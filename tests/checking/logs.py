"""Small logs and outcomes, spelled briefly."""

import csv

import numpy as np

from triage.export.outcome import AcceptedRule, Outcome, Point
from triage.rules.rule import Rule
from triage.stopping.state import Estimate
from triage.traces.log import Log, Result

AWKWARD = [
    "=1+1",
    "<script>alert(1)</script>",
    "[/x]",
    "\x1b[31mred\x1b]0;title\x07",
    "\x9b2J\u202eevil",
    'say "hi", \\ back|tick`',
    "two\nlines",
    " padded ",
    "'=quoted",
    "Map.put(byte[], int)",
    "%41 &amp; {0} *x* _y_ #35;",
    "a: b",
    "打开文件",
]


def lettered(*traces):
    """Each letter is an event, and a capital one a call that raised."""
    letters = "".join(traces)
    names = sorted(set(letters.lower()))
    return Log(
        names,
        np.array([names.index(letter) for letter in letters.lower()]),
        np.cumsum([0, *map(len, traces)]),
        [f"t{number}" for number in range(len(traces))],
        result=np.array([Result.THROW if letter.isupper() else Result.VOID for letter in letters]),
    )


def random_log(generator, cut=False):
    lengths = generator.integers(1, 12, generator.integers(1, 5))
    size, trace = lengths.sum(), np.repeat(np.arange(len(lengths)), lengths)
    own = generator.integers(-1, 2, size)
    objects = np.where(own < 0, -1, 2 * trace + own)
    unseen = generator.choice([0, 0, 1, 2, 3], len(lengths))[trace]
    unseen |= np.where(own < 0, 0, generator.choice([0, 0, 1, 2], 2 * len(lengths))[objects])
    return Log(
        ["a", "b", "c"],
        generator.integers(0, 3, size),
        np.cumsum([0, *lengths]),
        [f"t{number}" for number in range(len(lengths))],
        object=own,
        site=generator.integers(-1, 2, size),
        sites=["x.py:1 f", "x.py:2 g"],
        result=generator.choice([Result.VOID] * 5 + [Result.THROW], size),
        unseen=unseen if cut else None,
    )


def write_csv(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(","), *rows])
    return path


def write_calls(path, text):
    """A line is a call: trace, event, object, site and any cut, with two spaces or more between them."""
    rows = [[cell.strip() for cell in line.split("  ") if cell.strip()] for line in text.strip().splitlines()]
    return write_csv(path, "trace,event,object,site,cut", [[*row, ""][:5] for row in rows])


def accepted(kind, first, then, scope="trace", **fields):
    return AcceptedRule(Rule(kind, first, then), scope, 10, 9, 5, 4, **{"reviewers": ("ada",)} | fields)


def outcome_of(rules, **fields):
    defaults = {
        "name": "x.triage",
        "candidates": 50,
        "answered": 2,
        "target": 0.95,
        "estimate": Estimate(1.5, 0, 4),
        "stop": False,
        "grounds": "About two are left.",
        "answers_by": {"ada": 2},
        "curve": lambda: [Point(0, 0, 1, 9), Point(1, 1, 2, 7), Point(2, len(rules), 2, 6)],
    }
    return Outcome(rules=rules, **defaults | fields)
