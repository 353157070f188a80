"""A plain message when an optional dependency is missing."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wraps the imports that an extra provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        module = (error.name or extra).partition(".")[0]
        advice = (
            f"install unbake's {extra} extra. In its source folder, run `pip install '.[{extra}]'`, "
            f"or `pip install './detector[{extra}]'` for the library without the proxy"
        )
        raise ModuleNotFoundError(f"{module} is missing: {advice}", name=error.name) from error
