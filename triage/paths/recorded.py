"""What a recording says about the classes at a line, where the source does not tell."""

from collections import defaultdict

import numpy as np

from triage.rules.objects import by_object, of_events
from triage.source.site import Site
from triage.traces.log import NONE, Log

CONSTRUCTORS = ("__init__", "<init>")


class Recorded:
    """Each class is the dotted name of an object's class, or of a base."""

    def __init__(self, log: Log | None) -> None:
        self.receivers: dict[tuple[str, int | None, str], set[str]] = defaultdict(set)
        """By a file, a line and a method, the classes on which that was called."""
        self.made: dict[tuple[str, int | None], set[str]] = defaultdict(set)
        """By a file and a line, the classes of the new objects that were made there or returned to there."""
        self.makers: dict[str, set[Site]] = defaultdict(set)
        """Those lines, by class."""
        if log is not None and log.site is not None:
            self._read(log)

    def _read(self, log: Log) -> None:
        lineage = by_object(log, log.lineage)[of_events(log)]
        for column, texts in ((log.site, log.sites), (log.holder, log.holders)):
            if column is None:
                continue
            shape = len(texts) + 1, len(log.names), len(log.lineages) + 1
            rows = np.unique(np.ravel_multi_index((column - NONE, log.event, lineage - NONE), shape))
            for place, event, bases in np.transpose(np.unravel_index(rows, shape)).tolist():
                if place:
                    owner, _, method = log.names[event].rpartition(".")
                    site = Site.parse(texts[place + NONE])
                    classes = {owner, *(log.lineages[bases + NONE].split() if bases else ())}
                    if method in CONSTRUCTORS:
                        self.made[site.path, site.line] |= classes
                        for name in classes:
                            self.makers[name].add(site)
                    elif column is log.site:
                        self.receivers[site.path, site.line, method] |= classes
