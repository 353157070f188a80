"""The script that `unbake-proxy` hands to mitmproxy."""

from unbake_proxy._addon import Unbake

addons = [Unbake(is_launched=True)]
