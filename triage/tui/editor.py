"""The command that opens the user's editor at a place."""

import os
import shlex
from pathlib import Path

from triage.errors import TriageError
from triage.source.tree import Place

_GOTO = {"code", "code-insiders", "codium", "cursor"}
_COLON = {"hx", "subl", "zed"}
_LINE = {"idea", "pycharm", "kate"}


def editor_command(place: Place) -> list[str]:
    """Arguments for a process, never for a shell. The path is absolute, so it cannot read as an option."""
    setting = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ""
    try:
        editor = [word.strip('"') for word in shlex.split(setting, posix=os.name != "nt")]
    except ValueError as error:
        raise TriageError(f"EDITOR is not a command: {error}") from error
    if not editor:
        raise TriageError("Set EDITOR to the editor that should open the code")
    program, path = Path(editor[0]).stem, str(place.path)
    if program in _GOTO:
        return [*editor, "--goto", f"{path}:{place.line}"]
    if program in _COLON:
        return [*editor, f"{path}:{place.line}"]
    if program in _LINE:
        return [*editor, "--line", str(place.line), path]
    return [*editor, path] if program == "notepad" else [*editor, f"+{place.line}", path]
