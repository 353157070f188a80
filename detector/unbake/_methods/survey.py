"""One quick pass over a body, which shows what further work it needs."""

import re
from typing import NamedTuple

from unbake._methods.coding_scheme import utf8_census
from unbake._methods.tuning import Tuning
from unbake._web import html_syntax as syntax

# All but white space and ESC.
_CONTROLS = bytes([*range(0x09), *range(0x0E, 0x1B), *range(0x1C, 0x20)])
_META = re.compile(rb"<meta", re.IGNORECASE)
_TAG_END = re.compile(syntax.TAG_END.encode(), syntax.FLAGS)
_PROLOG = re.compile(rb"\s*(?:<\?xml[^>]*?encoding|@charset)", re.IGNORECASE)
MOST_METAS = 128  # tags, which bounds the work; a page with more is left to `declarations`
META_REACH = 4096 + 2  # bytes: `declarations` reads no longer tag than this
HEAD_REACH = 1 << 20  # bytes searched for meta tags and, in 8-bit text, for escapes


class Survey(NamedTuple):
    """What one quick pass over a body finds. The kernel returns a tuple with the same field names."""

    utf8_characters: int  # valid UTF-8 sequences of two bytes or more
    utf8_variety: int  # continuation bytes in the distinct ones. Each is valid by chance one time in four
    utf8_errors: int
    read_to_end: bool  # False if the count stopped early, having seen enough
    has_controls: bool  # near the start
    has_shifts: bool  # ESC, or "~{" in ASCII
    may_declare: bool  # False only if the body declares no charset


def _may_declare(body: bytes, window: int) -> bool:
    if _PROLOG.match(body, 0, window):
        return True
    for count, meta in enumerate(_META.finditer(body, 0, HEAD_REACH)):
        tag = _TAG_END.match(body, meta.end(), meta.end() + META_REACH)
        if count == MOST_METAS or (tag and b"charset" in tag[0].lower()):
            return True
    return False


def survey(tuning: Tuning, body: bytes) -> Survey:
    characters, variety, errors, read_to_end = utf8_census(body, tuning.census_bytes, tuning.census_errors)
    start = body[: tuning.control_window]
    is_ascii = not (characters or errors)
    return Survey(
        *(characters, variety, errors, read_to_end),
        has_controls=len(start.translate(None, _CONTROLS)) < len(start),
        has_shifts=b"\x1b" in body or b"~{" in body if is_ascii else body.find(b"\x1b", 0, HEAD_REACH) >= 0,
        may_declare=_may_declare(body, tuning.control_window),
    )
