"""XML a piece at a time, in its declared encoding and within the limits."""

import re
from collections.abc import Iterator
from itertools import chain
from xml.parsers import expat

from triage.errors import TriageError
from triage.io.input_file import MAX_LINE, InputFile

MAX_DEPTH = 100
_PIECE = 1 << 20


def _first_characters(source: InputFile) -> str:
    """Return the start of the text, even if XML declares another encoding than the usual one."""
    return source.start[:10_000].decode(source.codec, "replace")


def is_xml(source: InputFile) -> bool:
    return bool(re.match(r"\s*<(?:\?xml|!--|!DOCTYPE|(?:\w+:)?log[\s>])", _first_characters(source)))


def is_text_but_no_xml(source: InputFile) -> bool:
    """Whether it is text but no XML, so that its `head` can be read."""
    return not source.container and not is_xml(source)


class XmlStream:
    """Feed it its `pieces`, and it calls `opened` and `closed` for each element."""

    def __init__(self, source: InputFile) -> None:
        declared = re.match(
            r"""\s*<\?xml[^>]*encoding=["'](?!utf-?(?:16|32))([\w.-]+)""", _first_characters(source), re.I
        )
        if declared and not source.encoding and source.codec == "utf-8":
            source = InputFile(source.path, declared[1], quotes=source.quotes)
            try:
                "".encode(declared[1])
            except (LookupError, UnicodeError):
                raise source.error("is XML in an unsupported encoding; save it as UTF-8") from None
        self.source = source
        self.open: list[str] = []
        """The tags around the current element, without their prefixes."""
        self._fed = 0
        self._parser = expat.ParserCreate("utf-8")
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.specified_attributes = True  # A DTD's defaults can expand as entities do.
        self._parser.EntityDeclHandler = self._refuse_entity

    def opened(self, tag: str, attributes: dict[str, str]) -> None: ...

    def closed(self, tag: str) -> None: ...

    def pieces(self) -> Iterator[str]:
        """Return the text in pieces, of which the last is empty."""
        texts = map(bytes.decode, self.source.chunks(_PIECE))
        return chain([next(texts, "").lstrip()], texts, [""])

    def feed(self, text: str, last: bool) -> None:
        data = text.encode()
        try:
            self._parser.Parse(data, last)
        except expat.ExpatError as error:
            raise self._fault(error) from None
        self._fed += len(data)
        if self._fed - self._parser.CurrentByteIndex > MAX_LINE:
            raise self.source.error(f"one XML tag is over {MAX_LINE >> 20} MB")

    def _fault(self, error: expat.ExpatError) -> TriageError:
        """Return the error with its line in the file, which may be longer than what was fed."""
        parser, text = expat.ParserCreate("utf-8"), ""
        parser.EntityDeclHandler = self._refuse_entity
        try:
            for text in self.pieces():
                parser.Parse(text, not text)
        except expat.ExpatError as placed:
            error = placed
        cause = f"is not valid XML ({expat.ErrorString(error.code)})" if text else "the XML is cut off"
        return self.source.error(cause, error.lineno)

    def _refuse_entity(self, *_: object) -> None:
        raise self.source.error(
            "declares XML entities, which a log never needs and which can expand without end"
        )

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if len(self.open) > MAX_DEPTH:
            raise self.source.error("the XML is nested too deeply")
        tag = tag.rpartition(":")[2]
        self.opened(tag, attributes)
        self.open.append(tag)

    def _end(self, _: str) -> None:
        self.closed(self.open.pop())
