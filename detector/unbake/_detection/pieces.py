"""Detection for a body that arrives in pieces."""

import codecs
import re
from collections import Counter
from collections.abc import Iterable
from functools import partial

from unbake._detection.precedence import Body, as_bytes, detect
from unbake._detection.result import Detection
from unbake._detection.site_memory import SiteMemory

FIRST_CHECK = 4096  # bytes. Checks come at fixed sizes, so that the chunking cannot matter
KEPT_WHOLE = 1 << 20  # bytes. Past this, a block is kept only if it adds evidence
BLOCK = 4096  # bytes
BLOCKS_PER_BYTE_VALUE = 4  # so at most 2 MiB more are kept

_NO_EVIDENCE = bytes(byte for byte in range(0x80) if byte not in b"\x0e\x1b")
_HEAD_TAG = re.compile(rb"<(?:html|head|meta|title|script|style|link|!--)", re.IGNORECASE)
_HIDDEN_EDGE = re.compile(rb"<!--|-->|</?(?:script|style)", re.IGNORECASE)
_LAST_BREAK = re.compile(rb".*[\0- ]", re.DOTALL)  # no character of several bytes holds one of these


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
        self._pending = bytearray()
        self._next_check = FIRST_CHECK
        self._blocks_by_byte: Counter[int] = Counter()
        self._dropped_edge = b""
        self._done = False
        self._result: Detection | None = None

    @property
    def done(self) -> bool:
        return self._done

    def feed(self, chunk: Body) -> None:
        if self._result is not None:
            raise ValueError("this Detector is closed: make a new one for each body")
        rest = memoryview(as_bytes(chunk))
        while rest and not self._done:
            is_whole = self._next_check <= KEPT_WHOLE
            buffer, size = (self._kept, self._next_check) if is_whole else (self._pending, BLOCK)
            room = size - len(buffer)
            buffer += rest[:room]
            rest = rest[room:]
            if len(buffer) == size:
                self._check_if_done() if is_whole else self._keep_or_drop_block()
        if not self._done and len(self._kept) < FIRST_CHECK:
            self._done = self._kept.startswith(codecs.BOM_UTF8)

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

    def _check_if_done(self) -> None:
        from unbake._web.declarations import head_is_over  # slow to import

        start = bytes(self._kept)
        found = self._detect(start)
        may_yet_declare = found.method != "bom" and _HEAD_TAG.search(start) and not head_is_over(start)
        self._done = found._is_settled and not may_yet_declare
        self._next_check *= 2

    def _keep_or_drop_block(self) -> None:
        """Keep the pending block only if it has a byte value of which few blocks have been kept."""
        up_to_break = _LAST_BREAK.match(self._pending)
        size = up_to_break.end() if up_to_break else BLOCK
        block = bytes(self._pending[:size])
        del self._pending[:size]
        evidence = set(block.translate(None, _NO_EVIDENCE))
        if any(self._blocks_by_byte[byte] < BLOCKS_PER_BYTE_VALUE for byte in evidence):
            self._blocks_by_byte.update(evidence)
            self._kept += self._dropped_edge + block
            self._dropped_edge = b""
        elif edges := _HIDDEN_EDGE.findall(block):
            # What follows must still be known to lie inside a script, or outside it.
            self._dropped_edge = b"--></script></style>" + edges[-1] + b">"
