"""Text files of unknown encoding."""

import builtins
import contextlib
import io
import mimetypes
import os
from functools import partial
from pathlib import PurePath
from typing import IO, Any, Unpack

from unbake._detection.pieces import Detector
from unbake._detection.precedence import Keywords
from unbake._detection.result import Detection
from unbake._text.decode import codec_for_the_rest
from unbake._text.stream import StreamDecoder
from unbake._web import media_types

_CHUNK_BYTES = 64 * 1024


class TextFile(io.TextIOWrapper):
    mode = "r"
    detection: Detection | None = None  # None for a pipe, which cannot be read ahead


def open(
    file: str | bytes | os.PathLike[Any] | int | IO[bytes] | io.BufferedIOBase,
    mode: str = "r",
    *,
    errors: str | None = "replace",
    newline: str | None = None,
    **hints: Unpack[Keywords],
) -> TextFile:
    """Open a text file for reading, like the built-in `open`, whatever its encoding.

    `file` may also be a binary file object, which is closed with the result. The hints are those of
    `detect`, and the file's suffix stands for a missing `content_type`. Memory use is bounded.
    """
    if mode not in ("r", "rt", "tr"):
        raise ValueError(f"unbake.open only reads text; for mode {mode!r}, use the built-in open")
    if isinstance(file, io.TextIOBase):
        raise TypeError("pass a path, or a file opened in binary mode (such as sys.stdin.buffer)")
    with contextlib.ExitStack() as on_failure:
        binary: Any = file
        if isinstance(file, str | bytes | os.PathLike | int):
            binary = on_failure.enter_context(builtins.open(file, "rb"))  # noqa: PTH123
        name = getattr(binary, "name", None)
        if hints.get("content_type") is None and isinstance(name, str | bytes):
            hints["content_type"] = type_by_suffix(os.fsdecode(name))
        detector = Detector(**hints)
        if binary.seekable():
            found = _read_ahead(binary, detector)
            text = TextFile(binary, codec_for_the_rest(found), errors, newline)
            text.detection = found
        else:
            pipe = _Utf8Pipe(binary, StreamDecoder(detector, errors=errors or "strict"))
            text = TextFile(io.BufferedReader(pipe), "utf-8", "surrogatepass", newline)
        on_failure.pop_all()
        return text


def type_by_suffix(name: str) -> str | None:
    """The type says which labels count: a meta tag in a .txt file is only text."""
    essence, packing = mimetypes.guess_type(f"file{PurePath(name).suffix}")
    return essence if media_types.is_text(essence) and not packing else None


def _read_ahead(binary: IO[bytes], detector: Detector) -> Detection:
    start = binary.tell()
    # Asking for `done` would detect a 100 KB file up to six times. `feed` sets `_done` once past a megabyte.
    while not detector._done and (chunk := binary.read(_CHUNK_BYTES)):
        detector.feed(chunk)
    binary.seek(start)
    return detector.close()


class _Utf8Pipe(io.RawIOBase):
    def __init__(self, source: IO[bytes], decoder: StreamDecoder) -> None:
        self._source = source
        # read1 gives what has come, and does not wait for a full chunk.
        read = partial(getattr(source, "read1", source.read), _CHUNK_BYTES)
        self._texts = decoder.decode_all(iter(read, b""))
        self._ready = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self._ready.readinto(buffer):
            return count
        self._ready = io.BytesIO(next(self._texts, "").encode("utf-8", "surrogatepass"))
        return self._ready.readinto(buffer)

    def close(self) -> None:
        self._source.close()
        super().close()
