"""Single-byte encodings: Python's tables, with the gaps that browsers fill."""

import codecs

from unbake._encodings.codecs.base import REPLACEMENT, Decoder, codec_info, load_table
from unbake._encodings.table import ENCODINGS, Encoding

_UNDEFINED = "\ufffe"  # how `codecs.charmap_decode` marks a gap
_BROWSER_DEPARTURES = {"windows-1255": {0xCA: "\u05ba"}, "KOI8-U": {0xAE: "ў", 0xBE: "Ў"}}
_GEORGIAN = "".join(map(chr, range(0x10D0, 0x10F7)))
_ARMENIAN = "".join(chr(capital) + chr(capital).lower() for capital in range(0x531, 0x557))
# National encodings, most of which began as a font laid over a code page: that page, and the runs of
# characters that replace its own, each by its first byte.
_OVERLAYS = {
    "TCVN3": (
        "windows-1252",
        {
            0xA1: "ĂÂÊÔƠƯĐăâêôơưđẰ\u0300\u0309\u0303\u0301\u0323àảãáạẲằẳẵắẴẮẦẨẪẤỀặầẩẫấậèỂẻẽ",
            0xD0: "éẹềểễếệìỉỄẾỒĩíịòỔỏõóọồổỗốộờởỡớợùỖủũúụừửữứựỳỷỹýỵỐ",
        },
    ),
    "ARMSCII-8": ("windows-1252", {0xA1: f"{_UNDEFINED}և։)(»«—.՝,-֊…՜՛՞{_ARMENIAN}՚{_UNDEFINED}"}),
    "Georgian-Academy": ("windows-1252", {0xC0: _GEORGIAN}),
    "Georgian-PS": ("windows-1252", {0xC0: "აბგდევზჱთიკლმნჲოპჟრსტჳუფქღყშჩცძწჭხჴჯჰჵ"}),
    "cp1251-mongolian": ("windows-1251", {0xAA: "Ө", 0xAF: "Ү", 0xBA: "ө", 0xBF: "ү"}),
    "cp1251-tatar": ("windows-1251", {0x80: "Ә", 0x8A: "Ө", 0x8C: "ҮҖҢҺә", 0x9A: "ө", 0x9C: "үҗңһ"}),
    "Mazovia": (
        "IBM437",
        {0x86: "ą", 0x8D: "ć", 0x8F: "ĄĘęł", 0x95: "Ć", 0x98: "Ś", 0x9C: "Ł", 0x9E: "ś", 0xA0: "ŹŻóÓńŃźż"},
    ),
    "Kamenicky": ("IBM437", {0x80: "ČüéďäĎŤčěĚĹÍľĺÄÁÉžŽôöÓůÚýÖÜŠĽÝŘťáíóúňŇŮÔšřŕŔ¼§"}),
    "MIK": ("IBM437", {0x80: "".join(map(chr, range(0x410, 0x450))) + "└┴┬├─┼╣║╚╔╩╦╠═╬┐░▒▓│┤№§╗╝┘┌█▄▌▐▀"}),
}

# The Western pages of EBCDIC share IBM037's characters, and move these among themselves.
_MOVED_IN_EBCDIC = {
    "IBM037": "äàåçñ¢|éèì!$¬ÄÅÑ¦øÉ`#@Øðþ°æÆ¤µ~ÐÝÞ^£§[]¯¨´{öò}üù\\Ö",
    "IBM1047": "äàåçñ¢|éèì!$^ÄÅÑ¦øÉ`#@Øðþ°æÆ¤µ~Ð[Þ¬£§Ý¨¯]´{öò}üù\\Ö",
    "IBM277": "äà}çñ#!éèì¤Å^Ä$Ñø¦É`ÆØ@ðþ°{[]µüÐÝÞ¢£§¬|¯¨´æöòå~ù\\Ö",
    "IBM278": "{à}çñ§!`èì¤Å^#$Ñöø\\éÄÖØðþ°æÆ]µüÐÝÞ¢£[¬|¯¨´ä¦òå~ùÉ@",
    "IBM280": "ä{å\\ñ°!]}~é$^ÄÅÑòøÉù£§Øðþ[æÆ¤µìÐÝÞ¢#@¬|¯¨´àö¦èü`çÖ",
    "IBM284": "äàåç¦[|éèì]$¬ÄÅ#ñøÉ`Ñ@Øðþ°æÆ¤µ¨ÐÝÞ¢£§^!¯~´{öò}üù\\Ö",
    "IBM285": "äàåçñ$|éèì!£¬ÄÅÑ¦øÉ`#@Øðþ°æÆ¤µ¯ÐÝÞ¢[§^]~¨´{öò}üù\\Ö",
    "IBM297": "ä@å\\ñ°!{}ì§$^ÄÅÑùøÉµ£àØðþ[æÆ¤`¨ÐÝÞ¢#]¬|¯~´éöòèü¦çÖ",
    "IBM871": "äàåçñÞ!éèìÆ$ÖÄÅÑ¦øÉð#ÐØ`{°}]¤µö@Ý[¢£§¬|¯¨\\þ~òæüù´^",
}


def codec(name: str, encoding: Encoding) -> codecs.CodecInfo:
    table = table_of(encoding)
    # ARMSCII-8 has second codes for some of ASCII's punctuation. We write the first.
    reverse = codecs.charmap_build(
        "".join(each if table.index(each) == byte else _UNDEFINED for byte, each in enumerate(table))
    )

    class TableDecoder(Decoder):
        def read(self, data: bytes, final: bool) -> tuple[str, int]:
            return codecs.charmap_decode(data, self.errors, table)

    return codec_info(
        name, TableDecoder, lambda text, errors: codecs.charmap_encode(text, errors, reverse)[0]
    )


def table_of(encoding: Encoding) -> str:
    if encoding.name == "VISCII":
        return str(load_table("viscii"))
    if encoding.name == "US-ASCII":
        return table_of(ENCODINGS["windows-1252"])
    if encoding.name in _MOVED_IN_EBCDIC:
        moves = str.maketrans(_MOVED_IN_EBCDIC["IBM037"], _MOVED_IN_EBCDIC[encoding.name])
        return bytes(range(256)).decode("cp037").translate(moves)
    if encoding.name in _OVERLAYS:
        base, runs = _OVERLAYS[encoding.name]
        table = table_of(ENCODINGS[base])
        for first, run in runs.items():
            table = table[:first] + run + table[first + len(run) :]
        return table
    characters = list(bytes(range(256)).decode(encoding.codec, "replace").replace(REPLACEMENT, _UNDEFINED))
    if encoding.in_browsers:
        for control in range(0x80, 0xA0):
            if characters[control] == _UNDEFINED:
                characters[control] = chr(control)
    for byte, character in _BROWSER_DEPARTURES.get(encoding.name, {}).items():
        characters[byte] = character
    return "".join(characters)
