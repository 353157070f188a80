"""Writes a file through a draft and a rename, so that a crash leaves the old file or the new one."""

import contextlib
import errno
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

if sys.platform != "win32":
    import fcntl

_DRAFT_NAME = re.compile(r"\.unbake-[0-9a-f]{32}")
# The kernel derives these attributes from a file's content, so they must not be copied.
_DERIVED_ATTRIBUTES = ("security.ima", "security.evm")


@contextlib.contextmanager
def replacing(
    path: str | os.PathLike[str], new_mode: int = 0o666, *, last_check: Callable[[], None] | None = None
) -> Iterator[BinaryIO]:
    """A draft that replaces `path` and keeps its permissions, unless the block or `last_check` raises."""
    target = Path(os.path.realpath(path))
    old = check_replaceable(target)
    with drafting(target.parent, 0o600 if old else new_mode) as draft:
        yield draft
        if old:
            draft.flush()  # a later write would clear the setuid bit
            _copy_permissions(target, old, Path(draft.name))
        publish(draft, target, last_check)


@contextlib.contextmanager
def drafting(folder: Path, mode: int) -> Iterator[BinaryIO]:
    """A new hidden file, which is removed at the end unless it was published."""
    path = folder / f".unbake-{os.urandom(16).hex()}"
    try:
        with open(path, "xb+", opener=lambda name, flags: os.open(name, flags, mode)) as draft:
            _lock(draft.fileno())
            yield draft
    finally:
        path.unlink(missing_ok=True)


def publish(draft: BinaryIO, target: Path, last_check: Callable[[], None] | None = None) -> None:
    draft.flush()
    os.fsync(draft.fileno())
    draft.close()  # Windows cannot rename an open file
    if last_check:
        last_check()
    Path(draft.name).replace(target)


def check_replaceable(path: str | os.PathLike[str]) -> os.stat_result | None:
    """The status of the file, or None if there is none yet."""
    try:
        status = Path(path).stat()
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "only a regular file can be replaced", os.fspath(path))
    if not (os.access(path, os.W_OK) and os.access(Path(os.path.realpath(path)).parent, os.W_OK)):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(path))
    return status


def is_draft(name: str) -> bool:
    return _DRAFT_NAME.fullmatch(name) is not None


def clear_dead_drafts(folder: Path) -> None:
    """Remove the drafts that a killed process left. A running process holds a lock on its draft."""
    with contextlib.suppress(OSError):
        for draft in [path for path in folder.iterdir() if is_draft(path.name) and path.is_file()]:
            with contextlib.suppress(OSError):
                with draft.open("rb") as file:
                    is_dead = _lock(file.fileno())
                if is_dead:
                    draft.unlink()


def _lock(descriptor: int) -> bool:
    if sys.platform != "win32":  # Windows does not let anyone remove an open file
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return False
    return True


def _copy_permissions(original: Path, status: os.stat_result, draft: Path) -> None:
    if sys.platform != "win32":
        with contextlib.suppress(PermissionError):  # only root may give a file away
            os.chown(draft, status.st_uid, -1)
        if draft.stat().st_gid != status.st_gid:
            with _keeping("group"):
                os.chown(draft, -1, status.st_gid)
    if sys.platform == "linux":
        # ACLs are among these, and the draft may have inherited one from its folder.
        with _keeping("ACL or extended attributes"):
            wanted, inherited = _attribute_values(original), _attribute_values(draft)
            for name in inherited.keys() - wanted.keys():
                os.removexattr(draft, name)
            # The ACL comes last, since it may take away our right to set the others.
            for name, value in sorted(wanted.items() - inherited.items(), reverse=True):
                os.setxattr(draft, name, value)
    draft.chmod(stat.S_IMODE(status.st_mode))


def extended_attributes(path: Path) -> list[str]:
    """Their names. Python reads them only on Linux."""
    if sys.platform == "linux":
        try:
            return os.listxattr(path)
        except OSError as error:
            if error.errno != errno.ENOTSUP:
                raise
    return []


def _attribute_values(path: Path) -> dict[str, bytes]:
    assert sys.platform == "linux"
    return {
        name: os.getxattr(path, name) for name in extended_attributes(path) if name not in _DERIVED_ATTRIBUTES
    }


@contextlib.contextmanager
def _keeping(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(
            error.errno, f"left as it is, since its {what} would be lost: {error.strerror}"
        ) from None
