"""What an event's name says, whatever convention it is spelled in."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from triage.verbs import ENTERS, EXITS, FAMILY_OF, OPPOSITES, ROLE_OF, VERBS

_PARAMETERS = re.compile(r"(?<=\S)\(.*\)[^\s:]*")
_QUALIFIER = re.compile(r"(?<=\S)(?:::|->|[.#$/])(?=\S)")
_OUTCOME = re.compile(r"(?<!:):(?!:)\w+$")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_CLASS = re.compile(r"[A-Z]\w*[a-z]\w*")
_CONSTRUCTORS = {"<init>", "__init__", "__new__", "new", "ctor", "constructor"}
WITH = ENTERS + EXITS
_DOING, _UNDOING = ("starts", "takes", "adds"), ("ends", "stops", "gives", "removes")


@dataclass(frozen=True)
class Name:
    owner: str
    """The class or module as it is spelled, or empty."""
    method: str
    """The rest as it is spelled, without parameters."""
    words: tuple[str, ...]
    constructor: bool

    @cached_property
    def verb(self) -> str:
        """The verb that the name starts with, if its role is known. `cleanUp` counts as `cleanup`."""
        start = self.words[:2]
        return next((word for word in ("".join(start), *start) if word in VERBS), "")

    @property
    def family(self) -> str:
        return "" if self.constructor else FAMILY_OF.get(self.verb, "")

    @property
    def role(self) -> str:
        return ROLE_OF.get(self.family, "")

    @cached_property
    def hints(self) -> frozenset[str]:
        """The roles of all its words, as `stream_ended` hints at an end."""
        stems = (
            stem for word in self.words for stem in (word, word.removesuffix("ed"), word.removesuffix("d"))
        )
        return frozenset(ROLE_OF[FAMILY_OF[stem]] for stem in stems if stem in FAMILY_OF)

    @property
    def is_special(self) -> bool:
        """Whether the language calls it, as Python does `__len__`."""
        return self.method.startswith("__") and not self.constructor

    @property
    def nouns(self) -> frozenset[str]:
        """What the call is about; a plural counts as its singular."""
        return frozenset(word.removesuffix("s") for word in self.words if word != self.verb)


def split(text: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(text))


@lru_cache(maxsize=2**16)
def parse(name: str) -> Name:
    bare = _OUTCOME.sub("", _PARAMETERS.sub("", name))
    *owners, method = _QUALIFIER.split(bare)
    words = split(method)
    # Java and C++ name a constructor after its class. `Lock.lock` and `time.time` are none.
    constructor = method in _CONSTRUCTORS or (owners[-1:] == [method] and method[:1].isupper())
    return Name(".".join(owners), method, ("new",) if constructor else words, constructor)


def constructors(names: Sequence[str]) -> list[bool]:
    """Return which names are constructors. Among a Java class's bare methods, only that has a capital."""
    capitals = [name for name in names if not name[:1].islower()]
    is_class = (
        len(capitals) == 1 < len(names) - 1 and _CLASS.fullmatch(capitals[0]) and not parse(capitals[0]).verb
    )
    return [parse(name).constructor or bool(is_class and name == capitals[0]) for name in names]


def undoes(later: str, earlier: str) -> bool:
    """Whether the names say that one call takes back the other, as `pop_frame` does `push_frame`."""
    one, two = parse(earlier), parse(later)
    if later == f"{earlier}.__exit__":
        return True
    if one.words and two.words[:1] in [(f"{prefix}{one.words[0]}",) for prefix in ("un", "de", "dis")]:
        return True
    if one.nouns and one.nouns == two.nouns and one.family in _DOING and two.family in _UNDOING:
        return True
    return (one.verb, two.verb) in OPPOSITES and (one.nouns == two.nouns or not (one.nouns and two.nouns))
