"""Java, Playwright and Crawlee under `exec`, with the recipes in docs/crawling.md."""

import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from proxy.crawling.examples import example, program, require, run
from proxy.kit import JAPANESE, RUSSIAN, reply
from tests.harness.platforms import only_on_linux
from unbake_proxy._cli import main

pytestmark = [pytest.mark.slow, only_on_linux("Debian's Chromium and jsoup")]

JSOUP = Path("/usr/share/java/jsoup.jar")
JAVA = """
import java.net.URI;
import java.net.http.*;

class Crawl {
    public static void main(String[] urls) throws Exception {
        System.out.println(System.getProperty("mine"));
        for (String url : urls) {
            System.out.println(new String(URI.create(url).toURL().openStream().readAllBytes(), "UTF-8"));
            var request = HttpRequest.newBuilder(URI.create(url)).build();
            var asText = HttpResponse.BodyHandlers.ofString();
            System.out.println(HttpClient.newHttpClient().send(request, asText).body());
            System.out.println(org.jsoup.Jsoup.connect(url).get().text());
        }
    }
}
"""
PLAYWRIGHT_IN_PYTHON = """
import functools, os, shutil, sys
from playwright.sync_api import sync_playwright
with sync_playwright() as playwright:
    launch = functools.partial(playwright.chromium.launch, executable_path=shutil.which("chromium"))
%s
    for url in sys.argv[1:]:
        page = browser.new_page()
        page.goto(url)
        print(page.inner_text("body"))
"""
PLAYWRIGHT_IN_NODE = """
const { chromium } = require("playwright");
(async () => {
  %s
  for (const url of process.argv.slice(2)) {
    const page = await browser.newPage();
    console.log(await page.goto(url).then(() => page.innerText("body"), (error) => error.message));
  }
  await browser.close();
})();
"""
CRAWLEE = """
const { %sCrawler: Crawler, ProxyConfiguration } = require("@crawlee/%s");
new Crawler({
  %s
  maxRequestRetries: 0,
  requestHandler: async ({ $, page }) => console.log(page ? await page.innerText("body") : $.text()),
}).run(process.argv.slice(2));
"""


@pytest.fixture
def forged(command, secure_origin):
    """A bypassed site with a bad certificate, which the client must refuse by itself."""
    main(["pin", "forged.test", "bypass", "--db", "db"])
    return secure_origin.serve(reply(b"believed"), host="forged.test")


def run_node(command, package, script, *urls):
    found = subprocess.run([program("node"), "-e", f"require.resolve('{package}')"], capture_output=True)
    require(found.returncode == 0, package)
    Path("crawl.js").write_text(script)
    return run(*command, "--", "node", "crawl.js", *urls).stdout


def with_our_chromium(recipe, before):
    return recipe.replace(before, f"executablePath: {shutil.which(program('chromium'))!r}, {before}")


def test_java_works_unchanged_and_keeps_its_options(command, urls, secure_origin, tmp_path, monkeypatch):
    require(JSOUP.exists(), "jsoup")
    (tmp_path / "a b").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "a b"))
    mine = "-Dmine=kept -Djavax.net.ssl.trustStorePassword=changeit"
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", mine)
    main(["pin", "bank.test", "bypass", "--db", "db"])
    bank = secure_origin.serve(reply(b"balance"), host="bank.test")
    Path("Crawl.java").write_text(JAVA)
    text = run(*command, "--utf8", "--", program("java"), "-cp", JSOUP, "Crawl.java", *urls, bank).stdout
    assert [text.count(part) for part in ("kept", RUSSIAN, JAPANESE, "balance")] == [1, 3, 3, 3]
    assert not list((tmp_path / "a b").iterdir())


def test_playwright_in_python(command, urls):
    program("chromium")
    recipe = example("# Playwright in Python").replace("playwright.chromium.", "")
    script = PLAYWRIGHT_IN_PYTHON % textwrap.indent(recipe, "    ")
    text = run(*command, "--", sys.executable, "-c", script, *urls).stdout
    assert (RUSSIAN in text, JAPANESE in text) == (True, True)


@pytest.mark.parametrize("recipe", ["// Playwright in Node", "// Playwright with a profile"])
def test_playwright_in_node_still_checks_certificates(command, urls, forged, recipe):
    script = PLAYWRIGHT_IN_NODE % with_our_chromium(example(recipe), "proxy:")
    text = run_node(command, "playwright", script, *urls, forged)
    assert all(part in text for part in (RUSSIAN, JAPANESE, "ERR_CERT_")), text


def test_crawlees_cheerio_crawler(command, urls):
    script = CRAWLEE % ("Cheerio", "cheerio", example("// Crawlee").splitlines()[1])
    text = run_node(command, "@crawlee/cheerio", script, *urls)
    assert (RUSSIAN in text, JAPANESE in text) == (True, True)


def test_crawlees_playwright_crawler_still_checks_certificates(command, urls, forged):
    script = CRAWLEE % ("Playwright", "playwright", with_our_chromium(example("// Crawlee"), "env:"))
    text = run_node(command, "@crawlee/playwright", script, *urls, forged)
    assert (RUSSIAN in text, JAPANESE in text, "believed" in text) == (True, True, False)
