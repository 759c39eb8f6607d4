"""Telling source code by its name, and writing a file so that it is whole or absent."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SOURCE_SUFFIX = (
    r"\.(?i:asm|bash|c|cc|cjs|clj|cpp|cs|css|cu|cxx|dart|erl|exs?|f|f90|fs|go|groovy|h|hh|hpp|hs|html?|java|jl|"
    r"js[px]?|kts?|lua|m|mjs|ml|mm|nim|php|pl|pm|proto|ps1|py[ix]?|r|rb|rs|s|scala|sh|sol|sql|sv|svelte|"
    r"swift|tcl|tf|tsx?|v|vb|vhd|vue|zig)"
)


def is_source_code(path: Path) -> bool:
    return bool(re.fullmatch(SOURCE_SUFFIX, path.suffix))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it into place once the block has succeeded."""
    target = path.resolve()
    scratch = target.with_name(f".{target.name}.{secrets.token_hex(4)}.part")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    except OSError as error:
        if error.filename in (None, str(scratch)):
            error.filename = str(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)
