"""Tells a project's tests from its other files. The agent uses this too."""

import re

from .unmocked import real

TEST_FOLDERS = {"test", "tests"}
TEST_FILES = {"test.py", "tests.py", "setup.py", "noxfile.py"}
_SOUNDS_OF_TESTS = re.compile(r"^test|tests?(\.py)?$")


def is_test(parts: list[str], filename: str) -> bool:
    """By its name. Within a package, only if there are tests in it: `werkzeug.test` has none."""
    if parts[-1] == "conftest.py" or any(f"_{name}".endswith("_tests") for name in parts):
        return True
    for name in reversed(parts):
        holder = real.split(filename)[0]
        named = name in TEST_FILES or name == "test" or _names_tests(name)
        if named and (not identity_of(real.join(holder, "__init__.py")) or _holds_tests(filename)):
            return True
        if _SOUNDS_OF_TESTS.search(name) and "site-packages" not in filename and _serves_tests(filename):
            return True
        filename = holder
    return False


def _names_tests(name: str) -> bool:
    return name.endswith("_test.py") or (name.startswith("test_") and name.endswith(".py"))


def _holds_tests(path: str) -> bool:
    try:
        if not path.endswith(".py"):
            return any(name == "conftest.py" or _names_tests(name) for name in real.listdir(path))
        with real.FileIO(path) as file:
            return b"def test" in file.readall()
    except OSError:
        return True


def _serves_tests(path: str) -> bool:
    """Whether a file or folder with a looser name, such as `testing`, has tests or helpers for tests.

    A helper imports a test runner. A library's own `testing` module for its users seldom does.
    """
    try:
        if not path.endswith(".py"):
            return any(
                _serves_tests(real.join(path, name)) for name in real.listdir(path) if name.endswith(".py")
            )
        with real.FileIO(path) as file:
            text = file.readall()
    except OSError:
        return False
    has_tests = re.search(rb"def test[_A-Z]", text) and re.search(rb"(?m)^\s*(assert |self\.assert)", text)
    return bool(has_tests or re.search(rb"(?m)^(import|from) (unittest|pytest|mock)\b", text))


def identity_of(path: str) -> tuple[int, int] | None:
    """The file's device and number, which are the same through any link; None if there is no such file."""
    try:
        found = real.stat(path)
    except (OSError, ValueError):
        return None
    return found.st_dev, found.st_ino
