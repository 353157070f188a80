"""`unbake-proxy browse`, with real browsers, from an empty home."""

import contextlib
import json
import os
import queue
import re
import subprocess
import sys
from types import SimpleNamespace
from urllib.parse import unquote

import psutil
import pytest
from mitmproxy import certs
from mitmproxy.test import tflow

from proxy.devices import PAGE, OldDevice, certify
from proxy.kit import RUSSIAN, eventually, fetch, page, reply
from tests.harness.rig import ROOT, UNBAKE_PROXY, Origin, Reply
from unbake_proxy._cli import main
from unbake_proxy._launchers.browse import browsers
from unbake_proxy._launchers.browse.command import address_of
from unbake_proxy._launchers.session import SessionAddon

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses signals and shell scripts")

# Tells the server what it shows, and what came of fetching each URL.
READER = """<script type=module>
const read = (url) => fetch(url).then(async (got) => (await got.arrayBuffer()).byteLength, () => "failed");
const results = { text: document.body.innerText };
for (const [name, url] of Object.entries(%s)) results[name] = await read(url);
fetch("/report?" + encodeURIComponent(JSON.stringify(results)));
</script>"""
# The browsers may look up no name and go round the proxy for nothing. The proxy is fenced.
CHROMIUM_FLAGS = [
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--host-resolver-rules=MAP localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
FIREFOX_PREFERENCES = """\
user_pref("network.dns.forceResolve", "127.0.0.1");
user_pref("network.proxy.failover_direct", false);
user_pref("network.proxy.allow_bypass", false);
user_pref("network.dns.native_https_query", false);
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("XDG_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def web(tmp_path):
    """A site with a certificate that the proxy accepts, and servers with each thing that can go wrong."""
    authority = certify("Test authority")
    (tmp_path / "authority.pem").write_bytes(authority.chain)
    with (
        Origin(
            certify("old", "old.test", "bank.test", "www.direct.test", issuer=authority).context(tmp_path)
        ) as site,
        Origin(certify("impostor", "impostor.test").context(tmp_path)) as impostor,
        Origin(certify("thief", "shop.test").context(tmp_path)) as thief,
        OldDevice() as device,
    ):

        def prepare(folder):
            """The thief shows a self-signed certificate, with the proxy's public one behind it."""
            for host in ("bank.test", "shop.test"):
                main(["pin", host, "bypass"])
            (folder / "profile").mkdir(parents=True)
            certs.CertStore.from_store(folder / "mitmproxy", "mitmproxy", 2048)
            authority_file = folder / "mitmproxy/mitmproxy-ca-cert.pem"
            own = certify("thief", "shop.test")
            thief.tls = own._replace(chain=own.chain + authority_file.read_bytes()).context(tmp_path)

        # The origin frames 103 with a length of 0, and its "body" is the real response.
        final = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(PAGE), PAGE)
        hints = Reply(
            [final[:5], final[5:]], [("Link", "</a.css>; rel=preload"), ("Content-Length", "0")], 103
        )
        readable = reply(PAGE, Access_Control_Allow_Origin="*")
        urls = {
            "checked": site.serve(readable, host="old.test"),
            "self_signed": impostor.serve(readable, host="impostor.test"),
            "bypassed": site.serve(readable, host="bank.test"),
            "thief": thief.serve(readable, host="shop.test"),
            "early_hints": site.serve(hints, host="old.test"),
            # Only the proxy accepts this certificate, so it shows that --direct leaves out subdomains.
            "subdomain": site.serve(readable, host="www.direct.test"),
            # Browsers let an HTTPS page fetch plain HTTP from loopback only.
            "space": f"http://127.0.0.1:{device.port}/space",
            "both": f"http://127.0.0.1:{device.port}/both",
            "colon": f"http://127.0.0.1:{device.port}/colon",
            "direct": f"http://localhost:{device.port}/twice",
        }
        reports = queue.SimpleQueue()
        site.serve(lambda asked: reports.put(asked[":path"]) or reply(b""), path="/report")
        # No browser can read IBM855 unaided, and only repair mode overrules the label.
        body = page(RUSSIAN, "cp855", READER % json.dumps(urls))
        start = site.serve(reply(body, "text/html; charset=windows-1252"), host="old.test")
        flags = [
            start,
            "--direct",
            f"localhost:{device.port}",
            "--direct",
            "direct.test",
            "-s",
            ROOT / "tests/harness/fence.py",
        ]
        flags += [f"--set=fence_ports={server.port}" for server in (site, impostor, thief, device)]
        flags.append(f"--set=ssl_verify_upstream_trusted_ca={tmp_path / 'authority.pem'}")
        yield SimpleNamespace(
            flags=flags,
            prepare=prepare,
            report=lambda: json.loads(unquote(reports.get(timeout=120).partition("?")[2])),
        )


# The bypassed site fails since the browser sees its real certificate, whose authority it does not know.
EXPECTED = dict.fromkeys(("checked", "space", "both", "direct", "early_hints", "subdomain"), len(PAGE))
EXPECTED |= dict.fromkeys(("self_signed", "bypassed", "thief", "colon"), "failed") | {"text": RUSSIAN}


@contextlib.contextmanager
def browsing(*arguments):
    command = [*UNBAKE_PROXY, "browse", *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = process.stderr.readline()
            assert " is open" in line, line + process.stderr.read()
            (browser,) = psutil.Process(process.pid).children()
            port = int(re.search(r"127\.0\.0\.1:(\d+)", line)[1])
            yield SimpleNamespace(proxy=process, browser=browser, port=port)
        finally:
            process.terminate()


def has_ended(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def stand_in(folder, script, name="chromium"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    return folder / name


@pytest.mark.slow
def test_chromium(chromium_path, home, web):
    web.prepare(browsers.default_folder(browsers.find(str(chromium_path)).name))
    with browsing(*web.flags, "--browser", chromium_path, "--", *CHROMIUM_FLAGS) as session:
        assert web.report() == EXPECTED
        session.browser.terminate()
        assert session.proxy.wait(60) == 0
        (line,) = (line for line in session.proxy.stderr if "  old.test:" in line)
        assert "IBM855" in line
        assert "the header says windows-1252" in line
    assert not (home / ".mitmproxy").exists()
    assert not any(b"mitmproxy" in file.read_bytes() for file in home.rglob("cert9.db"))


@pytest.mark.slow
def test_firefox(firefox_path, home, web, tmp_path):
    preferences = tmp_path / "fire fox's/profile/user.js"
    web.prepare(preferences.parents[1])
    preferences.write_text(FIREFOX_PREFERENCES)
    flags = ["--browser", firefox_path, "--profile", preferences.parents[1], "--", "--headless"]
    with browsing(*web.flags, *flags) as session:
        assert web.report() == EXPECTED
        session.proxy.terminate()
        assert session.proxy.wait(60) == 0
        assert has_ended(session.browser)
    assert preferences.read_text().endswith(FIREFOX_PREFERENCES)
    assert not list(home.rglob("cert9.db"))


def test_the_profile_lasts_and_serves_one_run_at_a_time(home, tmp_path, capsys):
    program = stand_in(
        tmp_path, f'printf "%s\\n" "$@" > {tmp_path}/a; mv {tmp_path}/a {tmp_path}/flags; exec sleep 99'
    )
    kept = browsers.default_folder("chromium") / "profile/Bookmarks"
    kept.parent.mkdir(parents=True)
    kept.write_text("mine")
    with browsing("--browser", program, "--only", "old.test", "--", "--disable-features=Mine") as session:
        eventually((tmp_path / "flags").exists)
        flags = (tmp_path / "flags").read_text().splitlines()
        start = kept.parents[1] / "start.html"
        assert (flags[0], flags[-1]) == (f"--user-data-dir={kept.parent}", start.as_uri())
        assert flags[-3] == "--disable-features=HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,Mine"
        assert start.stat().st_mode & 0o777 == 0o600
        assert fetch(session, "http://unbake.test/").status == 403
        assert "Set-Cookie" in fetch(session, re.search('url=(.*)"', start.read_text())[1]).headers
        assert main(["browse", "--browser", str(program)]) == 1
        assert "already open" in capsys.readouterr().err
        if sys.platform == "linux":
            session.proxy.kill()
            eventually(lambda: has_ended(session.browser))
    assert kept.read_text() == "mine"


@pytest.mark.slow
def test_the_proxy_outlasts_a_relaunch(home, tmp_path, capsys):
    relaunched = "import os, time; print(os.getpid(), flush=True); time.sleep(99)"
    program = stand_in(tmp_path, f'{sys.executable} -c "{relaunched}" "$@" > {tmp_path}/pid & sleep 1')

    def relaunch_and_end_the_proxy(end):
        with browsing("--browser", program) as session:
            eventually(lambda: has_ended(session.browser))
            browser = psutil.Process(int(eventually((tmp_path / "pid").read_text)))
            with pytest.raises(subprocess.TimeoutExpired):
                session.proxy.wait(1)
            end(session.proxy)
            session.proxy.wait(60)
        return browser

    browser = relaunch_and_end_the_proxy(subprocess.Popen.terminate)
    eventually(lambda: has_ended(browser))
    browser = relaunch_and_end_the_proxy(subprocess.Popen.kill)
    try:
        assert main(["browse", "--browser", str(program)]) == 1
        assert "already open" in capsys.readouterr().err
    finally:
        browser.terminate()


@pytest.mark.parametrize(
    ("flags", "ending"),
    [
        ([], "chromium ended with status 3.\nMissing X server\n"),
        (["--set", "unbake_mod=repair"], "Error logged during startup, exiting...\n"),
    ],
)
def test_a_failed_start_ends_with_its_cause(home, tmp_path, flags, ending):
    program = stand_in(tmp_path, "echo Missing X server >&2; exit 3")
    command = [*UNBAKE_PROXY, "browse", "--browser", program, *flags]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert result.returncode == 1
    assert result.stderr.endswith(ending)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Install Chromium, Chrome, Edge or Firefox"),
        (["--browser", "Edge"], "found no Edge"),
        (["--browser", "safari"], "--browser takes chromium, chrome, edge, firefox or a path"),
        (["--headless"], "the browser's flags after --"),
        (["--browser", "../chromium", "--direct", "a b"], "is not a site"),
        (["--browser", "../chromium", "--profile", ".."], "holds other files"),
        (["--browser", "../librewolf"], "cannot set up ../librewolf"),
    ],
)
def test_mistakes_get_a_message(home, monkeypatch, capsys, arguments, message):
    monkeypatch.setenv("PATH", str(home))
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.chdir(home)
    for name in ("chromium", "librewolf"):
        stand_in(home.parent, "", name)
    assert main(["browse", *arguments]) == 1
    assert message in capsys.readouterr().err
    assert list(home.iterdir()) == []


def test_browsers_are_found_in_the_usual_places(home, monkeypatch):
    monkeypatch.setenv("PATH", str(home / "bin"))
    monkeypatch.setenv("PROGRAMFILES", str(home))
    monkeypatch.setattr(sys, "platform", "darwin")
    for name, place in [
        ("firefox", "bin/firefox-esr"),
        ("edge", "Microsoft/Edge/Application/msedge.exe"),
        ("chrome", "Applications/Google Chrome.app/Contents/MacOS/Google Chrome"),
    ]:
        program = stand_in((home / place).parent, "", (home / place).name)
        assert browsers.find(None) == browsers.find(name.upper()) == (name, program)
    assert browsers.find(str(home / "bin/firefox-esr")).is_firefox


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("printer:8080/a", "http://printer:8080/a"),
        (" HTTPS://old.test ", "HTTPS://old.test"),
        ("--incognito", "http://--incognito"),
    ],
)
def test_what_is_typed_becomes_a_url(typed, url):
    assert address_of(typed) == url


def test_a_malformed_response_is_the_last_on_its_connection():
    flow = tflow.tflow(resp=True)
    sound = flow.response.headers.fields
    SessionAddon().responseheaders(flow)
    assert flow.response.headers.fields == sound
    flow.response.headers.fields += ((b"Transfer-Encoding ", b"chunked"), (b"Connection", b"keep-alive"))
    SessionAddon().responseheaders(flow)
    assert flow.response.headers.get_all("connection") == ["close"]


def test_a_malformed_request_goes_nowhere():
    flow = tflow.tflow()
    flow.request.headers["Transfer-Encoding"] = "chunked"  # beside its Content-Length
    SessionAddon().requestheaders(flow)
    assert flow.error


def test_messages_are_not_kept():
    socket = tflow.twebsocketflow()
    last = socket.websocket.messages[-1]
    SessionAddon().websocket_message(socket)
    assert socket.websocket.messages == [last]
