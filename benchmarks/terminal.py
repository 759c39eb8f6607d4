"""The real command in a pseudo-terminal: type keys, and wait for what it draws."""

import fcntl
import os
import re
import select
import struct
import subprocess
import sys
import termios
import time
from pathlib import Path
from typing import Self

_ESCAPES = re.compile(r"\x1b\[[0-9;?<>=$]*[a-zA-Z]")
# A session leader takes the first terminal that it opens as its own, and so hears when that is closed.
_START = "import os; open(os.ttyname(0)).close(); from triage.cli.main import main; main()"


class Terminal:
    def __init__(
        self, *arguments: object, cwd: Path, size: tuple[int, int] = (80, 24), **environment: str
    ) -> None:
        ours, theirs = os.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
        inherited = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
        self.process = subprocess.Popen(
            [sys.executable, "-c", _START, *map(str, arguments)],
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            cwd=cwd,
            env=inherited | {"TERM": "xterm-256color", "COLORTERM": "truecolor"} | environment,
            start_new_session=True,
        )
        os.close(theirs)
        self._file = os.fdopen(ours, "r+b", buffering=0)
        self.output = b""
        """All that was written since the last key."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.process.kill()
        self.process.wait()
        self.close()

    def close(self) -> None:
        self._file.close()

    def press(self, keys: str, until: str, patience: float = 120) -> float:
        """Type, and return the seconds until the text that was drawn matches the pattern `until`."""
        self.output, start = b"", time.perf_counter()
        self._file.write(keys.encode())
        while select.select([self._file], [], [], max(start + patience - time.perf_counter(), 0))[0]:
            try:
                self.output += self._file.read(1 << 20)
            except OSError:  # The program has ended.
                break
            arrived = time.perf_counter()
            if re.search(until, self.text, re.DOTALL):
                return arrived - start
        raise RuntimeError(f"{until!r} was not drawn: {self.text[-2000:]}")

    def rest(self, seconds: float) -> None:
        """Take what is drawn until it has been quiet for so long."""
        while select.select([self._file], [], [], seconds)[0]:
            self._file.read(1 << 20)

    @property
    def text(self) -> str:
        return _ESCAPES.sub("", self.output.decode(errors="replace"))
