from unbake._response import markup_safety

KANJI = "写真、実は次の週末です".encode("iso2022_jp").decode()


def test_a_long_page_is_checked_to_its_end_but_one_past_the_limit_is_refused():
    start = f'<p class="a">{KANJI}<!-- {KANJI} -->' * 9000
    assert markup_safety.stays_inert(start.encode(), "ISO-2022-JP")
    assert not markup_safety.stays_inert(f"{start}<\x1b(Bb>".encode(), "ISO-2022-JP")
    assert not markup_safety.stays_inert(
        f"<p>{KANJI}<script>{'f();' * 600_000}</script>".encode(), "ISO-2022-JP"
    )
