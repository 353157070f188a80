"""What the log says of a site: its flags, its encodings and languages, and how it is found."""

import contextlib
import time

import pytest

from proxy.log.decisions import SUSPECT, decided, log
from unbake._methods.model import load_model
from unbake_proxy._log import actions
from unbake_proxy._log.search import LANGUAGE_NAMES, Search
from unbake_proxy._log.store import FLAG_SECONDS, Store
from unbake_proxy._log.summaries import flagged_pages, summaries


@pytest.fixture
def store():
    with contextlib.closing(Store(None)) as opened:
        yield opened


def flagged(store):
    return sorted(page.path for page in flagged_pages(store, ["a.test:80"]))


def test_a_flag_lasts_until_its_page_is_judged_well(store):
    log(store, decided(path="/a", **SUSPECT), decided(path="/b", **SUSPECT), decided(path="/c", **SUSPECT))
    log(store, decided(path="/a", encoding=None, action="untouched", reason="status 304"))
    log(store, decided(path="/b"), decided(path="/c", **SUSPECT | {"action": "corrected"}))
    log(store, decided(path="/missing", role="error", flag="unsure"))
    assert flagged(store) == ["/a"]
    assert summaries(store)[0].flags["suspect"] == 4


def test_pages_that_differ_by_query_are_flagged_apart(store):
    log(store, decided(path="/t", **SUSPECT), queries=["id=1&sid=abc"])
    log(store, decided(path="/t"), queries=["id=2"])
    assert flagged(store) == ["/t"]
    log(store, decided(path="/t"), queries=["id=1&sid=xyz"])
    assert flagged(store) == []


def test_old_flags_expire(store):
    long_ago = time.time() - FLAG_SECONDS - 60
    log(store, decided("old.test:80", time=long_ago, **SUSPECT), decided("new.test:80"))
    assert [site.site for site in summaries(store)] == ["new.test:80", "old.test:80"]
    assert flagged_pages(store) == []


def test_a_pin_answers_only_the_flags_that_it_covers_and_only_while_it_stands(store):
    log(store, *(decided(path=path, **SUSPECT) for path in ("/t/1", "/t/15", "/other")))
    actions.pin(store, "=a.test/t/1", "cp1251")
    assert flagged(store) == ["/other", "/t/15"]
    actions.pin(store, "a.test/t/", "cp1251")
    actions.unpin(store, "=a.test/t/1")
    assert flagged(store) == ["/other"]
    actions.unpin(store, "a.test/t/")
    assert flagged(store) == ["/other", "/t/1", "/t/15"]


def test_a_flag_that_a_pin_raised_goes_with_the_pin(store):
    actions.pin(store, "a.test", "koi8-r")
    log(store, decided(path="/utf8", encoding="KOI8-R", method="pin", action="pinned", flag="suspect"))
    assert flagged(store) == ["/utf8"]
    actions.pin(store, "a.test", "utf-8")
    assert flagged(store) == []
    actions.unpin(store, "a.test")
    assert flagged(store) == []


def test_only_pages_speak_for_a_site(store):
    others = [decided(encoding="UTF-8", language="en", role=role) for role in ("error", "style", "data")]
    log(store, decided(), *others)
    (site,) = summaries(store)
    assert (site.encodings, site.languages, site.responses) == ({"windows-1251": 1}, {"ru": 1}, 4)
    assert Search("english").count(store) == 0


def test_garbled_text_gives_a_site_no_language(store):
    log(store, decided(language="is", flag="mendable", action="untouched"), decided(action="mended"))
    assert summaries(store)[0].languages == {"ru": 1}


@pytest.mark.parametrize(
    ("search", "found"),
    [
        ("thai", "siam"),
        ("Russian", "xn--e1afmkfd"),
        ("cp1251", "xn--e1afmkfd"),
        ("sjis", "tokyo"),
        ("8859", "this"),
        ("chinese", "bbs"),
        ("zh", "bbs"),
        ("tok shift jis", "tokyo"),
        ("ISO-8859-2 polish", "this"),
        ("ПРИМЕР", "xn--e1afmkfd"),
        ("http://пример.рф/путь?a=1", "xn--e1afmkfd"),
        ("https://tokyo.test/a", "tokyo"),
        ("test japanese", "tokyo"),
        ("%", ""),
        ("sia " * 2000, "siam"),
    ],
    ids=lambda text: text[:20],
)
def test_search(store, search, found):
    log(
        store,
        decided("this.test:80", encoding="ISO-8859-2", language="pl"),
        decided("siam.test:80", encoding="windows-874", language="th"),
        decided("xn--e1afmkfd.xn--p1ai:443"),
        decided("tokyo.test:80", encoding="Shift_JIS", language="ja"),
        decided("bbs.test:8080", encoding="GBK", language="zh-Hans"),
    )
    assert [site.partition(".")[0] for site in Search(search).sites(store, 10)] == found.split()


def test_the_figures_agree_with_the_totals(store):
    for _ in range(2):
        log(store, decided(), decided(**SUSPECT), decided("b.test:80", encoding="GBK"), decided("b.test:80"))
    assert store.figures() == [2, 8, 6]


def test_every_language_has_a_name():
    assert set(load_model().languages) <= set(LANGUAGE_NAMES)


def test_a_batch_of_any_size_is_stored_in_order_even_with_bytes_that_are_not_text(store):
    batch = [decided(path=f"/{number}") for number in range(343)]
    log(store, *batch, decided(type="text/\udcff"))
    *stored, odd = store.decisions().values()
    assert (stored, odd.type) == (batch, r"text/\udcff")
