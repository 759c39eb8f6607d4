"""Static-analysis warnings in SARIF 2.1.0, and verdicts on them as suppressions."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit
from urllib.request import url2pathname

import numpy as np

from triage import progress
from triage.io.input_file import InputFile
from triage.io.spreadsheet import as_json
from triage.lists.folder import read_code
from triage.lists.labels import in_order
from triage.lists.sarif_tool import Description, Json, Tool
from triage.lists.table import Decision, Table
from triage.rules.listed import parse_json

VERDICT = "triage/verdict"
"""The property of a result that holds our verdict, since SARIF has no word for a confirmed warning."""
_LEVELS = {"none": 0, "note": 1, "warning": 2, "error": 3}
_CONTEXT = 2
_MOST_LINES = 12
_WIDEST = 300


class _Warning(NamedTuple):
    id: str
    title: str
    text: str
    place: str
    level: float
    rank: float
    decided: bool | None


def read_sarif(sources: Sequence[InputFile]) -> Table:
    """Several reports become one, with the runs of all."""
    documents = [_document(source) for source in sources]
    warnings: list[_Warning] = []
    seen: Counter[str] = Counter()
    for source, document in zip(sources, documents, strict=True):
        for warning in _warnings(source, document):
            seen[warning.id] += 1
            count = seen[warning.id]
            warnings.append(warning if count == 1 else warning._replace(id=f"{warning.id}#{count}"))
    runs = [run for document in documents for run in document["runs"]]
    return Table(
        "sarif",
        [warning.id for warning in warnings],
        [warning.title for warning in warnings],
        [warning.text for warning in warnings],
        [warning.place for warning in warnings],
        {
            name: np.array([getattr(warning, name) for warning in warnings], float)
            for name in ("level", "rank")
        },
        json.dumps(documents[0] | {"runs": runs}).encode(),
        in_order({row: one.decided for row, one in enumerate(warnings) if one.decided is not None}, {}),
    )


def _document(source: InputFile) -> Json:
    document = parse_json(b"".join(source.chunks()).decode(), source.name)
    if not isinstance(document, dict) or not str(document.get("version")).startswith("2.1"):
        raise source.error('is not SARIF 2.1.0, which has "version": "2.1.0" and a list of "runs"')
    return document


def _warnings(source: InputFile, document: Json) -> list[_Warning]:
    roots = [Path.cwd().resolve(), source.path.resolve().parent]
    lines_of = lru_cache(64)(partial(_lines, roots))
    warnings = []
    try:
        for run in document["runs"]:
            tool = Tool(run)
            for result in _problems(run):
                progress.report("Reading warnings")
                warnings.append(_warning(run, result, tool.describe(result), lines_of))
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError):
        raise source.error(
            f"result {len(warnings) + 1}, or its run, is not shaped as SARIF 2.1.0 says"
        ) from None
    return warnings


def write_sarif(table: Table, verdicts: Mapping[int, Decision]) -> str:
    """The input, with each rejected warning suppressed."""
    document = json.loads(table.original)
    for run in document["runs"]:
        # If one result of a run has the list, all must.
        for result in run.get("results") or []:
            result["suppressions"] = result.get("suppressions") or []
    for row, result in enumerate(one for run in document["runs"] for one in _problems(run)):
        if verdict := verdicts.get(row):
            _mark(result, verdict)
    first = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json"}
    return as_json(first | document, indent=2) + "\n"


def _mark(result: Json, verdict: Decision) -> None:
    if verdict.accepted == _decided(result) and not verdict.note:
        return
    properties = result["properties"] = result.get("properties") or {}
    properties[VERDICT] = "accept" if verdict.accepted else "reject"
    # A comment in the source is still there, whatever the verdict.
    result["suppressions"] = [one for one in result["suppressions"] if one.get("kind") == "inSource"]
    if not verdict.accepted:
        reason = verdict.note or "Rejected in a review."
        result["suppressions"].append({"kind": "external", "status": "accepted", "justification": reason})
    elif verdict.note:
        properties["triage/note"] = verdict.note


def _problems(run: Json) -> Iterator[Json]:
    """The results that report something that is still there."""
    for result in run.get("results") or []:
        if result.get("kind") not in ("pass", "notApplicable") and result.get("baselineState") != "absent":
            yield result


def _decided(result: Json) -> bool | None:
    states = {one.get("status", "accepted") for one in result.get("suppressions") or []}
    if (result.get("properties") or {}).get(VERDICT) == "accept":
        return True
    return False if states == {"accepted"} else None


def _warning(run: Json, result: Json, said: Description, lines_of: Callable[[Path], list[str]]) -> _Warning:
    headline, _, rest = said.message.partition("\n")
    first = (result.get("locations") or [{}])[0]
    location, logical = first.get("physicalLocation", {}), (first.get("logicalLocations") or [{}])[0]
    path, region = _path(run, location.get("artifactLocation", {})), location.get("region", {})
    line = int(region.get("startLine", 0))
    place = "" if path is None else f"{path.as_posix()}:{line}" if line else path.as_posix()
    about = " ".join(
        filter(None, [said.tool, said.level, said.rule_name, place or logical.get("fullyQualifiedName")])
    )
    code = _code(location, lines_of(path) if path and line else [])
    column = f":{int(region['startColumn'])}" if "startColumn" in region else ""
    return _Warning(
        f"{said.rule}@{place}{column}".encode(errors="replace").decode(),
        f"{said.rule} {headline}".strip(),
        "\n\n".join(filter(None, [rest.strip(), about, code])),
        place,
        _LEVELS.get(said.level, np.nan),
        said.rank,
        _decided(result),
    )


def _path(run: Json, artifact: Json) -> Path | None:
    """Relative to the working folder, where it is within that."""
    if "uri" not in artifact and artifact.get("index", -1) >= 0:
        artifact = run["artifacts"][artifact["index"]].get("location", {})
    if not artifact.get("uri"):
        return None
    relative, base, bases = artifact["uri"], "", run.get("originalUriBaseIds") or {}
    # A base may itself be relative to another, up to one that is absolute or left open.
    for _ in bases:
        artifact = bases.get(artifact.get("uriBaseId"), {})
        uri = artifact.get("uri", "")
        folder = uri if uri.endswith("/") or not uri else f"{uri}/"
        if _is_absolute(relative) or _is_absolute(base := folder):
            break
        relative, base = folder + relative, ""
    path = _local(urljoin(base, relative))
    if path.is_relative_to(Path.cwd()):
        return path.relative_to(Path.cwd())
    # The base may be a folder of the machine that ran the tool.
    return _local(relative)


def _is_absolute(uri: str) -> bool:
    return uri.startswith("/") or bool(urlsplit(uri).scheme)


def _local(uri: str) -> Path:
    return Path(url2pathname(urlsplit(uri).path if urlsplit(uri).scheme else uri))


def _lines(roots: list[Path], path: Path) -> list[str]:
    """A report may come from anywhere, so only visible files below the roots go into the session."""
    for root in roots:
        with suppress(OSError, ValueError):
            inside = (root / path).resolve().relative_to(root)
            if not any(part.startswith(".") for part in inside.parts) and (code := read_code(root / inside)):
                return code.split("\n")
    return []


def _code(location: Json, lines: list[str]) -> str:
    """The report's own snippet, which shows the code as it was analysed, or else the file's lines."""
    for name in ("contextRegion", "region"):
        if snippet := location.get(name, {}).get("snippet", {}).get("text"):
            return str(snippet.rstrip())
    if not lines:
        return ""
    line = int(location["region"]["startLine"])
    shown = lines[max(line - 1 - _CONTEXT, 0) : int(location["region"].get("endLine", line)) + _CONTEXT]
    return "\n".join(text[:_WIDEST] for text in shown[:_MOST_LINES]).rstrip()
