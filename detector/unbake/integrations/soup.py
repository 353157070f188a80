"""Beautiful Soup on the right text: `soup(body, content_type=..., url=...)`."""

from typing import Any

from bs4 import BeautifulSoup

from unbake._detection.precedence import Keywords
from unbake._encodings.decoders import Bytes
from unbake._text.decode import decode

__all__ = ["soup"]


def soup(body: Bytes, features: str = "html.parser", *, mend: bool = False, **options: Any) -> BeautifulSoup:
    """Parse `body` as `unbake.decode` reads it, with its hints. Other `options` go to Beautiful Soup."""
    hints = {name: options.pop(name) for name in Keywords.__annotations__ if name in options}
    return BeautifulSoup(decode(body, mend=mend, **hints), features, **options)
