"""Reads a corpus of labelled bodies, and says what a right answer is.

A corpus is a folder of JSON Lines files, plain or xz. A line has `id`, `encoding` (null for binary data),
`language` and `body_b64`. It may also have the right `text`, and a `level`: only "detector" is for us.
"""

import base64
import codecs
import json
import lzma
from pathlib import Path
from typing import Any, NamedTuple

SETS = ("pages", "classic", "sentences", "titles")
ALL_SETS = (
    *("pages", "wild", "wild-2", "sparse", "classic", "code-pages", "sentences", "titles"),
    *("reports", "reports-2", "reports-3"),
)

# The judge uses Python's codecs wherever it has one. Browsers read each family with its widest member.
_FAMILIES = {
    "cp1252": "ascii iso8859-1",
    "cp1254": "iso8859-9",
    "cp874": "tis-620 iso8859-11 windows-874",
    "gb18030": "gb2312 gbk",
    "cp950": "big5 big5hkscs",
    "cp932": "shift_jis shift_jis_2004 shift_jisx0213 windows-31j",
    "euc_jp": "euc_jis_2004 euc_jisx0213",
    "cp949": "euc_kr",
    "iso2022_jp_ext": "iso2022_jp iso2022_jp_2 iso2022_jp_2004",
    "utf-8": "utf-8-sig",
    "mac-cyrillic": "x-mac-cyrillic",
    "mac-latin2": "x-mac-ce maccentraleurope mac-centraleurope",
    "iso8859-8": "iso-8859-8-i",
    "hz": "hz-gb-2312",
}
_WIDEST = {member: widest for widest, members in _FAMILIES.items() for member in members.split()}


class Case(NamedTuple):
    id: str
    encoding: str | None
    language: str | None
    body: bytes
    site: str | None
    fields: dict[str, Any]


def load(path: Path | str) -> list[Case]:
    data = Path(path).read_bytes()
    lines = (lzma.decompress(data) if Path(path).suffix == ".xz" else data).splitlines()
    rows = (json.loads(line) for line in lines if line.strip())
    return [
        Case(
            row["id"],
            row["encoding"],
            row.get("language"),
            base64.b64decode(row.pop("body_b64")),
            row.get("site"),
            row,
        )
        for row in rows
    ]


def load_sets(folder: Path, names: tuple[str, ...] = SETS) -> dict[str, list[Case]]:
    sets = {
        name: [case for case in load(path) if case.fields.get("level", "detector") == "detector"]
        for name in names
        for path in folder.glob(f"{name}.jsonl*")
    }
    if not sets:
        raise SystemExit(f"{folder} holds none of {', '.join(names)} as .jsonl or .jsonl.xz")
    return sets


def codec_of(label: str) -> str:
    """The Python codec for a label, or the label itself where there is none."""
    label = label.lower()
    try:
        name = codecs.lookup(_WIDEST.get(label, label)).name
    except LookupError:
        return label
    return _WIDEST.get(name, name)


def rendered(body: bytes, label: str) -> str:
    try:
        return body.decode(codec_of(label), "replace").lstrip("\ufeff")
    except LookupError:
        return label.lower()


def is_right(case: Case, answer: str | None) -> bool:
    """Whether the answer shows exactly the text that the true encoding shows."""
    if answer is None or case.encoding is None:
        return answer == case.encoding
    text = rendered(case.body, answer)
    return text == rendered(case.body, case.encoding) or text == case.fields.get("text")
