"""Keeps a page's links and forms asking the server for the same bytes once the page is in UTF-8."""

import html
import re
from urllib.parse import quote

from unbake._encodings.decoders import browser_codec
from unbake._encodings.table import ENCODINGS
from unbake._web import html_syntax as syntax

# A browser writes a URL's query in the page's encoding. The path and the fragment are always UTF-8.
_QUERY = (
    r"""(<(?:a|area|link|i?frame|img|form|script)\s(?:[^<>]*?\s)?(?:href|src|action)\s*=\s*)"""
    r"""(?!["']?(?:mailto|javascript|data):)("[^"?#<]*+\?[^"<]*+|'[^'?#<]*+\?[^'<]*+|[^\s"'?#<>]*+\?[^\s<>]*+)"""
)
# Few pages have such a query, and this finds out ten times as fast as going through the tags.
_NON_ASCII_AFTER_A_QUESTION_MARK = r"""\?(?! )[^"<>?\x80-\U0010ffff]*?(?:[^\0-\x7f]|&(?!amp;)#?\w{2,8};)"""
_FORM = rf"(<form){syntax.NAME_END}(?![^<>]*accept-charset)"
_TYPED_TEXT = syntax.raw_text("textarea")  # It is sent back as it stands, tags and all.
_FRAGMENT = "(?<!&)#"
_MAY_BE_NON_ASCII = r"[^\0-\x7f]+|&#?\w{2,8};"


def with_queries_in(page: str, encoding: str) -> str:
    """For a windows-1251 page, `?q=да` becomes `?q=%E4%E0`."""

    def escaped(text: re.Match[str]) -> str:
        if (characters := html.unescape(text[0])).isascii():
            return text[0]
        return quote(browser_codec(encoding).encode(characters, "xmlcharrefreplace")[0])

    def in_tag(tag: re.Match[str]) -> str:
        if tag[2] is None:
            return tag[0]
        path, _, rest = tag[2].partition("?")
        query = re.split(_FRAGMENT, rest, maxsplit=1)[0]
        return f"{tag[1]}{path}?{re.sub(_MAY_BE_NON_ASCII, escaped, query)}{rest[len(query) :]}"

    if not re.search(_NON_ASCII_AFTER_A_QUESTION_MARK, page):
        return page
    return re.sub(f"{_TYPED_TEXT}|{_QUERY}", in_tag, page, flags=syntax.FLAGS)


def with_forms_in(page: str, encoding: str) -> str:
    def in_tag(tag: re.Match[str]) -> str:
        return f'{tag[1]} accept-charset="{encoding}"' if tag[1] else tag[0]

    if not (ENCODINGS[encoding].in_browsers and re.search(_FORM, page, syntax.FLAGS)):
        return page
    return re.sub(f"(?=<[fst])(?:{_TYPED_TEXT}|{syntax.SCRIPT}|{_FORM})", in_tag, page, flags=syntax.FLAGS)
