"""Telling source code by its name, and writing a file so that it is whole or absent."""

import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

RULES_FILE = Path("rules.toml")
"""Where a review is exported to, unless the user names a file."""
SOURCE_SUFFIX = (
    r"\.(?i:asm|bash|c|cc|cjs|clj|cpp|cs|css|cu|cxx|dart|erl|exs?|f|f90|fs|go|groovy|h|hh|hpp|hs|html?|java|jl|"
    r"js[px]?|kts?|lua|m|mjs|ml|mm|nim|php|pl|pm|proto|ps1|py[ix]?|r|rb|rs|s|scala|sh|sol|sql|sv|svelte|"
    r"swift|tcl|tf|tsx?|v|vb|vhd|vue|zig)"
)
_SCRATCH = re.compile(r"\.(.+\.[0-9a-f]{8}|[0-9a-f]{12})\.part")


def is_source_code(path: Path) -> bool:
    return bool(re.fullmatch(SOURCE_SUFFIX, path.suffix))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it into place once the block has succeeded."""
    with scratch_for(path) as scratch:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        with suppress(FileNotFoundError):
            shutil.copymode(path, scratch)
        scratch.replace(path.resolve())


@contextmanager
def scratch_for(path: Path) -> Iterator[Path]:
    """An empty hidden file beside `path`. It is gone after the block, and the folder's names are on disk."""
    folder = path.resolve().parent
    clear_scratch(folder)
    scratch = folder / f".{path.name[:50]}.{secrets.token_hex(4)}.part"
    try:
        with scratch.open("xb") as held:
            if not _lock(held):
                held.close()  # Windows cannot move a file that is open.
            yield scratch
    except OSError as error:
        if error.filename in (None, str(scratch)):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            scratch.unlink()
    with suppress(OSError):  # Windows cannot open a folder.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def clear_scratch(folder: Path) -> None:
    """Remove the scratch files of processes that were killed. A living one holds a lock on its own."""
    for path in folder.glob(".*.part"):
        if _SCRATCH.fullmatch(path.name) and path.is_file():
            with suppress(OSError), path.open("rb+") as file:
                if _lock(file):
                    path.unlink()


def _lock(file: BinaryIO) -> bool:
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
    return False
