import pytest

from proxy.dashboard.visitor import Visitor


@pytest.fixture
def own(hooks):
    """A visitor at the dashboard's own address."""
    hooks.configure(unbake_dashboard_address="0")
    return Visitor(hooks.addon._dashboard.link)
