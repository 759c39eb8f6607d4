"""The names of a log's messages: whether they speak of a failure, their loggers, and their private words."""

import re
from collections.abc import Collection, Iterable
from zlib import crc32

from triage.rules.words import split
from triage.traces.templates import WILD

_ERROR = re.compile(
    r"\b(?:err(?:ors?)?|fail\w*|fatal|exceptions?|panic\w*|crit(?:ical)?|severe|crash\w*|abort\w*|corrupt\w*"
    r"|unexpected\w*|invalid|illegal|denied|refused|unable|cannot|could not|not found|un(?:reach|avail)able"
    r"|timed? ?out|deadlock\w*|lost|broken|bad|killed|overflow|out of memory|interrupt\w*|(?:seg)?fault"
    r"|traceback|violat\w*)\b"
)
_WORD = re.compile(r"[^\s=]+")
_LOGGER = re.compile(r"^([A-Z]+ )?[\w$]+(?:(?:\.|::)[\w$]+)+(?:: | - | (?=.*<\*>))(?=\S)")


def is_error(name: str) -> bool:
    return bool(_ERROR.search(" ".join(split(name))))


def without_logger(name: str) -> str:
    """Return a message without the dotted logger in front of it. Its level stays, and so does any call."""
    return _LOGGER.sub(r"\1", name)


def words_of(names: Iterable[str]) -> set[str]:
    return {word for name in names for word in _WORD.findall(name)}


def sealed(name: str, public: Collection[str]) -> str:
    """Return a message with a short digest in place of each word that is not public."""
    return _WORD.sub(lambda word: word[0] if word[0] in public or word[0] == WILD else _digest(word[0]), name)


def _digest(word: str) -> str:
    return f"<#{crc32(word.encode(errors='replace')) & 0xFFFF:04x}>"


def unsealed(listed: Iterable[str], names: Iterable[str]) -> set[str]:
    """Return the names that the sealed messages among the listed ones stand for."""
    by_length: dict[int, list[list[str]]] = {}
    for words in (_WORD.findall(one) for one in listed if "<#" in one):
        by_length.setdefault(len(words), []).append(words)
    return {
        name
        for name, words in ((name, _WORD.findall(name)) for name in (names if by_length else ()))
        for own in by_length.get(len(words), ())
        if all(one in (word, WILD) or one == _digest(word) for one, word in zip(own, words, strict=True))
    }
