"""Real applications in Chromium, direct and through the proxy."""
