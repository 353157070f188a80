"""Bypassed sites, trusted certificates and error pages, in a proxy that checks certificates."""

import contextlib
import html
import itertools
import re
import select
import shlex
import ssl
import threading
import time
from http.client import HTTPException
from urllib.parse import urlencode

import pytest
from cryptography import x509
from mitmproxy import io

from proxy.dashboard.visitor import link_of
from proxy.devices import LABELLED, PAGE, OldDevice, certify, connect, fingerprint_on, shown_certificate
from proxy.kit import eventually, fetch, reply
from tests.harness.rig import Origin
from unbake_proxy._cli import main
from unbake_proxy._connections.bypass import site_at

AUTHORITY = certify("Test authority")
SOUND = certify("sound", "*.sound.test", "xn--e1afmkfd.test", issuer=AUTHORITY)
_numbers = itertools.count()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("certificates")


@pytest.fixture(scope="module")
def sound(folder):
    with Origin(SOUND.context(folder)) as server:
        server.serve(reply(PAGE), path="/")
        yield server


@pytest.fixture(scope="module")
def device(folder):
    """Each test gives it a certificate."""
    with Origin(SOUND.context(folder)) as server:
        server.serve(reply(PAGE), path="/")
        yield server


@pytest.fixture(scope="module")
def old_device():
    with OldDevice() as server:
        yield server


@pytest.fixture(scope="module")
def new_checking_proxy(new_proxy, folder, sound, device, old_device):
    (folder / "authority.pem").write_bytes(AUTHORITY.chain)
    # The rig turns checking off with a flag, which no option can overrule.
    script = folder / "checking.py"
    script.write_text("from mitmproxy import ctx\ndef load(loader): ctx.options.ssl_insecure = False\n")

    def start(*flags, **options):
        ports = (sound.port, device.port, old_device.port)
        options["ssl_verify_upstream_trusted_ca"] = folder / "authority.pem"
        return new_proxy("-s", str(script), *flags, ports=ports, **options)

    return start


@pytest.fixture(scope="module")
def proxy(new_checking_proxy):
    with new_checking_proxy() as running:
        yield running
    assert "Traceback" not in running.output()


@pytest.fixture
def host():
    return f"site{next(_numbers)}.sound.test"


def run(proxy, *words):
    assert main([*words, "--db", str(proxy.db)]) == 0


def command_in(page, verb):
    return shlex.split(html.unescape(re.search(f"<pre>unbake-proxy ({verb} .*)</pre>", page.decode())[1]))


def body_unless_cut(proxy, url):
    """Distrust cuts a request that is under way."""
    with contextlib.suppress(OSError, HTTPException):
        return fetch(proxy, url).body
    return b""


def is_tunnelled(proxy, host, port):
    return shown_certificate(proxy, host, port) == SOUND.certificate


def test_a_bypassed_site_shows_its_own_certificate_until_it_is_unpinned(proxy, sound, host):
    url = f"https://{host}:{sound.port}/"
    run(proxy, "pin", host, "bypass")
    eventually(lambda: is_tunnelled(proxy, host, sound.port))
    assert fetch(proxy, url).on_the_wire() == fetch(None, url).on_the_wire()
    assert fetch(proxy, url.replace("site", "other")).type == LABELLED
    run(proxy, "unpin", host)
    eventually(lambda: fetch(proxy, url).type == LABELLED)


def test_a_new_bypass_ends_decrypted_connections_but_cuts_no_download(proxy, sound, host):
    may_finish = threading.Event()

    def slowly():
        yield b"first"
        may_finish.wait(30)
        yield b"last"

    sound.serve(reply(slowly(), "application/zip"), path="/slow")
    with (
        contextlib.closing(connect(proxy, host, sound.port)) as idle,
        contextlib.closing(connect(proxy, host, sound.port)) as busy,
    ):
        assert fingerprint_on(idle) != SOUND.fingerprint
        idle.request("GET", "/")
        idle.getresponse().read()
        busy.request("GET", "/slow")
        run(proxy, "pin", host, "bypass")
        assert select.select([idle.sock], [], [], 20)[0]
        assert idle.sock.recv(1) == b""
        may_finish.set()
        assert busy.getresponse().read() == b"firstlast"
        assert busy.sock.recv(1) == b""


@pytest.mark.slow
def test_an_endless_stream_keeps_no_bypassed_connection_in_use(new_checking_proxy, sound, host, new_tab):
    may_end, paths = threading.Event(), []

    def events():
        yield b"data: first\n\n"
        may_end.wait(60)
        yield b"data: last\n\n"

    sound.serve(reply(events(), "text/event-stream"), path="/events")
    sound.serve(lambda headers: paths.append(headers[":path"]) or reply(PAGE), path="/private")
    # Unless it is lazy, mitmproxy follows this server and speaks HTTP/1.1 to the browser.
    with new_checking_proxy(connection_strategy="lazy") as proxy:
        tab = new_tab(proxy.url)
        tab.goto(f"https://{host}:{sound.port}/")
        assert tab.evaluate("performance.getEntriesByType('navigation')[0].nextHopProtocol") == "h2"
        tab.evaluate("fetch('/events').then(got => { window.events = got.text() })")
        run(proxy, "pin", host, "bypass")
        time.sleep(1)  # A running proxy follows the shell within a second.
        post = (
            "fetch('/private', {method: 'POST', body: 'a'}).then(got => got.blob()).then(body => body.size)"
        )
        assert tab.evaluate(post) == len(PAGE)
        assert paths == ["/private"]
        assert tab.evaluate("performance.getEntriesByType('resource').at(-1).nextHopProtocol") == "http/1.1"
        may_end.set()
        assert tab.evaluate("events").endswith("last\n\n")
    assert "private" not in proxy.output()
    assert "Traceback" not in proxy.output()


def test_sites_that_were_not_chosen_leave_no_trace(new_checking_proxy, origin, sound, tmp_path):
    flags = ["-w", str(tmp_path / "flows"), "--set", "unbake_only=Chosen.sound.test, пример.test"]
    with new_checking_proxy(*flags, connection_strategy="lazy") as proxy:
        eventually(lambda: "only chosen.sound.test xn--e1afmkfd.test" in proxy.output())
        for host in ("chosen.sound.test", "xn--e1afmkfd.test"):
            assert fetch(proxy, f"https://{host}:{sound.port}/").type == LABELLED
        assert fetch(proxy, "http://unbake.test/").status == 403
        assert is_tunnelled(proxy, "bank.sound.test", sound.port)
        for url in (f"https://bank.sound.test:{sound.port}/", origin.serve(reply(PAGE), host="bank.test")):
            assert fetch(proxy, url).on_the_wire() == fetch(None, url).on_the_wire()
        assert fetch(proxy, "http://bank.test:1/refused-by-the-fence").status == 502
    assert "chosen.sound.test" in proxy.output()
    assert "bank" not in proxy.output()
    assert b"bank" not in proxy.db.read_bytes()
    saved = {flow.request.host for flow in io.read_flows_from_paths([tmp_path / "flows"])}
    assert saved == {"chosen.sound.test", "пример.test"}


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda host: certify("<b>Printer 4250", host), "it is self-signed"),
        (lambda host: certify("nas", host, issuer=certify("Vendor")), "its issuer is not a known authority"),
        (lambda host: certify("old", host, issuer=AUTHORITY, days=-1), "it has expired"),
        (lambda host: certify("hoster", "bank.test", issuer=AUTHORITY), "it is for another name"),
    ],
)
def test_one_refused_certificate_can_be_trusted_for_one_site(proxy, device, folder, host, make, reason):
    certificate = make(host)
    device.tls = certificate.context(folder)
    url = f"https://{host}:{device.port}/"
    refused = fetch(proxy, url)
    assert refused.status == 502
    assert reason in refused.body.decode()
    assert b"<b>" not in refused.body
    trust = command_in(refused.body, "trust")
    assert trust == ["trust", f"{host}:{device.port}", certificate.fingerprint]

    run(proxy, *trust)
    eventually(lambda: fetch(proxy, url).type == LABELLED)
    shown = shown_certificate(proxy, host, device.port)
    names = shown.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    assert names.get_values_for_type(x509.DNSName) == [host]
    assert fetch(proxy, url.replace("site", "other")).status == 502

    device.tls = make(host).context(folder)
    assert b"not the certificate that you trusted" in fetch(proxy, url).body
    device.tls = certificate.context(folder)
    run(proxy, "distrust", trust[1])
    eventually(lambda: reason.encode() in body_unless_cut(proxy, url))


def test_a_browser_goes_from_the_error_page_through_the_dashboard_to_the_device(
    proxy, device, folder, host, new_tab
):
    device.tls = certify("Router", host).context(folder)
    tab = new_tab(proxy.url)
    tab.goto(link_of(proxy))
    url = f"https://{host}:{device.port}/"
    tab.goto(url)
    tab.get_by_role("link", name="in the dashboard").click()
    tab.get_by_role("button", name=re.compile("^Trust")).click()
    eventually(lambda: fetch(proxy, url).status == 200)
    eventually(lambda: tab.goto(url).status == 200)
    assert tab.evaluate("document.characterSet") == "KOI8-R"


@pytest.mark.parametrize(
    ("path", "cause", "way_round"),
    [
        ("/space", "a header with an illegal name", "browse</code> accepts it"),
        ("/both", "a Content-Length beside chunked data", "browse</code> accepts it"),
        ("/colon", "a header line with no colon", "browse --direct printer.test:"),
        ("/bare", "malformed HTTP", "browse --direct printer.test:"),
        ("/twice", "repeated its Content-Length", "browse --direct printer.test:"),
    ],
)
def test_malformed_headers_get_their_cause_and_a_way_round(proxy, old_device, path, cause, way_round):
    got = fetch(proxy, f"http://printer.test:{old_device.port}{path}")
    assert got.status == 502
    assert cause in got.body.decode()
    assert way_round in got.body.decode()
    assert b"<b>" not in got.body


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion")
@pytest.mark.parametrize(
    ("version", "cipher"),
    [(ssl.TLSVersion.TLSv1, "ECDHE-ECDSA-AES128-SHA"), (ssl.TLSVersion.TLSv1_2, "ECDHE-ECDSA-AES128-CCM")],
)
def test_old_tls_can_be_allowed_for_one_site(proxy, device, folder, host, version, cipher):
    device.tls = certify("camera", host, host.replace("site", "other")).context(folder)
    device.tls.minimum_version = device.tls.maximum_version = version
    device.tls.set_ciphers(f"{cipher}:@SECLEVEL=0")
    url = f"https://{host}:{device.port}/"
    allow = command_in(fetch(proxy, url).body, "trust")
    assert allow == ["trust", f"{host}:{device.port}", "old-tls"]
    run(proxy, *allow)
    eventually(lambda: b"it is self-signed" in fetch(proxy, url).body)
    run(proxy, *command_in(fetch(proxy, url).body, "trust"))
    eventually(lambda: fetch(proxy, url).type == LABELLED)
    assert b"uses TLS that the proxy refuses" in fetch(proxy, url.replace("site", "other")).body
    run(proxy, "distrust", host)
    eventually(lambda: b"uses TLS that the proxy refuses" in body_unless_cut(proxy, url))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:ssl.TLSVersion")
@pytest.mark.parametrize("scheme", [None, "http", "https"], ids=["regular", "reverse", "reverse-tls"])
def test_distrust_ends_a_browsers_open_connection(new_checking_proxy, device, folder, new_tab, scheme):
    site = f"127.0.0.1:{device.port}"
    certificate = certify("camera", "camera.test")
    flags = ["--mode", f"reverse:https://{site}"] if scheme else []
    may_end = threading.Event()

    def frames():
        yield b"data: first\n\n"
        may_end.wait(120)

    device.serve(lambda _: reply(frames(), "text/event-stream"), path="/video")
    with new_checking_proxy(*flags, unbake_dashboard_address=0) as proxy:
        tab, dashboard = new_tab(None if scheme else proxy.url), new_tab()
        url = f"{scheme}://127.0.0.1:{proxy.port}/" if scheme else f"https://{site}/"
        dashboard.goto(link_of(proxy))
        home = dashboard.url

        def trust(*, is_old):
            device.tls = certificate.context(folder)
            run(proxy, "trust", site, certificate.fingerprint)
            if is_old:
                device.tls.minimum_version = device.tls.maximum_version = ssl.TLSVersion.TLSv1
                device.tls.set_ciphers("ECDHE-ECDSA-AES128-SHA:@SECLEVEL=0")
                run(proxy, "trust", site, "old-tls")
            time.sleep(1)  # A running proxy follows the shell within a second.
            assert tab.goto(url).status == 200

        def post(path, **fields):
            script = "async url => (await fetch(url, {method: 'POST'})).ok"
            assert dashboard.evaluate(script, f"{home}{path}?{urlencode(fields)}")

        for is_old, path, fields in (
            (False, "distrust", {}),
            (False, "forget", {}),
            (True, "distrust", {"what": "old-tls"}),
        ):
            trust(is_old=is_old)
            post(path, site=site, **fields)
            assert tab.goto(url).status == 502
        for is_old, command in ((False, "forget"), (True, "distrust")):
            trust(is_old=is_old)
            tab.evaluate("fetch('/video').then(got => { got.text().catch(() => { window.isCut = true }) })")
            run(proxy, command, site)
            tab.wait_for_function("window.isCut")
            assert tab.goto(url).status == 502
        may_end.set()
    assert "Traceback" not in proxy.output()


def test_other_errors_keep_mitmproxys_page(proxy):
    assert b"<h1>502 Bad Gateway</h1>" in fetch(proxy, "http://printer.test:1/").body


def test_a_site_pinned_to_observe_keeps_mitmproxys_error_page(proxy, device, folder, host):
    device.tls = certify("Router", host).context(folder)
    url = f"https://{host}:{device.port}/"
    assert b"unbake-proxy trust" in fetch(proxy, url).body
    run(proxy, "pin", host, "observe")
    eventually(lambda: b"<h1>502 Bad Gateway</h1>" in fetch(proxy, url).body)


def test_addresses_are_spelt_as_pins_are():
    assert site_at("Пример.Test.", 443) == "xn--e1afmkfd.test:443"
    assert site_at("::1", 80) == "[::1]:80"
