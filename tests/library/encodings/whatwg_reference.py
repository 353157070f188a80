"""The Encoding Standard's decoders, a character at a time and straight from its indexes."""

from bisect import bisect_right

BAD = "\ufffd"
BIG5_TWO_CHARACTERS = {1133: "Ê\u0304", 1135: "Ê\u030c", 1164: "ê\u0304", 1166: "ê\u030c"}


class Reference:
    def __init__(self, indexes):
        self.indexes = indexes

    def decode(self, data, encoding):
        if encoding == "ISO-2022-JP":
            return "".join(self.iso_2022_jp(data))
        name = {"GBK": "gb18030", "ISO-8859-8-I": "iso-8859-8"}.get(encoding, encoding.lower())
        step = getattr(self, name.replace("-", "_"), None)
        text, at = "", 0
        while at < len(data):
            if data[at] < 0x80:
                character, length = chr(data[at]), 1
            elif step:
                character, length = step(*data[at : at + 4], *[None] * (at + 4 - len(data)))
            else:
                character, length = self.index(name, data[at] - 0x80), 1
            text += character or BAD
            at += length
        return text

    def index(self, name, pointer):
        table = self.indexes[name]
        return (
            chr(table[pointer]) if pointer is not None and pointer < len(table) and table[pointer] else None
        )

    @staticmethod
    def pair(character, trail, length=2):
        return (character, length) if character or trail >= 0x80 else (None, length - 1)

    def big5(self, lead, trail, *_):
        if not 0x81 <= lead <= 0xFE or trail is None:
            return None, 1
        pointer = None
        if 0x40 <= trail <= 0x7E or 0xA1 <= trail <= 0xFE:
            pointer = (lead - 0x81) * 157 + trail - (0x40 if trail < 0x7F else 0x62)
        return self.pair(BIG5_TWO_CHARACTERS.get(pointer) or self.index("big5", pointer), trail)

    def euc_kr(self, lead, trail, *_):
        if not 0x81 <= lead <= 0xFE or trail is None:
            return None, 1
        pointer = (lead - 0x81) * 190 + trail - 0x41 if 0x41 <= trail <= 0xFE else None
        return self.pair(self.index("euc-kr", pointer), trail)

    def shift_jis(self, lead, trail, *_):
        if lead == 0x80:
            return "\x80", 1
        if 0xA1 <= lead <= 0xDF:
            return chr(0xFF61 - 0xA1 + lead), 1
        if lead == 0xA0 or lead > 0xFC or trail is None:
            return None, 1
        pointer = None
        if 0x40 <= trail <= 0xFC and trail != 0x7F:
            pointer = (
                (lead - (0x81 if lead < 0xA0 else 0xC1)) * 188 + trail - (0x40 if trail < 0x7F else 0x41)
            )
            if 8836 <= pointer <= 10715:
                return chr(0xE000 - 8836 + pointer), 2
        return self.pair(self.index("jis0208", pointer), trail)

    def euc_jp(self, lead, trail, third, _):
        if not (lead in (0x8E, 0x8F) or 0xA1 <= lead <= 0xFE) or trail is None:
            return None, 1
        if lead == 0x8E and 0xA1 <= trail <= 0xDF:
            return chr(0xFF61 - 0xA1 + trail), 2
        index, length = "jis0208", 2
        if lead == 0x8F and 0xA1 <= trail <= 0xFE:
            if third is None:
                return None, 2
            lead, trail, index, length = trail, third, "jis0212", 3
        is_code = 0xA1 <= lead <= 0xFE and 0xA1 <= trail <= 0xFE
        return self.pair(
            self.index(index, (lead - 0xA1) * 94 + trail - 0xA1 if is_code else None), trail, length
        )

    def gb18030(self, first, second, third, fourth):
        if first == 0x80:
            return "€", 1
        if first == 0xFF or second is None:
            return None, 1
        if not 0x30 <= second <= 0x39:
            pointer = None
            if 0x40 <= second <= 0xFE and second != 0x7F:
                pointer = (first - 0x81) * 190 + second - (0x40 if second < 0x7F else 0x41)
            return self.pair(self.index("gb18030", pointer), second)
        if third is None:
            return None, 2
        if not 0x81 <= third <= 0xFE:
            return None, 1
        if fourth is None:
            return None, 3
        if not 0x30 <= fourth <= 0x39:
            return None, 1
        pointer = (((first - 0x81) * 10 + second - 0x30) * 126 + third - 0x81) * 10 + fourth - 0x30
        if 39419 < pointer < 189000 or pointer > 1237575:
            return None, 4
        if pointer == 7457:
            return "\ue7c7", 4
        ranges = self.indexes["gb18030-ranges"]
        offset, code_point = ranges[bisect_right(ranges, pointer, key=lambda row: row[0]) - 1]
        return chr(code_point + pointer - offset), 4

    def iso_2022_jp(self, data):
        modes = {b"(B": "ascii", b"(J": "roman", b"(I": "katakana", b"$@": "kanji", b"$B": "kanji"}
        mode, after_escape, at = "ascii", False, 0
        while at < len(data):
            byte = data[at]
            at += 1
            if byte == 0x1B and data[at : at + 2] in modes:
                mode = modes[data[at : at + 2]]
                at += 2
                if after_escape:
                    yield BAD
                after_escape = True
                continue
            after_escape = False
            if byte in (0x0E, 0x0F, 0x1B) or byte >= 0x80:
                yield BAD
            elif mode == "ascii":
                yield chr(byte)
            elif mode == "roman":
                yield {0x5C: "¥", 0x7E: "‾"}.get(byte, chr(byte))
            elif mode == "katakana":
                yield chr(0xFF61 - 0x21 + byte) if 0x21 <= byte <= 0x5F else BAD
            elif not 0x21 <= byte <= 0x7E or data[at : at + 1] in (b"", b"\x1b"):
                yield BAD
            else:
                pointer = (byte - 0x21) * 94 + data[at] - 0x21 if 0x21 <= data[at] <= 0x7E else None
                at += 1
                yield self.index("jis0208", pointer) or BAD
