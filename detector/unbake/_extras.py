"""A plain message when an optional dependency is missing."""

import contextlib
from collections.abc import Iterator


class MissingExtraError(ModuleNotFoundError):
    pass


@contextlib.contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wraps the imports that an extra provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        module = (error.name or extra).partition(".")[0]
        advice = f"install unbake's {extra} extra, with `pip install '.[{extra}]'` in its source folder"
        raise MissingExtraError(f"{module} is missing: {advice}", name=error.name) from error
