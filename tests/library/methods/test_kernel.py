"""The C kernel gives the numbers of the Python reference, and refuses a damaged model."""

import os
import subprocess
import sys
from array import array
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import unbake
from library.bodies import bodies
from library.texts import SENTENCES
from unbake._detection.priors import NO_HINTS, Hints, costs_of
from unbake._methods.model import DAMAGED_UTF8, MODEL_PATH, NOT_UTF8, SOUND_UTF8, Model, Tables, load_model
from unbake._methods.python_engine import ReferenceEngine
from unbake._methods.tuning import TUNING

kernel = pytest.importorskip("unbake._kernel", reason="the C kernel was not built")

MODEL = load_model()
PAGES = sorted((Path(__file__).parents[3] / "sample_pages").glob("*.html"))


def build(tables=MODEL.tables, tuning=TUNING, use_vectors=True):
    return kernel.Kernel(tables, array("i", tuning).tobytes(), MODEL.english, use_vectors)


REFERENCE = ReferenceEngine(MODEL, TUNING)
KERNELS = [build(), build(use_vectors=False)]

hints = st.builds(
    Hints,
    st.sampled_from([None, "ru", "jp"]),
    st.sampled_from([None, "el", "zh"]),
    st.lists(st.tuples(st.sampled_from(MODEL.encodings), st.integers(-2, 14)), max_size=2).map(tuple),
).map(costs_of)


def assert_same(method, *arguments):
    expected = getattr(REFERENCE, method)(*arguments)
    assert [getattr(each, method)(*arguments) for each in KERNELS] == [expected, expected]


@given(bodies)
@example(b"")
@example(b"a" * ((1 << 14) - 1) + b"~{")  # across two blocks
def test_survey(body):
    assert_same("survey", body)


@given(bodies, hints, st.sampled_from([NOT_UTF8, DAMAGED_UTF8, SOUND_UTF8]))
@example(b"", NO_HINTS, SOUND_UTF8)
def test_rank(body, costs, utf8):
    assert_same("rank", body, costs, utf8)


@given(
    st.lists(st.sampled_from([*"£½×§─┌│¯\xa0éØ", "12", "the", "Open", " ", " ", "aaa", "\x81"]), max_size=40)
)
def test_rank_of_symbols_in_english(pieces):
    body = "".join(pieces).encode("cp437", "ignore") + "".join(pieces).encode("latin-1", "ignore")
    assert_same("rank", body, NO_HINTS, NOT_UTF8)


REFERENCE_PIECES = (
    b"&#257; &#x3B1; &thetasym; &Sigma; &#20013; &nbsp; &#65; &#99999999; &#x; &eacute & ; , <b>"
)


@given(st.lists(st.sampled_from([*REFERENCE_PIECES.split(), b" ", b" ", b"\x9a", b"\xe1\xe2", b"ka", b"\1"])))
@example([b"&#257;"] * 30 + [b"\x9a"] + [b"&Sigma;"] * 70)
def test_rank_among_references(pieces):
    assert_same("rank", b"".join(pieces), NO_HINTS, DAMAGED_UTF8)


@given(bodies, st.integers(0, len(MODEL.encodings) - 1), st.integers(0, len(MODEL.languages) - 1))
def test_misfit(body, encoding, language):
    assert_same("misfit", body[:200], encoding, language, 40)


@given(bodies)
def test_visible_bytes(body):
    assert_same("visible_bytes", body)


MARKUP_PIECES = b"""<!-- --> --!> <!--> - < > / " = <script <SCRIPT> </script> <style> </Style <scripts>
    <form <Frame <iframe <font <frameset> \xe9 \x1c!-- \x1cform a"""


@given(st.lists(st.sampled_from([*MARKUP_PIECES.split(), b" ", b"\v", b"filler" * 6])).map(b"".join) | bodies)
def test_comments_forms_and_frames(page):
    assert_same("with_blank_comments", page)
    assert_same("has_forms_or_frames", page)


@given(bodies)
def test_text_costs(body):
    costs, length = REFERENCE.text_costs(body[:200])
    assert KERNELS[0].text_costs(body[:200]) == (tuple(costs), length)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_whole_pages(page):
    assert_same("rank", page.read_bytes(), NO_HINTS, NOT_UTF8)
    assert_same("survey", page.read_bytes())
    assert_same("visible_bytes", page.read_bytes())
    assert_same("with_blank_comments", page.read_bytes())


def test_threads_share_it():
    large = [b"<p>filler</p>" * 30_000 + text.encode("gb18030") for text in SENTENCES.values()]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(unbake.detect, large * 3)) == list(map(unbake.detect, large)) * 3


def with_table(name, data):
    return MODEL.tables._replace(**{name: memoryview(bytearray(data))})


@pytest.mark.parametrize("name", Tables._fields)
def test_a_short_table_is_refused(name):
    with pytest.raises(ValueError, match="damaged"):
        build(with_table(name, getattr(MODEL.tables, name).tobytes()[:8]))


@given(st.sampled_from(Tables._fields), st.floats(0, 1), st.binary(min_size=1, max_size=8), bodies)
def test_a_damaged_table_is_refused_or_harmless(name, place, damage, body):
    data = bytearray(getattr(MODEL.tables, name))
    start = int(place * (len(data) - len(damage)))
    data[start : start + len(damage)] = damage
    try:
        damaged = build(with_table(name, data))
    except ValueError as error:
        assert "damaged" in str(error)
    else:
        assert damaged.rank(body, NO_HINTS, DAMAGED_UTF8)[0]
        assert len(damaged.text_costs(body)[0]) == len(MODEL.languages)


def test_a_tuning_that_would_overrun_a_buffer_is_refused():
    with pytest.raises(ValueError, match="too large"):
        build(tuning=TUNING._replace(sample_bytes=4000))


def test_a_cut_model_file_is_named(tmp_path):
    (tmp_path / "cut.bin").write_bytes(Path(MODEL_PATH).read_bytes()[:1_000_000])
    with pytest.raises(ValueError, match=r"cut\.bin is cut short"):
        Model(str(tmp_path / "cut.bin"))


def test_the_reference_can_be_chosen():
    code = "import unbake, unbake._methods.engine as e\n"
    code += "print(e.ENGINE_NAME, unbake.detect(b'd\\xe9j\\xe0 vu').encoding)"
    output = subprocess.check_output(
        [sys.executable, "-c", code], env=os.environ | {"UNBAKE_PURE_PYTHON": "1"}
    )
    assert output.strip() == b"pure Python windows-1252"
