"""Firefox, set up as a user would: the proxy in its settings and the certificate in its store."""

import json
import queue
import subprocess
from urllib.parse import unquote

import pytest

from proxy.kit import COMPRESS, SAMPLES, reply
from tests.harness.rig import ROOT
from unbake._encodings.table import ENCODINGS

# Opens each page in a window of its own, and tells the server which were garbled. A page in an encoding that
# browsers lack goes in a frame: Firefox asks for a link as it does for a download, so that keeps its bytes.
READER = """<!doctype html><meta charset=utf-8><iframe></iframe><script type=module>
const garbled = [], tab = open();
for (const { file, title, text, in_browsers } of %s) {
    const view = in_browsers ? tab : frames[0];
    view.location = "/firefox/" + file;
    while (!view.location.href.endsWith(file) || view.document.readyState != "complete")
        await new Promise((wake) => setTimeout(wake, 20));
    if (view.document.title != title || !view.document.body.innerText.includes(text)) garbled.push(file);
}
fetch("/firefox/report?" + JSON.stringify(garbled));
</script>"""


@pytest.mark.slow
def test_every_sample_page_shows_its_text(firefox_path, certutil_path, tls_origin, proxy, host, tmp_path):
    for number, sample in enumerate(SAMPLES):
        coding = list(COMPRESS)[number % len(COMPRESS)]
        body = COMPRESS[coding]((ROOT / "sample_pages" / sample["file"]).read_bytes())
        tls_origin.serve(reply(body, Content_Encoding=coding), path=f"/firefox/{sample['file']}")
    reports = queue.SimpleQueue()
    tls_origin.serve(lambda asked: reports.put(asked[":path"]) or reply(b""), path="/firefox/report")
    samples = [sample | {"in_browsers": ENCODINGS[sample["encoding"]].in_browsers} for sample in SAMPLES]
    start = tls_origin.serve(reply((READER % json.dumps(samples)).encode()), host=host)

    preferences = {
        "network.proxy.type": 1,
        "network.proxy.http": "127.0.0.1",
        "network.proxy.http_port": proxy.port,
        "network.proxy.ssl": "127.0.0.1",
        "network.proxy.ssl_port": proxy.port,
        "network.proxy.failover_direct": False,
        "network.proxy.allow_bypass": False,
        "network.dns.disabled": True,
        "dom.disable_open_during_load": False,
    }
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in preferences.items())
    (tmp_path / "user.js").write_text("\n".join(lines))
    certificate = proxy.confdir / "mitmproxy-ca-cert.pem"
    for order in (["-N", "--empty-password"], ["-A", "-n", "mitmproxy", "-t", "C,,", "-i", certificate]):
        subprocess.run([certutil_path, "-d", f"sql:{tmp_path}", *order], check=True)
    with subprocess.Popen(
        [firefox_path, "--headless", "--no-remote", "--profile", tmp_path, start]
    ) as firefox:
        try:
            report = reports.get(timeout=180)
        finally:
            firefox.terminate()
    assert json.loads(unquote(report.partition("?")[2])) == []
