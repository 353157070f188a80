"""What the dashboard lists, and how it bears with odd requests and addresses."""

import contextlib
import json
import mimetypes
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

import pytest
from mitmproxy import exceptions

from proxy.dashboard.visitor import HOME, Visitor, link_of
from proxy.kit import RUSSIAN, eventually, fetch, page, reply
from proxy.log.decisions import SUSPECT, decided, log
from tests.harness.rig import free_port
from unbake_proxy._dashboard.display import readable_path
from unbake_proxy._log import actions
from unbake_proxy._log.site_log import Refusal


def test_odd_requests_get_an_answer(proxy):
    visitor = Visitor(link_of(proxy), proxy)
    for path, status in (
        ("site", 404),
        ("site?name=%ff", 404),
        ("static/../pages.py", 404),
        ("?q=%00?", 200),
        ("?page=-1&flagged=", 200),
        ("?page=" + "9" * 30, 200),
        ("certificate?site=a+b", 404),
        ("certificate?site=a.test", 200),
        ("old-tls?site=a.test", 200),
        ("pins", 200),
    ):
        assert visitor.get(path).status == status
    assert fetch(proxy, HOME, "HEAD", Cookie=visitor.cookie).status == 200


def test_scripts_get_their_type_whatever_the_system_says(own, monkeypatch):
    mimetypes.guess_type("a.js")  # which reads the system's table
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    assert own.get("static/forms.js").type == "text/javascript; charset=utf-8"


def test_the_proxy_stops_while_the_dashboard_is_busy(new_proxy):
    answers = []

    def keep_asking():
        with contextlib.suppress(OSError, HTTPException):
            while True:
                answers.append(visitor.get().status)

    with ThreadPoolExecutor(8) as clients, new_proxy() as proxy:
        visitor = Visitor(link_of(proxy), proxy)
        for _ in range(8):
            clients.submit(keep_asking)
        eventually(lambda: len(answers) > 20)
    assert proxy.process.returncode == 0


def test_a_bad_or_taken_address_is_refused_and_the_old_one_stays(hooks, own):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for address in ("0.0.0.0:8081", "example.test:8081", "127.0.0.1", "99999", taken.getsockname()[1]):
            with pytest.raises(exceptions.OptionsError, match="unbake_dashboard_address"):
                hooks.configure(unbake_dashboard_address=str(address))
    assert own.get().status == 200
    port = free_port()
    hooks.configure(unbake_dashboard_address=f"LocalHost:{port}")
    assert fetch(None, f"http://127.0.0.1:{port}/").status == 403


def walk(visitor, start, pattern):
    """What each page of a list holds."""
    pages, link = [], start
    while link:
        html = visitor.get(link).body.decode()
        pages.append(re.findall(pattern, html))
        found = re.search(r'rel="next" href="/\w+/([^"#]+)', html)
        link = found and found[1].replace("&amp;", "&")
    return pages


def test_every_site_can_be_reached_and_flags_do_not_crowd_out_the_latest(hooks, own):
    flagged = [f"flagged{number}.test:80" for number in range(250)]
    store = hooks.addon.site_log.store
    log(store, *(decided(site, **SUSPECT) for site in flagged))
    log(store, *(decided("latest.test:80", f"/{number}") for number in range(150)))
    sites = walk(own, "?", r'title="(\S+:80)"')
    assert sites[0].index("latest.test:80") == 5
    assert sorted(site for each in sites for site in each) == sorted([*flagged, "latest.test:80"])
    for query in ("?flagged=1", "?q=flagged"):
        assert list(map(len, walk(own, query, r'title="(\S+:80)"'))) == [100, 100, 50]
    paths = walk(own, "site?name=latest.test:80", r'<a class="name" href="[^"]*path=/(\d+)">')
    assert [int(path) for each in paths for path in each] == list(range(149, 49, -1))


@pytest.mark.parametrize(
    ("path", "encoding", "shown"),
    [
        ("/%D0%BF%D1%83%D1%82%D1%8C/a%20b", "GBK", "/путь/a b"),
        ("/%EF%F3%F2%FC", "windows-1251", "/путь"),
        ("/%83e%83X%83g?q=%93%8C", "Shift_JIS", "/テスト?q=東"),
        ("/%EF%F3", None, "/%EF%F3"),
        ("/a%2Fb/%E2%80%AEtxt/%1B", "UTF-8", "/a%2Fb/%E2%80%AEtxt/%1B"),
    ],
)
def test_paths_are_shown_decoded_unless_that_would_mislead(path, encoding, shown):
    assert readable_path(path, encoding) == shown


def undo(visitor, answer):
    (offer,) = json.loads(answer.body)["offers"]
    return visitor.post(offer.pop("action"), **offer)


@pytest.mark.parametrize(
    ("action", "fields"),
    [
        ("pin", {"choice": "gbk"}),
        ("pin", {"choice": "bypass"}),
        ("pin", {"choice": "repair"}),
        ("unpin", {"choice": "KOI8-R"}),
        ("unpin", {"choice": "mend"}),
    ],
)
def test_undo_puts_the_old_pins_back_once(hooks, own, action, fields):
    store = hooks.addon.site_log.store
    log(store, decided(**SUSPECT), decided("a.test:443", **SUSPECT))
    for site, choice in (("a.test:80", "koi8-r"), ("a.test:80/old/", "big5"), ("a.test:80", "mend")):
        actions.pin(store, site, choice)
    before = store.pins()
    answer = own.post(action, site="a.test:80", **fields)
    assert store.pins() != before
    assert undo(own, answer).status == 200
    assert store.pins() == before
    assert undo(own, answer).status == 400


def test_a_notice_goes_with_the_pin_that_caused_it(hooks, own):
    pinned = own.post("pin", site="a.test:80", choice="cp1251")
    hooks.respond(reply(page(RUSSIAN, "utf-8"), "text/html; charset=utf-8"), host="a.test")
    assert b"A pin overrules" in own.get("site?name=a.test:80").body
    undo(own, pinned)
    assert b"A pin overrules" not in own.get("site?name=a.test:80").body


def test_an_overruled_page_whose_query_is_not_known_has_no_link_to_another(hooks, own):
    hooks.respond(reply(page(RUSSIAN, "cp1251")), host="a.test", path="/view?v=1")
    own.post("pin", site="a.test:80", choice="cp1251")
    overruled = decided(path="/view", method="pin", action="pinned", flag="suspect")
    log(hooks.addon.site_log.store, overruled, queries=["v=2"])  # as before a restart
    notice = re.search(r"(?s)notice overruled.*?</section>", own.get("site?name=a.test:80").body.decode())[0]
    assert ("/view?…" in notice, "href" in notice) == (True, False)


def test_a_bypassed_site_has_only_the_buttons_that_work(hooks, own):
    hooks.respond(reply(page(RUSSIAN, "cp1251")), host="a.test")
    own.post("pin", site="a.test", choice="bypass")
    main = own.get("site?name=a.test:80").body.decode().partition("<main")[2].partition("</main")[0]
    assert re.findall(r"([^>]+)</button>", main) == ["Unpin", "Forget this site"]


def test_a_site_with_an_odd_name_has_its_page(hooks, own):
    log(hooks.addon.site_log.store, decided("a!b.test:80", "/odd"))
    assert b"/odd" in own.get("site?name=a!b.test:80").body


def test_forgetting_has_no_undo(hooks, own):
    log(hooks.addon.site_log.store, decided())
    assert json.loads(own.post("forget", site="a.test:80").body)["offers"] == []


def test_a_wrong_secret_gets_a_message(hooks, own):
    for query, is_told in (("", False), ("?token=wrong", True)):
        assert (b"not this proxy's secret" in fetch(None, hooks.addon.dashboard.url + query).body) == is_told


def test_an_error_shows_an_international_name_as_people_write_it(own):
    assert "пример.test" in json.loads(own.post("unpin", site="пример.test", choice="GBK").body)["message"]


def test_a_stale_undo_or_unpin_spares_a_later_bypass(hooks, own):
    first = own.post("pin", site="a.test", choice="mend")
    own.post("pin", site="a.test", choice="bypass")
    own.post("pin", site="b.test:443", choice="bypass")
    assert [undo(own, first).status, own.post("unpin", site="b.test", choice="bypass").status] == [400, 400]
    assert [pin.choice for pin in hooks.addon.site_log.pins] == ["bypass"] * 2


def test_forgetting_a_site_keeps_the_trust_buttons_of_others(hooks, own):
    site_log = hooks.addon.site_log
    log(site_log.store, decided("a.test:443"))
    for site in ("a.test:443", "router.test:443"):
        site_log.refused[site] = Refusal(*["ab" * 32] * len(Refusal._fields))
    own.post("forget", site="a.test:443")
    assert list(site_log.refused) == ["router.test:443"]
    assert b"router.test" in own.get().body


def test_a_pin_on_a_page_with_a_query_can_be_changed_with_no_preview(hooks, own):
    store = hooks.addon.site_log.store
    log(store, decided(path="/view"), decided(path="/later"))
    actions.pin(store, "=a.test/view?id=5", "koi8-r")
    html = own.get("site?name=a.test:80").body.decode()
    assert re.findall(r'<option value="([^"]*)" selected>only', html) == ["=a.test/view?id=5"]


def test_repair_is_offered_only_where_it_would_act(hooks, own):
    hooks.configure(unbake_mode="fill")
    offers = []
    for number, text in enumerate((RUSSIAN, "да", "№", "Привет", "я и ты")):
        host, liar = f"liar{number}.test", reply(page(text, "cp1251"), "text/html; charset=utf-8")
        hooks.respond(liar, host=host)
        offers.append(b"Use repair mode here" in own.get(f"site?name={host}:80").body)
        own.post("pin", site=host, choice="repair")
        assert offers[-1] == ("utf-8" not in hooks.respond(liar, host=host).response.headers["content-type"])
    assert set(offers) == {True, False}
