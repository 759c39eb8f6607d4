"""Writing a result to a file, but never over a session or traces."""

import re
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

from triage.errors import TriageError
from triage.io.files import replacing
from triage.io.input_file import InputFile
from triage.traces import formats
from triage.traces.reading import Reading

_OURS = re.compile(
    r"(# |%% |// |<!-- )?rule-triage( check)?(:| decl| ltl|\n| -->)|kind,first,then\b|<!doctype html>"
    r'|\{\s*"(format":\s*"rule-triage |\$schema": "[^"]*sarif)|<\?xml[^>]*>\s*<testsuites'
    r"|.*,asreview_label,asreview_note\n|trace,verdict,rules_broken,"
)
# Any text at all can be read as one event a line, but nobody keeps such traces under these names.
_DOCUMENTS = {".md", ".html", ".htm", ".ltl", ".decl", ".mmd", ".dot", ".gv", ".sarif", ".ris"}


def require_replaceable(path: Path, inputs: Iterable[Path]) -> None:
    if path.is_dir():
        raise TriageError(f"{path}: is a folder; name a file")
    if not path.is_file() or not path.stat().st_size:
        return
    if any(given.exists() and path.samefile(given) for given in inputs):
        raise TriageError(f"{path}: is an input, and is never replaced; choose another name")
    if path.suffix.lower() == ".toml":
        raise TriageError(f"{path}: only `baseline` and an export as toml change it; choose another name")
    if not _is_result(path):
        raise TriageError(
            f"{path}: may hold a session or traces, so is never replaced; remove it or choose another name"
        )


def _is_result(path: Path) -> bool:
    source = InputFile(path)
    try:
        if _OURS.match(source.head):
            return True
        suffix = path.suffix.lower()
        # JSON or XML that no reader knows may still be traces, given the right options.
        scrap = suffix in (".json", ".xml") and not source.head.lstrip().startswith(("{", "[", "<"))
        return (scrap or suffix in _DOCUMENTS) and formats.detect(source, Reading()) in ("plain", "sequences")
    except TriageError:
        return False


def save(path: Path, pieces: Iterable[bytes]) -> None:
    # A pipe or a device is written to, not replaced.
    with (
        nullcontext(path) if path.exists() and not path.is_file() else replacing(path) as target,
        target.open("wb") as file,
    ):
        file.writelines(pieces)
