"""HTML's character references and JSON's escapes. Misread text is often saved as these."""

import html
import re
from functools import lru_cache

ESCAPE = re.compile(r"&#?[0-9A-Za-z]{2,8};|\\(?<!\\\\)u(?![Dd][89A-Fa-f])[0-9A-Fa-f]{4}")  # no surrogates


def has_escapes(text: str) -> bool:
    return "&" in text or "\\u" in text


def unescaped(text: str, *, keep_nbsp: bool = False) -> str:
    """The text with each escape of a non-ASCII character replaced by that character."""
    if not has_escapes(text):
        return text
    return ESCAPE.sub(lambda at: at[0] if keep_nbsp and at[0] == "&nbsp;" else character_of(at[0]), text)


@lru_cache(maxsize=4096)
def character_of(escape: str) -> str:
    """The escape itself, unless it stands for one non-ASCII character."""
    character = html.unescape(escape) if escape[0] == "&" else chr(int(escape[2:], 16))
    return character if len(character) == 1 and not character.isascii() else escape
