"""Beautiful Soup on the right text: `soup(body, content_type=..., url=...)`."""

from collections.abc import Iterable
from typing import Any

from bs4 import BeautifulSoup

from unbake._detection.site_memory import SiteMemory
from unbake._encodings.decoders import Bytes
from unbake._text.decode import decode

__all__ = ["soup"]


def soup(
    body: Bytes,
    features: str = "html.parser",
    *,
    content_type: str | None = None,
    url: str | None = None,
    language: str | None = None,
    candidates: Iterable[str] | None = None,
    memory: SiteMemory | None = None,
    mend: bool = False,
    **options: Any,
) -> BeautifulSoup:
    """Parse `body` as `unbake.decode` reads it. `features` and `options` go to Beautiful Soup."""
    text = decode(
        body,
        content_type=content_type,
        url=url,
        language=language,
        candidates=candidates,
        memory=memory,
        mend=mend,
    )
    return BeautifulSoup(text, features, **options)
