"""What `mitmproxy -s addon.py` loads. The options are in docs/proxy.md."""

from unbake_proxy._addon import Unbake

addons = [Unbake()]
