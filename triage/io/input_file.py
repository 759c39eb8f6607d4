"""One input file as UTF-8 text, in pieces, within the limits that every format shares."""

import codecs
import gzip
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path

from triage import progress
from triage.errors import TriageError
from triage.text import counted

CHUNK = 1 << 22
HEAD = 1 << 18
MAX_LINE = 1 << 24
MAX_BYTES = 1 << 34
# Gzip cannot pack tighter than 1032 to 1; one short line repeated for ever gets above 500.
MAX_PACKING = 400
PACKING_GRACE = 1 << 28

STANDARD_INPUT = "standard input"
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_CONTAINERS = {
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"PAR1\x15": "parquet",
    b"SQLite format 3\0": "sqlite",
}
_NOT_TEXT = {
    "workbook": "an Excel workbook or a zip archive",
    "parquet": "a Parquet file",
    "sqlite": "an SQLite database, such as a session",
}
_UNSUPPORTED = {
    b"BZh91AY": "packed with bzip2; unpack it, or use gzip",
    b"\xfd7zXZ": "packed with xz; unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "packed with zstd; unpack it, or use gzip",
}


class InputFile:
    """Each way of reading starts at the top of the file again."""

    def __init__(
        self, path: Path, encoding: str | None = None, sheet: str | None = None, quotes: bool = True
    ) -> None:
        self.path = path
        self.encoding = encoding
        self.sheet = sheet
        self.quotes = quotes
        self.name = STANDARD_INPUT if path.name == STANDARD_INPUT else str(path)
        self.notes: list[str] = []

    def error(self, cause: str, line: int | None = None) -> TriageError:
        return TriageError(f"{self.name}{'' if line is None else f', line {line}'}: {cause}")

    def too_long(self, what: str) -> TriageError:
        return self.error(f"{what} is over {MAX_LINE >> 20} MB long")

    def quoted(self, text: str) -> str:
        """Some of the file's own text, for a message."""
        return f"'{text[:100]}'" if self.quotes else "(text not shown)"

    def note(self, text: str) -> None:
        self.notes.append(f"{self.name}: {text}")

    def left_out(self, count: int, noun: str, which: str = "") -> None:
        if count:
            self.note(f"left out {counted(count, noun)} {which}".rstrip() + ".")

    @cached_property
    def start(self) -> bytes:
        start = next(self.raw(HEAD), b"")
        for magic, what in _UNSUPPORTED.items():
            if start.startswith(magic):
                raise self.error(f"is {what}")
        return start

    @cached_property
    def container(self) -> str | None:
        """The kind of a file that holds tables, and is no text."""
        return next((kind for magic, kind in _CONTAINERS.items() if self.start.startswith(magic)), None)

    @property
    def is_gzipped(self) -> bool:
        with self.path.open("rb") as stored:
            return stored.read(2) == b"\x1f\x8b"

    @property
    def is_workbook(self) -> bool:
        return self.container == "workbook"

    @property
    def codec(self) -> str:
        """The encoding that the user named, or else that of the byte-order mark."""
        return self.encoding or json.detect_encoding(self.start)

    @cached_property
    def head(self) -> str:
        """The start of the text, by which its format is told. It may end within a line."""
        return "" if self.is_workbook else _unix_lines(b"".join(self._as_utf8([self.start]))).decode()

    def first_lines(self, count: int) -> list[str]:
        return self.head.split("\n", count)[:count]

    def raw(self, size: int = CHUNK) -> Iterator[bytes]:
        """The file's bytes, unpacked if gzipped."""
        try:
            with self.path.open("rb") as file:
                stored = max(self.path.stat().st_size, 1)
                stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
                while chunk := stream.read(size):
                    if stream.tell() > max(CHUNK, MAX_PACKING * file.tell()) and self._is_huge_unpacked:
                        raise self.error(
                            f"unpacks to over {MAX_PACKING} times its size, like a gzip bomb; "
                            "if you trust it, unpack it first"
                        )
                    if max(stored, stream.tell()) > MAX_BYTES:
                        raise self.error(f"is over {MAX_BYTES >> 30} GB; split it into several files")
                    progress.report(f"Reading {self.path.name}", min(file.tell() / stored, 1))
                    yield chunk
        except EOFError:
            raise self.error("the gzip file is cut off; copy or write it again") from None
        except (gzip.BadGzipFile, zlib.error) as error:
            raise self.error(f"the gzip file is damaged ({error})") from None
        except OSError as error:
            raise self.error(error.strerror or str(error)) from None

    @cached_property
    def _is_huge_unpacked(self) -> bool:
        """Whether it unpacks to PACKING_GRACE or more. Seeking tells that long before parsing would."""
        with gzip.open(self.path) as stream:
            return stream.seek(PACKING_GRACE) == PACKING_GRACE

    def chunks(self, size: int = CHUNK) -> Iterator[bytes]:
        """The text in UTF-8, cut between any two characters."""
        return self._as_utf8(chain(self.raw(size), [b""]))

    def _as_utf8(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        if self.container:
            raise self.error(f"is {_NOT_TEXT[self.container]}")
        decoder = codecs.getincrementaldecoder(self.codec)()
        for chunk in chunks:
            try:
                is_ascii = self.codec == "utf-8" and chunk.isascii() and not decoder.getstate()[0]
                text = chunk if is_ascii else decoder.decode(chunk, final=not chunk).encode()
            except UnicodeError as error:
                raise self._undecodable(error) from None
            if b"\0" in text:
                raise self.error("is a binary file, not text")
            if text:
                yield text

    def _undecodable(self, error: UnicodeError) -> TriageError:
        if not isinstance(error, UnicodeDecodeError) or b"\0" in error.object:
            return self.error(f"is a binary file, not {self.codec} text")
        near = error.object[max(error.start - 20, 0) : error.end + 20].decode(self.codec, "backslashreplace")
        return self.error(
            f"is not {self.codec} text near {self.quoted(near)}; save it as UTF-8, or name its encoding: "
            "--encoding cp1252 for Western Windows"
        )

    def blocks(self, size: int = CHUNK) -> Iterator[bytes]:
        """Whole lines, many at a time, with Unix line ends. Only the file's last line can lack one."""
        rest = b""
        for chunk in self.chunks(size):
            # A carriage return at the very end may be half of a line end.
            end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r", 0, -1)) + 1
            if end:
                yield _unix_lines(b"".join([rest, memoryview(chunk)[:end]]))
                rest = chunk[end:]
            elif len(rest := rest + chunk) > MAX_LINE:
                start = rest[:30].decode(errors="ignore")
                raise self.too_long(f"the line that starts {self.quoted(start)}")
        if rest:
            yield _unix_lines(rest)

    def lines(self) -> Iterator[str]:
        return chain.from_iterable(block.decode().removesuffix("\n").split("\n") for block in self.blocks())

    def text(self) -> str:
        """The whole file, with Unix line ends."""
        return b"".join(self.blocks()).decode()

    def as_stored(self, text: str) -> bytes:
        """Encode a new text for this file, with the line ends and the encoding that the file has."""
        end = re.search(r"\r\n?|\n", self.start.decode(self.codec, "ignore"))
        return text.replace("\n", end[0] if end else "\n").encode(self.codec, "backslashreplace")


def as_shown(line: str) -> str:
    """A line from a terminal or a web page, without its colours and no-break spaces."""
    return (_COLOUR.sub("", line) if "\x1b" in line else line).replace("\xa0", " ")


def _unix_lines(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text
