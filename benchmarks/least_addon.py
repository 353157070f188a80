"""A mitmproxy script that does the least an addon like ours could: a yardstick for `overhead`."""

from mitmproxy import addonmanager, ctx, http

import unbake


class Least:
    def load(self, loader: addonmanager.Loader) -> None:
        loader.add_option("least_detects", bool, False, "Call unbake.detect before setting the header.")

    def running(self) -> None:
        self._detects = ctx.options.least_detects

    def response(self, flow: http.HTTPFlow) -> None:
        assert flow.response
        encoding = unbake.detect(flow.response.content or b"").encoding if self._detects else "windows-1251"
        flow.response.headers["content-type"] = f"text/html; charset={encoding}"


addons = [Least()]
