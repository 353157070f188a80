import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unbake._encodings.labels import browser_encoding, intended_encoding, require_encoding
from unbake._encodings.table import ENCODINGS


def test_every_label_of_the_standard_resolves_to_its_proper_name(shared):
    groups = json.loads((shared / "whatwg" / "encodings.json").read_bytes())
    names = {label: row["name"] for group in groups for row in group["encodings"] for label in row["labels"]}
    assert {label: browser_encoding(f" {label.upper()}\n") for label in names} == names


@pytest.mark.parametrize("label", ["", "cp-1251", "'gbk'", "euc-tw", "utf-32", "\u212aoi8-r", "\ud800"])
def test_browsers_know_no_other_spelling(label):
    assert browser_encoding(label) is None


@pytest.mark.parametrize("row", ENCODINGS.values(), ids=ENCODINGS)
def test_our_own_names_and_codecs_resolve(row):
    assert intended_encoding(row.name) == row.name
    assert ENCODINGS[intended_encoding(row.codec)].codec == row.codec
    assert row.in_browsers == (browser_encoding(row.name) in ENCODINGS and row.name != "UTF-32LE")


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        (
            "windows-1251",
            ["cp-1251", "CP_1251", "win-1251", "Windows 1251", "1251", "ansi_1251", "windows-cp1251"],
        ),
        ("GBK", ["“gb2312”", "'GBK'", "gb-2312", "cp936", "zh_CN.GBK", "text/html; charset=gbk", "ms936"]),
        ("UTF-8", ["utf8", "utf_8", "utf-8,gbk", "none, utf-8", "utf-8-sig", "utf8mb4", "UTF-8 /"]),
        ("windows-1252", ["latin_1", "iso8859_1", "ISO-8859-1", "8859"]),
        ("Shift_JIS", ["shift-jis", "cp932", "Windows-31J", "x_sjis"]),
        ("EUC-KR", ["euckr", "ms949", "ks_c_5601_1987"]),
        ("Big5", ["big-5", "big5hkscs", "cp950"]),
        ("ISO-8859-8", ["iso8859_8", "visual"]),
        ("ISO-8859-8-I", ["iso_8859_8_i", "logical"]),
        ("HZ-GB-2312", ["hz", "hz-gb-2312"]),
        ("EUC-TW", ["euc-tw", "x-euc-tw"]),
        ("IBM855", ["cp855", "ibm-855"]),
        ("x-mac-ce", ["MacCentralEurope", "mac_latin2"]),
        ("UTF-32LE", ["utf-32"]),
        (
            None,
            ["", "none", "replacement", "x-user-defined", "utf-7", "base64", "cp9999", "utf-8" + " " * 500],
        ),
    ],
)
def test_labels_are_read_as_they_were_meant(encoding, labels):
    assert {label: intended_encoding(label) for label in labels} == dict.fromkeys(labels, encoding)


@given(st.text(st.characters()))
def test_any_label_gives_a_known_encoding_or_none(label):
    assert intended_encoding(label) in (None, *ENCODINGS)
    assert browser_encoding(label) in (None, "replacement", "x-user-defined", *ENCODINGS)


def test_a_user_is_told_the_nearest_names():
    assert require_encoding("koi8r") == "KOI8-R"
    with pytest.raises(ValueError, match="unknown encoding 'shfit-jis'; did you mean Shift_JIS"):
        require_encoding("shfit-jis")
    with pytest.raises(ValueError, match=r"'\\x1b\[2J'; known: UTF-8"):
        require_encoding("\x1b[2J")
