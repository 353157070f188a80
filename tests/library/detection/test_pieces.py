from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import unbake
from library.bodies import bodies
from library.texts import SENTENCES


def fed(chunks, **hints):
    detector = unbake.Detector(**hints)
    for chunk in chunks:
        detector.feed(chunk)
    return detector


@given(bodies, st.integers(1, 40), st.lists(st.floats(0, 1), max_size=6))
def test_any_chunking_gives_what_detect_gives(piece, repeats, places):
    body = piece * repeats
    cuts = sorted([0, len(body), *(int(place * len(body)) for place in places)])
    found = fed(body[start:end] for start, end in pairwise(cuts)).close()
    assert found == fed([body]).close()
    assert found.encoding == unbake.detect(body).encoding


def test_it_is_done_early_on_clear_text_and_never_on_ascii():
    clear = " ".join([SENTENCES["ja"], SENTENCES["zh-Hant"][:5]]).encode("euc-jp", "ignore")
    text = clear + "駅前の喫茶店で新聞を読みながら、友人が来るのを静かに待っていた。".encode("euc-jp")
    assert fed([text] * 200).done
    assert not fed([b"only ASCII so far "] * 20_000).done


def test_late_text_is_found_in_bounded_memory():
    detector = fed([b"<p>nothing to see</p>\n" * 4000] * 120 + [SENTENCES["ru"].encode("koi8-r")])
    assert len(detector._kept) < 2 << 20
    assert detector.close().encoding == "KOI8-R"


def test_it_takes_the_hints_of_detect():
    assert fed([b"\xe4", b"\xe5\xf2"], candidates=iter(["cp1253"])).close().encoding == "windows-1253"


def test_closing_twice_is_fine_and_feeding_after_is_not():
    detector = fed([b"caf\xe9"])
    assert detector.close() is detector.close()
    with pytest.raises(ValueError, match="closed"):
        detector.feed(b"more")


def test_a_caller_who_never_asks_for_done_pays_for_one_detection(monkeypatch):
    sizes = []

    def counted(body, **hints):
        sizes.append(len(body))
        return unbake.detect(body, **hints)

    monkeypatch.setattr("unbake._detection.pieces.detect", counted)
    body = SENTENCES["ru"].encode("koi8-r") * 500
    assert fed([body[:9000], body[9000:]]).close() == unbake.detect(body)
    assert sizes == [len(body)]


@pytest.mark.parametrize("size", [1000, 4096, 70_000, 3 << 20])
def test_a_body_past_the_kept_size_gives_one_answer_for_any_chunking(size):
    body = b"<p>nothing to see</p><!-- \xe9 -->\n" * 40_000 + SENTENCES["ru"].encode("koi8-r")
    found = fed(body[at : at + size] for at in range(0, len(body), size)).close()
    assert found == fed([body]).close()
    assert found.encoding == "KOI8-R"
