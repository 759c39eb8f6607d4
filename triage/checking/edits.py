"""Finds a recording's lines again in source that has been edited since."""

from dataclasses import replace
from functools import cache

from triage.checking.checkout import Checkout
from triage.source.site import CHANGED, Site, line_digest
from triage.traces.log import VIA, Log


def at_todays_lines(log: Log, checkout: Checkout) -> Log:
    """Return the log with each site on the line that now has its text, or on CHANGED if there is none."""

    @cache
    def today(text: str) -> str:
        site = Site.parse(text)
        digest = log.recording.lines.get(site.place)
        if not digest or not site.line or not checkout.has(site.path):
            return text
        lines = checkout.lines(checkout.root / site.path)
        if [*map(line_digest, lines[site.line - 1 : site.line])] == [digest]:
            return text
        own = (line for each in checkout.within(site.path, site.scope) for line in each.lines)
        alike = (line for line in own if line_digest(lines[line - 1]) == digest)
        line = min(alike, key=lambda line: abs(line - (site.line or 0)), default=CHANGED)
        return f"{site.path}:{line} {site.function}"

    # In order, so that each file is read once.
    sites = sorted(
        {site for text in (*log.sites, *log.holders, *log.ways, *log.faults) for site in text.split(VIA)}
    )
    if not log.recording.lines or [*map(today, sites)] == sites:
        return log
    ways, faults = (
        [VIA.join(map(today, text.split(VIA))) for text in each] for each in (log.ways, log.faults)
    )
    return replace(
        log, sites=[*map(today, log.sites)], holders=[*map(today, log.holders)], ways=ways, faults=faults
    )
