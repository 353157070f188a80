"""Local paths and fsspec URLs: reading either as a local file, and writing either atomically."""

import contextlib
import os
import re
import shutil
import sys
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO
from urllib.parse import urlsplit

from unbake._extras import needs_extra

STDIN = "-"


def is_url(place: str) -> bool:
    return "://" in place


def is_local_file(place: str) -> bool:
    return place != STDIN and not is_url(place) and os.path.isfile(place)  # noqa: PTH113 (never raises)


def absolute(place: str) -> str:
    """A name that holds in a process with another working folder."""
    return place if is_url(place) or place == STDIN else str(Path(place).absolute())


def _locate(place: str) -> tuple[Any, str]:
    with needs_extra("warc"):
        import fsspec  # a tenth of a second, which reading a local file need not cost

    if is_url(place):
        filesystem, path = fsspec.core.url_to_fs(place)
        return filesystem, path
    return fsspec.filesystem("file"), place


def _is_local(filesystem: Any) -> bool:
    from fsspec.implementations.local import LocalFileSystem

    return isinstance(filesystem, LocalFileSystem)


def expand(url: str) -> list[str]:
    """The files that a URL with wildcards stands for. A shell cannot list them."""
    head, chain = _split_chain(url)
    if "*" not in head or head.startswith(("http:", "https:")):
        return [url]
    filesystem, pattern = _locate(url)
    found = filesystem.glob(pattern, detail=True)
    files = sorted(path for path, about in found.items() if about["type"] == "file")
    protocol = head.partition("://")[0]
    return [
        f"{protocol}://{path}{chain}" if chain else filesystem.unstrip_protocol(path) for path in files
    ] or [url]


def name_in(url: str) -> str:
    """The name of the file that a URL stands for."""
    parts = urlsplit(_split_chain(url)[0])
    return (
        PurePosixPath(parts.path).name
        or (parts.scheme not in ("http", "https") and parts.netloc)
        or "archive"
    )


def _split_chain(url: str) -> tuple[str, str]:
    """Of "simplecache::zip://a.warc::s3://b.zip": the link that names the file, and those that hold it."""
    match = re.fullmatch(r"(?s)(?:\w+::)*((?:\[[^]]*\]|.)*?)(::.*)?", url)
    assert match
    return match[1], match[2] or ""


def is_same_file(first: str, second: str) -> bool:
    (one, path), (other, other_path) = _locate(first), _locate(second)
    if _is_local(one) and _is_local(other):
        return Path(path).resolve() == Path(other_path).resolve()
    return first == second


@contextlib.contextmanager
def local_file(place: str) -> Iterator[Path]:
    """Reading needs to seek, so a pipe or a remote file is first copied to a temporary one."""
    if is_local_file(place):
        yield Path(place).resolve()
        return
    with tempfile.TemporaryDirectory(prefix="unbake-") as folder:
        local = Path(folder, "archive")
        if is_url(place) and _split_chain(place)[0] == place:
            filesystem, path = _locate(place)
            filesystem.get_file(path, str(local))
        else:
            with local.open("wb") as copy, _stream(place) as source:
                shutil.copyfileobj(source, copy)
        yield local


@contextlib.contextmanager
def _stream(place: str) -> Iterator[BinaryIO]:
    if is_url(place):  # a chain, whose `get_file` takes the path for a folder
        filesystem, path = _locate(place)  # held here, since a ZIP's closes its file when dropped
        with filesystem.open(path, "rb") as file:
            yield file
    else:
        with sys.stdin.buffer if place == STDIN else Path(place).open("rb") as pipe:
            yield pipe


class Folder:
    """An output folder. Files are drafted in a hidden folder of this run's own, and then moved into place."""

    def __init__(self, place: str) -> None:
        self._place = absolute(place).rstrip("/")
        self._drafts = f".unbake-{uuid.uuid4().hex}"

    def place_of(self, name: str) -> str:
        return f"{self._place}/{name}"

    def has(self, name: str) -> bool:
        filesystem, path = _locate(self.place_of(name))
        return bool(filesystem.isfile(path))

    def __enter__(self) -> "Folder":
        filesystem, drafts = _locate(self.place_of(self._drafts))
        filesystem.makedirs(drafts, exist_ok=True)
        return self

    def __exit__(self, *_: object) -> None:
        """Also clears what a killed worker left."""
        filesystem, drafts = _locate(self.place_of(self._drafts))
        filesystem.invalidate_cache()
        if _is_local(filesystem):  # whose `rm` would read [ ] in the name as a pattern
            shutil.rmtree(drafts, ignore_errors=True)
        elif filesystem.exists(drafts):
            filesystem.rm(drafts, recursive=True)

    @contextlib.contextmanager
    def create(self, name: str) -> Iterator[BinaryIO]:
        filesystem, path = _locate(self.place_of(name))
        _, draft = _locate(self.place_of(f"{self._drafts}/{uuid.uuid4().hex}"))
        with filesystem.open(draft, "wb") as file:
            yield file
            if _is_local(filesystem):
                file.flush()
                os.fsync(file.fileno())
        filesystem.makedirs(path.rpartition("/")[0], exist_ok=True)
        filesystem.mv(draft, path)
