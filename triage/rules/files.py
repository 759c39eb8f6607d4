"""Lists of rules that a person, another miner or `triage export` wrote."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from triage.errors import TriageError
from triage.io.input_file import InputFile
from triage.io.spreadsheet import unguard
from triage.rules import ltl, notations, toml_file
from triage.rules.listed import (
    Listed,
    RuleFile,
    all_members,
    from_fields,
    parse_json,
    paths_from,
    require_version,
)
from triage.traces.reading import Reading

FORMAT = "rule-triage rules"
COLUMNS = ("kind", "first", "then")
_OPTIONAL = ("scope", "until", "class", "within", "asks", "note", "known", "classes", "id")
_NOTATIONS = {"toml": toml_file.read, "decl": notations.read_declare, "ltl": notations.read_ltl}


def heading(notation: str) -> str:
    """The first line of an export, which tells its notation whatever the file is called."""
    return f"{notations.COMMENT}{notation}"


def is_toml(source: InputFile) -> bool:
    return source.path.suffix.lower() == ".toml" or source.head.startswith(heading("toml"))


def as_candidates(found: RuleFile, path: Path) -> list[Listed]:
    """A file's rules as candidates, each once."""
    if not found.listed:
        only = f", only {', '.join(found.left_out[:5])}" if found.left_out else ""
        raise TriageError(f"{path}: has no rule of a known kind{only}")
    return list({listed.rule: listed for listed in found.listed}.values())


def read_rule_file(path: Path, encoding: str | None = None, sheet: str | None = None) -> RuleFile | None:
    """Read a file of rules. Return None if it is something else, such as a list to screen."""
    suffix = path.suffix.lower()
    if path.is_dir() or suffix in (".ris", ".sarif"):
        return None
    source = InputFile(path, encoding, sheet)
    for notation, read in _NOTATIONS.items():
        if suffix == f".{notation}" or source.head.startswith(heading(notation)):
            return read(source.text(), str(path))
    if suffix == ".json" or "".join(source.head[:200].split()).startswith(("{", "[{")):
        return _json(parse_json(source.text(), str(path)), path)
    from triage.io.delimited import find_header  # which loads pyarrow, as the pytest plugin need not

    header = find_header(source, COLUMNS)
    return _csv(source) if header and header.known == len(COLUMNS) else None


def table_rows(
    source: InputFile, optional: Collection[str], required: Collection[str]
) -> Iterator[tuple[dict[str, str], str]]:
    """Each row of a table of rules, with its place for a message."""
    from triage.io.delimited import read_table

    table = read_table(source.path, optional, required, source.encoding, source.sheet)
    for number, row in enumerate(table.to_pylist(), 1):
        yield {column: unguard(cell) for column, cell in row.items()}, f"{source.path}, rule {number}"


def _csv(source: InputFile) -> RuleFile:
    listed = []
    for fields, where in table_rows(source, _OPTIONAL, COLUMNS):
        known = parse_json(fields.get("known") or "[]", where)
        listed.append(from_fields(fields | {"known": known}, where))
    return RuleFile(all_members(listed, str(source.path)), [])


def _json(document: Any, path: Path) -> RuleFile | None:
    if isinstance(document, dict) and document.get("format") == FORMAT:
        require_version(document.get("version"), str(path))
        rules = document.get("rules")
        if not isinstance(rules, list) or not all(isinstance(rule, dict) for rule in rules):
            raise TriageError(f"{path}: `rules` is not a list of rules")
        listed = (from_fields(rule, f"{path}, rule {n}") for n, rule in enumerate(rules, 1))
        reading = Reading.from_saved(document.get("reading", {}), str(path))
        paths = paths_from(document.get("paths", ""))
        return RuleFile(all_members(listed, str(path)), [], reading, paths=paths)
    if isinstance(document, list) and any(isinstance(one, dict) and "prop-type" in one for one in document):
        try:
            return _texada(document, str(path))
        except (TypeError, KeyError):
            raise TriageError(f"{path}: not as Texada's --output-json writes it") from None
    return None


def _texada(document: list[Any], where: str) -> RuleFile:
    found = RuleFile([], [])
    for entry in document:
        formula = entry["prop-type"]["str"]
        if not (template := ltl.rule_of(formula, where)):
            found.left_out.append(formula)
            continue
        for instance in entry["prop-instances"]:
            # What the formula names and the instance does not bind is a fixed event (Texada's -e).
            bound = {name: name for name in template.events} | instance["vars"]
            sides = ([bound[call.name] for call in side] for side in template.sides)
            fields = dict(zip(("kind", "first", "then", "until"), (template.kind, *sides), strict=True))
            found.listed.append(from_fields(fields, where))
    return found
