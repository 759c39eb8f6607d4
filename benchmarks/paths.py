"""Reading the source: `triage check stdlib` on 100,000 lines, and on ten times as many.

The code is this Python's own library, which has far more files, sockets and locks than most projects.
"""

import sysconfig
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Cost, Row, triage

LINES = 100_000
PACKAGES = (
    "asyncio concurrent email http importlib json logging multiprocessing sqlite3 urllib wsgiref xml xmlrpc"
)


def project(folder: Path, copies: int) -> Path:
    """Write a project with so many packages, each with the same 100,000 lines."""
    library, lines = Path(sysconfig.get_path("stdlib")), 0
    files = [path for name in PACKAGES.split() for path in sorted((library / name).rglob("*.py"))]
    for path in (*files, *sorted(library.glob("[a-z]*.py"))):
        text = path.read_bytes()
        for number in range(copies):
            copy = folder / f"part{number}" / path.relative_to(library)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(text)
            (folder / f"part{number}/__init__.py").touch()
        if (lines := lines + text.count(b"\n")) >= LINES:
            break
    (folder / "pyproject.toml").touch()
    return folder


def checked(folder: Path) -> Cost:
    return triage("check", "stdlib", cwd=folder, codes=(0, 1))


def measure(scratch: Path, quick: bool) -> Iterator[Row]:
    small = checked(project(scratch / "small", 1))
    yield Row("check 100,000 lines, CPU", small.cpu, "s", 3, "budget", 1)
    if not quick:
        large = checked(project(scratch / "large", 10))
        yield Row("check a million lines, CPU", large.cpu, "s", small.cpu, "100,000 lines", 12)
        yield Row(
            "check a million lines, memory", large.megabytes, "MB", small.megabytes, "100,000 lines", 10
        )
