import io

import chardet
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


GERMAN = "Die Beträge für März müssen spätestens am Freitag überwiesen werden."
DAMAGED = {
    "undefined bytes": b"name,city\r\nAnn,Leeds\x81\r\nBob\x9d,York\x8d \x93x\x94\r\n",
    "a lone lead": b"id,name\r\n1,Jos\xc3 Ortega\r\n2,Ann \xe2\x80\r\n",
    "one stray in UTF-8": RUSSIAN.encode() + b" \xff " + RUSSIAN.encode(),
    "one stray in GBK": CHINESE.encode("gbk") + b" \xff " + CHINESE.encode("gbk"),
}


@pytest.mark.parametrize("body", DAMAGED.values(), ids=DAMAGED)
def test_every_name_decodes_a_damaged_body(body):
    for result in compat.detect_all(body, ignore_threshold=True):
        assert (
            body.decode(result["encoding"])
            == io.TextIOWrapper(io.BytesIO(body), result["encoding"], newline="").read()
        )


def test_one_bad_byte_costs_one_character():
    body = DAMAGED["one stray in GBK"]
    assert body.decode(compat.detect(body)["encoding"]) == f"{CHINESE} \ufffd {CHINESE}"


def test_the_start_of_a_file_may_end_inside_a_character():
    assert compat.detect((RUSSIAN + "я").encode()[:-1])["encoding"] == "utf-8"


@pytest.mark.parametrize(
    ("body", "arguments"),
    [
        (GERMAN.encode("cp1252"), {"exclude_encodings": ["windows-1252"]}),
        (GERMAN.encode("cp1252"), {"exclude_encodings": ["latin-1"]}),
        (GERMAN.encode("cp1252"), {"include_encodings": ["latin1"]}),
        (GERMAN.encode("cp1252"), {"include_encodings": ["utf-7", "cp1252"]}),
        (GERMAN.encode("cp1252"), {"include_encodings": ["koi8-r"]}),
        (GERMAN.encode("cp1252"), {"include_encodings": ["utf-8"]}),
        (f"\ufeff{GERMAN}".encode("utf-16-be"), {"include_encodings": ["utf-16"]}),
        (GERMAN.encode("utf-8-sig"), {"include_encodings": ["utf-8"]}),
        (b"plain", {"include_encodings": ["utf-8"]}),
        ((CHINESE * 3).encode("gbk"), {}),
        ("明日の朝、祖母を手伝いに田舎へ行きます。".encode("iso2022_jp"), {}),
        (sample("big5.html"), {}),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else str(value),
)
@pytest.mark.filterwarnings("ignore:no_match_encoding")
def test_we_show_the_text_that_chardet_shows(body, arguments):
    ours, theirs = (module.detect(body, **arguments) for module in (compat, chardet))
    assert ours.keys() == theirs.keys()
    assert (ours["encoding"] and body.decode(ours["encoding"])) == (
        theirs["encoding"] and body.decode(theirs["encoding"])
    )
    detector = compat.UniversalDetector(**arguments)
    detector.feed(body)
    assert detector.close()["encoding"] == ours["encoding"]


@pytest.mark.parametrize("label", ["gb18030", "GBK", "gb2312"])
def test_an_excluded_encoding_is_not_named_in_another_form(label):
    name = compat.detect(CHINESE.encode("gbk"), exclude_encodings=[label])["encoding"]
    assert not name.upper().startswith("GB")


@pytest.mark.parametrize(
    "arguments",
    [{"include_encodings": ["windwos-1252"]}, {"exclude_encodings": ["utf-9"]}, {"include_encodings": []}],
)
@pytest.mark.parametrize("module", [compat, chardet])
def test_we_refuse_what_chardet_refuses(module, arguments):
    with pytest.raises(ValueError, match="encoding"):
        module.detect(b"plain", **arguments)


def test_the_names_that_programs_import():
    from unbake.compat.universaldetector import UniversalDetector

    assert UniversalDetector is compat.UniversalDetector
    assert compat.MINIMUM_THRESHOLD == UniversalDetector.MINIMUM_THRESHOLD == chardet.MINIMUM_THRESHOLD
    assert len([int(part) for part in compat.__version__.split(".")]) == 3


def test_empty_input_and_the_result_class_are_as_in_chardet():
    for call in (
        lambda module: module.detect(b""),
        lambda module: module.detect_all(b""),
        lambda module: module.UniversalDetector().close(),
        lambda module: module.DetectionResult("KOI8-R", 0.5, "ru").to_dict(),
        lambda module: module.DEFAULT_MAX_BYTES,
    ):
        assert call(compat) == call(chardet)
