"""The dashboard in Chromium, through a real mitmdump."""

import contextlib
import re
import time
from urllib.parse import quote, urlsplit

import pytest
from playwright.sync_api import expect

from proxy.dashboard.visitor import HOME, link_of
from proxy.kit import CHINESE, RUSSIAN, fetch, page, reply
from tests.harness.chromium import new_tab
from tests.harness.rig import MITMDUMP, free_port
from unbake_proxy._log.store import Store

PAGE = page(RUSSIAN, "cp1251")
PHONE = {"width": 390, "height": 700}
SETTLE_SECONDS = 2.5  # The proxy spares a connection for its first two seconds.
expect.set_options(timeout=30_000)  # milliseconds; a busy machine passes the usual five seconds


@pytest.fixture(scope="module")
def tab(chromium, proxy):
    """One for all, since a profile takes a second to make. It is a phone's, where more can go wrong."""
    shared = new_tab(chromium, proxy.url, viewport=PHONE)
    shared.on("dialog", lambda dialog: dialog.accept())
    shared.goto(link_of(proxy))
    return shared


def pins(proxy, host):
    with contextlib.closing(Store(proxy.db)) as store:
        found = (pin for pin in store.pins() if pin.pattern.host == host)
        return sorted(f"{pin.pattern.path} {pin.choice}".strip() for pin in found)


def open_site(tab, url):
    tab.goto(f"{HOME}site?name={urlsplit(url).netloc}")
    return tab


def press(tab, name):
    """Click a button, and return the message once the page shows the result."""
    tab.wait_for_load_state()
    tab.get_by_role("status").evaluate("message => message.textContent &&= '…'")
    tab.get_by_role("button", name=name, exact=True).click()
    expect(tab.get_by_role("status")).to_have_text(re.compile(r"\w"))
    return tab.get_by_role("status").inner_text()


def add_pin(tab, site, choice):
    tab.goto(HOME)
    tab.get_by_role("link", name="Pins and certificates").click()
    tab.get_by_label("A site to pin").fill(site)
    tab.get_by_label("What to pin").select_option(choice)
    return press(tab, "Add pin")


def charset(proxy, url):
    return fetch(proxy, url).type.partition("=")[2]


@pytest.mark.slow
def test_from_the_empty_state_to_a_pin_and_back(origin, new_proxy, chromium):
    liar = page(RUSSIAN, "cp1251", "<title>Новости посёлка</title>")
    url = origin.serve(reply(liar, "text/html; charset=latin1"), host="liar.test")
    with new_proxy(unbake_db="off", unbake_mode="fill") as proxy:
        tab = new_tab(chromium, proxy.url)
        asked = []
        tab.on("request", lambda request: asked.append(request.url))
        tab.goto(HOME)
        tab.get_by_label("The secret").fill(link_of(proxy).partition("=")[2])
        tab.get_by_role("button", name="Unlock").click()
        expect(tab.locator("h1")).to_contain_text("No sites yet")

        assert RUSSIAN not in fetch(proxy, url).body.decode("latin-1")
        fetch(proxy, origin.serve(reply(page(CHINESE, "gbk")), host="later.test"))
        tab.reload()
        expect(tab.locator(".sites .name")).to_contain_text(["liar.test", "later.test"])
        for search, found in (
            ("LATER", "later.test"),
            ("zh", "later.test"),
            (url, "liar.test"),
            ("1251", "liar"),
            ("Russian", "liar"),
        ):
            tab.get_by_role("searchbox").fill(search)
            tab.get_by_role("searchbox").press("Enter")
            expect(tab.locator("h1")).to_contain_text(search)
            expect(tab.locator(".sites .name")).to_have_text([re.compile(found)])

        tab.get_by_role("link", name="liar.test").click()
        expect(tab.locator(".decisions .label")).to_contain_text("latin1")
        assert tab.locator(".reading").count() >= 3
        tab.locator(".reading", has_text="Новости посёлка").filter(has_text=RUSSIAN).get_by_role(
            "button"
        ).click()
        expect(tab.get_by_role("status")).to_contain_text("to windows-1251.")
        assert fetch(proxy, url).type == "text/html; charset=windows-1251"

        tab.get_by_label("Another encoding").select_option("KOI8-U")
        press(tab, "Pin")
        expect(tab.locator(".pins")).to_contain_text("KOI8-U")
        press(tab, "Unpin")
        expect(tab.locator(".pins")).to_have_count(0)
        assert fetch(proxy, url).type == "text/html; charset=latin1"

        tab.on("dialog", lambda dialog: dialog.accept())
        tab.get_by_role("button", name="Forget").click()
        expect(tab.locator(".sites .name")).to_have_text([re.compile("later.test")])
        assert all(address.startswith(HOME) for address in asked)


def test_another_page_can_neither_read_nor_post(origin, proxy, tab, host):
    tab.goto(origin.serve(reply(f"<iframe src={HOME}></iframe>".encode()), host=host))
    assert "unbake" not in tab.frames[1].title().partition("·")[2]
    outcomes = tab.evaluate(
        """async ([home, site]) => {
            const post = { method: "POST", body: new URLSearchParams({ site, choice: "gbk" }) };
            const tries = [
                fetch(home).then((response) => response.text()),
                fetch(home + "pin", { ...post, mode: "no-cors" }),
                fetch(home + "pin?" + post.body, { method: "POST", credentials: "include" }),
                fetch(home + "pin?" + post.body, { mode: "no-cors" }),
            ];
            return (await Promise.allSettled(tries)).map((outcome) => outcome.status);
        }""",
        [HOME, host],
    )
    assert outcomes == ["rejected"] * 4
    assert pins(proxy, host) == []


def test_a_pin_on_one_page_keeps_its_scope_until_it_is_widened(origin, proxy, tab, host):
    url, longer = (origin.serve(reply(PAGE), host=host, path=path) for path in ("/t/1", "/t/15"))
    for each in (longer, f"{url}?p=2", f"{url}?p=1"):
        fetch(proxy, each)
    open_site(tab, url)
    tab.get_by_label("Pin for").select_option(label="only /t/1?p=1")
    tab.get_by_label("Another encoding").select_option("KOI8-R")
    press(tab, "Pin")
    charsets = [charset(proxy, each) for each in (f"{url}?p=1", f"{url}?p=2", longer)]
    assert charsets == ["KOI8-R", "windows-1251", "windows-1251"]

    press(tab, "Leave alone")
    assert (pins(proxy, host), charset(proxy, f"{url}?p=1")) == (["/t/1 leave"], "")
    press(tab, "Pin windows-1251")
    assert pins(proxy, host) == ["/t/1 windows-1251"]
    tab.keyboard.press("Tab")
    expect(tab.get_by_role("button", name="Undo")).to_be_focused()
    expect(tab.get_by_role("button", name="Undo")).to_be_in_viewport(ratio=1)
    tab.keyboard.press("Escape")
    expect(tab.get_by_role("button", name="Pin windows-1251")).to_be_focused()
    press(tab, "Unpin")

    tab.get_by_label("Pin for").select_option(label="the whole site")
    press(tab, "Pin windows-1251")
    assert pins(proxy, host) == ["windows-1251"]

    tab.get_by_label("Another encoding").select_option("IBM866")
    tab.get_by_role("link", name="All sites").click()
    tab.go_back()
    expect(tab.get_by_label("Another encoding")).to_have_value("IBM866")
    press(tab, "Pin")
    assert pins(proxy, host) == ["IBM866"]


def test_the_overruled_page_and_no_other_can_be_left_alone(origin, proxy, tab, host):
    sound = reply(page(RUSSIAN, "utf-8"), "text/html; charset=utf-8")
    replies = [reply(PAGE)]
    url = origin.serve(lambda _: replies[-1], host=host, path="/index.php")
    fetch(proxy, f"{url}?v=1")
    press(open_site(tab, url), "Pin windows-1251")
    replies.append(sound)
    assert charset(proxy, f"{url}?v=2") == "windows-1251"
    tab.reload()
    tab.locator(".notice.overruled").get_by_role("link", name="/index.php").click()
    assert "/index.php?v=2 to be left alone" in press(tab, "Leave alone")
    expect(tab.locator(".notice")).to_have_count(0)
    assert charset(proxy, f"{url}?v=2") == "utf-8"
    replies.pop()
    assert charset(proxy, f"{url}?v=1") == "windows-1251"
    press(tab, "Undo")
    expect(tab.locator(".notice.overruled")).to_have_count(1)


def test_under_a_domains_pin_a_card_pins_only_its_site(origin, proxy, tab, host):
    url, other = (origin.serve(reply(PAGE), host=f"{name}.{host}") for name in "ab")
    fetch(proxy, url)
    add_pin(tab, f"*.{host}", "KOI8-R")
    press(open_site(tab, url), "Pin windows-1251")
    assert [charset(proxy, each) for each in (url, other)] == ["windows-1251", "KOI8-R"]


def test_a_double_click_unpins_one_row(proxy, tab, host):
    add_pin(tab, host, "GBK")
    add_pin(tab, f"https://{host}.test/inbox?id=1", "bypass")
    tab.get_by_role("button", name="Dismiss").click()
    tab.locator(".pins li", has_text=host).filter(has_text="GBK").get_by_role("button").hover()
    for count in (1, 2):  # The second click comes once the next row has moved up.
        tab.mouse.down(click_count=count)
        tab.mouse.up(click_count=count)
        expect(tab.get_by_role("status")).to_contain_text(f"Unpinned {host} (GBK)")
    assert "Restored" in press(tab, "Undo")
    assert (pins(proxy, host), pins(proxy, f"{host}.test")) == (["GBK"], ["bypass"])


def test_the_message_does_not_cover_the_focused_button(origin, proxy, tab, host):
    fetch(proxy, url := origin.serve(reply(PAGE), host=host))
    button = open_site(tab, url).get_by_role("button", name="Leave alone")
    button.evaluate("button => button.scrollIntoView({block: 'end'})")
    press(tab, "Leave alone")
    box = button.bounding_box()
    assert 0 < box["y"] + box["height"] <= tab.locator("#toast").bounding_box()["y"]


@pytest.mark.slow
def test_a_plain_reload_follows_a_pin_and_its_undo_on_a_cached_page(origin, proxy, tab, host):
    def cacheable(asked):
        is_cached = "if-none-match" in asked
        caching = {"ETag": '"1"', "Cache_Control": "max-age=3600"}
        return reply(b"" if is_cached else PAGE, status=304 if is_cached else 200, **caching)

    site = tab.context.new_page()
    site.goto(url := origin.serve(cacheable, host=host))
    open_site(tab, url).get_by_label("Another encoding").select_option("KOI8-R")
    for button, encoding in (("Pin", "KOI8-R"), ("Undo", "windows-1251")):
        press(tab, button)
        site.reload()
        assert site.evaluate("document.characterSet") == encoding


def test_the_advice_on_reloading_reaches_a_cached_frame(origin, proxy, tab, host):
    frame = origin.serve(reply(PAGE, Cache_Control="max-age=3600"), host=host)
    site = tab.context.new_page()
    site.goto(origin.serve(reply(f"<iframe src={frame}></iframe>".encode()), host=host))
    open_site(tab, frame)
    tab.get_by_label("Another encoding").select_option("KOI8-R")
    assert "hold Shift" in press(tab, "Pin")
    with site.expect_navigation():
        site.context.new_cdp_session(site).send("Page.reload", {"ignoreCache": True})
    assert site.frames[1].evaluate("document.characterSet") == "KOI8-R"


@pytest.mark.slow
def test_a_private_page_gets_a_preview_once_asked_for_even_from_the_cache(origin, proxy, tab, host):
    def cacheable(asked):
        is_cached = "if-none-match" in asked
        return reply(
            b"" if is_cached else PAGE, status=304 if is_cached else 200, ETag='"1"', Cache_Control="private"
        )

    site = tab.context.new_page()
    site.goto(url := origin.serve(cacheable, host=host))
    fetch(proxy, origin.serve(reply(b"<h1>Not found</h1>", status=404), host=host))
    open_site(tab, url)
    expect(tab.locator(".reading")).to_have_count(0)
    expect(tab.locator(".facts .chip")).to_have_text(["windows-1251 ×1", "Russian ×1"])
    assert "Hold Shift" in press(tab, "Keep previews of this site")
    with site.expect_navigation():
        site.context.new_cdp_session(site).send("Page.reload", {"ignoreCache": True})
    tab.reload()
    expect(tab.locator(".reading").first).to_contain_text(RUSSIAN)
    press(tab, "Stop keeping them")
    expect(tab.locator(".reading")).to_have_count(0)


def test_a_site_whose_text_is_in_a_script_has_a_preview(origin, proxy, tab, host):
    script = origin.serve(reply(f"document.write('{CHINESE}')".encode("gbk"), "text/javascript"), host=host)
    tab.goto(origin.serve(reply(f"<body><script src={script}></script>".encode()), host=host))
    expect(open_site(tab, script).locator(".reading").first).to_contain_text(CHINESE)


@pytest.mark.slow
def test_a_page_garbled_at_its_source_leads_to_mend_mode(origin, proxy, tab, host):
    twice = RUSSIAN.encode().decode("latin-1")
    fetch(proxy, url := origin.serve(reply(page(twice, "utf-8"), "text/html; charset=utf-8"), host=host))
    open_site(tab, url)
    press(tab, "Use mend mode here")
    assert RUSSIAN in fetch(proxy, url).body.decode()
    tab.reload()
    expect(tab.locator(".notice")).to_have_count(0)
    press(tab, "Unpin")
    assert pins(proxy, host) == []


@pytest.mark.slow
def test_forgetting_offers_to_remove_a_wider_pin(origin, proxy, tab, host):
    fetch(proxy, url := origin.serve(reply(PAGE), host=f"www.{host}"))
    add_pin(tab, f"*.{host}", "GBK")
    assert "A wider pin still covers it" in press(open_site(tab, url), "Forget this site")
    tab.get_by_role("button", name=f"Unpin *.{host}").click()
    expect(tab.get_by_role("status")).to_contain_text(f"Unpinned *.{host}")
    assert pins(proxy, f"*.{host}") == []
    expect(open_site(tab, url).locator("h1")).to_contain_text("Nothing is stored")


def test_a_sites_text_stays_text_and_fits_a_phone(origin, proxy, tab):
    text = f"&lt;img src=x onerror=f()&gt; {RUSSIAN}"
    body, folder = page(text, "cp1251", f"<title>{text}</title>"), "/<i>" + "long" * 60
    content_type = f"text/html; charset=<i>{'x' * 90}"
    path = f"{folder}/{quote('путь', encoding='cp1251')}"
    fetch(proxy, url := origin.serve(reply(body, content_type), host="xn--e1afmkfd.test", path=path))
    open_site(tab, url)
    expect(tab.locator("h1")).to_contain_text("пример.test")
    expect(tab.locator(".reading h3").first).to_contain_text("<img src=x onerror=f()>")
    labels = tab.get_by_label("Pin for").locator("option").all_inner_texts()
    assert len(set(labels)) == 3
    assert labels[0].endswith("long/путь")
    tab.get_by_label("Pin for").select_option(index=0)
    assert re.match(r"Pinned the page пример\.test:.*/путь to ", press(tab, "Pin windows-1251"))
    expect(tab.get_by_role("status")).to_be_in_viewport(ratio=1)
    for address in (tab.url, HOME, f"{HOME}pins", f"{HOME}?q=<img>{'x' * 90}"):
        tab.goto(address)
        assert tab.locator("main img, main i").count() == 0
        for width in (1280, 901, 768, PHONE["width"]):
            tab.set_viewport_size(PHONE | {"width": width})
            assert tab.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.slow
def test_in_reverse_mode_its_own_address_pins_and_sets_the_proxys_mode(origin, new_proxy, chromium):
    origin.serve(reply(PAGE, "text/html; charset=latin1"), path="/reversed")
    port = free_port()
    with new_proxy(
        "--mode", f"reverse:http://127.0.0.1:{origin.port}", unbake_dashboard_address=port, unbake_mode="fill"
    ) as proxy:
        url = f"{proxy.url}/reversed"
        assert fetch(None, url).type.endswith("latin1")
        tab = new_tab(chromium)
        tab.goto(link_of(proxy))
        cookies = []
        tab.goto(origin.serve(lambda asked: cookies.append(asked.get("cookie")) or reply(b"Another port")))
        assert cookies == [None]
        tab.goto(f"http://127.0.0.1:{port}/")
        tab.locator(".sites .name").click()
        for mode, label in (("repair", "windows-1251"), ("observe", "latin1")):
            tab.get_by_label("The proxy's mode", exact=True).select_option(mode)
            assert f"{mode} mode" in press(tab, "Set the proxy's mode")
            assert fetch(None, url).type.endswith(label)
        message = press(tab, "Pin windows-1251")
        assert ("observe mode" in message, "Reload" in message) == (True, False)
    assert proxy.process.returncode == 0


@pytest.mark.slow
def test_trust_distrust_and_bypass_reach_an_open_http2_connection(origin, new_proxy, chromium, tmp_path):
    checking = tmp_path / "checking.py"  # The rig turns checking off with a flag.
    checking.write_text("from mitmproxy import ctx\ndef load(loader): ctx.options.ssl_insecure = False\n")
    origin.serve(reply(PAGE, Cache_Control="no-store"), path="/status")
    # A bare reverse proxy is an HTTP/2 server whose certificate nobody trusts.
    reverse = ("--mode", f"reverse:http://127.0.0.1:{origin.port}")
    with (
        new_proxy(*reverse, command=MITMDUMP, confdir=tmp_path) as router,
        new_proxy("-s", str(checking), ports=[router.port]) as proxy,
    ):
        url = f"https://router.test:{router.port}/status"
        tab = new_tab(chromium, proxy.url, viewport=PHONE)
        tab.goto(link_of(proxy))
        site = tab.context.new_page()

        def load():
            response = site.goto(url)
            protocol = site.evaluate("performance.getEntriesByType('navigation')[0].nextHopProtocol")
            return response.status, response.headers["content-type"].partition("=")[2], protocol

        tab.goto(url)
        tab.locator("a[href*=certificate]").click()
        assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        press(tab, "Trust this certificate for this site")
        assert load() == (200, "windows-1251", "h2")
        assert fetch(proxy, url.replace("router", "other")).status == 502
        press(tab, "Stop trusting it")
        time.sleep(SETTLE_SECONDS)
        assert load()[0] == 502
        tab.reload()
        press(tab, "Trust this certificate for this site")
        assert load() == (200, "windows-1251", "h2")
        press(open_site(tab, url), "Bypass this host")
        time.sleep(SETTLE_SECONDS)
        assert load() == (200, "", "h2")

        tab.goto(f"{HOME}old-tls?site=printer.test")
        press(tab, "Allow old TLS for this site")
        tab.goto(f"{HOME}pins")
        expect(tab.locator("li", has_text="old TLS")).to_contain_text("printer.test:443")


@pytest.mark.slow
def test_a_stale_tab_never_removes_a_bypass_which_covers_every_port(origin, proxy, tab, host):
    fetch(proxy, url := origin.serve(reply(page(RUSSIAN, "utf-8"), "text/html; charset=utf-8"), host=host))
    stale = open_site(tab.context.new_page(), url)
    expect(stale.locator("main")).to_contain_text("0 of this site's 1 responses")
    assert press(open_site(tab, url), "Bypass this host").startswith(f"{host} is now bypassed")
    assert "no effect while the site is bypassed" in press(stale, "Set this site's mode")
    press(tab, "Forget this site")
    assert pins(proxy, host) == ["bypass"]
