"""Message templates, such as `user <*> logged in`: mining them, and naming a message by them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import TypeAlias

Words: TypeAlias = tuple[str, ...]

WILD = "<*>"
MANY = 8
"""So many different words in one place are values, whatever stands before them."""
_MAX_MESSAGES = 20_000
_MAX_ALIKE = 300
_NAMING = re.compile(
    r"(?i)\W*(?:\w*(?:user|name|host|id)|session|req|request|trace|account|customer|client|file|table|queue|topic|key|by|from)[=:]?"
)
_TELLING_KEY = re.compile(
    r"(?i)\W*(?:event|action|op|operation|method|state|status|step|phase|result|msg)[=:]"
)
# Drain alone takes "opened" and "closed" for two values, and so hides what rules are about.
_ACTIONS = """open close start stop begin end finish done commit rollback abort cancel lock unlock acquire
release connect disconnect login logout logon logoff in out on off up down read write sent send receive get
put set add remove create delete insert update select save load unload push pop enter exit leave left init
shutdown pause resume retry timeout success successful failure fail error ok true false not no yes found lost
reset complete ready busy idle valid invalid active inactive accept reject allow deny grant paid built run"""
_TELLING = re.compile(
    rf"\W*(?:(?i:(?:{'|'.join(_ACTIONS.split())})s?|[a-z]{{3,}}(?:ed|ing))|[A-Z_]{{2,}})\W*|\S+=|/\S*|\W+"
)


def _words(text: str) -> Words:
    return tuple(re.findall(r"[^\s=]*=|[^\s=]+", text))


def _can_vary(words: Words, place: int) -> bool:
    if words[place] == WILD:
        return True
    return bool(
        place and not _TELLING.fullmatch(words[place]) and not _TELLING_KEY.fullmatch(words[place - 1])
    )


def mined(messages: Iterable[str]) -> list[str]:
    """Drain groups the messages that look alike. A group is split again where words tell what happened."""
    from drain3.drain import Drain

    drain = Drain(sim_th=0.5, param_str="\0", parametrize_numeric_tokens=False, max_children=_MAX_MESSAGES)
    groups: dict[int, list[Words]] = defaultdict(list)
    alike: Counter[tuple[int, str]] = Counter()
    for words in islice(filter(None, map(_words, dict.fromkeys(messages))), _MAX_MESSAGES):
        alike[len(words), words[0]] += 1
        if alike[len(words), words[0]] <= _MAX_ALIKE:
            groups[drain.add_log_message(" ".join(words))[0].cluster_id].append(words)
    parts = [part for group in groups.values() for part in _split(group)]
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
    """Into groups whose messages differ only in values."""
    for place in _varying(group):
        free = {words[place] for words in group if _can_vary(words, place)}
        named = _NAMING.fullmatch(group[0][place - 1]) or all(word[0] in "'\"<" for word in free)
        values = free if len(free) >= (2 if named else MANY) else set()
        parts = defaultdict(list)
        for words in group:
            parts[WILD if words[place] in values else words[place]].append(words)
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
        for template in self.open.get((len(words), words[:1]), ()):
            pairs = enumerate(zip(template, words, strict=True))
            if all(own == word or (own == WILD and _can_vary(words, place)) for place, (own, word) in pairs):
                return self.exact[template]
        return None
