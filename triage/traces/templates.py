"""Message templates, such as `user <*> logged in`: mining them, and naming a message by them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import TypeAlias

Words: TypeAlias = tuple[str, ...]

WILD = "<*>"
MANY = 8
"""So many different words in one place are values, whatever stands before them."""
_MAX_MESSAGES = 20_000
_MAX_ALIKE = 300
_NAMES = r"\w*(?:user|name|host|id)|account|customer|client|by|from"
_NAMING = re.compile(rf"(?i)\W*(?:{_NAMES}|session|req|request|trace|file|table|queue|topic|key)[=:]?")
_BEFORE_A_NOUN = re.compile(rf"(?i)\W*(?:{_NAMES}|for|to|in|at|of|with):?|\S+=")
_TELLING_KEY = re.compile(
    r"(?i)\W*(?:event|action|op|operation|method|state|status|step|phase|result|msg)[=:]"
)
# "opened" and "closed" must never pass for two values, since they are what rules are about.
_ACTIONS = """open close start stop begin end finish done commit rollback abort cancel lock unlock acquire
release connect disconnect login logout logon logoff in out on off up down read write sent send receive get
put set add remove create delete insert update select save load unload push pop enter exit leave left init
shutdown pause resume retry timeout success successful failure fail error ok true false not no yes found lost
reset complete ready busy idle valid invalid active inactive accept reject allow deny grant paid built run"""
_MORE_STEMS = """refuse decline expire throttle kill skip drop block crash miss time revoke terminate
interrupt exceed succeed unauthoriz ignore suspend deni retri pend refund"""
_ACTION = re.compile(rf"\W*(?i:(?:{'|'.join(_ACTIONS.split())})s?)\W*|\S+=|/\S*|\W+")
_STEMS = "|".join(verb.removesuffix("e") for verb in f"{_ACTIONS} {_MORE_STEMS}".split())
_KNOWN_VERB = re.compile(rf"(?i)\W*(?:{_STEMS}).?(?:ed|ing)\W*")
_LIKE_A_VERB = re.compile(r"\W*(?:(?i:[a-z]{3,}(?:ed|ing))|[A-Z_]{2,})\W*")


def _words(text: str) -> Words:
    return tuple(re.findall(r"[^\s=]*=|[^\s=]+", text))


def _tells_what_happened(word: str) -> bool:
    return bool(_ACTION.fullmatch(word) or _LIKE_A_VERB.fullmatch(word))


def _can_vary(words: Words, place: int) -> bool:
    """Whether nothing suggests that this word tells what happened."""
    word = words[place]
    return word == WILD or bool(
        place and not _tells_what_happened(word) and not _TELLING_KEY.fullmatch(words[place - 1])
    )


def _fits_a_value(words: Words, place: int) -> bool:
    """Whether the word may stand where values are known to be, even if it is `jared` or `JP`."""
    word = words[place]
    if _can_vary(words, place) or (WILD in word and not place):
        return True
    is_code = re.fullmatch(r"\W*[A-Z]{2}\W*", word) and "OK" not in word
    if not place or _TELLING_KEY.fullmatch(words[place - 1]) or _KNOWN_VERB.fullmatch(word):
        return False
    if _ACTION.fullmatch(word) and not (is_code and _BEFORE_A_NOUN.fullmatch(words[place - 1])):
        return False
    others = words[:place] + words[place + 1 :]
    return bool(_BEFORE_A_NOUN.fullmatch(words[place - 1]) or any(map(_KNOWN_VERB.fullmatch, others)))


def mined(messages: Iterable[str]) -> list[str]:
    """Return templates: messages of one length and first word are split until they differ only in values."""
    groups: dict[tuple[int, str], list[Words]] = defaultdict(list)
    for words in islice(filter(None, map(_words, dict.fromkeys(messages))), _MAX_MESSAGES):
        groups[len(words), words[0]].append(words)
    parts = [part for group in groups.values() for part in _split(group[:_MAX_ALIKE])]
    # A name that is a value in one template is one in the others too.
    values = {
        pair
        for part in parts
        for place in _varying(part)
        for pair in (w[place - 1 : place + 1] for w in part)
    }
    blanked = (
        (part[0][0], *(WILD if pair in values else pair[1] for pair in pairwise(part[0]))) for part in parts
    )
    return sorted({_text(words) for words in blanked})


def _text(words: Words) -> str:
    return " ".join(words).replace("= ", "=")


def _varying(group: list[Words]) -> list[int]:
    return [place for place, column in enumerate(zip(*group, strict=True)) if len({*column}) > 1]


def _split(group: list[Words]) -> Iterator[list[Words]]:
    """Split a group into those whose messages differ only in values."""
    for place in _varying(group):
        free = {words[place] for words in group if _can_vary(words, place)}
        named = _NAMING.fullmatch(group[0][place - 1]) or all(word[0] in "'\"<" for word in free)
        varies = len(free) >= (2 if named else MANY)
        parts = defaultdict(list)
        for words in group:
            parts[WILD if varies and _fits_a_value(words, place) else words[place]].append(words)
        if len(parts) > 1:
            yield from (each for part in parts.values() for each in _split(part))
            return
    yield group


class Templates:
    def __init__(self, templates: Sequence[str]) -> None:
        self.exact = {_words(template): template for template in templates}
        self.open: dict[tuple[int, Words], list[Words]] = defaultdict(list)
        for words in sorted(self.exact, key=lambda words: words.count(WILD)):
            if WILD in words:
                self.open[len(words), words[:1]].append(words)

    def of(self, message: str) -> str | None:
        """The most specific template that fits."""
        words = _words(message)
        if words in self.exact:
            return self.exact[words]
        starts = [words[:1], (WILD,)] if WILD in "".join(words[:1]) else [words[:1]]
        for template in (one for start in starts for one in self.open.get((len(words), start), ())):
            pairs = enumerate(zip(template, words, strict=True))
            if all(own == word or (own == WILD and _fits_a_value(words, at)) for at, (own, word) in pairs):
                return self.exact[template]
        return None
