"""What `mitmproxy -s addon.py` loads. The options are in docs/proxy.md."""

import logging
import sys
from pathlib import Path

try:
    from unbake_proxy._addon import Unbake
except ModuleNotFoundError as error:
    checkout = f'"{Path(__file__).resolve().parent}"'  # Every shell takes double quotes, also cmd.exe.
    logging.error(  # An error during start-up ends mitmproxy.
        f"unbake is not installed for this mitmproxy's Python, {sys.executable} ({error}).\n"
        f"Install the two together: uv tool install --force --with {checkout} mitmproxy\n"
        f"Or, in mitmproxy's own environment: pip install {checkout}\n"
        "mitmproxy's standalone binary cannot take packages."
    )
else:
    addons = [Unbake()]
