"""Corrections for revisit records, which have their own headers and refer to a payload by its digest.

The payload may be anywhere, so archives are read once for their revisits and, if they have any, again for
the payloads.
"""

import contextlib
import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from unbake._warc import wacz
from unbake._warc.archive import Archive, NotAnArchiveError, Record, url_in
from unbake._warc.correction import Correction, correction_for, planned
from unbake._warc.responses import BrokenRecordError, HttpHead, http_head, text_response
from unbake._web import media_types


class Revisit(NamedTuple):
    """All that a revisit's correction depends on."""

    digest: str
    original_url: str
    http_head: bytes
    status: int | None

    @classmethod
    def of(cls, record: Record, http: HttpHead) -> "Revisit":
        url = url_in(record.fields, "warc-refers-to-target-uri") or record.url
        return cls(record.fields.get("warc-payload-digest", ""), url, http.data, http.status)


Corrections = Mapping[Revisit, Correction]


def corrections_for(
    paths: Sequence[Path], min_confidence: float, each: Callable[..., Iterable[Any]] = map
) -> list[Corrections]:
    """For each archive, what its revisits need. `each` is a `map`, perhaps a pool's."""
    revisits: list[set[Revisit]] = list(each(_revisits_in, paths))
    by_digest = defaultdict(list)
    for revisit in set(itertools.chain.from_iterable(revisits)):
        by_digest[revisit.digest].append(revisit)
    found: dict[Revisit, Correction] = {}
    if by_digest:
        search = functools.partial(_corrections_in, by_digest=by_digest, min_confidence=min_confidence)
        for revisit, correction in itertools.chain.from_iterable(each(search, paths)):
            if correction.payload_digest or revisit not in found:
                found[revisit] = correction
    return [{revisit: found[revisit] for revisit in own if revisit in found} for own in revisits]


def _revisits_in(path: Path) -> set[Revisit]:
    found = set()
    for record in _records(path):
        if record.kind == "revisit" and "warc-payload-digest" in record.fields:
            http = http_head(record)
            essence = media_types.parse(http.fields.get("content-type")).essence
            if essence is None or media_types.is_text(essence):
                found.add(Revisit.of(record, http))
    return found


def _corrections_in(
    path: Path, by_digest: Mapping[str, list[Revisit]], min_confidence: float
) -> list[tuple[Revisit, Correction]]:
    found = []
    for record in _records(path):
        revisits = by_digest.get(record.fields.get("warc-payload-digest", ""))
        with contextlib.suppress(BrokenRecordError):
            if not revisits or not (response := text_response(record)):
                continue
            own = correction_for(response, min_confidence)
            new_digest = own.payload_digest if own else None
            for revisit in revisits:
                if revisit.http_head:
                    needed = planned(revisit.http_head, revisit.status, response, min_confidence)
                else:  # The revisit uses the original's headers too.
                    needed = Correction(b"", None, new_digest) if new_digest else None
                # A revisit can refer to the new payload only if it names the URL of this record.
                offered = (None, new_digest) if revisit.original_url == record.url else (None,)
                if needed and needed.payload_digest in offered:
                    found.append((revisit, needed._replace(payload=None)))
    return found


def _records(path: Path) -> Iterator[Record]:
    """An archive that cannot be read is skipped here. The scan reports it."""
    with contextlib.suppress(OSError, NotAnArchiveError):
        for part, _member in wacz.parts_of(path):
            with contextlib.suppress(NotAnArchiveError), Archive.open(part) as archive:
                yield from archive.records()
