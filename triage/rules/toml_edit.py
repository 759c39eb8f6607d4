"""Changing rules.toml in place: `baseline` owns its known violations, and a session what it exported."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from triage.errors import TriageError
from triage.io.toml_tables import Table, Tables
from triage.rules import toml_file, toml_stamps
from triage.rules.files import heading
from triage.rules.listed import VERSION, Known, Listed, joined, side_from
from triage.rules.toml_file import OF_VIOLATIONS

_PLACE = ("file", "function", "trace")
"""An entry of a known violation keeps its comments for as long as these keys stay the same."""


def with_known(text: str, rules: Iterable[Listed], origin: str, paths: str = "") -> str:
    """Return the file with these rules' known violations in place of its own, and with this `paths`."""
    tables = _tables(text, origin)
    if paths:
        tables.top.set("paths", paths)
    _set_known(tables, toml_file.rules_by_known(rules))
    return _finished(tables, text, toml_stamps.read(text))


def with_swapped(
    text: str, origin: str, old: Iterable[tuple[str, Known]], new: Iterable[tuple[str, Known]]
) -> str:
    """Return the file with the `new` entries in place of any for the `old` violations.

    Each comes with its rule's name. An old one is found whatever its count and its verdict are by now.
    """
    tables, gone = _tables(text, origin), defaultdict(set)
    for rule, known in old:
        gone[known.statement, known.raising, known.path].add(rule)
    broken = _written(tables)
    for known, rules in broken.items():
        rules -= gone[known.statement, known.raising, known.path]
    for rule, known in new:
        broken[known].add(rule)
    _set_known(tables, broken)
    return _finished(tables, text, toml_stamps.read(text))


class Update:
    """What an export changes in a file that is there already. Where the user has edited, the file wins."""

    def __init__(
        self, text: str, origin: str, accepted: Iterable[Listed], withdrawn: Collection[str]
    ) -> None:
        """`withdrawn` has the ids that the session once had an answer for, and does not accept now."""
        self._text, self._origin = text, origin
        self._accepted = {member.rule: member for one in accepted for member in one.members()}
        self._stamps, withdrawn_stamps = toml_stamps.read(text), {*map(toml_stamps.of_id, withdrawn)}
        if not self._stamps and text.startswith(heading("toml")):
            # In an export without stamps, any rule may be the session's.
            self._stamps = dict.fromkeys(withdrawn_stamps, "")
        book = toml_file.read(text, origin)
        written = {one.rule: one for one in book.listed}
        missing = [one for rule, one in self._accepted.items() if rule not in written]
        unwanted = [one for rule, one in written.items() if rule.id in withdrawn]
        self.added = [one for one in missing if not self._was_exported(one)]
        self.left_out = [one for one in missing if self._was_exported(one)]
        self.removed = [one for one in unwanted if self._was_exported(one)]
        staying = book.known.keys() - {one.rule.id for one in self.removed}
        self.orphaned = {entry for one in self.removed for entry in one.known}
        self.orphaned -= {entry for name in staying for entry in book.known[name]}
        self.disputed = [one for one in unwanted if not self._was_exported(one)]
        self._stamps = {rule: note for rule, note in self._stamps.items() if rule not in withdrawn_stamps}

    def _was_exported(self, one: Listed) -> bool:
        return toml_stamps.of_id(one.rule.id) in self._stamps

    def text(self, reading: Mapping[str, Any]) -> str:
        """Return the changed file. `reading` says how to read the raw log of the added rules."""
        tables = _tables(self._text, self._origin)
        removed = {one.rule for one in self.removed}
        for table in tables.named("rule"):
            before = toml_file.rule_of(table.values)[0].members()
            after = [replace(one, note=self._note(one)) for one in before if one.rule not in removed]
            if [one.note for one in after] != [one.note for one in before]:
                _set_rules(tables, table, joined(after))
        last = [tables.top, *tables.named("rule")][-1]
        tables.add("rule", map(toml_file.rule_entry, joined(self.added)), behind=last)
        _extend(tables.top, "classes", [name for one in self.added for name in one.classes])
        if earlier := tables.named("reading"):
            _extend(earlier[0], "templates", reading.get("templates", ()))
        elif reading:
            tables.add("reading", [toml_file.table_text("[reading]", reading)], tables.named("rule")[-1])

        broken, gone = toml_file.rules_by_known(self.added), {rule.id for rule in removed}
        for known, rules in _written(tables).items():
            broken[known] |= rules - gone
        _set_known(tables, broken)
        return _finished(tables, self._text, self._stamps | toml_stamps.of_rules(self._accepted.values()))

    def _note(self, written: Listed) -> str:
        """Return the session's note if the file's is still as it was exported, and else the file's."""
        exported = self._stamps.get(toml_stamps.of_id(written.rule.id), "")
        unedited = exported == toml_stamps.of_note(written.note)
        return self._accepted.get(written.rule, written).note if unedited else written.note


def _tables(text: str, origin: str) -> Tables:
    tables = Tables(text)
    for name in sorted(tables.top.values.keys() & {"rule", "reading", *OF_VIOLATIONS}):
        header = "[reading]" if name == "reading" else f"[[{name}]]"
        raise TriageError(f"{origin}: to have the file changed, write `{name}` under a line {header}")
    return tables


def _finished(tables: Tables, before: str, stamps: Mapping[str, str]) -> str:
    if str(tables) != before and "version" in tables.top.values:
        tables.top.set("version", VERSION)
    return toml_stamps.written(str(tables), stamps)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _extend(table: Table, key: str, names: Iterable[str]) -> None:
    before = _as_list(table.values.get(key))
    if new := sorted({*names} - {*before}):
        table.set(key, before + new)


def _set_rules(tables: Tables, table: Table, entries: Sequence[Listed]) -> None:
    """Narrow an entry to the first of these, which are parts of it, and put the others behind it."""
    if not entries:
        tables.remove(table)
        return
    values = table.values
    prefix = f"{values['of']}." if values.get("of") else ""
    for key, side in zip(toml_file.rule_of(values)[1], entries[0].rule.sides, strict=False):
        if isinstance(values.get(key), list):
            table.set(key, [item for item in values[key] if side_from(item, prefix)[0] in side])
    table.set("note", entries[0].note or None)
    tables.add("rule", map(toml_file.rule_entry, entries[1:]), behind=table)


def _written(tables: Tables) -> dict[Known, set[str]]:
    """Return the file's violations, each with the names of the rules that it breaks."""
    broken = defaultdict[Known, set[str]](set)
    for table in tables.named(*OF_VIOLATIONS):
        broken[toml_file.known_of(table.name, table.values)] |= {*_as_list(table.values.get("rule"))}
    return broken


def _set_known(tables: Tables, broken: Mapping[Known, Collection[str]]) -> None:
    """Make the entries of violations say which rules each place breaks, and touch as few as that takes."""
    unwritten = defaultdict(set, {known: {*ids} for known, ids in broken.items()})
    outdated = []
    for table in tables.named(*OF_VIOLATIONS):
        known, ids = toml_file.known_of(table.name, table.values), _as_list(table.values.get("rule"))
        if still := [id for id in ids if id in broken.get(known, ())]:
            unwritten[known] -= {*still}
            if still != ids:
                table.set("rule", still)
        else:
            outdated.append(table)

    at_place = defaultdict(list)
    for known in sorted(known for known, ids in unwritten.items() if ids):
        at_place[_place(known.fields())].append(known)
    for table in outdated:
        values = table.values
        heirs = (one for one in at_place[_place(values)] if unwritten[one] & {*_as_list(values.get("rule"))})
        if heir := next(heirs, None):
            fields = toml_file.known_fields(heir, unwritten.pop(heir))
            table.rename(OF_VIOLATIONS[heir.to_fix])
            for key in values | fields:
                table.set(key, fields.get(key))
        else:
            tables.remove(table)

    new = toml_file.known_entries({known: ids for known, ids in unwritten.items() if ids})
    written = tables.named(*OF_VIOLATIONS)
    if new and not written and toml_file.KNOWN_TITLE not in str(tables):
        new[0] = f"{toml_file.ABOUT_KNOWN}\n\n{new[0]}"
    tables.add("known", new, behind=written[-1] if written else None)


def _place(fields: Mapping[str, Any]) -> tuple[Any, ...]:
    return tuple(fields.get(key) for key in _PLACE)
