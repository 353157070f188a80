"""Bodies that are not plain 8-bit text: escapes, wide encodings, EBCDIC and binary data."""

from unbake._detection.priors import Hints
from unbake._detection.verdict import Verdict
from unbake._methods.engine import RawSurvey


def find_unusual(
    body: bytes, survey: RawSurvey, hints: Hints, usual: Verdict, fits_poorly: bool
) -> Verdict | None:
    from unbake._detection import escapes, whole_text

    characters, _, errors, _, has_controls, has_shifts, _ = survey
    if has_shifts and (found := escapes.find_escapes(body, hints, non_ascii=characters + errors)):
        return found
    is_odd = has_controls or (fits_poorly and whole_text.has_little_ascii_text(body))
    if (is_odd or whole_text.is_favoured(hints)) and (
        found := whole_text.find_whole_text(body, hints, usual.encoding or "US-ASCII")
    ):
        return found
    return whole_text.find_binary(body, fits_a_language=usual.lead > 0) if has_controls else None
