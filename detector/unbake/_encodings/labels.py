"""From the labels that people write to the names of encodings."""

import functools
import re
from encodings.aliases import aliases as python_aliases

from webencodings.labels import LABELS

from unbake._encodings.table import ENCODINGS

# The labels that browsers know. webencodings gives each name in lower case.
_NAMES = {name.lower(): name for name in ENCODINGS}
_WEB_LABELS = {label: _NAMES.get(name, name) for label, name in LABELS.items()}

# Characters. The longest registered label has 45; this leaves room for a list of a few.
_LONGEST_LABEL = 200

# Spellings that are neither in the Encoding Standard nor in ENCODINGS.
_OTHER_SPELLINGS = {
    "UTF-8": "utf-8-sig utf-8-bom utf-8n utf8mb3 utf8mb4 uft-8 cp65001",
    "UTF-16LE": "cp1200",
    "UTF-16BE": "cp1201",
    "UTF-32LE": "utf-32 ucs-4 ucs-4le iso-10646-ucs-4",
    "UTF-32BE": "ucs-4be",
    "windows-1252": "latin-1 iso-latin-1",
    "GBK": "cp936 euc-cn gb-2312-1980",
    "gb18030": "cp54936 gb18030-2000 gb18030-2005 gb18030-2022",
    "Big5": "big5-eten big5-2003 cp951",
    "Shift_JIS": "shift-jis-2004 shift-jisx0213 sjis-win cp943",
    "EUC-JP": "euc-jis-2004 euc-jisx0213 eucjp-ms eucjp-win cp51932",
    "EUC-KR": "ks-c-5601 uhc",
    "ISO-2022-JP": "iso-2022-jp-1 iso-2022-jp-2 iso-2022-jp-3 iso-2022-jp-2004 jis cp50220 cp50221",
    "ISO-2022-CN": "iso-2022-cn-ext csiso2022cn",
    "EUC-TW": "cns11643 cseuctw",
    "x-mac-ce": "mac-centraleurope mac-centeuro",
    "x-mac-cyrillic": "cp10007",
    "mac-iceland": "mac-icelandic cp10079",
    "mac-romanian": "mac-romania cp10010",
    "mac-croatian": "cp10082",
    "IBM858": "ibm00858 cp00858",
    "IBM1140": "ibm01140 cp01140",
    "VISCII": "csviscii viscii1.1-1",
    "TCVN3": "tcvn tcvn-5712 tcvn5712-1 tcvn-5712-3 vscii vscii-3 x-viet-tcvn5712",
    "VNI": "vni-windows vni-win x-viet-vni",
    "ARMSCII-8": "armscii",
    "cp1251-mongolian": "windows-1251-mongolian",
    "cp1251-tatar": "windows-1251-tatar tatar-cyr",
    **{f"IBM{page}": f"cp{page}" for page in (1047, 277, 278, 280, 284, 285, 297, 871)},
    "Mazovia": "cp667 cp790",
    "Kamenicky": "keybcs2 cp895",
}


def browser_encoding(label: str) -> str | None:
    """The WHATWG name that a browser gives this label, which may be "replacement" or "x-user-defined"."""
    return _WEB_LABELS.get(label.strip("\t\n\f\r ").lower()) if label.isascii() else None


def intended_encoding(label: str) -> str | None:
    """The key of ENCODINGS that the writer of this label meant, however it is spelt."""
    if len(label) > _LONGEST_LABEL:
        return None
    # If the whole label is unknown, take its first known part:
    # "utf-8,gbk", "text/html; charset=gbk", "ru_RU.KOI8-R".
    for part in (label, *re.split(r"[,;=.]", label), *label.split()):
        if name := _look_up(squash(part)):
            return name
    return None


@functools.lru_cache(maxsize=256)  # `convert` names one for each line of a file
def require_encoding(label: str) -> str:
    """The key of ENCODINGS for a user's label, or a ValueError that names the nearest ones."""
    if name := intended_encoding(label):
        return name
    import difflib

    spellings = _spellings()
    close = difflib.get_close_matches(squash(label[:_LONGEST_LABEL]), spellings, n=8)
    nearest = list(dict.fromkeys(spellings[spelling] for spelling in close))[:3]
    advice = f"did you mean {' or '.join(nearest)}?" if nearest else f"known: {', '.join(ENCODINGS)}"
    raise ValueError(f"unknown encoding {label[:_LONGEST_LABEL]!r}; {advice}")


def squash(label: str) -> str:
    return re.sub(r"[^a-z0-9]", "", label.lower())


def _look_up(squashed: str) -> str | None:
    spellings = _spellings()
    if name := spellings.get(squashed) or spellings.get(squashed.removeprefix("x")):
        return name
    code_page = re.fullmatch(r"x?(?:windows?|win|ms|ansi|dos|oem|ibm|codepage)?(?:cp)?(\d+)", squashed)
    return spellings.get(f"cp{code_page[1]}") if code_page else None


@functools.cache
def _spellings() -> dict[str, str]:
    """Every known label, squashed. A later source beats an earlier one."""
    pairs = [(label, name) for name, labels in _OTHER_SPELLINGS.items() for label in labels.split()]
    pairs += [(label, name) for label, name in _WEB_LABELS.items() if name in ENCODINGS]
    # Where rows share a codec, it stands for the first of them.
    pairs += [(row.codec, row.name) for row in reversed(ENCODINGS.values())]
    pairs += [(name, name) for name in ENCODINGS]
    spellings = {squash(label): name for label, name in pairs}
    for alias, codec in python_aliases.items():
        if name := spellings.get(squash(codec)):
            spellings.setdefault(squash(alias), name)
    return spellings
