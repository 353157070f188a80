import pytest

from proxy.dashboard.visitor import Visitor


@pytest.fixture
def own(hooks):
    """A visitor at the dashboard's own address."""
    hooks.configure(unbake_dashboard_address="0")
    return Visitor(hooks.addon.dashboard.link)


@pytest.fixture(scope="package")
def proxy(new_proxy):
    """As users run it, so a site that needs nothing has only totals."""
    with new_proxy(unbake_stream="true") as running:
        yield running
    assert "Traceback" not in running.output()
