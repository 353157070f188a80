"""Local paths and fsspec URLs: reading either as a local file, and writing to a URL."""

import contextlib
import errno
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, NamedTuple
from urllib.parse import urlsplit

from unbake._command.inputs import STDIN, Input
from unbake._command.outputs import has_same_bytes
from unbake._extras import needs_extra


def is_url(place: str) -> bool:
    return "://" in place


def is_local_file(place: str) -> bool:
    return place != STDIN and not is_url(place) and os.path.isfile(place)  # noqa: PTH113 (never raises)


def local_path(place: str) -> Path | None:
    """The absolute path of a file name or a file:// URL. None for any other URL."""
    if not is_url(place):
        return Path(place).absolute()
    return Path(_locate(place)[1]) if place.startswith(("file://", "local://")) else None


def file_behind(place: str) -> Path | None:
    """The local file that is read for `place`. In a chain of URLs, that is the last one."""
    if not is_url(place):
        return None if place == STDIN else local_path(place)
    link, rest = _split_chain(place)
    return file_behind(rest.removeprefix("::")) if rest else local_path(link)


def _locate(url: str) -> tuple[Any, str]:
    with needs_extra("warc"):
        import fsspec  # takes a tenth of a second, and local files do not need it

    filesystem, path = fsspec.core.url_to_fs(url)
    return filesystem, path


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
    """Split fsspec's "simplecache::zip://a.warc::s3://b.zip" into "zip://a.warc" and "::s3://b.zip"."""
    match = re.fullmatch(r"(?s)(?:\w+::)*((?:\[[^]]*\]|.)*?)(::.*)?", url)
    assert match
    return match[1], match[2] or ""


@contextlib.contextmanager
def local_file(place: str) -> Iterator[Path]:
    """Reading needs to seek, so a pipe or a remote file is first copied to a temporary one."""
    if is_local_file(place):
        yield Path(place).resolve()
        return
    with tempfile.TemporaryDirectory(prefix="unbake-") as folder:
        local = Path(folder, "archive")
        filesystem, path = _locate(place) if is_url(place) else (None, place)
        if filesystem and _split_chain(place)[0] == place:
            filesystem.get_file(path, str(local))
        else:  # In a chain, `get_file` would take the path for a folder.
            opened = filesystem.open(path, "rb") if filesystem else Input(place, Path(), False).open()
            with opened as source, local.open("wb") as file:
                shutil.copyfileobj(source, file)
        yield local


class RemoteOutput(NamedTuple):
    """Like `Output`, at a URL. The store decides who may read it."""

    path: str  # a URL
    refusal: str | None

    def exists(self) -> bool:
        filesystem, path = _locate(self.path)
        filesystem.invalidate_cache()
        return bool(filesystem.isfile(path))

    def make_folders(self) -> None:
        filesystem, path = _locate(self.path)
        filesystem.makedirs(path.rpartition("/")[0], exist_ok=True)

    @contextlib.contextmanager
    def create(self) -> Iterator[BinaryIO]:
        filesystem, path = _locate(self.path)
        with tempfile.TemporaryFile() as content:
            yield content
            if self.refusal and self.exists():
                with filesystem.open(path, "rb") as old:
                    if has_same_bytes(old, content):
                        return
                raise FileExistsError(errno.EEXIST, f"{self.path} {self.refusal}")
            self.make_folders()
            # Some stores, such as SFTP, show a file while it is being uploaded.
            draft = f"{path.rpartition('/')[0]}/.unbake-{uuid.uuid4().hex}"
            try:
                content.seek(0)
                with filesystem.open(draft, "wb") as file:
                    shutil.copyfileobj(content, file)
                filesystem.mv(draft, path)
            finally:
                if filesystem.exists(draft):
                    filesystem.rm_file(draft)
