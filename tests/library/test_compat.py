import pytest

import unbake
from library.support import CHINESE, PAGES, RUSSIAN, sample
from unbake import compat


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page["file"])
def test_the_name_decodes_the_page(page):
    body = sample(page["file"])
    detector = compat.UniversalDetector()
    for line in body.splitlines(keepends=True):
        detector.feed(line)
    for result in (compat.detect(body), compat.detect_all(body)[0], detector.close()):
        assert body.decode(result["encoding"]) == unbake.decode(body)


@pytest.mark.parametrize(
    ("body", "name"),
    [
        (b"plain", "ascii"),
        (RUSSIAN.encode(), "utf-8"),
        (RUSSIAN.encode("utf-8-sig"), "UTF-8-SIG"),
        (RUSSIAN.encode("utf-16"), "UTF-16"),
        (RUSSIAN.encode("cp1251"), "Windows-1251"),
        (RUSSIAN.encode("koi8-r"), "KOI8-R"),
        (sample("big5.html"), "Big5"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), None),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_names_are_spelt_as_chardet_spells_them(body, name):
    assert compat.detect(body)["encoding"] == name


def test_the_shape_of_a_result():
    assert compat.detect(bytearray(CHINESE.encode("gbk")), should_rename_legacy=True, max_bytes=9000) == {
        "encoding": "GB18030",
        "confidence": pytest.approx(1, abs=0.01),
        "language": "zh",
        "mime_type": "text/plain",
    }


def test_detect_all_ranks_distinct_texts():
    body = b"n\xe5 \xf8"
    results = compat.detect_all(body, ignore_threshold=True)
    confidences = [result["confidence"] for result in results]
    assert len({body.decode(result["encoding"], "replace") for result in results[:3]}) == 3
    assert confidences == sorted(confidences, reverse=True)
    assert all(result["confidence"] > 0.2 for result in compat.detect_all(body)[1:])


def test_encodings_can_be_ruled_in_and_out():
    body = RUSSIAN.encode("cp1251")
    assert compat.detect(body, include_encodings=["cp1251", "utf-8"])["encoding"] == "Windows-1251"
    assert compat.detect(body, exclude_encodings=["cp1251"])["encoding"] != "Windows-1251"
    assert compat.detect(b"\xe8", include_encodings=["iso-8859-2"])["encoding"] == "ISO-8859-2"


def test_universal_detector_can_be_reset():
    detector = compat.UniversalDetector()
    for codec, name in (("koi8-r", "KOI8-R"), ("cp866", "IBM866")):
        detector.reset()
        assert (detector.done, detector.result["encoding"]) == (False, None)
        detector.feed(RUSSIAN.encode(codec))
        assert detector.close() is detector.close() is detector.result
        assert (detector.done, detector.result["encoding"]) == (True, name)
