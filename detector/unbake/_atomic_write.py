"""Writes a file through a draft and a rename, so that a crash leaves the old file or the new one."""

import contextlib
import errno
import os
import stat
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

if sys.platform == "win32":
    import ctypes

# The kernel derives these attributes from a file's content, so they must not be copied.
_DERIVED_ATTRIBUTES = ("security.ima", "security.evm")
_DACL, _MAX_ACL_BYTES = 4, 1 << 17  # for Windows, where an ACL and its header take just over 64 KB at most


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
            try:
                _copy_permissions(target, old, Path(draft.name))
            except OSError as error:
                loss = f"left as it is, since its group, ACL or attributes would be lost: {error.strerror}"
                raise OSError(error.errno, loss) from None
        publish(draft, target, last_check)


@contextlib.contextmanager
def drafting(folder: Path, mode: int, run_id: str = "") -> Iterator[BinaryIO]:
    """A new hidden file, which is removed at the end unless it was published."""
    path = folder / f".unbake-{run_id}{os.urandom(16).hex()}"
    try:
        with open(path, "xb+", opener=lambda name, flags: os.open(name, flags, mode)) as draft:
            yield draft
    finally:
        path.unlink(missing_ok=True)


def remove_drafts(folder: Path, run_id: str) -> None:
    """Remove the drafts of one run's workers, which cannot do so themselves if they are killed."""
    with contextlib.suppress(OSError):
        for draft in folder.glob(f".unbake-{run_id}*"):
            draft.unlink()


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


def _copy_permissions(original: Path, status: os.stat_result, draft: Path) -> None:
    if sys.platform == "win32":
        api, size = ctypes.windll.advapi32, ctypes.byref(ctypes.c_ulong())
        old, new = (ctypes.create_string_buffer(_MAX_ACL_BYTES) for _ in range(2))
        for path, acl in ((original, old), (draft, new)):  # Both stay empty on a disk that has no ACLs.
            api.GetFileSecurityW(str(path), _DACL, acl, len(acl), size)
        if old.raw != new.raw and not api.SetFileSecurityW(str(draft), _DACL, old):
            raise ctypes.WinError()
    else:
        with contextlib.suppress(PermissionError):  # only root may give a file away
            os.chown(draft, status.st_uid, -1)
        if draft.stat().st_gid != status.st_gid:
            os.chown(draft, -1, status.st_gid)
    if sys.platform == "linux":
        # ACLs are among these, and the draft may have inherited one from its folder.
        wanted, inherited = extended_attributes(original), extended_attributes(draft)
        for name in inherited.keys() - wanted.keys():
            os.removexattr(draft, name)
        # The ACL comes last, since it may take away our right to set the others.
        for name, value in sorted(wanted.items() - inherited.items(), reverse=True):
            os.setxattr(draft, name, value)
    draft.chmod(stat.S_IMODE(status.st_mode))


def extended_attributes(path: Path) -> dict[str, bytes]:
    """Python reads them only on Linux."""
    if sys.platform == "linux":
        try:
            return {
                name: os.getxattr(path, name)
                for name in os.listxattr(path)
                if name not in _DERIVED_ATTRIBUTES
            }
        except OSError as error:
            if error.errno != errno.ENOTSUP:
                raise
    return {}
