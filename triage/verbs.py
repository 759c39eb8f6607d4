"""What English verbs say about the calls that they name. The recorder and the check share this list."""

from enum import IntEnum

FINAL = ("close", "aclose", "shutdown", "cleanup", "terminate", "dispose", "destroy")
"""The methods after which an object is of no further use, the commonest first."""
CLOSING = (*FINAL, "stop", "disconnect", "finish", "release", "unlock", "commit", "rollback")
"""The methods by which a class says that its objects hold something."""
OPENING = ("open", "acquire", "connect", "start", "begin", "lock", "__await__")
SAVING = {"save", "store", "dump", "flush", "commit", "persist", "sync"}
DEFERRING = {"callback", "push_async_callback", "register", "finalize"}
"""The functions that take another to call later, whatever happens: `stack.callback(db.close)`."""
ENTERS, EXITS = ("__enter__", "__aenter__"), ("__exit__", "__aexit__")
ENDS = {*CLOSING, *EXITS}


class Role(IntEnum):
    """What a recorded call does to its object."""

    USES = 0
    MAKES = 1
    OPENS = 2
    ENDS = 3
    ENTERS = 4
    EXITS = 5


_METHODS = {Role.MAKES: ("__init__",), Role.OPENS: OPENING, Role.ENDS: CLOSING}
_METHODS |= {Role.ENTERS: ENTERS, Role.EXITS: EXITS}
_ROLE_OF_METHOD = {method: role for role, methods in _METHODS.items() for method in methods}


def role_of(name: str) -> Role:
    """The role of a Python method, with or without its class in front."""
    return _ROLE_OF_METHOD.get(name.rpartition(".")[2], Role.USES)


FAMILIES = {
    "starts": "open reopen start begin connect init initialize initiate setup launch spawn activate create "
    "install patch mount login attach bind enter aenter prepare new",
    "takes": "acquire lock alloc allocate borrow checkout reserve retain push",
    "adds": "add append insert put enqueue setitem register subscribe schedule",
    "ends": f"{' '.join(FINAL)} kill quit teardown finalize disconnect invalidate detach free del",
    "stops": "stop end finish exit aexit leave cancel join deactivate uninstall unpatch restore unmount "
    "logout unbind done complete",
    "settles": "commit rollback abort",
    "gives": "release unlock checkin pop",
    "removes": "remove delete discard dequeue delitem unregister deregister unsubscribe unschedule",
    "resets": "reset clear flush",
    "asks": "is has can should contains exists equals bool eq",
    "reads": "get to as size length len count peek find lookup str repr hash compare getitem getattr "
    "iter list",
    "writes": "set write update load parse configure on store assign enable disable increment fill setattr "
    "send feed",
}
FAMILY_OF = {verb: family for family, verbs in FAMILIES.items() for verb in verbs.split()}
ROLE_OF = {
    **dict.fromkeys(("starts", "takes"), "opens"),
    **dict.fromkeys(("ends", "stops", "settles", "gives"), "closes"),
    **dict.fromkeys(("adds", "removes", "resets", "writes"), "writes"),
    "asks": "asks",
    "reads": "reads",
}
"""The coarser role of each family."""

_UNDONE_BY = {
    "open reopen connect": "close aclose disconnect",
    "enter aenter": "exit aexit leave",
    "start launch spawn": "stop end finish join cancel shutdown terminate kill wait close",
    "begin": "end commit rollback abort finish",
    "acquire lock borrow reserve retain": "release unlock",
    "create init initialize initiate setup": "destroy delete dispose cleanup teardown shutdown finalize",
    "alloc allocate": "free release",
    "login": "logout",
    "attach": "detach",
    "patch save": "restore",
    "checkout": "checkin",
    "push append": "pop",
    "add append insert": "remove discard delete",
    "put": "get take",
    "enqueue": "dequeue",
    "setitem": "delitem",
    "enable": "disable",
    "pause suspend": "resume",
    "increment": "decrement",
    "mark": "reset",
}
OPPOSITES = {
    (verb, other)
    for verbs, others in _UNDONE_BY.items()
    for verb in verbs.split()
    for other in others.split()
} | {(verb, prefix + verb) for verb in FAMILY_OF for prefix in ("un", "de") if prefix + verb in FAMILY_OF}
"""Pairs of verbs of which the second undoes the first."""
VERBS = {*FAMILY_OF, *(verb for pair in OPPOSITES for verb in pair)}
