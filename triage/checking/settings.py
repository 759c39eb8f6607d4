"""`[tool.triage]` in a project's pyproject.toml, for the commands and for the pytest plugin."""

import os
import tomllib
from pathlib import Path
from typing import Any

from triage.errors import TriageError

# Nothing here runs a program or reaches a host, since a checkout's settings are somebody else's text.
SETTINGS = (
    *("target", "kinds", "scopes", "min-confidence", "prior", "votes", "source", "package"),
    *("strict", "exempt-tests", "paths"),
    *("include", "exclude", "trace-column", "event-column", "object-column", "time-column"),
    *("pattern", "message-column", "separator", "join", "dates", "encoding", "input-format"),
    *("sheet", "time-format", "rows"),
)


def project_settings() -> tuple[dict[str, Any], Path]:
    """Those of the nearest pyproject.toml, and its path from here."""
    here = Path.cwd()
    path = next(filter(Path.is_file, (folder / "pyproject.toml" for folder in (here, *here.parents))), None)
    shown = Path(os.path.relpath(path or "pyproject.toml"))
    return _read(shown) if path else {}, shown


def _read(path: Path) -> dict[str, Any]:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "triage" not in text:
        return {}
    try:
        settings = dict(tomllib.loads(text).get("tool", {}).get("triage", {}))
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise TriageError(f"{path}: cannot read [tool.triage]: {error}") from None
    if unknown := [key for key in settings if key not in SETTINGS]:
        raise TriageError(f"{path}: [tool.triage] has no setting {unknown[0]!r}, only {', '.join(SETTINGS)}")
    return settings
