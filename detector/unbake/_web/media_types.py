"""The Content-Type header, read as a browser reads it.

https://fetch.spec.whatwg.org/#concept-header-extract-mime-type
https://mimesniff.spec.whatwg.org/#parse-a-mime-type
"""

import functools
import re
from collections.abc import Callable
from typing import NamedTuple, TypeVar

_Value = TypeVar("_Value")

_SPACE = " \t\r\n"
_TOKEN = r"[!#$%&'*+.^_`|~0-9A-Za-z-]++"
_INSIDE_QUOTES = r'(?:[^"\\]++|\\.?)*+'
# Compiled on first use, by `re`'s own cache.
_VALUE = rf'(?s)(?:[^",]++|"{_INSIDE_QUOTES}"?)++'
# The standard refuses "text/html charset=gbk", but Chromium and Firefox take the type and drop the rest.
_ESSENCE = rf"({_TOKEN}/{_TOKEN})(?:[{_SPACE}][^;]*+)?(?=;|\Z)"
_PARAMETER = rf'(?s);[{_SPACE}]*+([^;=]*+)(?:=(?:"({_INSIDE_QUOTES})[^;]*+|([^;]*+)))?'
# Servers send these as plain text, or with no type.
_NOT_A_PAGE = r"(?i)[^?#]*/(?:robots\.txt|[^/?#]*\.(?:css|m?js|json|xml|rss|atom))(?:[?#]|\Z)"
# Characters. Real values are few and short; long ones stay out of the cache to bound its memory.
_LONGEST_CACHED = 200

# Browsers sniff these as they do a response with no type.
UNKNOWN = ("unknown/unknown", "application/unknown")
_TEXT_APPLICATIONS = frozenset(
    f"application/{subtype}"
    for subtype in ("xml", "json", "javascript", "x-javascript", "ecmascript", "x-ecmascript")
)


class ContentType(NamedTuple):
    essence: str | None  # "text/html", in lower case
    charset: str | None  # the label as written, without its quotes


def cached(read: Callable[[str | None], _Value]) -> Callable[[str | None], _Value]:
    """Makes a function of a Content-Type value remember its results."""
    remembered = functools.lru_cache(maxsize=256)(read)
    return lambda value: read(value) if value and len(value) > _LONGEST_CACHED else remembered(value)


@cached
def parse(value: str | None) -> ContentType:
    """Read a header's value. Several headers are given joined by commas."""
    essence = charset = None
    for next_essence, parameters in _mime_types(value or ""):
        # The last type wins, and the last charset given since the type changed. The standard would keep
        # the first charset of three, but Chromium and Firefox do not.
        charset = parameters.get("charset", charset if next_essence == essence else None)
        essence = next_essence
    return ContentType(essence, charset or None)


def with_charset(value: str | None, encoding: str) -> str:
    """One value that has this charset alone, and the type and other parameters that a browser would take."""
    types = _mime_types(value or "")
    if not types:
        raise ValueError(f"no media type to add a charset to in {value!r}")
    essence, parameters = types[-1]
    kept = [f"{name}={_quoted(text)}" for name, text in parameters.items() if name != "charset"]
    return "; ".join([essence, *kept, f"charset={encoding}"])


def is_text(essence: str | None) -> bool:
    """True for HTML, XHTML, XML, feeds, JSON, scripts and the other `text/*`."""
    if essence is None:
        return False
    return essence.startswith("text/") or essence.endswith(("+xml", "+json")) or essence in _TEXT_APPLICATIONS


def is_xml(essence: str) -> bool:
    return essence in ("text/xml", "application/xml") or essence.endswith("+xml")


def is_json(essence: str | None) -> bool:
    return essence is not None and essence.endswith(("/json", "+json"))


def is_markup(essence: str | None, text: str = "") -> bool:
    """True for HTML and XML. Where there is no type, the start of the text decides."""
    if essence is None:
        return text.lstrip().startswith("<")
    return essence == "text/html" or is_xml(essence)


def speaks_for_its_site(status: int | None, essence: str | None, path: str) -> bool:
    """Whether a response is one of its site's own pages. `path` may also be a whole URL.

    Other software often writes a site's error pages, redirects, styles, scripts, feeds and data.
    """
    if status is not None and not 200 <= status < 300:
        return False
    if essence in (None, "text/plain", *UNKNOWN):
        return not re.match(_NOT_A_PAGE, path)
    return essence in ("text/html", "application/xhtml+xml")


def _mime_types(header: str) -> list[tuple[str, dict[str, str]]]:
    types = []
    for padded in re.findall(_VALUE, header):
        value = padded.strip(_SPACE)
        if (essence := re.match(_ESSENCE, value)) and essence[1] != "*/*":
            types.append((essence[1].lower(), _parameters(value[essence.end() :])))
    return types


def _parameters(text: str) -> dict[str, str]:
    parameters: dict[str, str] = {}
    for match in re.finditer(_PARAMETER, text):
        name, quoted, bare = match.groups()
        value = (bare or "").rstrip(_SPACE) if quoted is None else re.sub(r"(?s)\\(.)", r"\1", quoted)
        is_given = bool(value) or quoted is not None
        if is_given and re.fullmatch(_TOKEN, name) and not re.search(r"[\0-\x08\n-\x1f\x7f]", value):
            parameters.setdefault(name.lower(), value)
    return parameters


def _quoted(value: str) -> str:
    if re.fullmatch(_TOKEN, value):
        return value
    return '"' + re.sub(r'["\\]', r"\\\g<0>", value) + '"'
