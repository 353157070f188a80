"""The Content-Type header, read as a browser reads it.

https://fetch.spec.whatwg.org/#concept-header-extract-mime-type
https://mimesniff.spec.whatwg.org/#parse-a-mime-type
"""

import functools
import re
from typing import NamedTuple

_SPACE = " \t\r\n"
_TOKEN = r"[!#$%&'*+.^_`|~0-9A-Za-z-]++"
_INSIDE_QUOTES = r'(?:[^"\\]++|\\.?)*+'
# Compiled on first use, by `re`'s own cache.
_VALUE = rf'(?s)(?:[^",]++|"{_INSIDE_QUOTES}"?)++'
# The standard refuses "text/html charset=gbk", but Chromium and Firefox take the type and drop the rest.
_ESSENCE = rf"({_TOKEN}/{_TOKEN})(?:[{_SPACE}][^;]*+)?(?=;|\Z)"
_PARAMETER = rf'(?s);[{_SPACE}]*+([^;=]*+)(?:=(?:"({_INSIDE_QUOTES})[^;]*+|([^;]*+)))?'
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


def parse(value: str | None) -> ContentType:
    """Read a header's value. Several headers are given joined by commas."""
    value = value or ""
    return _cached_extract(value) if len(value) <= _LONGEST_CACHED else _extract(value)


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


def _extract(value: str) -> ContentType:
    essence = charset = None
    for next_essence, parameters in _mime_types(value):
        # The last type wins, and the last charset given since the type changed. The standard would keep
        # the first charset of three, but Chromium and Firefox do not.
        charset = parameters.get("charset", charset if next_essence == essence else None)
        essence = next_essence
    return ContentType(essence, charset or None)


_cached_extract = functools.lru_cache(maxsize=256)(_extract)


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
