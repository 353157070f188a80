"""The applications: how each is installed and started, and what a user does in it."""

import html
import json
import os
import re
import secrets
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import Page

from benchmarks.applications.install import from_debian, from_npm, from_pypi, run

NAME = "Müller Иван 東京"
LATE = "Поезд прибывает в 東京"
PASSWORD = secrets.token_hex(12)


class Place(NamedTuple):
    folder: Path  # new and empty
    port: str  # on which the application listens
    url: str  # at which the browser finds it


class Server(NamedTuple):
    folder: Path
    command: Sequence[str | Path]
    environment: dict[str, str]


class Step(NamedTuple):
    name: str
    seen: object
    expected: object


class Application(NamedTuple):
    name: str
    prepare: Callable[[Place], Server]
    use: Callable[[Page, Place], Iterator[Step]]
    is_old: bool = False


def next_js(version: str, react: str, place: Place) -> Server:
    packages = [f"next@{version}", f"react@{react}", f"react-dom@{react}"]
    folder = from_npm("next", packages, "next", "build")
    return Server(
        folder, ["node", "node_modules/.bin/next", "start", "-H", "127.0.0.1", "-p", place.port], {}
    )


def sveltekit(place: Place) -> Server:
    kit = ["@sveltejs/kit@2.70.4", "@sveltejs/adapter-node@5.5.8", "@sveltejs/vite-plugin-svelte@6.2.4"]
    folder = from_npm("sveltekit", [*kit, "svelte@5.63.0", "vite@7.3.8"], "vite", "build")
    return Server(folder, ["node", "build"], {"HOST": "127.0.0.1", "PORT": place.port, "ORIGIN": place.url})


def hotwire(library: str, place: Place) -> Server:
    folder = from_npm("hotwire", ["@hotwired/turbo@8.0.23", "htmx.org@2.0.11"])
    return Server(folder, ["node", "server.js", library], {"PORT": place.port})


def use_single_page_app(page: Page, place: Place) -> Iterator[Step]:
    page.goto(place.url)
    page.wait_for_selector("#ready")
    page.evaluate("window.wasKept = true")
    yield Step("the page", page.inner_text("button"), "Schön")
    page.fill("[name=name]", NAME)
    page.click("button")
    yield Step("a form", page.inner_text("#answer"), f"Grüße, {NAME}. You’re in.")
    page.click("text=Weiter")
    yield Step("a link", page.inner_text("#late"), LATE)
    yield Step("no full reload", page.evaluate("window.wasKept"), True)
    page.reload()
    yield Step("a reload", page.locator("#late:visible").inner_text(), LATE)


def django(place: Place) -> Server:
    python = from_pypi("django==5.2.20")
    run(place.folder, python, "-m", "django", "startproject", "site_", ".")
    with (place.folder / "site_/settings.py").open("a") as settings:
        settings.write("LANGUAGE_CODE = 'ru'\n")
    run(place.folder, python, "manage.py", "migrate")
    user = ("--noinput", "--username", "admin", "--email", "admin@example.org")
    run(place.folder, python, "manage.py", "createsuperuser", *user, DJANGO_SUPERUSER_PASSWORD=PASSWORD)
    return Server(
        place.folder, [python, "manage.py", "runserver", "--noreload", f"127.0.0.1:{place.port}"], {}
    )


def use_django(page: Page, place: Place) -> Iterator[Step]:
    page.goto(f"{place.url}/admin/auth/group/add/")
    page.fill("[name=username]", "admin")
    page.fill("[name=password]", PASSWORD)
    page.click("[type=submit]")
    page.fill("[name=name]", NAME)
    yield Step("a script's text", page.evaluate("gettext('Filter')"), "Фильтр")
    page.click("[name=_save]")
    yield Step("a form", page.inner_text(".success a"), NAME)
    page.fill("#searchbar", "Иван")
    with page.expect_navigation():
        page.press("#searchbar", "Enter")
    yield Step("a search", page.locator("#result_list tbody th a").all_inner_texts(), [NAME])
    page.click("#result_list tbody th a")
    page.click(".deletelink")
    page.click("#content [type=submit]")
    yield Step("a deletion", NAME in page.inner_text(".success"), True)


def jupyterlab(place: Place) -> Server:
    python = from_pypi("jupyterlab==4.7.0")
    cell: dict[str, object] = {
        "cell_type": "code",
        "id": "a",
        "metadata": {},
        "outputs": [],
        "execution_count": None,
    }
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python"}}
    notebook = {"nbformat": 4, "nbformat_minor": 5, "metadata": kernel}
    cells = [cell | {"source": f"print({NAME!r}.upper())"}]
    (place.folder / "Grüße.ipynb").write_text(json.dumps(notebook | {"cells": cells}))
    (place.folder / "поезд.txt").write_text(LATE, encoding="utf-8")
    options = [
        *("--ip=127.0.0.1", f"--port={place.port}", "--no-browser", "--ServerApp.port_retries=0"),
        *(["--allow-root"] if os.geteuid() == 0 else []),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
    ]
    environment = {"HOME": str(place.folder), "JUPYTER_TOKEN": PASSWORD}
    return Server(place.folder, [python, "-m", "jupyterlab", *options], environment)


def use_jupyterlab(page: Page, place: Place) -> Iterator[Step]:
    page.goto(f"{place.url}/lab/tree/Grüße.ipynb?reset&token={PASSWORD}")
    page.wait_for_selector("text=(ipykernel) | Idle")
    page.click(".jp-Cell .cm-content")
    page.keyboard.press("Control+Enter")
    yield Step(
        "a cell's output", page.inner_text(".jp-OutputArea-output pre:not(:empty)").strip(), NAME.upper()
    )
    page.dblclick(".jp-DirListing-item:has-text('поезд.txt')")
    yield Step("the editor", page.inner_text(".jp-FileEditor .cm-line:not(:has(br))"), LATE)
    page.goto(f"{place.url}/files/поезд.txt?token={PASSWORD}")
    yield Step("a raw file", page.inner_text("body"), LATE)


def fossil(place: Place) -> Server:
    root = from_debian("fossil=1:2.21-1+deb12u1", "libfuse2=2.9.9-6+b1")
    libraries = next(root.rglob("libfuse.so.2")).parent
    environment = {"LD_LIBRARY_PATH": str(libraries), "HOME": str(place.folder), "USER": "admin"}
    program = root / "usr/bin/fossil"
    (place.folder / "поезд.txt").write_text(LATE, encoding="utf-8")
    for command in (
        "init a.fossil",
        f"user password admin {PASSWORD} -R a.fossil",
        "open -f a.fossil",
        "add поезд.txt",
        "commit -m Grüße",
    ):
        run(place.folder, program, *command.split(), **environment)
    command_line: list[str | Path] = [
        program,
        "server",
        "a.fossil",
        "--localhost",
        "--nojail",
        "--port",
        place.port,
    ]
    return Server(place.folder, command_line, environment)


def use_fossil(page: Page, place: Place) -> Iterator[Step]:
    page.goto(f"{place.url}/login")
    page.fill("[name=u]", "admin")
    page.fill("[name=p]", PASSWORD)
    with page.expect_navigation():
        page.click("[name=in]")
    page.goto(f"{place.url}/wikiedit?name=Grüße")
    page.wait_for_function("fossil.page.winfo")
    text = f"{NAME} {secrets.token_hex(4)}"  # An unchanged page could not be saved.
    page.fill("#wikiedit-content-editor", text)
    page.dispatch_event("#wikiedit-content-editor", "change")
    with page.expect_response("**/wikiajax/save*"):
        page.click("button.wikiedit-save")
    page.goto(f"{place.url}/wiki?name=Grüße")
    yield Step("a wiki edit", text in page.inner_text(".content"), True)
    page.goto(f"{place.url}/file?name=поезд.txt&ci=trunk")
    yield Step("a file's page", LATE in page.inner_text(".content"), True)
    page.goto(f"{place.url}/doc/trunk/поезд.txt")
    yield Step("a raw file", LATE in page.inner_text("body"), True)


def static_server(folder: Path, place: Place, content_type: str) -> Server:
    program = (
        "import http.server as h, sys; h.SimpleHTTPRequestHandler.extensions_map['.html'] = sys.argv[2]; "
        "h.ThreadingHTTPServer(('127.0.0.1', int(sys.argv[1])), h.SimpleHTTPRequestHandler).serve_forever()"
    )
    return Server(folder, [sys.executable, "-c", program, place.port, content_type], {})


def namazu(place: Place) -> Server:
    manual = from_debian("namazu2-common=2.0.21-23") / "usr/share/doc/namazu2-common"
    shutil.copytree(manual, place.folder, dirs_exist_ok=True)
    return static_server(place.folder, place, "text/html")


def awstats(content_type: str, place: Place) -> Server:
    root = from_debian("awstats=7.8-3+deb12u2")
    shutil.copytree(root / "usr/share/awstats", place.folder, dirs_exist_ok=True)
    shutil.copy(root / "usr/lib/cgi-bin/awstats.pl", place.folder)
    visit = '192.0.2.1 - - [03/Feb/2001:04:05:06 +0000] "GET /a.html HTTP/1.0" 200 99 "-" "Mozilla/4.0"\n'
    (place.folder / "access.log").write_text(visit)
    settings = 'LogFile="access.log"\nLogFormat=1\nSiteDomain="old.test"\nDNSLookup=0\nDirIcons="icon"\n'
    (place.folder / "awstats.old.conf").write_text(settings)
    start = ("perl", "./awstats.pl", "-config=old")
    run(place.folder, *start, "-update")
    for language in AWSTATS_PAGES:
        report = run(
            place.folder, *start, "-output", "-staticlinks", "-year=2001", "-month=2", f"-lang={language[:2]}"
        )
        (place.folder / language).write_bytes(report)
    return static_server(place.folder, place, content_type)


def read_pages(codecs: dict[str, str], page: Page, place: Place) -> Iterator[Step]:
    """A page is right if its non-ASCII words are those of its file. Codecs differ on some symbols."""
    for name, codec in codecs.items():
        page.goto(f"{place.url.replace('127.0.0.1', 'old.test')}/{name}")
        texts = page.content(), (place.folder / name).read_bytes().decode(codec)
        seen, expected = (set(re.findall(r"[^\W\0-\x7f]+", html.unescape(text))) for text in texts)
        yield Step(name, bool(expected) and seen == expected, True)


NAMAZU_PAGES = {f"ja/{name}.html": "euc_jp" for name in ("tutorial", "manual", "nmz", "tips")}
AWSTATS_PAGES = {
    "ua.html": "cp1251",
    "pl.html": "iso8859-2",
    "cn.html": "gbk",
    "tw.html": "big5",
    "ar.html": "cp1256",
}
APPLICATIONS = [
    Application("Next.js 14.2.35", partial(next_js, "14.2.35", "18.3.1"), use_single_page_app),
    Application("Next.js 16.5.3", partial(next_js, "16.5.3", "19.3.1"), use_single_page_app),
    Application("SvelteKit 2.70.4", sveltekit, use_single_page_app),
    Application("Turbo 8.0.23", partial(hotwire, "turbo"), use_single_page_app),
    Application("htmx 2.0.11", partial(hotwire, "htmx"), use_single_page_app),
    Application("Django 5.2.20, admin", django, use_django),
    Application("JupyterLab 4.7.0", jupyterlab, use_jupyterlab),
    Application("Fossil 2.21", fossil, use_fossil),
    Application("Namazu 2.0.21 manual, unlabelled", namazu, partial(read_pages, NAMAZU_PAGES), True),
    Application(
        "AWStats 7.8, true meta tags", partial(awstats, "text/html"), partial(read_pages, AWSTATS_PAGES), True
    ),
    # Apache's AddDefaultCharset and nginx's `charset` give every file such a header.
    Application(
        "AWStats 7.8, false UTF-8 header",
        partial(awstats, "text/html; charset=UTF-8"),
        partial(read_pages, AWSTATS_PAGES),
        True,
    ),
]
