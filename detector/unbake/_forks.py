"""Keeps the library working in a child that was forked while another thread was inside it.

Only the forking thread lives on in the child, so a lock that another thread held is never released.
"""

import _thread
import os
import sys
from collections.abc import Callable
from typing import Any, Generic, TypeVar

_Value = TypeVar("_Value")


class ForkSafeLock:
    """A lock that is free in a forked child. Keep it in a module's global, since it is never collected."""

    def __init__(self) -> None:
        self._renew()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._renew)

    def _renew(self) -> None:
        self._lock = _thread.allocate_lock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()


class lazy_attribute(Generic[_Value]):
    """`functools.cached_property` without the lock that it holds in Python 3.11."""

    def __init__(self, compute: Callable[[Any], _Value]) -> None:
        self._compute = compute

    def __get__(self, instance: Any, owner: type | None = None) -> _Value:
        if instance is None:
            return self  # type: ignore[return-value]
        value = vars(instance)[self._compute.__name__] = self._compute(instance)
        return value


def _abandon_imports_of_other_threads() -> None:
    """Undo them, so that the child imports those modules itself.

    Much is imported on first use, by us and by Python (each codec), and Python frees no module's lock in
    a child. It has no public way to reach those locks; one that keeps them elsewhere is left as it is.
    """
    locks = getattr(sys.modules.get("_frozen_importlib"), "_module_locks", {})
    for name, reference in list(locks.items()):
        if getattr(reference(), "owner", None) != _thread.get_ident():
            locks.pop(name, None)
            spec = getattr(sys.modules.get(name), "__spec__", None)
            if getattr(spec, "_initializing", False):
                # A package's finished modules go with it, since they refer to the half-made package.
                for member in [other for other in sys.modules if f"{other}.".startswith(f"{name}.")]:
                    del sys.modules[member]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon_imports_of_other_threads)
