"""What the name of a log's message says: whether it speaks of a failure, and where its logger ends."""

import re

from triage.rules.words import split

_ERROR = re.compile(
    r"\b(?:err(?:ors?)?|fail\w*|fatal|exceptions?|panic\w*|crit(?:ical)?|severe|crash\w*|abort\w*|corrupt\w*"
    r"|unexpected\w*|invalid|illegal|denied|refused|unable|cannot|could not|not found|un(?:reach|avail)able"
    r"|timed? ?out|deadlock\w*|lost|broken|bad|killed|overflow|out of memory|interrupt\w*|(?:seg)?fault"
    r"|traceback|violat\w*)\b"
)
_LOGGER = re.compile(r"^([A-Z]+ )?[\w$]+(?:(?:\.|::)[\w$]+)+:? (?:- )?(?=\S)")


def is_error(name: str) -> bool:
    return bool(_ERROR.search(" ".join(split(name))))


def without_logger(name: str) -> str:
    """Return a message without the dotted logger in front of it. Its level stays."""
    return _LOGGER.sub(r"\1", name)
