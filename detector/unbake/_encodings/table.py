"""The encodings that unbake knows."""

from typing import Literal, NamedTuple

Family = Literal["single-byte", "multi-byte", "utf-8", "escape", "wide", "ebcdic", "ascii"]

ASCII_BYTES = bytes(range(0x80))


class Encoding(NamedTuple):
    name: str  # WHATWG name, else IANA name
    codec: str  # the nearest Python codec
    family: Family
    in_browsers: bool  # a browser decodes it when given `name`

    @property
    def keeps_ascii(self) -> bool:
        """ASCII text has its usual bytes, and no escape sequence can change what they mean."""
        return self.family in ("single-byte", "multi-byte", "utf-8", "ascii")

    @property
    def recodes_ascii(self) -> bool:
        """Even ASCII text has other bytes: UTF-16, UTF-32 and EBCDIC."""
        return self.family in ("wide", "ebcdic")

    @property
    def is_legacy(self) -> bool:
        """It extends ASCII with high bytes and is not UTF-8: windows-1251, Shift_JIS and the like."""
        return self.family in ("single-byte", "multi-byte")

    @property
    def is_single_byte(self) -> bool:
        """It extends ASCII with one byte for each character."""
        return self.family == "single-byte"

    @property
    def is_wide(self) -> bool:
        """UTF-16 or UTF-32."""
        return self.family == "wide"


def _rows(family: Family, codec_by_name: dict[str, str], *, in_browsers: bool) -> list[Encoding]:
    return [Encoding(name, codec, family, in_browsers) for name, codec in codec_by_name.items()]


_WEB_SINGLE_BYTE = {
    **{f"windows-{page}": f"cp{page}" for page in (874, *range(1250, 1259))},
    **{f"ISO-8859-{part}": f"iso8859-{part}" for part in (2, 3, 4, 5, 6, 7, 8, 10, 13, 14, 15, 16)},
    "ISO-8859-8-I": "iso8859-8",
    "KOI8-R": "koi8-r",
    "KOI8-U": "koi8-u",
    "IBM866": "cp866",
    "macintosh": "mac-roman",
    "x-mac-cyrillic": "mac-cyrillic",
}
_DOS_PAGES = (437, 775, 850, 852, 855, 857, 858, 860, 861, 862, 863, 865, 869)
_OTHER_SINGLE_BYTE = {
    **{f"IBM{page}": f"cp{page}" for page in _DOS_PAGES},
    **{f"cp{page}": f"cp{page}" for page in (720, 737, 1125)},
    "x-mac-ce": "mac-latin2",
    **{name: name for name in ("mac-croatian", "mac-greek", "mac-iceland", "mac-romanian", "mac-turkish")},
    "KZ-1048": "kz1048",
    "PTCP154": "ptcp154",
    "KOI8-T": "koi8-t",
}
# Python has no codec for these, so ours go by these names.
_OWN_SINGLE_BYTE = {
    name: name.lower().replace("-", "_")
    for name in (
        *("VISCII", "TCVN3", "VNI", "ARMSCII-8", "Georgian-PS", "Georgian-Academy"),
        *("cp1251-mongolian", "cp1251-tatar", "Mazovia", "Kamenicky", "MIK"),
    )
}
_EBCDIC = {f"IBM{page}": f"cp{page}" for page in ("037", 500, 424, 273, 1026, 1140)} | {"cp875": "cp875"}
_OWN_EBCDIC = {f"IBM{page}": f"ibm{page}" for page in (1047, 277, 278, 280, 284, 285, 297, 871)}
_WEB_MULTI_BYTE = {
    "GBK": "gb18030",
    "gb18030": "gb18030",
    "Big5": "cp950",
    "Shift_JIS": "cp932",
    "EUC-JP": "euc_jp",
    "EUC-KR": "cp949",
}
_OTHER_ESCAPE = {"ISO-2022-KR": "iso2022_kr", "ISO-2022-CN": "iso2022_cn", "HZ-GB-2312": "hz"}

ENCODINGS = {
    encoding.name: encoding
    for encoding in (
        Encoding("UTF-8", "utf-8", "utf-8", in_browsers=True),
        Encoding("US-ASCII", "ascii", "ascii", in_browsers=True),
        Encoding("ISO-2022-JP", "iso2022_jp_ext", "escape", in_browsers=True),
        *_rows("single-byte", _WEB_SINGLE_BYTE, in_browsers=True),
        *_rows("single-byte", _OTHER_SINGLE_BYTE | _OWN_SINGLE_BYTE, in_browsers=False),
        *_rows("multi-byte", _WEB_MULTI_BYTE, in_browsers=True),
        *_rows("multi-byte", {"EUC-TW": "euc_tw", "Johab": "johab"}, in_browsers=False),
        *_rows("escape", _OTHER_ESCAPE, in_browsers=False),
        *_rows("wide", {"UTF-16LE": "utf-16-le", "UTF-16BE": "utf-16-be"}, in_browsers=True),
        *_rows("wide", {"UTF-32LE": "utf-32-le", "UTF-32BE": "utf-32-be"}, in_browsers=False),
        *_rows("ebcdic", _EBCDIC | _OWN_EBCDIC, in_browsers=False),
    )
}
MISSING_FROM_PYTHON = frozenset({"EUC-TW", "ISO-2022-CN", *_OWN_SINGLE_BYTE, *_OWN_EBCDIC})
# Browsers read these codecs as their supersets. A caller who names one as a filter means the narrow codec.
NARROW_CODECS = frozenset({"ascii", "iso8859-1", "iso8859-9", "iso8859-11", "tis-620", "gb2312"})
