import json

from hypothesis import given, settings

import unbake
from library.bodies import bodies
from library.texts import SENTENCES


def test_each_candidate_has_its_fate():
    explanation = unbake.explain(SENTENCES["ja"].encode("euc-jp"))
    winner, *others = explanation.rows
    assert (winner.encoding, winner.language, winner.ruled_out) == ("EUC-JP", "ja", None)
    assert winner.preview == SENTENCES["ja"]
    assert winner.coding_scheme_bits == 0 < winner.distribution_bits
    rows = {row.encoding: row for row in others}
    assert winner.top_512_ratio > 1 > rows["EUC-KR"].top_512_ratio
    assert rows["UTF-8"].ruled_out.startswith("coding scheme: illegal at byte")
    assert all(row.ruled_out for row in others)


def test_look_alikes_share_a_row():
    winner = unbake.explain(SENTENCES["de"].encode("cp1252")).rows[0]
    assert winner.encoding == "windows-1252"
    assert "ISO-8859-15" in winner.same_text


@settings(max_examples=30)
@given(bodies)
def test_it_agrees_with_detect_and_cannot_steer_a_terminal(body):
    explanation = unbake.explain(body)
    assert explanation.detection == unbake.detect(body)
    assert (
        json.loads(json.dumps(explanation.as_dict()))["rows"][0]["encoding"] == explanation.detection.encoding
    )
    assert str(explanation).replace("\n", "").isprintable()


def test_a_preview_is_the_text_without_its_tags():
    page = "<title>Home</title><p>Добрый <b>день</b>,<script>go()</script> Tom &amp; Анна!<a href='/x"
    assert unbake.explain(page.encode("cp1251")).rows[0].preview == "Добрый день , Tom & Анна!"
    assert unbake.explain(page.encode("utf-16")).rows[0].preview.endswith("Tom & Анна!")
