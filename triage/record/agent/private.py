"""Finds the private methods that a package treats as its API: those that another class or module calls."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from ..suite_files import identity_of, is_test
from ..unmocked import real

_DEFINITION = re.compile(rb"\n(?=class |def |async def )")
_CALL = re.compile(rb"\.(?<!\bself\.)(?<!\bcls\.)(?<!super\(\)\.)(_[a-zA-Z]\w*)\(")


@cache
def called_from_outside(filename: str) -> set[str]:
    """The names of those in this file's package, or in its folder if it is in no package.

    They are read from the source, so that they do not depend on which tests run.
    """
    top, folder = "", real.split(filename)[0]
    while folder != top and identity_of(real.join(folder, "__init__.py")):
        top, folder = folder, real.split(folder)[0]
    return _called_in(top or folder or ".", bool(top))


@cache
def _called_in(folder: str, is_package: bool) -> set[str]:
    parts = (part for text in _sources(folder, is_package) for part in _DEFINITION.split(text))
    return {name.decode() for part in parts for name in _CALL.findall(part) if b"def %b(" % name not in part}


def _sources(folder: str, is_package: bool) -> Iterator[bytes]:
    with suppress(OSError):
        for name in real.listdir(folder):
            path = real.join(folder, name)
            if name.endswith(".py") and not is_test([name], path):
                with suppress(OSError), real.FileIO(path) as file:
                    yield file.readall()
            elif is_package and identity_of(real.join(path, "__init__.py")) and not is_test([name], path):
                yield from _sources(path, True)
