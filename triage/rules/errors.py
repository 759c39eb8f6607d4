"""Which events' names speak of a failure."""

import re

from triage.rules.words import split

_ERROR = re.compile(
    r"\b(?:err(?:ors?)?|fail\w*|fatal|exceptions?|panic\w*|crit(?:ical)?|severe|crash\w*|abort\w*|corrupt\w*"
    r"|unexpected\w*|invalid|illegal|denied|refused|unable|cannot|could not|not found|un(?:reach|avail)able"
    r"|timed? ?out|deadlock\w*|lost|broken|bad|killed|overflow|out of memory|interrupt\w*|(?:seg)?fault"
    r"|traceback|violat\w*)\b"
)


def is_error(name: str) -> bool:
    return bool(_ERROR.search(" ".join(split(name))))
