"""Text from a stream of unknown encoding, given out as soon as it is sure."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator

from unbake._detection.pieces import BLOCK, Detector
from unbake._detection.precedence import SURE
from unbake._detection.result import Detection
from unbake._encodings.table import ASCII_BYTES, ENCODINGS
from unbake._text.decode import codec_for_the_rest, text_encoding

MOST_HELD = 64 * 1024  # bytes. A reader waits no longer than this: the best answer is taken, sure or not
SHORT = 256  # bytes. Fewer cannot tell UTF-16 from UTF-32, or from text with NUL bytes
MIN_VARIETY = 8  # non-ASCII byte values. A "©" in the head says little about the rest of a page

# An opening that UTF-16 and EBCDIC (whose space is "@") hardly ever have: a word, 16 letters, JSON or a tag.
_PLAIN = rb"[\t\n\r -?A-~]"
_PLAIN_OPENING = re.compile(rb'%b{1,15}[\n ]|%b{16}|\{"|<[!/A-Za-z]{1,14}>' % (_PLAIN, _PLAIN))
_UNDECIDED_OPENING = re.compile(rb"%b*\Z" % _PLAIN)
_WIDE_BOM = re.compile(rb"(?s)\xff\xfe..|\xfe\xff|\0\0\xfe\xff")
_CONTROL = re.compile(rb"[\0-\x08\x10-\x1a\x1c-\x1f]")
# What starts a shift in ISO-2022 and in HZ.
_SHIFTS = (b"\x1b$", b"\x1b(", b"~{")
_NEXT_UTF8_CHARACTER = re.compile(
    rb"[\0-\x7f]*+(?:[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})[\x80-\xbf]"
)


class StreamDecoder:
    """Decodes a stream whose reader cannot wait for the end.

    Byte values that have been decoded before pass at once. A new byte value may be all that tells
    windows-1253 from ISO-8859-7, so the bytes from there on are held back. The detector is asked at
    checkpoints, such as line ends, and the held bytes are given out once it is sure. Checkpoints depend
    on the bytes alone, so any chunking gives the same text.
    """

    def __init__(
        self,
        detector: Detector,
        *,
        is_utf8: bool = False,
        is_page: bool = False,
        errors: str = "replace",
        on_close: Callable[[Detection], object] | None = None,
    ) -> None:
        """With `is_utf8`, nothing is held. `on_close` is told the detector's last answer.

        With `is_page`, it waits for MIN_VARIETY byte values. A chat or a log must not be kept waiting so.
        """
        self._is_page = is_page
        self._on_close = on_close
        self._detector = detector
        self._errors = errors
        self._encoding = "UTF-8" if is_utf8 else "US-ASCII"
        self._decoder = codecs.getincrementaldecoder("utf-8-sig" if is_utf8 else "ascii")("replace")
        self._is_final = is_utf8  # The encoding can no longer change.
        self._is_opening = True  # Nothing has been given out yet, so even ASCII bytes may be UTF-16.
        self._is_holding = True
        self._known = ASCII_BYTES  # the byte values that have been given out
        self._shifts: list[bytes] = list(_SHIFTS)  # the shifts that would start a hold
        self._waiting = bytearray()
        # Offsets in `_waiting`: the end of what the detector has seen, and where to look for checkpoints.
        self._fed = self._utf8_end = self._next_line_check = 0

    def decode_all(self, chunks: Iterable[bytes]) -> Iterator[str]:
        yield from filter(None, map(self.feed, chunks))
        if text := self.close():
            yield text

    def feed(self, chunk: bytes) -> str:
        # A large chunk is cut up, since each hold searches all the bytes that are waiting.
        return "".join(self._take(chunk[at : at + MOST_HELD]) for at in range(0, len(chunk), MOST_HELD))

    def _take(self, chunk: bytes) -> str:
        self._waiting += chunk
        if self._is_opening and not self._is_final:
            if _PLAIN_OPENING.match(self._waiting):
                self._is_opening = self._is_holding = False
            elif _UNDECIDED_OPENING.match(self._waiting):
                return ""
        parts = []
        while not self._is_final:
            if not self._is_holding:
                parts.append(self._pass_known())
            if not self._is_holding or (end := self._wait_until_sure()) is None:
                return "".join(parts)
            parts.append(self._release(end))
        return "".join(parts) + self._release(len(self._waiting))

    def close(self) -> str:
        self._feed_detector(len(self._waiting))
        found = self._detector.close()
        if self._on_close:
            self._on_close(found)
        if self._is_holding and not self._is_final:
            self._adopt(found, len(self._waiting))
        return self._release(len(self._waiting)) + self._decoder.decode(b"", True)

    def _pass_known(self) -> str:
        """Give out the text before the first new byte value or shift, and start holding there."""
        waiting = self._waiting
        unseen = [bytes(waiting.translate(None, self._known)[:1]), *self._shifts]
        start = min((at for each in unseen if each and (at := waiting.find(each)) >= 0), default=None)
        if start is None:
            may_shift = any(waiting.endswith(shift[:1]) for shift in self._shifts)
            return self._release(len(waiting) - may_shift)
        text = self._release(start)
        # The new byte may be the second byte of a character.
        first_bytes = self._decoder.getstate()[0]
        self._waiting[:0] = first_bytes
        self._fed, self._utf8_end, self._next_line_check = len(first_bytes), 0, len(first_bytes)
        self._is_holding = True
        return text

    def _wait_until_sure(self) -> int | None:
        """The offset at which the hold ends, or None if more must come."""
        while checkpoint := self._next_checkpoint():
            end, required = checkpoint
            self._feed_detector(end)
            found = self._detector._result_so_far()
            if end >= MOST_HELD or (required in (None, found.encoding) and self._is_sure(found, end)):
                self._adopt(found, end)
                return end
        return None

    def _next_checkpoint(self) -> tuple[int, str | None] | None:
        """The offset at which to ask the detector next, and the only answer that counts there, if any."""
        waiting, start = self._waiting, self._next_line_check
        if self._is_opening and not self._fed and (bom := _WIDE_BOM.match(waiting)):
            return bom.end(), None
        end = waiting.find(b"\n", start, start + BLOCK) + 1 or start + BLOCK
        if character := _NEXT_UTF8_CHARACTER.match(waiting, self._utf8_end, min(end, SHORT)):
            self._utf8_end = character.end()
            return character.end(), "UTF-8"
        if end > len(waiting):
            return None
        # The steps grow, so that the detector's total work stays linear in the bytes held.
        self._next_line_check = min(end + end // 4 * (end > SHORT), MOST_HELD)
        return end, None

    def _is_sure(self, found: Detection, end: int) -> bool:
        if found.method == "bom" or self._detector.done:
            return True
        if self._is_opening and end < SHORT and _CONTROL.search(self._waiting, 0, end):
            return False
        if ENCODINGS[text_encoding(found)].family != "escape" and self._waiting.find(b"\x1b$", 0, end) >= 0:
            # ISO-2022-KR starts with ESC $ ) C, and may look like ASCII for many lines after that.
            return False
        variety = len(set(self._waiting[:end].translate(None, ASCII_BYTES)))
        is_hasty = variety < MIN_VARIETY and found.encoding not in (self._encoding, found.declared)
        return found.confidence >= SURE and not (is_hasty and self._is_page)

    def _adopt(self, found: Detection, end: int) -> None:
        """End the hold, and decode in this encoding from now on."""
        encoding, held = text_encoding(found), bytes(self._waiting[:end])
        keeps_state = found.method == "bom" or not ENCODINGS[encoding].keeps_ascii
        self._is_final = keeps_state or self._detector.done
        self._decoder = codecs.getincrementaldecoder(codec_for_the_rest(found))(self._errors)
        self._encoding = encoding
        self._known += bytes(set(held.translate(None, self._known)))
        self._shifts = [shift for shift in self._shifts if shift not in held and held.isascii()]
        self._is_opening = self._is_holding = False

    def _feed_detector(self, end: int) -> None:
        if end > self._fed:
            self._detector.feed(self._waiting[self._fed : end])
            self._fed = end

    def _release(self, end: int) -> str:
        self._feed_detector(end)
        text = self._decoder.decode(bytes(self._waiting[:end]))
        del self._waiting[:end]
        self._fed = 0
        return text
