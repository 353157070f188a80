"""A client that has unlocked the dashboard."""

import re
from urllib.parse import urlencode, urljoin, urlsplit

from proxy.kit import eventually, fetch

HOME = "http://unbake.test/"


def link_of(proxy):
    """The link in the proxy's start line."""
    return eventually(lambda: re.search(r"http://\S+\?token=\w+", proxy.output()))[0]


class Visitor:
    def __init__(self, link, proxy=None):
        headers = fetch(proxy, link).headers
        self.proxy, self.home = proxy, urljoin(link, headers["Location"])
        self.cookie = headers["Set-Cookie"].partition(";")[0]

    def get(self, path=""):
        return fetch(self.proxy, self.home + path, Cookie=self.cookie)

    def post(self, path, origin=None, /, **fields):
        origin = origin or f"http://{urlsplit(self.home).netloc}"
        url = f"{self.home}{path}?{urlencode(fields)}"
        return fetch(self.proxy, url, "POST", Cookie=self.cookie, Origin=origin)
