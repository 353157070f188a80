"""What `mitmproxy -s addon.py` loads. The options are in docs/proxy.md."""

import logging
import shlex
import sys
from pathlib import Path

try:
    from unbake_proxy._addon import Unbake
except ModuleNotFoundError as error:
    folder = str(Path(__file__).resolve().parent)
    checkout = f'"{folder}"' if sys.platform == "win32" else shlex.quote(folder)
    logging.error(  # An error during start-up ends mitmproxy.
        f"unbake is not installed for this mitmproxy's Python, {sys.executable} ({error}).\n"
        f"Install the two together: uv tool install --force --with {checkout} mitmproxy\n"
        f"Or, in mitmproxy's own environment: pip install {checkout}\n"
        "mitmproxy's standalone binary cannot take packages."
    )
else:
    addons = [Unbake()]
