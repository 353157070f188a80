"""Build both distributions from the last commit in every way, and run them outside the checkout.

Every way must give the same files, with the C kernel or without. So only those two results need to be run.

Usage: python .ci/check_release.py PYTHON...
"""

import http.client
import itertools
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
KERNEL = "unbake/_kernel.abi3.so"
MAX_LIGHT_DISTRIBUTIONS = 6
# Touches what is imported late: the tables of the codecs and of the scripts, and the modules beside the core.
LIBRARY_USE = r"""
import unbake, unbake.compat, unbake.integrations.soup
from unbake._methods.engine import ENGINE_NAME
print(*unbake.character_sets(b'\xc4\xa1'.decode('euc_tw')).scripts, ENGINE_NAME)
"""
START_SECONDS = 60  # for a proxy to answer, on a busy machine


class Distribution(NamedTuple):
    name: str
    folder: str  # in the repository
    packages: tuple[str, ...]


FULL = Distribution("unbake", ".", ("detector/unbake", "addon/unbake_proxy"))
LIGHT = Distribution("unbake-detector", "detector", ("detector/unbake",))


class Build(NamedTuple):
    distribution: Distribution
    source: str  # "sdist", "git" or "folder"
    has_compiler: bool

    def __str__(self) -> str:
        return (
            f"{self.distribution.name} from {self.source}, {'with' if self.has_compiler else 'no'} compiler"
        )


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


class Release:
    """A clone of the last commit, and the tools to build it."""

    def __init__(self, folder: Path, origin_port: int) -> None:
        self.folder, self.origin_port = folder, origin_port
        self.clone, self._tools, self._backend = (
            folder / "clone",
            folder / "tools/bin/python",
            folder / "backend",
        )
        run("git", "clone", "--quiet", CHECKOUT, self.clone)
        run(sys.executable, "-m", "venv", folder / "tools")
        self.pip(self._tools, "install", "build")
        self.pip(self._tools, "download", "--dest", self._backend, "setuptools")

    def pip(self, python: str | Path, *arguments: str | Path, env: dict[str, str] | None = None) -> str:
        """One pip serves every environment, since setting up another takes seconds."""
        flags = ["--disable-pip-version-check", "--python", python]
        return run(self._tools, "-m", "pip", *flags, *arguments, env=env, cwd=self.folder)

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def source_copy(self, distribution: Distribution) -> Path:
        """Builds leave files in their folder, so each gets its own."""
        return shutil.copytree(self.clone, self.new_folder() / "clone", symlinks=True) / distribution.folder

    def build_sdist(self, distribution: Distribution) -> Path:
        source = self.source_copy(distribution)
        run(self._tools, "-m", "build", "--sdist", source)
        (sdist,) = source.glob("dist/*.tar.gz")
        if distribution is FULL:
            with tarfile.open(sdist) as tar:
                missing = set(run("git", "ls-files", ":!.gitignore", cwd=self.clone).splitlines())
                missing -= {name.partition("/")[2] for name in tar.getnames()}
            expect(not missing, f"the sdist lacks {missing}")
        return sdist

    def build_wheel(self, build: Build, python: str, sdist: Path) -> Path:
        """What `pip install` would make of a source, and then unpack."""
        distribution, output = build.distribution, self.new_folder()
        subdirectory = "" if distribution is FULL else f"#subdirectory={distribution.folder}"
        source = {"sdist": sdist, "git": f"git+{self.clone.as_uri()}{subdirectory}"}.get(build.source)
        environment = dict(os.environ)
        if not build.has_compiler:
            (output / "git").symlink_to(shutil.which("git") or "git")
            environment["PATH"] = str(output)
            environment.pop("CC", None)
        # pip's cache keeps every build of one sdist in one file, so parallel builds would swap wheels.
        flags = ["--no-cache-dir", "--no-deps", "--no-index", "--find-links", self._backend, "-w", output]
        self.pip(python, "wheel", *flags, source or self.source_copy(distribution), env=environment)
        (wheel,) = output.glob("*.whl")
        self._check_files(build, wheel)
        print(f"built: {build}, on {Path(python).name}: {wheel.stat().st_size / 1e6:.1f} MB", flush=True)
        return wheel

    def _check_files(self, build: Build, wheel: Path) -> None:
        paths = run("git", "ls-files", *build.distribution.packages, cwd=self.clone).splitlines()
        wanted = {path.partition("/")[2]: (self.clone / path).read_bytes() for path in paths}
        shipped = {name: data for name, data in contents(wheel).items() if ".dist-info/" not in name}
        has_kernel = shipped.pop(KERNEL, None) is not None
        expect(
            has_kernel == build.has_compiler, f"{build}: the kernel is {'' if has_kernel else 'not '}there"
        )
        differing = {name for name, _ in shipped.items() ^ wanted.items()}
        expect(not differing, f"{build}: the wheel differs from the repository in {differing}")
        licence = (self.clone / "LICENSE").read_bytes()
        expect(licence in contents(wheel).values(), f"{build}: the wheel lacks the licence")


class Install:
    """An environment of one Python, with a home of its own."""

    def __init__(self, release: Release, python: str, distribution: Distribution) -> None:
        self._release, self._distribution, self._folder = release, distribution, release.new_folder()
        self._python = self._folder / "venv/bin/python"
        self._environment = {"HOME": str(self._folder), "PATH": str(self._python.parent), "PYTHONUTF8": "1"}
        run(python, "-m", "venv", "--without-pip", self._folder / "venv")
        self._name = f"{distribution.name} on {self._command('python', '--version').strip()}"
        (self._folder / "page.html").write_bytes(PAGE)
        shutil.copy(release.clone / "addon.py", self._folder)

    def check(self, with_kernel: Path, without_kernel: Path) -> None:
        self._install(without_kernel)
        count = len(list(self._folder.glob("venv/lib/*/site-packages/*.dist-info")))
        self._expect(self._distribution is FULL or count <= MAX_LIGHT_DISTRIBUTIONS, f"{count} distributions")
        self._check_use("pure Python")
        self._install("--no-deps", "--force-reinstall", with_kernel)
        self._check_use("C kernel")
        self._install(f"{with_kernel}[warc]")
        url = f"http://127.0.0.1:{self._release.origin_port}/crawl.warc"
        self._expect_output(TEXT, "unbake", "warc", "--text", url)
        self._expect_output("приёмники", "unbake", "convert", "--mend", "page.html")
        print(f"ok: {self._name}, in {count} distributions, with and without the kernel", flush=True)

    def _check_use(self, engine: str) -> None:
        self._expect_output(f"Han {engine}", "python", "-c", LIBRARY_USE)
        self._expect_output(ENCODING, "unbake", "detect", "page.html")
        self._expect_output(ENCODING, "unbake", "explain", "page.html")
        self._expect_output("приёмники", "unbake", "convert", "page.html")
        if self._distribution is FULL:
            self._expect_output(engine, "unbake-proxy", "--version")
            for proxy in (["unbake-proxy"], ["mitmdump", "-s", "addon.py"]):
                got = fetch_through(proxy, self._release.origin_port, self._environment, self._folder)
                self._expect(got == (f"text/html; charset={ENCODING}", PAGE), f"{proxy} gave {got}")
            logged = [
                json.loads(line) for line in self._command("unbake-proxy", "log", "--json").splitlines()
            ]
            self._expect([row["encoding"] for row in logged] == [ENCODING] * 2, f"the log has {logged}")
            self._command("unbake-proxy", "forget", "127.0.0.1")
            self._command("python", "-c", "import unbake_proxy._launchers.browse.command")

    def _install(self, *arguments: str | Path) -> None:
        self._release.pip(self._python, "install", "--no-compile", *arguments)

    def _command(self, *arguments: str) -> str:
        return run(*arguments, env=self._environment, cwd=self._folder)

    def _expect_output(self, wanted: str, *arguments: str) -> None:
        output = self._command(*arguments)
        self._expect(wanted in output, f"{' '.join(arguments)} printed {output!r}, without {wanted!r}")

    def _expect(self, condition: bool, complaint: str) -> None:
        expect(condition, f"{self._name}: {complaint}")


def main(pythons: list[str]) -> None:
    if not pythons:
        sys.exit(__doc__)
    pythons = [shutil.which(python) or python for python in pythons]
    # In this order, two Pythons that take turns each meet every source, with a compiler and without.
    ways = [("sdist", True), ("git", True), ("git", False), ("sdist", False)]
    builds = [Build(FULL, *way) for way in ways] + [Build(LIGHT, "folder", False)]
    builds += [Build(LIGHT, *way) for way in ways]
    with (
        tempfile.TemporaryDirectory() as scratch,
        ThreadingHTTPServer(("127.0.0.1", 0), Origin) as origin,
        ThreadPoolExecutor(os.cpu_count()) as pool,
    ):
        threading.Thread(target=origin.serve_forever, daemon=True).start()
        release = Release(Path(scratch), origin.server_port)
        sdists = dict(zip((FULL, LIGHT), pool.map(release.build_sdist, (FULL, LIGHT)), strict=True))
        sources = [sdists[build.distribution] for build in builds]
        built = pool.map(release.build_wheel, builds, itertools.cycle(pythons), sources)
        wheels = dict(zip(builds, built, strict=True))
        for build, wheel in wheels.items():
            first = wheels[Build(build.distribution, "sdist", True)]
            expect(metadata(wheel) == metadata(first), f"{build}: the metadata differs from the sdist's")

        def check(distribution: Distribution, python: str, source: str) -> None:
            pair = (wheels[Build(distribution, source, has_compiler)] for has_compiler in (True, False))
            Install(release, python, distribution).check(*pair)

        turns = list(zip(pythons, itertools.cycle(("git", "sdist"))))
        for done in [pool.submit(check, distribution, *turn) for distribution in sdists for turn in turns]:
            done.result()


def contents(wheel: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def metadata(wheel: Path) -> list[bytes]:
    files = sorted(contents(wheel).items())
    return [data for name, data in files if name.endswith(("/METADATA", "/entry_points.txt"))]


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
