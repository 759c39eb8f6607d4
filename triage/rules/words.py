"""What an event's name says, whatever convention it is spelled in."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

_PARAMETERS = re.compile(r"(?<=\S)\(.*\)[^\s:]*")
_QUALIFIER = re.compile(r"(?<=\S)(?:::|->|[.#$/])(?=\S)")
_OUTCOME = re.compile(r"(?<!:):(?!:)\w+$")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_CONSTRUCTORS = {"<init>", "__init__", "__new__", "new", "ctor", "constructor"}

# Verbs that undo each other, by the one that comes first.
_UNDONE_BY = {
    "open": "close",
    "enter": "exit leave",
    "start": "stop end finish join cancel shutdown",
    "begin": "end commit rollback abort finish",
    "acquire": "release",
    "lock": "unlock release",
    "connect": "disconnect close",
    "create": "destroy delete dispose",
    "init": "destroy cleanup shutdown finalize",
    "initialize": "destroy cleanup shutdown finalize",
    "setup": "teardown cleanup",
    "alloc": "free",
    "allocate": "free release",
    "login": "logout",
    "attach": "detach",
    "bind": "unbind",
    "mount": "unmount",
    "register": "unregister deregister",
    "subscribe": "unsubscribe",
}
_ROLES = {
    "opens": " ".join(_UNDONE_BY) + " launch prepare new",
    "closes": " ".join(_UNDONE_BY.values()) + " terminate quit kill del",
    "asks": "is has can should contains exists equals",
    "reads": "get to as size length len count peek find lookup str repr hash compare",
    "writes": "set add put append insert push write update reset clear remove load parse configure on "
    "store assign enable disable enqueue increment fill",
}
ROLES = tuple(_ROLES)
_ROLE_OF = {verb: role for role, verbs in _ROLES.items() for verb in verbs.split()}
OPPOSITES = [(verb, other) for verb, others in _UNDONE_BY.items() for other in others.split()]
_UNDOING = {*OPPOSITES}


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
        return next((word for word in ("".join(start), *start) if word in _ROLE_OF), "")

    @property
    def role(self) -> str:
        return "" if self.constructor else _ROLE_OF.get(self.verb, "")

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


def constructors(names: Iterable[str]) -> list[bool]:
    return [parse(name).constructor for name in names]


def undoes(later: str, earlier: str) -> bool:
    """Whether the names say that one call takes back the other, as `pop_frame` does `push_frame`."""
    one, two = parse(earlier), parse(later)
    return (one.verb, two.verb) in _UNDOING and (one.nouns == two.nouns or not (one.nouns and two.nouns))
