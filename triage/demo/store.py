"""A tiny key-value store with transactions. It is the code that `triage demo` reviews."""


class Store:
    def __init__(self) -> None:
        self._rows: dict[str, int] = {}
        self._pending: dict[str, int] | None = None
        self._closed = False

    def begin(self) -> None:
        """Start a transaction, which `commit` or `rollback` ends."""
        if self._pending is not None:
            raise RuntimeError("a transaction is open already")
        self._pending = {}

    def get(self, key: str) -> int:
        if self._closed:
            raise RuntimeError("the store is closed")
        return (self._rows | (self._pending or {})).get(key, 0)

    def put(self, key: str, value: int) -> None:
        """Change a row. Only `commit` makes that last."""
        if self._pending is None:
            raise RuntimeError("begin a transaction first")
        self._pending[key] = value

    def commit(self) -> None:
        """Keep what was put since `begin`."""
        self._rows |= self._pending or {}
        self._pending = None

    def rollback(self) -> None:
        """Forget what was put since `begin`."""
        self._pending = None

    def close(self) -> None:
        self._closed = True
