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
