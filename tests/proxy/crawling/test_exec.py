"""`unbake-proxy exec` with real clients."""

import base64
import contextlib
import gzip
import os
import re
import signal
import subprocess
import sys
import urllib.request

import pytest

from proxy.crawling.examples import example, program, require, run
from proxy.kit import JAPANESE, RUSSIAN, page, reply
from tests.harness.platforms import not_on_windows, only_on_windows
from tests.harness.rig import Origin, free_port
from unbake_proxy._cli import main

URLLIB = """
import sys, urllib.request
sys.stdout.reconfigure(encoding="utf-8")
for url in sys.argv[1:]:
    response = urllib.request.urlopen(url)
    print(response.read().decode(response.headers.get_content_charset()))
"""
# It counts the signals that it gets, and can still use the proxy after the first.
WAITS_FOR_A_SIGNAL = """
import signal, sys, time, urllib.request
signal.alarm(60)
got = []
for number in (signal.SIGINT, signal.SIGTERM):
    signal.signal(number, lambda number, _: got.append(number))
print("ready", flush=True)
while not got:
    time.sleep(0.01)
print(urllib.request.urlopen(sys.argv[1]).headers["Content-Type"], flush=True)
sys.exit(sum(got))
"""
# Tests that run as a background job inherit an ignored SIGINT, which `exec` would leave ignored.
WITH_SIGINT = ("env", "--default-signal=INT")


def test_curl_gets_utf8_and_standard_output_is_its_own(command, urls, origin):
    done = run(*command, "--utf8", "--", program("curl"), "-s", *urls)
    pages = (page(text, "utf-8", '<meta charset="utf-8">') for text in (RUSSIAN, JAPANESE))
    assert done.stdout.encode() == b"".join(pages)
    assert f"127.0.0.1:{origin.port} 1 1 transcoded KOI8-R" in " ".join(done.stderr.split())


@pytest.mark.slow
def test_urllib_gets_the_right_label_and_a_bypassed_site_keeps_its_own_certificate(
    command, urls, secure_origin
):
    main(["pin", "bank.test", "bypass", "--db", "db"])
    bank = secure_origin.serve(reply(b"balance", "text/plain; charset=utf-8"), host="bank.test")
    done = run(*command, "--", sys.executable, "-c", URLLIB, *urls, bank)
    assert all(text in done.stdout for text in (RUSSIAN, JAPANESE, "balance"))
    assert "bank" not in done.stderr


@pytest.mark.slow
def test_a_certificate_that_fails_its_check_is_refused(command, tls_origin):
    url = tls_origin.serve(reply(b"forged"))
    done = run(*command, "--", sys.executable, "-c", URLLIB, url, status=1)
    assert "RemoteDisconnected" in done.stderr
    assert re.search(rf"refused the certificate of '127.0.0.1:{tls_origin.port}'.*: \w{{64}}", done.stderr)


@pytest.mark.slow
def test_wget_mirrors_the_servers_bytes_and_its_warc_keeps_the_servers_label(
    command, urls, secure_origin, tmp_path, monkeypatch
):
    (tmp_path / "wgetrc").write_text("dir_prefix = mine")
    monkeypatch.setenv("WGETRC", str(tmp_path / "wgetrc"))
    index = secure_origin.serve(reply(f"<a href='{urls[1]}'>1</a>".encode()), host="crawl.test", path="/")
    run(*command, "--", program("wget"), "-q", "--mirror", "--warc-file=site", index, urls[0])
    saved = {file.read_bytes() for file in tmp_path.glob("mine/*/*")}
    assert saved > {page(RUSSIAN, "koi8-r"), page(JAPANESE, "cp932")}
    warc = gzip.decompress((tmp_path / "site.warc.gz").read_bytes())
    assert b"Unbake-Original-Content-Type: text/html; charset=latin1" in warc


@pytest.mark.slow
@pytest.mark.parametrize("through_undici", [False, True])
def test_nodes_fetch_gets_the_text_and_the_decision(command, urls, tmp_path, through_undici):
    check = "require('undici')" if through_undici else "process.exit(+(parseInt(process.versions.node) < 24))"
    is_there = subprocess.run([program("node"), "-e", check], capture_output=True).returncode == 0
    require(is_there, "undici" if through_undici else "Node 24")
    start = example("// before Node 24") if through_undici else ""
    (tmp_path / "crawl.js").write_text(start + example("// crawl.js"))
    off = ["env", "-u", "NODE_USE_ENV_PROXY"] if through_undici else []
    russian, japanese = run(*command, "--utf8", "--", *off, "node", "crawl.js", *urls).stdout.splitlines()
    assert (RUSSIAN in russian, JAPANESE in japanese, 'language="ja"' in japanese) == (True, True, True)


@pytest.mark.slow
@not_on_windows("POSIX signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_reaches_the_command_and_the_proxy_outlasts_it(command, urls, number):
    waiting = [*WITH_SIGINT, *command, "--", sys.executable, "-c", WAITS_FOR_A_SIGNAL, urls[0]]
    with subprocess.Popen(waiting, stdout=subprocess.PIPE, start_new_session=True) as process:
        assert process.stdout.readline() == b"ready\n"
        process.send_signal(number)
        assert (process.stdout.read(), process.wait()) == (b"text/html; charset=KOI8-R\n", number)


@pytest.mark.slow
@not_on_windows("POSIX signals")
def test_ctrl_c_reaches_the_command_once(command, urls):
    ours, theirs = os.openpty()
    in_a_terminal = [*WITH_SIGINT, program("setsid"), "-wc"]
    waiting = [*in_a_terminal, *command, "--", sys.executable, "-c", WAITS_FOR_A_SIGNAL, urls[0]]
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, ours)
        process = stack.enter_context(subprocess.Popen(waiting, stdin=theirs, stdout=subprocess.PIPE))
        os.close(theirs)
        assert process.stdout.readline() == b"ready\n"
        os.write(ours, b"\x03")
        assert process.wait() == signal.SIGINT


@pytest.mark.slow
@not_on_windows("POSIX signals")
def test_a_command_that_a_signal_ends_and_a_misspelt_option(command):
    assert "no text response" in run(*command, "--", "sh", "-c", "kill -9 $$", "-R", status=137).stderr
    done = run(*command, "--set", "ssl_insecur=true", "--", "echo", "started", status=1)
    assert ("no option 'ssl_insecur'" in done.stderr, done.stdout) == (True, "")


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ([], 1, "needs a command"),
        (["curl", "-s"], 1, "command after --"),
        (["--upstream-auth=me:secret"], 1, "take --upstream-auth. Give"),
        (["--", "no-such-crawler"], 127, "not found"),
        (["--", __file__], 126, "cannot be run"),
        (["--", sys.executable], 1, "names another proxy"),
    ],
)
def test_bad_usage_starts_nothing(command, tmp_path, monkeypatch, capsys, arguments, status, cause):
    monkeypatch.setattr(sys, "argv", ["unbake-proxy"])
    monkeypatch.setenv("HTTPS_PROXY", "http://proxy.test:3128")
    assert main(["exec", "--db", "db", *arguments]) == status
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "db").exists()


def test_a_proxy_in_the_systems_settings_is_not_skipped(command, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["unbake-proxy"])
    monkeypatch.setattr(urllib.request, "getproxies", lambda: {"https": "http://proxy.test:3128"})
    assert main(["exec", "--db", "db", "--", sys.executable, "-V"]) == 1
    assert "names another proxy" in capsys.readouterr().err


@pytest.mark.slow
def test_a_dead_host_leaves_no_response_in_wgets_warc(command, origin, secure_origin, urls, tmp_path):
    def hang_up(headers):
        raise ConnectionResetError

    closed = free_port()
    hosts = (f"crawl.test:{closed}", f"nowhere.test:{origin.port}")
    dead = [f"{scheme}://{host}/" for scheme in ("http", "https") for host in hosts]
    dead += [server.serve(hang_up, host="crawl.test") for server in (origin, secure_origin)]
    dead.append(secure_origin.serve(reply(b""), host="other.test"))  # not in its certificate
    wget = [program("wget"), "--tries=1", "--warc-file=site", *dead, urls[0]]
    run(*command, f"--set=fence_ports={closed}", "--", *wget, status=4)  # "network failure"
    warc = gzip.decompress((tmp_path / "site.warc.gz").read_bytes())
    assert re.findall(rb"(?m)^HTTP/1.1 (\d+)", warc) == [b"200"]


@pytest.mark.slow
def test_the_command_is_given_the_proxys_password(command, urls):
    script = f"""{URLLIB}
import os
os.environ["http_proxy"] = os.environ["http_proxy"].rpartition("@")[2]
urllib.request.build_opener().open(sys.argv[1])"""
    done = run(*command, "--set=proxyauth=me:s@cret/", "--", sys.executable, "-c", script, *urls, status=1)
    assert (RUSSIAN in done.stdout, JAPANESE in done.stdout, "Error 407" in done.stderr) == (True, True, True)
    assert "cret" not in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "setting",
    [
        "mode=upstream:http://me:secret@proxy.test:3128",
        "mode=upstream:http://me:secret@proxy.test",
        "upstream_auth=secret",
    ],
)
def test_an_error_shows_no_password(command, setting):
    done = run(*command, "--set", setting, "--", sys.executable, "-V", status=1)
    assert ("upstream_auth=USER:PASSWORD" in done.stderr, "secret" in done.stderr) == (True, False)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux" or os.getuid() != 0, reason="only root can be another user")
def test_only_the_runs_user_may_use_an_upstream_password(command):
    def echo(headers):
        return reply(headers["proxy-authorization"].encode() + b"\n", "text/plain")

    with Origin() as upstream:
        upstream.serve(echo, path="http://crawl.test/")
        settings = [f"mode=upstream:http://127.0.0.1:{upstream.port}", "upstream_auth=me:secret"]
        flags = [f"--set={each}" for each in (*settings, f"fence_ports={upstream.port}")]
        get = f"{program('curl')} -q -s http://crawl.test/"
        done = run(
            *command,
            *flags,
            "--",
            "sh",
            "-c",
            f"{program('setpriv')} --reuid=65534 {get} || echo refused; {get}",
        )
    assert done.stdout == f"refused\nBasic {base64.b64encode(b'me:secret').decode()}\n"


@pytest.mark.slow
def test_an_upstream_password_does_not_reach_a_site_through_a_tunnel(command, origin, new_proxy):
    url = origin.serve(lambda headers: reply(" ".join(headers).encode(), "text/plain"))
    with new_proxy(proxyauth="me:secret") as upstream:
        settings = [
            f"mode=upstream:{upstream.url}",
            "upstream_auth=me:secret",
            f"fence_ports={upstream.port}",
        ]
        flags = [f"--set={each}" for each in settings]
        names = run(*command, *flags, "--", program("curl"), "-s", "--proxytunnel", url).stdout.split()
    assert ("host" in names, "proxy-authorization" in names) == (True, False)


@pytest.mark.slow
def test_a_command_that_goes_direct_is_reported_while_it_runs(command):
    waiting = [*command, "--", sys.executable, "-c", "import sys; sys.stdin.read()"]
    with subprocess.Popen(waiting, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert any(b"nothing has come through" in line for line in process.stderr)
        assert process.poll() is None
        process.communicate()


@pytest.mark.slow
@only_on_windows("batch files")
def test_a_batch_file_runs_by_its_bare_name_and_no_argument_becomes_a_command(command, tmp_path, monkeypatch):
    (tmp_path / "crawl.cmd").write_text("@echo got %1\n@exit /b 3\n")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert run(*command, "--", "crawl", "this", status=3).stdout == "got this\n"
    assert run(*command, "--", "crawl", "a&echo", status=1).stdout == ""


@pytest.mark.slow
@only_on_windows("console events")
def test_the_proxy_outlasts_a_consoles_ctrl_c(command, urls):
    press = "import ctypes; k = ctypes.windll.kernel32; k.SetConsoleCtrlHandler(None, 0)\n"
    press += "urllib.request.urlopen(sys.argv[1]); k.GenerateConsoleCtrlEvent(0, 0)"
    script = WAITS_FOR_A_SIGNAL.replace("signal.alarm(60)", "").replace('print("ready", flush=True)', press)
    done = subprocess.run(
        [*command, "--", sys.executable, "-c", script, urls[0]],
        capture_output=True,
        creationflags=subprocess.CREATE_NO_WINDOW,  # a console of its own
        timeout=60,
    )
    assert (done.stdout.strip(), done.returncode) == (b"text/html; charset=KOI8-R", signal.SIGINT)
