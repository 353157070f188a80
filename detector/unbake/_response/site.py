"""What a plan is told of a response's site: the user's choices, the site's record and the referring page."""

from collections import Counter
from collections.abc import Mapping
from typing import Literal, NamedTuple

from unbake._detection.priors import NOTHING_KNOWN, Hints

Mode = Literal["observe", "fill", "repair", "mend"]
LEAVE = "leave"
NO_LABEL = ""
_MAX_PAGES = 16  # in a record. After this many, a site that has changed its encoding is followed.


class RecordEntry(NamedTuple):
    """What one page adds to its site's record."""

    declared: str | None  # the server's label, or NO_LABEL. None in a record from an older database
    encoding: str | None  # of its template. None for a quiet page, which cannot speak for itself


class Record:
    """How a site's last pages read, by what the server declared for them. It is immutable."""

    def __init__(self, pages: Mapping[str, RecordEntry]) -> None:
        self.pages = pages
        self.entries = frozenset(pages.values())
        self.counts = dict(Counter(entry.encoding for entry in pages.values() if entry.encoding))

    def with_page(self, page: str, entry: RecordEntry) -> "Record":
        # Quiet pages share one place, so that twenty ASCII pages do not push out a Russian one.
        key = page if entry.encoding else f"quiet {entry.declared}"
        if self.pages.get(key) == entry:
            return self
        return Record(dict([*{**self.pages, key: entry}.items()][-_MAX_PAGES:]))

    def readings_under(self, label: str) -> set[str | None]:
        return {entry.encoding for entry in self.entries if entry.declared == label}

    def stands_for(self, label: str) -> str | None:
        """The encoding of the pages that had this label, if they agree. For NO_LABEL, of all pages."""
        if label:
            encodings = {encoding for encoding in self.readings_under(label) if encoding}
        else:
            encodings = {read or said for said, read in self.entries if said is not None} - {NO_LABEL}
        return encodings.pop() if len(encodings) == 1 and encodings <= self.counts.keys() else None


class Parent(NamedTuple):
    """How a browser reads a page. The page's frames, scripts and styles inherit that."""

    encoding: str | None  # None where the browser guesses, or we did not see the page
    may_be_declared: bool  # by its author. False for a label of ours, and for the browser's guess
    has_frames: bool = False  # known only where we labelled it


class SiteContext(NamedTuple):
    mode: Mode
    min_confidence: float
    hints: Hints = NOTHING_KNOWN
    record: Record = Record({})
    parent: Parent | None = None  # the page that the Referer names
    pin: str | None = None  # an encoding, or LEAVE
    pin_pattern: str = ""
    has_changed_labels: bool = False  # a cache may hold labels of ours for this site
    to_utf8: bool = False  # the user wants all text delivered as UTF-8
    reports_decision: bool = False  # in Unbake-Decision, so the headers wait even for a page that looks sound

    @property
    def parent_encoding(self) -> str | None:
        return self.parent.encoding if self.parent else None
