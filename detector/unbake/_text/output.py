"""Lines for people and programs to read."""

import json
import re
from collections.abc import Mapping

# JSON leaves these as they are, but terminals obey them and some readers end a line at them.
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029]")
_to_json = json.JSONEncoder(ensure_ascii=False).encode


def json_line(fields: Mapping[str, object]) -> bytes:
    line = _UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", _to_json(fields))
    # A file name that is not UTF-8 holds surrogates, and their Python escapes are JSON's too.
    return line.encode(errors="backslashreplace") + b"\n"


def printable(text: str) -> str:
    """`text` with whatever a terminal would obey written out as an escape."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
