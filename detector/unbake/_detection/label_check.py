"""Checks a response's labels against its bytes. A label stands unless the visible text refutes it."""

from functools import lru_cache
from typing import TYPE_CHECKING

from unbake._detection import comparison, priors
from unbake._detection.comparison import LONG_SAMPLE, SHORT_SAMPLE
from unbake._detection.confidence import PLAIN, probabilities
from unbake._detection.from_bytes import detect_bytes
from unbake._detection.priors import Hints
from unbake._detection.result import Detection
from unbake._encodings.table import ASCII_BYTES, ENCODINGS
from unbake._methods.engine import Survey, load_engine
from unbake._methods.model import BIT, load_model
from unbake._web.markup import preview_text, without_hidden_text

if TYPE_CHECKING:
    from unbake._web.declarations import Declaration

# A label loses below this probability. It is low, since overruling a true label is the worse fault.
REFUTED = 0.1
MAX_ERROR_SHARE = 1 / 16  # of the non-ASCII characters: a label that loses more of them does not fit
UTF8_CHARACTERS_PER_ERROR = 2  # with more, a UTF-8 label stands: legacy text is seldom that valid by chance
# A code chart (E0 E1 E2 …) rises by 1 to 3 at most of its non-ASCII bytes. Text does so at one in ten.
MIN_CHART_RISES, CHART_SHARE = 6, 0.6

_CONFIRMED_MARGIN = priors.LABEL_BITS * BIT  # at least, for a label that the bytes agree with
_DOUBTED_MARGIN = 1 * BIT  # a confidence of 0.67, for a label that the bytes doubt but cannot refute


def check_labels(body: bytes, survey: Survey, hints: Hints, labels: "tuple[Declaration, ...]") -> Detection:
    """`labels` are one or two, in order of precedence."""
    first, whole = labels[0], body
    hints = _favouring(hints, labels)
    found = of_visible = detect_bytes(body, survey, hints)
    if _gives_same_text(body, first.encoding, found):
        return _confirmed(first, found)

    # The bytes prefer another encoding. Comments and scripts are often pasted in, so leave them out.
    if found.encoding and ENCODINGS[found.encoding].keeps_ascii and ENCODINGS[first.encoding].keeps_ascii:
        if (visible := without_hidden_text(body)) is not body:
            if comparison.reads_alike(visible, first.encoding, found.encoding):
                visible += preview_text(body)  # Nothing else on the page tells the two apart.
            body, survey = visible, load_engine().survey(visible)
            of_visible = detect_bytes(body, survey, hints)
            # If only "©" is visible, Russian comments may still say windows-1251. Else the visible text wins.
            if not _allows(body, of_visible, found.encoding):
                found = of_visible
        is_mostly_utf8 = survey.utf8_characters > UTF8_CHARACTERS_PER_ERROR * survey.utf8_errors
        if first.encoding == "UTF-8" and is_mostly_utf8:
            return Detection(first.encoding, first.source, _CONFIRMED_MARGIN)
    for label in labels[1:]:
        # A true meta tag beats a header that only links refute, as in href="/część.html".
        if _gives_same_text(whole, label.encoding, found):
            return _confirmed(label, found)
    if _allows(body, of_visible, first.encoding):
        return Detection(first.encoding, first.source, _DOUBTED_MARGIN, is_settled=of_visible._is_settled)
    return found


@lru_cache(maxsize=1024)
def _favouring(hints: Hints, labels: "tuple[Declaration, ...]") -> Hints:
    """The labels as priors. The second, which a browser passes over, counts half."""
    siblings = ((name, priors.SIBLING_BITS) for name in priors.siblings_of(labels[0].encoding))
    return hints.favouring(siblings).favouring(
        (label.encoding, priors.label_bits(label.encoding) >> place) for place, label in enumerate(labels)
    )


def _confirmed(label: "Declaration", found: Detection) -> Detection:
    margin = max(found._margin, _CONFIRMED_MARGIN)
    return Detection(label.encoding, label.source, margin, found._answers, found._is_settled)


def _gives_same_text(body: bytes, encoding: str, found: Detection) -> bool:
    if found.encoding is None or found.encoding == encoding:
        return found.encoding == encoding
    if found.method == "ascii":
        return not ENCODINGS[encoding].recodes_ascii
    if "ISO-8859-8" in (encoding, found.encoding) and len(found._answers) == 1:
        return False  # ISO-8859-8 has the letters of windows-1255, but stores each line backwards.
    return comparison.reads_alike(body, encoding, found.encoding)


def _allows(body: bytes, found: Detection, encoding: str) -> bool:
    """Whether the body may be in `encoding`, given what was found from its bytes."""
    if _gives_same_text(body, encoding, found):
        return True
    is_possible = _probability_of(encoding, found) > REFUTED or (
        found.method in ("distribution", "sequence") and _is_a_chart(body)
    )
    if not is_possible or ENCODINGS[encoding].is_wide:
        return False
    shares = (comparison.error_share(body, encoding, size) for size in (SHORT_SAMPLE, LONG_SAMPLE))
    return all(share <= MAX_ERROR_SHARE for share in shares)


def _is_a_chart(body: bytes) -> bool:
    """A list of characters in the order of their codes is as good in one encoding as in another."""
    start = comparison.first_non_ascii(body)
    codes = body[start : start + LONG_SAMPLE].translate(None, ASCII_BYTES)[:SHORT_SAMPLE]
    # Capital and small letters may take turns.
    rises = max(sum(0 < b - a <= 3 for a, b in zip(codes, codes[gap:], strict=False)) for gap in (1, 2))
    return rises >= max(MIN_CHART_RISES, CHART_SHARE * len(codes))


def _probability_of(label: str, found: Detection) -> float:
    """The chance that no other encoding is right. So text in a language that we lack keeps its label."""
    chances = probabilities(found._margin, found._answers, PLAIN)
    if not found._answers:
        return 1 - chances[0]
    rivals = zip(chances, found._answers, strict=True)
    return 1 - sum(chance for chance, (*_, members) in rivals if not _is_among(label, members))


def _is_among(encoding: str, members: int) -> bool:
    number = load_model().encoding_numbers.get("GBK" if encoding == "gb18030" else encoding)
    return number is not None and bool(members >> number & 1)
