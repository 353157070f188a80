import pytest

from unbake_proxy._log.pins import Pattern, Pin, PinSet, clean_path


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (" Example.COM. ", "example.com"),
        ("example.com:8080/", "example.com:8080"),
        ("*.example.com", "*.example.com"),
        ("HTTPS://user:secret@example.com/Old/*", "example.com:443/Old/"),
        ("http://example.com/a?b=c#d", "example.com:80/a"),
        ("пример.рф/путь", "xn--e1afmkfd.xn--p1ai/%D0%BF%D1%83%D1%82%D1%8C"),
        ("[0:0::1]:80", "[::1]:80"),
        ("=example.com", "=example.com/"),
        ("=http://example.com/t?q=я?&PHPSESSID=1#top", "=example.com:80/t?q=%D1%8F?"),
    ],
)
def test_patterns_as_people_type_them(typed, meant):
    assert str(Pattern.parse(typed)) == meant
    assert Pattern.parse(meant) == Pattern.parse(typed)


@pytest.mark.parametrize("typed", ["", "*", "a b", "a.com:http", "a.*.com", "/path", "a\x1b[2J", "a..b"])
def test_what_is_not_a_site_is_refused(typed):
    with pytest.raises(ValueError, match="is not a site") as refusal:
        Pattern.parse(typed)
    assert str(refusal.value).isprintable()


@pytest.mark.parametrize(
    ("site", "path", "winner"),
    [
        ("a.com:80", "/", "*.a.com"),
        ("x.y.a.com:80", "/", "*.y.a.com"),
        ("b.a.com:80", "/new", "b.a.com"),
        ("b.a.com:81", "/new", "b.a.com:81"),
        ("b.a.com:81", "/old/x", "b.a.com/old/"),
        ("nota.com:80", "/", None),
    ],
)
def test_the_narrowest_pin_wins(site, path, winner):
    patterns = ["*.a.com", "*.y.a.com", "b.a.com", "b.a.com:81", "b.a.com/old/"]
    found = PinSet(Pin(Pattern.parse(text), "GBK") for text in patterns).find(site, path)
    assert (found and str(found.pattern)) == winner


def test_paths_lose_secrets_and_control_bytes():
    assert clean_path(b"/a;jsessionid=1?key=2") == "/a"
    assert clean_path(b"/\x1b[2J\xff<b>") == "/%1B[2J%FF%3Cb%3E"


@pytest.mark.parametrize(
    ("path", "query", "choice"),
    [
        ("/t/1", "", "GBK"),
        ("/t/1", "sid=123", "GBK"),
        ("/t/1", "page=2", "Big5"),
        ("/t/15", "", "Big5"),
        ("/view", "id=5&access_token=other", "EUC-KR"),
        ("/view", "id=55", None),
    ],
)
def test_a_pin_for_one_page_covers_one_page(path, query, choice):
    typed = {"=a.com/t/1": "GBK", "a.com/t/1": "Big5", "=http://a.com/view?id=5&access_token=x": "EUC-KR"}
    found = PinSet(Pin(Pattern.parse(text), name) for text, name in typed.items()).find(
        "a.com:80", path, query
    )
    assert (found and found.choice) == choice


def test_the_narrowest_mode_wins_but_nothing_beats_a_bypass():
    typed = {"*.a.com": "repair", "x.a.com": "mend", "*.bank.com": "bypass", "www.bank.com": "fill"}
    pins = PinSet(Pin(Pattern.parse(text), choice) for text, choice in typed.items())
    assert [pins.mode_of(site) for site in ("x.a.com:80", "y.a.com:80", "b.com:80")] == [
        "mend",
        "repair",
        None,
    ]
    assert (pins.bypasses("www.bank.com:443"), pins.bypasses("x.a.com:443")) == (True, False)
    assert pins.find("x.a.com:80", "/") is None
