"""The HTML report."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from html import unescape
from html.parser import HTMLParser
from itertools import pairwise

import pytest

from tests.checking.logs import AWKWARD, accepted, lettered, outcome_of
from triage.export.outcome import AcceptedRow, Point
from triage.export.report import page
from triage.lists.table import Table
from triage.rules.kinds import KINDS
from triage.rules.rule import Rule
from triage.text import printable


class Parsed(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, name, attributes):
        self.elements.append((name, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def awkward_outcome():
    log = replace(lettered("abcab", "ba"), names=AWKWARD[:3], trace_names=AWKWARD[1:3])
    rules = [
        accepted(KINDS[n % 4], first, then, note=first, reviewers=(then,))
        for n, (first, then) in enumerate(pairwise(AWKWARD))
    ]
    return outcome_of(rules, log=log, name=AWKWARD[1], answers_by=dict.fromkeys(AWKWARD, 1))


def test_the_page_has_rules_evidence_notes_graph_curve_grounds_and_reviewers():
    steps = (Rule("response", "a", "b"), Rule("response", "b", "c"))
    rules = [accepted(step.kind, *step.events, note="see the manual") for step in steps]
    rules.append(accepted("response", "a", "c", reviewers=(), premises=steps))
    parsed = Parsed(page(outcome_of(rules, log=lettered("abc", "a"))))
    for words in (
        "Every a is later followed by b, in the same case",
        "held in 4 of 5 cases",
        "see the manual",
        "It follows from:Every a is later followed by b",
        "no b follows, in case t1",
        "About two are left.",
        "accepted by ada",
    ):
        assert words in parsed.text
    classes = [attributes.get("class") for _, attributes in parsed.elements]
    assert [classes.count(name) for name in ("protocol", "end", "found", "band")] == [1, 1, 1, 1]


def test_names_stay_text_and_nothing_is_fetched():
    text = page(awkward_outcome())
    parsed = Parsed(text)
    assert all(printable(name) in parsed.text for name in AWKWARD)
    assert all(printable(line) == line for line in text.split("\n"))
    assert not [
        name for name, attributes in parsed.elements if name == "script" or {"src", "href"} & {*attributes}
    ]
    assert not re.search(r"url\((?!#)|@import", text)


def test_an_untouched_review_and_a_long_one():
    assert "Nobody yet." in page(outcome_of([], answered=0, answers_by={}))
    points = [Point(n, n // 10, n // 10, 5000) for n in range(50_001)]
    assert len(page(outcome_of([], curve=lambda: points))) < 40_000


def test_a_table():
    table = Table("csv", ["w1", "w2"], ["Null <b>pointer</b>", "Unused"], ["in load", ""], ["a.py:3", ""], {})
    text = Parsed(page(outcome_of([], table=table, rows=[AcceptedRow(0, note="real")]))).text
    assert all(words in text for words in ("Null <b>pointer</b>", "a.py:3", "real", "row accepted"))
    assert "Unused" not in text


# The page forbids scripts, so a frame around it does the measuring.
PROBE = """<iframe src="report.html" width="420" onload="
  const page = this.contentDocument, all = (what) => [...page.querySelectorAll(what)];
  all('details').forEach((one) => one.open = true);
  document.title = JSON.stringify({
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    fetched: this.contentWindow.performance.getEntriesByType('resource').length,
    scripts: page.scripts.length,
    background: getComputedStyle(page.body).backgroundColor,
    curve: page.querySelector('.curve .found').getBoundingClientRect().width,
    clipped: all('.protocol text').filter((one) =>
      one.getBoundingClientRect().right > one.ownerSVGElement.getBoundingClientRect().right + 1).length,
    names: all('summary code').map((one) => one.textContent),
  })"></iframe>"""


@pytest.mark.parametrize(("scheme", "light"), [(0, False), (1, True)], ids=["dark", "light"])
def test_in_a_real_browser_offline(tmp_path, scheme, light):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium")
    (tmp_path / "report.html").write_text(page(awkward_outcome()), "utf-8")
    (tmp_path / "probe.html").write_text(PROBE)
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking"]
    flags += ["disable-sync", "disable-component-update", "allow-file-access-from-files", "dump-dom"]
    flags += [f"user-data-dir={tmp_path / 'profile'}", f"blink-settings=preferredColorScheme={scheme}"]
    flags += ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [chromium, *(f"--{flag}" for flag in flags), (tmp_path / "probe.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    seen = json.loads(unescape(re.search("<title>(.*?)</title>", dom)[1]))
    assert [seen[what] for what in ("overflow", "fetched", "scripts", "clipped")] == [0, 0, 0, 0]
    assert (int(re.search(r"\d+", seen["background"])[0]) > 128) == light
    assert seen["curve"] > 100
    assert AWKWARD[1] in seen["names"]
