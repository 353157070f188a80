import functools
import itertools

import pytest
from mitmproxy import certs
from mitmproxy.test import taddons, tflow

from tests.harness.chromium import launched
from tests.harness.chromium import new_tab as open_tab
from tests.harness.rig import Origin, Proxy, tls_context
from unbake_proxy._addon import Unbake

_site_numbers = itertools.count()


@pytest.fixture(autouse=True)
def _away_from_home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(tmp_path / "data"))


@pytest.fixture(scope="package")
def origin():
    with Origin() as server:
        yield server


@pytest.fixture(scope="package")
def tls_origin(tmp_path_factory):
    with Origin(tls_context(tmp_path_factory.mktemp("origin"))) as server:
        yield server


@pytest.fixture(scope="package")
def new_proxy(tmp_path_factory, origin, tls_origin):
    confdir = tmp_path_factory.mktemp("mitmproxy")
    certs.CertStore.from_store(confdir, "mitmproxy", 2048)

    def start(*flags, ports=(), **options):
        options.setdefault("confdir", confdir)
        folder = tmp_path_factory.mktemp("proxy")
        return Proxy(folder, *flags, ports=(origin.port, tls_origin.port, *ports), **options)

    return start


@pytest.fixture(scope="package")
def proxy(new_proxy):
    with new_proxy(unbake_stream="true") as running:
        yield running
    assert "Traceback" not in running.output()
    assert "a fault" not in running.output()


@pytest.fixture
def host():
    """A site that no other test has taught the proxy about."""
    return f"site{next(_site_numbers)}.test"


@pytest.fixture(scope="module")
def chromium(chromium_path):
    # Playwright keeps an event loop running, so it must not outlive a module.
    with launched(chromium_path) as browser:
        yield browser


@pytest.fixture
def new_tab(chromium):
    yield functools.partial(open_tab, chromium)
    for context in chromium.contexts:
        context.close()


class Hooks:
    """The addon in this process, with buffered responses."""

    def __init__(self, context, addon):
        self.context, self.addon = context, addon

    def configure(self, **options):
        self.context.configure(self.addon, **options)

    def respond(self, reply, *, host=None, path="/", **asked):
        flow = tflow.tflow(resp=True)
        flow.request.host, flow.request.port = host or f"site{next(_site_numbers)}.test", 80
        flow.request.path = path
        flow.request.headers.update({name.replace("_", "-"): value for name, value in asked.items()})
        flow.response.status_code, flow.response.raw_content = reply.status, reply.body
        flow.response.headers.fields = tuple((name.encode(), value.encode()) for name, value in reply.headers)
        self.pass_on(flow)
        return flow

    def pass_on(self, flow):
        if long_work := self.addon.response(flow):
            self.context.master.event_loop.run_until_complete(long_work)


@pytest.fixture
def hooks(tmp_path):
    addon = Unbake()
    with taddons.context(loadcore=False) as context:
        context.options.add_option("stream_large_bodies", str | None, None, "")
        context.options.confdir = str(tmp_path / "mitmproxy")
        context.options.deferred["unbake_db"] = "off"
        context.master.addons.add(addon)
        addon.configure(set())
        yield Hooks(context, addon)
        addon.done()
    context.master._legacy_log_events.uninstall()
