"""Writes a file so that readers, and the disk after a crash, have the old one or the new one."""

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
# The kernel derives these from a file's content.
_SEALS = ("security.ima", "security.evm")


@contextlib.contextmanager
def replacing(
    path: str | os.PathLike[str], new_mode: int = 0o666, *, last_check: Callable[[], None] | None = None
) -> Iterator[BinaryIO]:
    """A draft that takes the place of `path`, with its permissions, if the block ends well."""
    target = Path(os.path.realpath(path))
    old = check_replaceable(target)
    draft = target.with_name(f".unbake-{os.urandom(16).hex()}")
    mode = 0o600 if old else new_mode
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            _claim(file.fileno())
            yield file
            file.flush()
            if old:
                _copy_permissions(target, old, draft)
            os.fsync(file.fileno())
        if last_check:
            last_check()
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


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
    """Remove the drafts that a killed process left. A living one holds a lock on its own."""
    with contextlib.suppress(OSError):
        for draft in [path for path in folder.iterdir() if is_draft(path.name) and path.is_file()]:
            with contextlib.suppress(OSError):
                with draft.open("rb") as file:
                    is_dead = _claim(file.fileno())
                if is_dead:
                    draft.unlink()


def _claim(descriptor: int) -> bool:
    if sys.platform != "win32":  # where an open file cannot be removed anyway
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
            wanted, inherited = _attributes(original), _attributes(draft)
            for name in inherited.keys() - wanted.keys():
                os.removexattr(draft, name)
            # The ACL comes last, since it may take away our right to set the others.
            for name, value in sorted(wanted.items() - inherited.items(), reverse=True):
                os.setxattr(draft, name, value)
    draft.chmod(stat.S_IMODE(status.st_mode))


def _attributes(path: Path) -> dict[str, bytes]:
    assert sys.platform == "linux"
    try:
        names = os.listxattr(path)
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return {}
    return {name: os.getxattr(path, name) for name in names if name not in _SEALS}


@contextlib.contextmanager
def _keeping(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(
            error.errno, f"left as it is, since its {what} would be lost: {error.strerror}"
        ) from None
