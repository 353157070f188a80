"""Files in an output folder. They replace nothing unasked, and are no more open than their inputs."""

import contextlib
import errno
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from unbake._atomic_write import drafting, extended_attributes, publish
from unbake._command.inputs import Input

_CHUNK_BYTES = 1 << 20


class OverwritePolicy:
    """An input is never replaced, nor is a file within an input folder. Others are if the user allows it."""

    def __init__(self, inputs: Iterable[str], *, overwrite: bool) -> None:
        self._inputs = set(filter(None, map(_identity, inputs)))
        self._overwrite = overwrite

    def refusal(self, target: Path | None) -> str | None:
        """Why a file at `target` may not be replaced, or None if it may. A URL has no `target`."""
        # Both are checked: the link out/a.txt may lead into an input folder, or lie in one and lead out.
        for path in (Path(os.path.realpath(each)) for each in ((target, target.parent) if target else ())):
            if any(_identity(each) in self._inputs for each in (path, *path.parents)):
                return "is among the inputs, which are never replaced; name another output folder"
        return None if self._overwrite else "exists with other content; --overwrite or --force replaces it"


class Output(NamedTuple):
    path: Path
    source: Input
    refusal: str | None  # why a file that is there may not be replaced
    run_id: str = ""  # starts the name of its draft

    def exists(self) -> bool:
        return self.path.is_file()

    def needs_writing(self, content: BinaryIO) -> bool:
        """False if a rerun finds its own result. Raises FileExistsError if another file is in the way."""
        if not (self.refusal and os.path.lexists(self.path)):
            return True
        if self.exists():
            with self.path.open("rb") as old:
                if has_same_bytes(old, content):
                    return False
        raise FileExistsError(errno.EEXIST, f"{self.path} {self.refusal}")

    @contextlib.contextmanager
    def create(self) -> Iterator[BinaryIO]:
        """A symbolic link at the path is replaced, not followed."""
        self.make_folders()
        mode = 0o600  # for a pipe or a URL, whose readers we do not know
        if self.source.is_file:
            folders = self.source.folders if self.source.in_folder else []
            mode = _mode_like(Path(self.source.name), self.path.parent, folders) | 0o600
        if self.exists():
            mode &= self.path.stat().st_mode | 0o700
        with drafting(self.path.parent, mode, self.run_id) as draft:
            yield draft
            if self.needs_writing(draft):
                publish(draft, self.path)

    def link(self, destination: Path, *, is_dry: bool) -> None:
        if self.path.is_symlink() and self.path.readlink() == destination:
            return
        if self.refusal and os.path.lexists(self.path):
            raise FileExistsError(errno.EEXIST, f"{self.path} {self.refusal}")
        if not is_dry:
            self.make_folders()
            self.path.unlink(missing_ok=True)
            self.path.symlink_to(destination)

    def make_folders(self) -> None:
        """Each new folder is no more open than the input folder that it stands for."""
        if not self.source.in_folder:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            return
        pairs = list(zip(self.source.folders, self.path.parents, strict=False))  # innermost first
        if stat.S_ISDIR(os.lstat(self.source.name).st_mode):
            pairs.insert(0, (Path(self.source.name), self.path))
        pairs[-1][1].parent.mkdir(parents=True, exist_ok=True)
        for original, folder in reversed(pairs):
            if not folder.is_dir():
                folder.mkdir(_mode_like(original, folder.parent) | 0o700, exist_ok=True)


def has_same_bytes(old: BinaryIO, new: BinaryIO) -> bool:
    new.seek(0)
    while (chunk := old.read(_CHUNK_BYTES)) == new.read(_CHUNK_BYTES):
        if not chunk:
            return True
    return False


def _identity(path: str | Path) -> tuple[int, int] | None:
    """The device and inode, which every name of a file shares."""
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _mode_like(original: Path, parent: Path, folders: Iterable[Path] = ()) -> int:
    """A mode for a new entry of `parent` that lets in nobody whom `original` and its `folders` keep out."""
    mode = original.stat().st_mode & 0o777
    if sys.platform == "win32":
        return mode
    inherits_group = sys.platform != "linux" or parent.stat().st_mode & stat.S_ISGID
    new_group = parent.stat().st_gid if inherits_group else os.getegid()
    gains_acl = "system.posix_acl_default" in extended_attributes(parent)
    for path in (original, *folders):
        status = path.stat()
        group, others = status.st_mode >> 3 & 7, status.st_mode & 7
        # With another group or an ACL, the group bits apply to other people than before.
        if status.st_gid != new_group or gains_acl or "system.posix_acl_access" in extended_attributes(path):
            group = others = group & others
        if path != original:  # A folder's x bit alone decides who can reach the file.
            group, others = 7 * (group & 1), 7 * (others & 1)
        mode &= 0o700 | group << 3 | others
    return mode
