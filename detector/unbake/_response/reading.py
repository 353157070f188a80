"""How a response's text reads, and how much that shows. On a page, the template's text counts first."""

from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property
from itertools import islice

from unbake._detection import comparison
from unbake._detection.comparison import is_utf8, reads_alike
from unbake._detection.precedence import SURE, Examination, examine
from unbake._detection.priors import LABEL_BITS
from unbake._encodings.table import ENCODINGS
from unbake._methods.engine import load_engine
from unbake._response.exchange import SCRIPT, Exchange
from unbake._response.site import NO_LABEL, SiteContext
from unbake._web import markup
from unbake._web.content_codings import Body
from unbake._web.sniffing import sniffed_type

MAX_BODY_BYTES = 8 * 1024 * 1024  # that are examined, after inflating. Few pages pass 2 MB.
LIKELY = 0.9  # the confidence for overruling a label or a parent
BROWSER_DEFAULT = "windows-1252"  # in most locales, for a page with no label

_SEARCHED_BYTES, _SEARCHED_LINES = 128 * 1024, 200  # They bound the time spent on a page's parts.
_SAMPLED_RUNS = 3  # of a template. One short title may fit several encodings.
_MENU_RUNS = 3  # A page with fewer, such as a title and one link, has no template to tell from its text.
_PARAGRAPH_BYTES = 16  # A shorter run, such as a guest's name, is not a part of its own.
_WHY_NOT_WHOLE = {
    "end": "the body is empty",
    "limit": f"the body is past its limit of {MAX_BODY_BYTES >> 20} MiB",
    "damage": "the body is cut, or not in the content coding that its header names",
    "unarrived": "the body is too slow",
}


class Shows(IntEnum):
    """How much a body shows of the encoding that its author uses."""

    NOTHING = 0  # It is ASCII.
    A_HINT = 1  # It has a few letters, as in "© Café Müller", or several encodings fit it.
    A_PART = 2  # The text is clear, but may be pasted in: one Russian entry in an English guest book.
    ITS_OWN_TEXT = 3  # The page speaks for itself and its site. Or the text is clear, and is not a page.


class Reading:
    def __init__(self, exchange: Exchange, body: Body, context: SiteContext) -> None:
        self.exchange, self.body, self.context = exchange, body, context
        self.why_not_whole = _WHY_NOT_WHOLE[body.stop]
        self.essence = exchange.media.essence or sniffed_type(
            body.data, exchange.path, is_whole=body.stop != "unarrived"
        )
        # A program that asked for UTF-8 wants all of the text, and not the encoding of a form.
        self.has_template = self.essence == "text/html" and not context.to_utf8
        self.text, self.found = self._without_comments()
        self.label, self.ignored_label = self.found.followed_label, self.found.ignored_label
        self.declared = self.label.encoding if self.label else NO_LABEL
        self.detection = (
            self.found.detection
        )  # of the whole text, for the log. `found` may become the template's.
        self.encoding = self.detection.encoding
        self.usual = context.record.stands_for(self.declared) if self.has_template else None  # on this site
        self.is_thin = self.encoding is not None and comparison.is_thin(self.text, self.encoding)
        self.is_mixed = False  # Most of the text is in another encoding than the template.
        self.shows = self._measure()

    @property
    def confidence(self) -> float:
        return self.found.detection.confidence

    @cached_property
    def has_forms_or_frames(self) -> bool:
        """They take the page's encoding, so a wrong label harms more than the page's own text."""
        is_unseen = self.body.stop == "unarrived"  # The form may be still to come.
        return self.has_template and (is_unseen or load_engine().has_forms_or_frames(self.body.data))

    def reads_alike_in(self, other: str) -> bool:
        return self.encoding is not None and reads_alike(self.text, self.encoding, other)

    def is_partly_as_declared(self) -> bool:
        """Whether some line of the visible text is surely in the label's encoding, and not in ours."""
        ours, label = self.encoding, self.declared
        if not (ours and label) or label == ours or not all(ENCODINGS[e].keeps_ascii for e in (ours, label)):
            return False
        runs = markup.visible_runs(self.text, _SEARCHED_BYTES)
        lines = dict.fromkeys(line for run in runs for line in run.splitlines() if not line.isascii())
        if "UTF-8" in (label, ours):  # Validity alone then rules out most lines.
            lines = {line: None for line in lines if is_utf8(line) == (label == "UTF-8")}
        for line in islice(lines, _SEARCHED_LINES):
            found = examine(line + b"\n", None, self.context.hints, {label: 1, ours: 1}).detection
            fits = found.encoding and reads_alike(line, found.encoding, label)
            if fits and found.confidence >= SURE and not reads_alike(line, label, ours):
                return True
        return False

    def _examine(self, text: bytes) -> Examination:
        context, content_type = self.context, self.exchange.media.value
        counts, parent = context.record.counts, context.parent_encoding
        return examine(text, content_type, context.hints, counts, parent, sniffed_type=self.essence)

    def _without_comments(self) -> tuple[bytes, Examination]:
        """Comments are often pasted in, as a GBK licence is above a UTF-8 script."""
        data, kind = self.body.data, self.exchange.media.kind
        is_code = self.exchange.reader is SCRIPT or kind in ("script", "style")
        is_sound = is_code and (data.isascii() or (self.body.stop == "end" and is_utf8(data)))
        if is_code and not is_sound and not self.context.to_utf8:
            data = markup.without_code_comments(data, is_style=kind == "style")
        found = self._examine(data)
        is_guessed = self.has_template and not found.followed_label
        if not is_guessed or (page := load_engine().with_blank_comments(data)) == data:
            return data, found
        # Russian comments may still tell that the page's one "©" is in windows-1251.
        own = self._examine(page)
        encodings = own.detection.encoding or "UTF-8", found.detection.encoding or "UTF-8"
        return (page, own) if own.is_ascii or not reads_alike(page, *encodings) else (data, found)

    def _measure(self) -> Shows:
        if self.encoding is None or self.found.is_ascii:
            return Shows.NOTHING
        is_sound_utf8 = self.declared == self.found.sure_encoding == "UTF-8" and self.found.may_be_utf8
        if is_sound_utf8 and self.usual in (None, "UTF-8"):  # Most of today's web: nothing is in doubt.
            return Shows.ITS_OWN_TEXT
        # "’" and "»" are the same in many code pages. Six of them can still refute a label.
        has_few = comparison.has_few_characters(self.text, self.encoding)
        if self.is_thin and (has_few or not self.label):
            return Shows.A_HINT
        # A page that reads as its site's other pages do gets their encoding, wherever its text stands.
        is_own = not self.has_template or self.encoding == self.usual or self._find_own_text(self.encoding)
        if self.confidence < LIKELY or (self.is_mixed and comparison.is_thin(self.text, self.encoding)):
            return Shows.A_HINT
        return Shows.ITS_OWN_TEXT if is_own and not has_few else Shows.A_PART

    def _find_own_text(self, encoding: str) -> bool:
        """Whether the site wrote the text. If its template has another encoding, we switch to that."""
        page, row, rivals = self.text[:_SEARCHED_BYTES], ENCODINGS[encoding], []
        if not row.keeps_ascii:
            page, encoding = page.decode(row.codec, "replace").encode(errors="replace"), "UTF-8"
        elif encoding != self.declared:
            # "Next »" is the same in windows-1251 and windows-1252, so it speaks for neither.
            others = (self.declared, BROWSER_DEFAULT)
            rivals = [name for name in others if name and not self.reads_alike_in(name)]

        def tells(run: bytes) -> bool:
            return not run.isascii() and not any(reads_alike(run, encoding, rival) for rival in rivals)

        def runs() -> Iterator[bytes]:
            return (run for run in markup.visible_runs(page, len(page)) if run.strip() != title)

        title = markup.title(page)
        template = list(islice(filter(tells, markup.template_runs(page)), _SAMPLED_RUNS))
        is_own = tells(title) or len(template) > 1  # One link may be a guest's name.
        if not is_own or self.is_thin:
            told = list(islice(filter(tells, runs()), 1))
            paragraphs = islice((run for run in runs() if len(run) >= _PARAGRAPH_BYTES and tells(run)), 2)
            is_own = is_own or len(list(paragraphs)) == 2 or (bool(told) and all(map(tells, runs())))
            if len(list(islice(markup.template_runs(page), _MENU_RUNS))) < _MENU_RUNS:
                template = template or told  # With no menu, the first text stands in for the template.
            else:  # German paragraphs under an ASCII menu are the site's own, unless its record differs.
                is_own = is_own and self.context.record.readings_under(self.declared) <= {encoding}
            is_own = is_own and not self.is_partly_as_declared()
        if template and row.keeps_ascii:
            self._read_template(b"\n".join([*template, b""]), encoding)
        return is_own

    def _read_template(self, template: bytes, of_most_text: str) -> None:
        """Switch to the template's encoding, as for Shift_JIS menus around a long post in UTF-8."""
        names = (self.usual, of_most_text, self.declared)
        fitting = [name for name in names if name and not comparison.error_share(template, name)]
        # The first that decodes it without error is given as a label, so only clear text overrules it.
        hints = self.context.hints.favouring((name, LABEL_BITS) for name in fitting)
        found = examine(template, f"text/plain; charset={fitting[0]}" if fitting else None, hints, {})
        own = found.detection.encoding
        if own and ENCODINGS[own].keeps_ascii and not reads_alike(template, own, of_most_text):
            self.text, self.found, self.encoding, self.is_mixed = template, found, own, True
