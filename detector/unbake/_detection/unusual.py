"""Bodies that are not plain 8-bit text: escapes, wide encodings, EBCDIC and binary data."""

from unbake._detection.priors import Hints
from unbake._detection.verdict import Verdict
from unbake._encodings.table import WHOLE_TEXT_ENCODINGS
from unbake._methods.engine import RawSurvey


def find_unusual(
    body: bytes, survey: RawSurvey, hints: Hints, usual: Verdict, fits_poorly: bool
) -> Verdict | None:
    characters, _, errors, _, has_controls, has_shifts, _ = survey
    is_favoured = any(encoding in WHOLE_TEXT_ENCODINGS for encoding, _ in hints.favoured)
    if not (has_shifts or has_controls or fits_poorly or is_favoured):
        return None
    from unbake._detection import binary, escapes, whole_text

    if has_shifts and (found := escapes.find_escapes(body, hints, non_ascii=characters + errors)):
        return found
    is_odd = has_controls or (fits_poorly and whole_text.has_little_ascii_text(body))
    if (is_odd or is_favoured) and (
        found := whole_text.find_whole_text(body, hints, usual.encoding or "US-ASCII")
    ):
        return found
    return binary.weigh_controls(body, usual) if has_controls else None
