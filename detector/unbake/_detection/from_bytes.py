"""Detection from the bytes alone: sends a body to the methods that its survey calls for."""

import re
from functools import cache

from unbake._detection.confidence import CERTAIN
from unbake._detection.priors import NO_HINTS, NOTHING_KNOWN, Hints, costs_of
from unbake._detection.result import Detection
from unbake._encodings.table import ENCODINGS
from unbake._methods.engine import Survey, load_engine
from unbake._methods.model import BIT, DAMAGED_UTF8, NOT_UTF8, SOUND_UTF8, UTF8, load_model

SURE_UTF8_VARIETY = 8  # continuation bytes: legacy text passes that many less than once in 100,000
SURE_UTF8_CHARACTERS_PER_ERROR = 4  # GBK read as UTF-8 has some three errors to each valid character
MOST_UTF8_ERRORS_PER_CHARACTER = 2  # with more, UTF-8 is not ranked at all
# Bytes. Below this, text that fits no language is too short to be told from UTF-16 or EBCDIC.
MIN_WHOLE_TEXT = 16
LONGEST_WORD = 32  # bytes, on average, between the spaces of EBCDIC text
POOR_FIT = 8 * BIT  # A smaller margin over noise means that the text fits no language.

_FOUR_BYTE_GBK = re.compile(rb"[0-9](?<=[\x81-\xfe].)[\x81-\xfe][0-9]")


def detect_bytes(body: bytes, survey: Survey, hints: Hints) -> Detection:
    found = _as_8_bit_text(body, survey, hints)
    # EBCDIC can pass for Chinese, but it has no ASCII space, and its own space is 0x40.
    may_be_ebcdic = 0x20 not in body and body.count(0x40) * LONGEST_WORD > len(body)
    fits_poorly = len(body) >= MIN_WHOLE_TEXT and (found._margin < POOR_FIT or may_be_ebcdic)
    is_hinted = hints.favoured and any(ENCODINGS[name].recodes_ascii for name, _ in hints.favoured)
    # The survey looks for controls only near the start, and UTF-16 may have been appended.
    has_controls = survey.has_controls or body[-2:] == b"\n\0"
    if not (survey.has_shifts or has_controls or fits_poorly or is_hinted):
        return found
    from unbake._detection import binary, escapes, mixed, whole_text  # Few bodies get this far.

    def detect_part(part: bytes) -> Detection:
        return _as_8_bit_text(part, load_engine().survey(part), hints)

    non_ascii = survey.utf8_characters + survey.utf8_errors
    if survey.has_shifts and (escaped := escapes.find_escapes(body, hints, non_ascii=non_ascii)):
        return escaped
    if has_controls and (head := mixed.find_text_before_utf16(body, detect_part)):
        return head
    is_odd = survey.has_controls or (fits_poorly and whole_text.has_little_ascii_text(body))
    if (is_odd or is_hinted) and (whole := whole_text.find_whole_text(body, hints, found)):
        return whole
    may_have_fields = survey.utf8_errors and (fits_poorly or found.encoding == "UTF-8" or has_controls)
    if may_have_fields and (utf8 := mixed.find_utf8_among_binary_fields(body, detect_part)):
        return utf8
    return binary.weigh_controls(body, found) if survey.has_controls else found


def _as_8_bit_text(body: bytes, survey: Survey, hints: Hints) -> Detection:
    """The best of ASCII, UTF-8 and the legacy encodings that keep ASCII as it is."""
    characters, errors = survey.utf8_characters, survey.utf8_errors
    if not (characters or errors):
        return Detection("US-ASCII", "ascii", CERTAIN)
    if survey.utf8_variety >= SURE_UTF8_VARIETY and characters >= SURE_UTF8_CHARACTERS_PER_ERROR * errors:
        return Detection("UTF-8", "coding-scheme", CERTAIN, (), not survey.read_to_end)
    costs = NO_HINTS if errors and hints is NOTHING_KNOWN else costs_of(hints, not errors)
    if errors > MOST_UTF8_ERRORS_PER_CHARACTER * characters:
        utf8 = NOT_UTF8
    else:
        utf8 = DAMAGED_UTF8 if errors else SOUND_UTF8
    answers, margin, sample, is_settled = load_engine().rank(body, costs, utf8)
    encoding, method = _name_and_method(answers[0][1])
    # The model has one entry for GBK and gb18030, which adds characters of four bytes.
    if encoding == "GBK" and (_FOUR_BYTE_GBK.search(sample) or hints.bits_for("gb18030")):
        encoding = "gb18030"
    return Detection(encoding, method, margin, answers, is_settled and not survey.read_to_end, sample)


@cache
def _name_and_method(encoding: int) -> tuple[str, str]:
    model = load_model()
    method = "sequence" if model.encoding_records[encoding].single_byte else "distribution"
    return model.encodings[encoding], "coding-scheme" if encoding == UTF8 else method
