"""Numbers for receivers, which never keep one alive."""

import gc
from itertools import count
from weakref import ref


class _Watch(ref[object]):
    __slots__ = ("address", "owner")
    address: int
    owner: int


class Objects:
    def __init__(self) -> None:
        self.known: dict[int, tuple[int, int]] = {}
        """By address: the number, and the type's address if the object takes no weak reference."""
        self.watches: dict[int, _Watch] = {}
        self.unwatched: set[int] = set()
        self.closed: set[int] = set()
        self.fresh = count(1)
        self.last = 0

    def find(self, thing: object) -> int:
        """Its number, or 0."""
        number, kind = self.known.get(id(thing), (0, 0))
        return number if not kind or kind == id(type(thing)) else 0

    def is_alive(self, address: int, number: int) -> bool:
        return self.known.get(address, (0, 0))[0] == number

    def add(self, thing: object, owner: int) -> int:
        address, number = id(thing), next(self.fresh)
        self.last = number
        self.closed.discard(address)
        try:
            watch = _Watch(thing, self._died)
        except TypeError:
            self.unwatched.add(address)
            self.known[address] = (number, id(type(thing)))
            return number
        watch.address, watch.owner = address, owner
        if address in self.unwatched:
            self._drop(address)
        self.watches[address] = watch
        return self.known.setdefault(address, (number, 0))[0]

    def renumber(self, address: int) -> int:
        """The number of whatever has taken a closed object's place, which only a watch would rule out."""
        self.closed.discard(address)
        if address in self.unwatched:
            self.known[address] = (next(self.fresh), self.known[address][1])
        return self.known.get(address, (0, 0))[0]

    def survivors(self) -> list[int]:
        """The numbers of those that something still holds."""
        if self.watches:
            gc.collect()
        return [number for number, kind in [*self.known.values()] if not kind]

    def _died(self, watch: _Watch) -> None:
        self.known.pop(watch.address, None)
        self.watches.pop(watch.address, None)

    def young(self) -> set[int]:
        """The known addresses at which the collector has a recently made object."""
        return self.unwatched.intersection(map(id, gc.get_objects(0))) if self.unwatched else set()

    def forget(self, reused: set[int]) -> None:
        """Take these addresses, and those of closed objects, to be someone else's from now on."""
        closed, self.closed = self.closed, set()
        for address in (reused | closed) & self.unwatched:
            self._drop(address)

    def _drop(self, address: int) -> None:
        self.unwatched.discard(address)
        self.known.pop(address, None)
