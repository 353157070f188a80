"""Values as the dashboard shows them: the filters of its templates."""

import re
import time
from urllib.parse import unquote_to_bytes

from unbake._for_proxy import ENCODINGS, decode_as
from unbake_proxy._log.decision import clock
from unbake_proxy._log.pins import BYPASS, LEAVE, MODES, Pattern, readable_site
from unbake_proxy._log.search import LANGUAGE_NAMES

_SEPARATORS = "/?&="


def readable_path(path: str, encoding: str | None = None) -> str:
    """A path or a query with its escapes read as UTF-8 or, failing that, in the page's encoding."""
    is_usable = encoding in ENCODINGS and ENCODINGS[encoding].is_legacy

    def readable(part: re.Match[str]) -> str:
        data = unquote_to_bytes(part[0])
        text = data.decode(errors="replace")
        if "\ufffd" in text and encoding and is_usable:
            text = decode_as(data, encoding)
        # An escape stays where its character would be invisible, or would pass for a separator.
        return text if text.isprintable() and set(text).isdisjoint(_SEPARATORS + "\ufffd") else part[0]

    return re.sub(f"[^{_SEPARATORS}]+", readable, path) if "%" in path else path


def readable_page(path: str, query: str | None, encoding: str | None = None) -> str:
    return readable_path(f"{path}?{query}" if query else path, encoding)


def readable_pattern(pattern: Pattern, encoding: str | None = None) -> str:
    port = f":{pattern.port}" if pattern.port else ""
    return readable_site(pattern.host) + port + readable_page(pattern.path, pattern.query, encoding)


def reach(pattern: Pattern) -> str:
    if pattern.query is not None:
        return "one page"
    if not pattern.path:
        return ""
    return "and all under it" if pattern.path.endswith("/") else "and every path that starts with it"


def readable_message(message: str, encoding: str | None) -> str:
    """Rewrite the patterns in an action's message as the dashboard shows them."""
    return " ".join(readable_path(readable_site(word), encoding) for word in message.split(" "))


def choice(name: str) -> str:
    return {LEAVE: "left alone", BYPASS: "bypassed"}.get(name, f"{name} mode" if name in MODES else name)


def ending(text: str, length: int = 32) -> str:
    """Shorten a path to its end, which is where long paths differ."""
    return text if len(text) <= length else "…" + text[1 - length :]


def ago(moment: float) -> str:
    seconds = time.time() - moment
    for unit, length in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= length:
            return f"{seconds // length:.0f} {unit} ago"
    return "just now"


def percent(share: float) -> str:
    return "<0.1%" if share < 0.001 else ">99.9%" if share > 0.999 else f"{share:.1%}"


FILTERS = {
    **{each.__name__: each for each in (ago, choice, clock, ending, percent, reach)},
    **{each.__name__: each for each in (readable_page, readable_path, readable_pattern, readable_site)},
    "language": lambda tag: LANGUAGE_NAMES.get(tag, tag),
    "number": "{:,}".format,
}
