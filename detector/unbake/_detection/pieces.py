"""Detection for a body that arrives in pieces."""

import codecs
import re
from collections.abc import Iterable
from functools import partial

from unbake._detection.precedence import as_bytes, detect
from unbake._detection.result import Detection
from unbake._detection.site_memory import SiteMemory
from unbake._encodings.decoders import Bytes

FIRST_CHECK = 4096  # bytes. Checks come at fixed sizes, so that the chunking cannot matter
KEPT_WHOLE = 1 << 20  # bytes. Past this, a block is kept only if it adds evidence
BLOCK = 4096  # bytes
BLOCKS_PER_BYTE_VALUE = 4  # so at most 2 MiB more are kept

_NO_EVIDENCE = bytes(byte for byte in range(0x80) if byte not in b"\x0e\x1b")
_HEAD_TAG = re.compile(rb"<(?:html|head|meta|title|script|style|link|!--)", re.IGNORECASE)
_HIDDEN_EDGES = (b"<!--", b"-->", b"<script", b"</script", b"<style", b"</style")
_LAST_BREAK = re.compile(rb".*[\0- ]", re.DOTALL)  # cutting at a space or control splits no CJK character


class Detector:
    """Takes a body piece by piece, in bounded memory. It has the keywords of `detect`, and gives its answer.

    `done` turns true once more bytes cannot change the answer. It stays false while a look-alike encoding
    might still show itself, as in ASCII or in windows-1252 with no euro sign.
    """

    def __init__(
        self,
        *,
        content_type: str | None = None,
        url: str | None = None,
        language: str | None = None,
        candidates: Iterable[str] | None = None,
        memory: SiteMemory | None = None,
    ) -> None:
        if not (candidates is None or isinstance(candidates, str)):
            candidates = tuple(candidates)
        self._detect = partial(
            detect, content_type=content_type, url=url, language=language, candidates=candidates
        )
        self._url = url
        self._memory = memory
        self._kept = bytearray()
        self._pending = bytearray()  # what came after the first KEPT_WHOLE bytes, and fills no block yet
        self._next_check = FIRST_CHECK
        self._kept_values = b""  # each byte value, once for each later block that was kept with it
        self._no_evidence = _NO_EVIDENCE
        self._dropped_edge = b""
        self._done = False
        self._result: Detection | None = None

    @property
    def done(self) -> bool:
        # The checks run here, so a caller who only feeds and closes pays for one detection.
        while not self._done and self._next_check <= min(len(self._kept), KEPT_WHOLE):
            if self._is_settled_by(bytes(self._kept[: self._next_check])):
                del self._kept[self._next_check :]
                self._done = True
            self._next_check *= 2
        self._done = self._done or self._kept.startswith(codecs.BOM_UTF8)
        return self._done

    def feed(self, chunk: Bytes) -> None:
        if self._result is not None:
            raise ValueError("this Detector is closed: make a new one for each body")
        chunk, room = memoryview(as_bytes(chunk)), max(0, KEPT_WHOLE - len(self._kept))
        if not self._done:
            self._kept += chunk[:room]
        while room < len(chunk) and not self.done:
            start, room = room, room + BLOCK - len(self._pending)
            self._pending += chunk[start:room]
            if len(self._pending) == BLOCK:
                self._keep_or_drop_block()

    def close(self) -> Detection:
        if self._result is None:
            self._result = self._detect(self._evidence(), memory=self._memory)
            self._done = True
            self._kept, self._pending = bytearray(), bytearray()
        return self._result

    def _result_so_far(self) -> Detection:
        """What `close` would say now. The site's memory learns only from the last answer."""
        return self._detect(self._evidence(), memory=self._memory and self._memory._copy_for(self._url))

    def _evidence(self) -> bytes:
        return b"".join((self._kept, self._dropped_edge, self._pending))

    def _is_settled_by(self, start: bytes) -> bool:
        from unbake._web.declarations import head_is_over  # slow to import

        found = self._detect(start)
        needs_whole_head = found._is_settled and found.method != "bom" and _HEAD_TAG.search(start)
        return head_is_over(start) if needs_whole_head else found._is_settled

    def _keep_or_drop_block(self) -> None:
        """Keep the pending block only if it has a byte value of which few blocks have been kept."""
        up_to_break = _LAST_BREAK.match(self._pending)
        size = up_to_break.end() if up_to_break else BLOCK
        block = bytes(self._pending[:size])
        del self._pending[:size]
        if values := bytes(set(block.translate(None, self._no_evidence))):
            self._kept_values += values
            self._no_evidence += bytes(
                value for value in values if self._kept_values.count(value) == BLOCKS_PER_BYTE_VALUE
            )
            self._kept += self._dropped_edge + block
            self._dropped_edge = b""
        elif (edge := max(_HIDDEN_EDGES, key=block.lower().rfind)) in block.lower():
            # If the dropped block opened a <script>, the next kept block must still seem to be inside one.
            self._dropped_edge = b"--></script></style>" + edge + b">"
