"""The text responses of a web archive, as `unbake warc` finds them."""

import os
import warnings
from collections.abc import Callable, Iterator

from unbake._extras import needs_extra

with needs_extra("warc"):
    from unbake._warc import storage, wacz
    from unbake._warc.archive import Archive
    from unbake._warc.captures import Capture, capture_of
    from unbake._warc.responses import BrokenRecordError, text_response

__all__ = ["Capture", "read"]


def read(
    archive: str | os.PathLike[str], *, on_damage: Callable[[str], object] = warnings.warn
) -> Iterator[Capture]:
    """Each text response in a WARC, WACZ or ARC file, given as a path or an fsspec URL.

    A broken record is passed over, after `on_damage` is called with a message. A file that is no archive
    raises ValueError.
    """
    name = os.fspath(archive)
    with storage.local_file(name) as path:
        for part, member in wacz.parts_of(path):
            with Archive.open(part) as opened:
                for item, _span in opened.read(0, opened.size):
                    try:
                        response = text_response(item)
                    except BrokenRecordError as error:
                        on_damage(f"{name}: {error.message(member)}")
                        continue
                    if response and (capture := capture_of(response, name, member)):
                        yield capture
