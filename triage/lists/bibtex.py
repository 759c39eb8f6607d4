"""BibTeX as databases and people write it. What cannot be read whole is refused, with its line."""

import logging
import re
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import pairwise

from bibtexparser import entrypoint, middlewares, model
from pylatexenc.latex2text import LatexNodes2Text

from triage.io.input_file import MAX_LINE, InputFile, as_shown
from triage.lists.ris import Record

_COMMENT = re.compile(r'(?:^|(?<=[,{}"]))[ \t]*%.*', re.MULTILINE)
_HEADER = re.compile(
    r"(?im)^[ \t]*@(?!(?:comment|string|preamble)\b)(\w[\w -]{0,40}?)[ \t]*([{(])"
    r"([^=\n{}]*,)?(?=\s*[\w:-]+\s*=)"
)
_STRAY = re.compile(r'^[ \t,]*+(?:@\w.*[{(]|@\w+\s*[{(]|[\w-]+\s*=\s*[{"])', re.MULTILINE)
_COMMA = "\ue000"
"""Stands for a comma in a key, which Scopus writes and the parser does not take."""
# An accent with its letter, any other command, a brace or a tie.
_LATEX = re.compile(
    r"""\\(?:[`'^"~=.]|[cdHkruv]\b) ?(?:\{\\?\w\}|\\?\w)|\\[A-Za-z]+(?:\{\})?(\{)?|\\.|[{}]"""
    r"|(?<=[\w.])~(?=\w)"
)
_MATH = re.compile(r"(?<!\\)\$(?=[^$]{0,80}[\\^_<>])([^$]{1,80})(?<![\\ ])\$(?!\d)")
_SYMBOLS = {"less": "<", "greater": ">", "bar": "|", "underscore": "_", "quotedbl": '"'}
_SYMBOLS |= {"braceleft": "{", "braceright": "}"}


def records(source: InputFile) -> Iterator[Record]:
    logging.getLogger("bibtexparser").setLevel(logging.CRITICAL)
    text = _HEADER.sub(_plain_header, _without_comments("\n".join(map(as_shown, source.lines()))))
    strings: dict[str, str] = {}
    for block in entrypoint.parse_string(text, parse_stack=[]).blocks:
        line = (block.start_line or 0) + 1
        if isinstance(block, model.ParsingFailedBlock):
            # A repeated key or field is no reason to lose a paper.
            if not block.ignore_error_block:
                raise source.error(
                    "this entry is not valid BibTeX; a brace may be open, or the file cut off", line
                )
            block = block.ignore_error_block
        try:
            if isinstance(block, model.String):
                strings[block.key.lower()] = _value(block.value, strings)
            elif isinstance(block, model.Entry):
                yield _record(block, strings)
        except ValueError as cause:
            raise source.error(str(cause), line) from None
        if isinstance(block, model.ImplicitComment) and (stray := _STRAY.search(block.comment)):
            line += block.comment.count("\n", 0, stray.start())
            raise source.error("this is outside any entry; check the braces above it", line)


def _without_comments(text: str) -> str:
    """Remove what follows a % between entries or fields. Within a value it is a percent sign."""
    depth = counted = 0

    def kept(comment: re.Match[str]) -> str:
        nonlocal depth, counted
        before, counted = text[counted : comment.start()], comment.start()
        depth = max(depth + before.count("{") - before.count("}"), 0)
        if depth > 1 or (depth and before.rstrip()[-1:].isalpha()):
            return comment[0]
        counted = comment.end()
        return ""

    return _COMMENT.sub(kept, text)


def _plain_header(header: re.Match[str]) -> str:
    """Respell a type such as `@Early Access` or `@commentary`, and a key, so that the parser takes them."""
    key = (header[3] or "").removesuffix(",").replace(",", _COMMA)
    return f"@_{re.sub('[ -]', '_', header[1])}{header[2]}{key},"


def _record(entry: model.Entry, strings: Mapping[str, str]) -> Record:
    record = [("@key", entry.key.replace(_COMMA, ",")), ("@type", entry.entry_type.replace("_", " ").strip())]
    for field in entry.fields:
        name, value = field.key.lower(), _value(str(field.value), strings)
        values = middlewares.names.split_multiple_persons_names(value) if name == "author" else [value]
        is_address = name in ("url", "file")
        record += [(name, one if is_address else _LATEX.sub(_plain, _MATH.sub(r"\1", one))) for one in values]
    return record


def _value(written: str, strings: Mapping[str, str]) -> str:
    """Join the pieces between # signs, which the library leaves."""
    cuts, depth, quoted = [-1], 0, False
    for mark in re.finditer(r'\\.|[{}"#=]', written):
        depth += (mark[0] == "{") - (mark[0] == "}")
        quoted ^= mark[0] == '"' and not depth
        if mark[0] == "=" and not depth and not quoted:
            raise ValueError("a field of this entry has no comma after it")
        if mark[0] == "#" and not depth and not quoted:
            cuts.append(mark.start())
    pieces = (written[start + 1 : end].strip() for start, end in pairwise([*cuts, len(written)]))
    texts = [
        one[1:-1] if one[:1] + one[-1:] in ("{}", '""') else strings.get(one.lower(), one) for one in pieces
    ]
    if sum(map(len, texts)) > MAX_LINE:
        raise ValueError(f"a field is over {MAX_LINE >> 20} MB long")
    return "".join(texts)


def _plain(command: re.Match[str]) -> str:
    """Spell one command at a time, since databases write % and & bare, which LaTeX would take for markup."""
    if command[1] or command[0] in ("{", "}"):
        return ""
    return " " if command[0] == "~" else _spelled(command[0]) or command[0]


@cache
def _spelled(command: str) -> str:
    try:
        symbol = _SYMBOLS.get(command.removeprefix("\\text").removesuffix("{}"))
        return symbol or str(LatexNodes2Text().latex_to_text(command + "{}{}"))
    except (AttributeError, LookupError, TypeError, ValueError):  # It wanted other arguments.
        return ""
