"""The seven-bit ISO-2022 encodings, in which escape sequences switch between character sets."""

import codecs
import re
from collections.abc import Callable
from functools import partial

from unbake._encodings.codecs import planes
from unbake._encodings.codecs.base import REPLACEMENT, Decoder, codec_info, encode_each

_SHIFT_OUT, _SHIFT_IN = b"\x0e", b"\x0f"


def japanese(name: str) -> codecs.CodecInfo:
    def encode(text: str, errors: str) -> bytes:
        encoder = _JapaneseEncoder()
        return encode_each(name, encoder.code_of, text, errors) + encoder.switch_to(b"(B")

    return codec_info(name, _JapaneseDecoder, encode)


def korean(name: str) -> codecs.CodecInfo:
    return codec_info(
        name, partial(_ShiftDecoder, b"C"), lambda text, errors: text.encode("iso2022_kr", errors)
    )


def chinese(name: str) -> codecs.CodecInfo:
    def encode(text: str, errors: str) -> bytes:
        encoder = _ChineseEncoder()
        return encode_each(name, encoder.code_of, text, errors) + encoder.shift_in()

    return codec_info(name, partial(_ShiftDecoder, b"A"), encode)


_ASCII, _ROMAN, _KATAKANA, _KANJI = range(4)
_JAPANESE_MODES = {b"(B": _ASCII, b"(J": _ROMAN, b"(I": _KATAKANA, b"$@": _KANJI, b"$B": _KANJI}
_JAPANESE_ESCAPE = rb"\x1b(?P<escape>\([BJI]|\$[@B])|(?P<cut>\x1b[($]?\Z)"
_LATIN_TOKEN = re.compile(rb"(?s)(?P<text>[^\x0e\x0f\x1b\x80-\xff]++)|" + _JAPANESE_ESCAPE + rb"|.")
_KANJI_RUN = re.compile(rb"\x1b\$B((?:[!-~]{2})++)\x1b\(B")
_LATIN = rb"[^\x0e\x0f\x1b\x80-\xff]++"
# Most of a sound page is one such stretch. Taking it whole is five times as fast as a token for each escape.
_STRETCH = re.compile(rb"%b(?:\x1b\$B(?:[!-~]{2})++\x1b\(B%b)+" % (_LATIN, _LATIN))
_JAPANESE_TOKENS = {
    _ASCII: _LATIN_TOKEN,
    _ROMAN: _LATIN_TOKEN,
    _KATAKANA: re.compile(rb"(?s)(?P<text>[!-_]++)|" + _JAPANESE_ESCAPE + rb"|."),
    _KANJI: re.compile(
        rb"(?s)(?P<text>(?:[!-~]{2})++)|(?P<half>[!-~]\Z)|" + _JAPANESE_ESCAPE + rb"|[!-~][^\x1b]|."
    ),
}
_JAPANESE_LETTERS = {
    _ROMAN: {ord("\\"): "¥", ord("~"): "‾"},
    _KATAKANA: {byte: chr(0xFF61 - 0x21 + byte) for byte in range(0x21, 0x60)},
}


class _JapaneseDecoder(Decoder):
    """https://encoding.spec.whatwg.org/#iso-2022-jp-decoder"""

    _mode = _ASCII
    _after_escape = False

    def read(self, data: bytes, final: bool) -> tuple[str, int]:
        parts, position = [], 0
        while token := _JAPANESE_TOKENS[self._mode].match(data, position):
            kind = token.lastgroup
            is_quick = self._mode == _ASCII and self.errors == "replace"
            if is_quick and (stretch := _STRETCH.match(data, position)):
                pieces, look_up = _KANJI_RUN.split(stretch[0]), planes.jis0208().look_up
                parts += [look_up(each) if place % 2 else each.decode() for place, each in enumerate(pieces)]
                position, self._after_escape = stretch.end(), False
                continue
            if kind in ("cut", "half") and not final:
                break
            start, position = token.span()
            if kind == "escape":
                self._mode = _JAPANESE_MODES[token["escape"]]
                if self._after_escape:  # two escapes in a row could hide markup from a filter
                    parts.append(self.bad(data, start, position))
            elif kind != "text":
                if kind == "cut":
                    position = start + 1
                parts.append(self.bad(data, start, position))
            elif self._mode == _KANJI:
                parts.append(planes.jis0208().read(self, data, start, position))
            elif self._mode == _ASCII:
                parts.append(token[0].decode())
            else:
                parts.append(token[0].decode().translate(_JAPANESE_LETTERS[self._mode]))
            self._after_escape = kind == "escape"
        return "".join(parts), position

    def getstate(self) -> tuple[bytes, int]:
        return self.buffer, 2 * self._mode + self._after_escape

    def setstate(self, state: tuple[bytes, int]) -> None:
        self.buffer, flags = state
        self._mode, self._after_escape = flags // 2, bool(flags % 2)

    def reset(self) -> None:
        self.setstate((b"", 0))


class _JapaneseEncoder:
    def __init__(self) -> None:
        self._escape = b"(B"

    def code_of(self, character: str) -> bytes | None:
        if character in "\x0e\x0f\x1b":
            return None
        if character.isascii():
            return self.switch_to(b"(B") + character.encode()
        if code := planes.jis0208().codes.get(character):
            return self.switch_to(b"$B") + code
        for escape in (b"(J", b"(I"):
            for byte, letter in _JAPANESE_LETTERS[_JAPANESE_MODES[escape]].items():
                if letter == character:
                    return self.switch_to(escape) + bytes([byte])
        return None

    def switch_to(self, escape: bytes) -> bytes:
        previous, self._escape = self._escape, escape
        return b"" if escape == previous else b"\x1b" + escape


# By the last byte of the escape sequence that names them: RFC 1557 (Korean) and RFC 1922 (Chinese).
_PLANES: dict[bytes, Callable[[], planes.Plane]] = {
    b"A": planes.gb2312,
    b"C": planes.ksx1001,
    **{bytes([ord("G") + plane - 1]): partial(planes.cns11643, plane) for plane in range(1, 8)},
}
_SHIFT_CONTROLS = (
    rb"|(?P<shift>[\x0e\x0f])|\x1b\$\)(?P<main>[ACG])|(?P<second>\x1b\$\*H)|\x1b\$\+(?P<third>[I-M])"
    rb"|(?P<single>\x1b[NO][!-~]{2})|(?P<cut>(?:\x1b(?:\$[)*+]?|[NO][!-~]?)?|[!-~])\Z)|[\x00-\xff]"
)
_UNSHIFTED_TOKEN = re.compile(rb"(?P<ascii>[^\x0e\x0f\x1b\x80-\xff]++)" + _SHIFT_CONTROLS)
_SHIFTED_TOKEN = re.compile(
    rb"(?P<pairs>(?:[!-~]{2})++)|(?P<ascii>[^\x0e\x0f\x1b!-~\x80-\xff]++)" + _SHIFT_CONTROLS
)


class _ShiftDecoder(Decoder):
    """SO and SI shift between ASCII and the main set. ESC N and ESC O take one character from two others."""

    _shifted: bool
    _main_set: bytes
    _third_set: bytes

    def __init__(self, default_set: bytes, errors: str) -> None:
        super().__init__(errors)
        self._default_set = default_set
        self.reset()

    def read(self, data: bytes, final: bool) -> tuple[str, int]:
        parts, position = [], 0
        while token := (_SHIFTED_TOKEN if self._shifted else _UNSHIFTED_TOKEN).match(data, position):
            kind = token.lastgroup
            if kind == "cut" and not final:
                break
            start, position = token.span()
            if kind == "ascii":
                parts.append(token[0].decode())
                if b"\n" in token[0]:  # every line starts in ASCII, so a lost SI spoils only one
                    self._shifted = False
            elif kind == "pairs":
                parts.append(_PLANES[self._main_set]().read(self, data, start, position))
            elif kind == "shift":
                self._shifted = token[0] == _SHIFT_OUT
            elif kind == "main":
                self._main_set = token["main"]
            elif kind == "third":
                self._third_set = token["third"]
            elif kind == "single":
                plane = _PLANES[b"H" if token[0].startswith(b"\x1bN") else self._third_set]()
                character = plane.look_up(token[0][2:])
                parts.append(self.bad(data, start, position) if character == REPLACEMENT else character)
            elif kind != "second":  # the second set has only one choice
                parts.append(self.bad(data, start, position))
        return "".join(parts), position

    def getstate(self) -> tuple[bytes, int]:
        return self.buffer, int.from_bytes(self._main_set + self._third_set + bytes([self._shifted]))

    def setstate(self, state: tuple[bytes, int]) -> None:
        self.buffer, flags = state[0], state[1].to_bytes(3)
        # Python's text files start from state 0.
        self._main_set, self._third_set = (flags[:1], flags[1:2]) if state[1] else (self._default_set, b"I")
        self._shifted = bool(flags[2])

    def reset(self) -> None:
        self.setstate((b"", 0))


class _ChineseEncoder:
    def __init__(self) -> None:
        self._shifted = False
        self._main_set = b""
        self._has_second_set = False

    def code_of(self, character: str) -> bytes | None:
        if character in "\x0e\x0f\x1b":
            return None
        if character.isascii():
            if character == "\n":  # each line must name its character sets again
                self._main_set, self._has_second_set = b"", False
            return self.shift_in() + character.encode()
        for name in (self._main_set or b"A", b"A", b"G"):
            if code := _PLANES[name]().codes.get(character):
                return self._shift_out(name) + code
        if code := _PLANES[b"H"]().codes.get(character):
            designation = b"" if self._has_second_set else b"\x1b$*H"
            self._has_second_set = True
            return designation + b"\x1bN" + code
        return None

    def shift_in(self) -> bytes:
        was_shifted, self._shifted = self._shifted, False
        return _SHIFT_IN if was_shifted else b""

    def _shift_out(self, name: bytes) -> bytes:
        controls = b"" if name == self._main_set else self.shift_in() + b"\x1b$)" + name
        controls += b"" if self._shifted else _SHIFT_OUT
        self._main_set, self._shifted = name, True
        return controls
