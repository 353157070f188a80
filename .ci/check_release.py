"""Build the release from the last commit, install it in every way, and run it outside the checkout.

Usage: python .ci/check_release.py PYTHON...
"""

import http.client
import json
import os
import shutil
import socket
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).resolve().parent.parent
TEXT = "<title>Клуб</title><p>По субботам мы чиним старые приёмники и учим этому всех желающих.</p>"
ENCODING = "windows-1251"
PAGE = TEXT.encode(ENCODING)
RESPONSE = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n" + PAGE
ARCHIVE = (
    b"WARC/1.1\r\nWARC-Type: response\r\nWARC-Target-URI: http://example.org/\r\n"
    b"Content-Length: %d\r\n\r\n%b\r\n\r\n" % (len(RESPONSE), RESPONSE)
)
START_SECONDS = 60  # for a proxy to answer, on a busy machine


class Install(NamedTuple):
    python: str
    source: str  # "wheel", "sdist" or "git"
    has_compiler: bool

    def __str__(self) -> str:
        return f"{self.source}, {'with' if self.has_compiler else 'no'} compiler"


class Origin(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        body = ARCHIVE if self.path.endswith(".warc") else PAGE
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def main(pythons: list[str]) -> None:
    if not pythons:
        sys.exit(__doc__)
    ways = [("wheel", False), ("sdist", True), ("sdist", False), ("git", True), ("git", False)]
    installs = [Install(python, *way) for python in pythons for way in ways]
    with tempfile.TemporaryDirectory() as scratch, ThreadingHTTPServer(("127.0.0.1", 0), Origin) as origin:
        threading.Thread(target=origin.serve_forever, daemon=True).start()
        sources = build(Path(scratch))

        def check(install: Install) -> str:
            with tempfile.TemporaryDirectory() as folder:
                install_into(Path(folder), install, sources[install.source])
                shutil.copy(Path(scratch, "clone", "addon.py"), folder)
                return check_install(Path(folder), install, origin.server_port)

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for line in pool.map(check, installs):
                print(line, flush=True)


def build(folder: Path) -> dict[str, str]:
    """What to give pip for each source. The wheel is built from the sdist."""
    clone, tools = folder / "clone", folder / "tools"
    run("git", "clone", "--quiet", CHECKOUT, clone)
    run(sys.executable, "-m", "venv", tools)
    run(tools / "bin/pip", "install", "build")
    run(tools / "bin/python", "-m", "build", clone)
    (sdist,) = clone.glob("dist/*.tar.gz")
    (wheel,) = clone.glob("dist/*.whl")

    packages = run("git", "ls-files", "detector/unbake", "addon/unbake_proxy", cwd=clone).splitlines()
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    differing = shipped ^ {"unbake/_kernel.abi3.so", *(path.partition("/")[2] for path in packages)}
    expect(not differing, f"the wheel should hold the two packages and no more, but differs in {differing}")
    with tarfile.open(sdist) as tar:
        missing = set(run("git", "ls-files", ":!.gitignore", cwd=clone).splitlines())
        missing -= {name.partition("/")[2] for name in tar.getnames()}
    expect(not missing, f"the sdist lacks {missing}")
    for path in (sdist, wheel):
        print(f"built {path.name}, {path.stat().st_size / 1e6:.1f} MB", flush=True)
    return {"wheel": f"{wheel}[warc,mend]", "sdist": str(sdist), "git": f"git+{clone.as_uri()}"}


def install_into(folder: Path, install: Install, source: str) -> None:
    environment = dict(os.environ)
    if not install.has_compiler:
        only_git = folder / "path"
        only_git.mkdir()
        (only_git / "git").symlink_to(shutil.which("git") or "git")
        environment["PATH"] = str(only_git)
        environment.pop("CC", None)
    run(install.python, "-m", "venv", folder / "venv")
    # pip's cache keeps every build of one sdist in one file, so parallel installs would swap wheels.
    flags = ["--no-cache-dir", "--no-compile"]
    run(folder / "venv/bin/pip", "install", *flags, source, env=environment, cwd=folder)


def check_install(folder: Path, install: Install, origin_port: int) -> str:
    # A home of its own, so that nothing is read from or written to the user's.
    environment = {"HOME": str(folder), "PATH": str(folder / "venv/bin"), "PYTHONUTF8": "1"}

    def command(*arguments: str) -> str:
        return run(*arguments, env=environment, cwd=folder)

    version = command("unbake-proxy", "--version").strip()
    engine = "C kernel" if install.has_compiler or install.source == "wheel" else "pure Python"
    expect(engine in version, f"{install}: expected {engine} in {version!r}")

    (folder / "page.html").write_bytes(PAGE)
    expect(ENCODING in command("unbake", "detect", "page.html"), f"{install}: unbake detect is wrong")
    expect("приёмники" in command("unbake", "convert", "page.html"), f"{install}: unbake convert is wrong")
    expect(ENCODING in command("unbake", "explain", "page.html"), f"{install}: unbake explain is wrong")
    if install.source == "wheel":  # the one with extras
        url = f"http://127.0.0.1:{origin_port}/crawl.warc"
        expect(TEXT in command("unbake", "warc", "--text", url), f"{install}: unbake warc is wrong")
        expect(
            "приёмники" in command("unbake", "convert", "--mend", "page.html"), f"{install}: --mend is wrong"
        )
    tables = r"import unbake; print(*unbake.character_sets(b'\xc4\xa1'.decode('euc_tw')).scripts)"
    expect(command("python", "-c", tables) == "Han\n", f"{install}: the character tables are wrong")

    for proxy in (["unbake-proxy"], ["mitmdump", "-s", "addon.py"]):
        response = fetch_through(proxy, origin_port, environment, folder)
        expect(response == (f"text/html; charset={ENCODING}", PAGE), f"{install}: {proxy} gave {response}")
    logged = [json.loads(line) for line in command("unbake-proxy", "log", "--json").splitlines()]
    expect([row["encoding"] for row in logged] == [ENCODING] * 2, f"{install}: the log has {logged}")
    return f"ok: {command('python', '--version').strip()}, {install}: {version}"


def fetch_through(
    proxy: list[str], origin_port: int, environment: dict[str, str], folder: Path
) -> tuple[str | None, bytes]:
    """The Content-Type and body of the page, through a reverse proxy, which reaches no other host."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    mode = f"reverse:http://127.0.0.1:{origin_port}@127.0.0.1:{port}"
    log = folder / "proxy.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            [*proxy, "--mode", mode],
            env=environment,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while process.poll() is None and time.monotonic() < deadline:
            connection = http.client.HTTPConnection("127.0.0.1", port, timeout=START_SECONDS)
            try:
                connection.request("GET", "/")
                response = connection.getresponse()
                return response.getheader("Content-Type"), response.read()
            except ConnectionRefusedError:
                time.sleep(0.2)
            finally:
                connection.close()
        raise SystemExit(f"{proxy} did not answer:\n{log.read_text()}")
    finally:
        process.terminate()
        process.wait()


def run(*command: str | Path, env: dict[str, str] | None = None, cwd: Path | None = None) -> str:
    result = subprocess.run(command, env=env, cwd=cwd, capture_output=True, encoding="utf-8", check=False)
    expect(result.returncode == 0, f"{' '.join(map(str, command))} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def expect(condition: bool, complaint: str) -> None:
    if not condition:
        raise SystemExit(complaint)


if __name__ == "__main__":
    main(sys.argv[1:])
