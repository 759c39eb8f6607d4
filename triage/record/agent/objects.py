"""Numbers for receivers, which never keep one alive."""

import gc
from itertools import count
from weakref import ref


class _Watch(ref[object]):
    __slots__ = ("address",)
    address: int


class Objects:
    def __init__(self) -> None:
        self.numbers: dict[int, int] = {}
        """By address, for objects whose death will be heard of."""
        self.watches: dict[int, _Watch] = {}
        self.unwatched: dict[int, tuple[int, int]] = {}
        """The number and the type's address, for objects that take no weak reference."""
        self.closed: set[int] = set()
        self.fresh = count(1)

    def find(self, thing: object) -> int:
        """Its number, or 0."""
        if number := self.numbers.get(id(thing)):
            return number
        number, kind = self.unwatched.get(id(thing), (0, 0))
        return number if kind == id(type(thing)) else 0

    def add(self, thing: object) -> int:
        address, number = id(thing), next(self.fresh)
        self.closed.discard(address)
        try:
            watch = _Watch(thing, self._died)
        except TypeError:
            self.unwatched[address] = (number, id(type(thing)))
            return number
        watch.address = address
        self.watches[address] = watch
        return self.numbers.setdefault(address, number)

    def _died(self, watch: _Watch) -> None:
        self.numbers.pop(watch.address, None)
        self.watches.pop(watch.address, None)

    def young(self) -> set[int]:
        """The known addresses at which the collector has a recently made object."""
        return self.unwatched.keys() & map(id, gc.get_objects(0)) if self.unwatched else set()

    def forget(self, reused: set[int]) -> None:
        """Take these addresses, and those of closed objects, to be someone else's from now on."""
        closed, self.closed = self.closed, set()
        for address in reused | closed:
            self.unwatched.pop(address, None)
