import asyncio
import contextlib
import re
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

import pytest
from mitmproxy.test import tflow
from playwright.sync_api import expect

from proxy.kit import CHINESE, RUSSIAN, eventually, fetch, page, reply
from unbake_proxy._log import previews
from unbake_proxy._log.store import Store

HOME = "http://unbake.test/"


def pins(proxy, host):
    return [pin.encoding for pin in Store(proxy.db).pins() if pin.pattern.host == host]


def test_from_the_empty_state_to_a_pin_and_back(origin, new_proxy, new_tab):
    liar = page(RUSSIAN, "cp1251", "<title>Новости посёлка</title>")
    url = origin.serve(reply(liar, "text/html; charset=latin1"), host="liar.test")
    with new_proxy(unbake_db="off") as proxy:
        tab = new_tab(proxy.url)
        asked = []
        tab.on("request", lambda request: asked.append(request.url))
        tab.goto(HOME)
        expect(tab.get_by_role("heading")).to_contain_text("No sites yet")

        assert RUSSIAN not in fetch(proxy, url).body.decode("latin-1")
        fetch(proxy, origin.serve(reply(page(CHINESE, "gbk")), host="later.test"))
        tab.reload()
        expect(tab.locator(".sites .name")).to_contain_text(["liar.test", "later.test"])
        for search, found in (
            ("LATER", "later.test"),
            ("zh", "later.test"),
            (url, "liar.test"),
            ("1251", "liar"),
        ):
            tab.get_by_role("searchbox").fill(search)
            tab.get_by_role("searchbox").press("Enter")
            tab.wait_for_load_state()
            expect(tab.locator(".sites .name")).to_have_text([re.compile(found)])

        tab.get_by_role("link", name="liar.test").click()
        assert tab.locator(".reading").count() >= 3
        tab.locator(".reading", has_text="Новости посёлка").filter(has_text=RUSSIAN).get_by_role(
            "button"
        ).click()
        expect(tab.get_by_role("status")).to_contain_text("is now read as windows-1251")
        assert fetch(proxy, url).type == "text/html; charset=windows-1251"

        tab.get_by_label("Another encoding").select_option("KOI8-U")
        tab.get_by_role("button", name="Pin", exact=True).click()
        expect(tab.locator(".pins")).to_contain_text("KOI8-U")
        tab.get_by_role("button", name="Unpin").click()
        expect(tab.locator(".pins")).to_have_count(0)
        assert fetch(proxy, url).type == "text/html; charset=latin1"

        tab.on("dialog", lambda dialog: dialog.accept())
        tab.get_by_role("button", name="Forget").click()
        expect(tab.locator(".sites .name")).to_have_text([re.compile("later.test")])
        assert all(address.startswith(HOME) for address in asked)


def test_a_sites_text_stays_text_and_fits_a_phone(origin, proxy, new_tab, host):
    text = f"&lt;img src=x onerror=f()&gt; {RUSSIAN}"
    body = page(text, "cp1251", f"<title>{text}</title>")
    fetch(proxy, origin.serve(reply(body), host=host, path="/<i>" + "long" * 60))
    tab = new_tab(proxy.url, viewport={"width": 360, "height": 700})
    for path in ("", "?q=<img>", f"site?name={host}:{origin.port}"):
        tab.goto(HOME + path)
        assert tab.locator("main img, main i").count() == 0
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    expect(tab.locator(".reading h3").first).to_contain_text("<img src=x onerror=f()>")


def test_another_page_can_neither_read_nor_post(origin, proxy, new_tab, host):
    tab = new_tab(proxy.url)
    tab.goto(origin.serve(reply(f"<iframe src={HOME}></iframe>".encode()), host=host))
    assert "unbake" not in tab.frames[1].title().partition("·")[2]
    outcomes = tab.evaluate(
        """async ([home, site]) => {
            const post = { method: "POST", body: new URLSearchParams({ site, encoding: "gbk" }) };
            const tries = [
                fetch(home).then((response) => response.text()),
                fetch(home + "pin", { ...post, mode: "no-cors" }),
                fetch(home + "pin", { ...post, headers: { "X-Unbake-Token": "" } }),
                fetch(home + "pin?" + post.body, { mode: "no-cors" }),
            ];
            return (await Promise.allSettled(tries)).map((outcome) => outcome.status);
        }""",
        [HOME, host],
    )
    assert outcomes == ["rejected"] * 4
    assert pins(proxy, host) == []


def test_a_post_needs_both_the_origin_and_the_token(proxy, host):
    token = re.search(r'name="token" content="(.+?)"', fetch(proxy, HOME).body.decode())[1]

    def post(**headers):
        form = f"site={host}&encoding=gbk"
        return fetch(
            proxy, f"{HOME}pin", "POST", form, Content_Type="application/x-www-form-urlencoded", **headers
        )

    assert post(Origin="http://unbake.test").status == 403
    assert post(X_Unbake_Token=token).status == 403
    assert post(Origin="http://unbake.test.other.test", X_Unbake_Token=token).status == 403
    assert pins(proxy, host) == []
    assert post(Origin="http://unbake.test", X_Unbake_Token=token).status == 200
    assert pins(proxy, host) == ["GBK"]


def test_only_the_real_destination_counts(origin, proxy):
    assert fetch(proxy, origin.serve(reply(b"theirs")), Host="unbake.test").body == b"theirs"
    assert fetch(proxy, HOME, Host="other.test").status == 421


@pytest.mark.parametrize(
    ("audience", "client", "status"),
    [
        ("local", "::ffff:127.0.0.1", 200),
        ("local", "::1", 200),
        ("local", "192.0.2.1", 403),
        ("all", "192.0.2.1", 200),
        ("off", "127.0.0.1", 404),
    ],
)
def test_who_may_open_it(hooks, audience, client, status):
    hooks.configure(unbake_dashboard=audience)
    flow = tflow.tflow()
    flow.request.url, flow.client_conn.peername = HOME, (client, 1)
    with ThreadPoolExecutor() as elsewhere:  # Playwright has this thread's event loop.
        elsewhere.submit(asyncio.run, hooks.addon.request(flow)).result()
    assert flow.response.status_code == status


def test_previews_are_bounded_and_reach_text_behind_a_long_script(hooks):
    long_page = page(RUSSIAN, "cp1251", f"<title>Start</title><script>{'f(1);' * 50_000}</script>")
    for number in range(previews.MAX_PAGES + 5):
        hooks.respond(reply(page(RUSSIAN, "cp1251")), host="a.test", path=f"/{number}")
    hooks.respond(reply(long_page), host="a.test", path="/long")
    kept = hooks.addon.journal.previews.of_site("a.test:80")
    assert len(kept) == previews.MAX_PAGES
    assert len(kept["/long"].body) <= previews.MAX_PAGE_BYTES
    assert kept["/long"].readings()[0][2:] == ("Start", RUSSIAN)


def test_odd_requests_get_an_answer(proxy):
    for path, status in (
        ("site", 404),
        ("site?name=%ff", 404),
        ("static/../pages.py", 404),
        ("?q=%00?", 200),
    ):
        assert fetch(proxy, HOME + path).status == status
    assert fetch(proxy, HOME, "HEAD").status == 200


def test_the_proxy_stops_while_the_dashboard_is_busy(new_proxy):
    answers = []

    def keep_asking():
        with contextlib.suppress(OSError, HTTPException):
            while True:
                answers.append(fetch(proxy, HOME).status)

    with ThreadPoolExecutor(8) as clients, new_proxy() as proxy:
        for _ in range(8):
            clients.submit(keep_asking)
        eventually(lambda: len(answers) > 20)
    assert proxy.process.returncode == 0
