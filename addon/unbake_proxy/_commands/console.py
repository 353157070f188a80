"""The commands for mitmproxy's prompt."""

import contextlib
import logging
from collections.abc import Iterator

from mitmproxy import addonmanager, ctx, exceptions, http
from mitmproxy.flow import Flow
from mitmproxy.log import ALERT

import unbake
from unbake._for_proxy import MAX_BODY_BYTES, Body, parse_codings, read_body
from unbake_proxy._commands import reports
from unbake_proxy._dashboard import Dashboard
from unbake_proxy._flow.sites import Site
from unbake_proxy._log import actions
from unbake_proxy._log.decision import Decision
from unbake_proxy._log.pins import BYPASS, Pattern, parse_choice
from unbake_proxy._log.store import Store, StoreError
from unbake_proxy._options import Current

logger = logging.getLogger(__name__)

_LOG_LINES = 500
_WIDTH = 62  # of the console's box for a command's result, on a terminal that began with 80 columns


class Commands:
    def __init__(self, current: Current, dashboard: Dashboard) -> None:
        self._current, self._dashboard = current, dashboard

    def declare(self, loader: addonmanager.Loader) -> None:
        commands = (self.sites, self.log, self.pin, self.unpin, self.forget, self.explain, self.dashboard)
        for command in commands:
            loader.add_command(f"unbake.{command.__name__}", command)

    def dashboard(self) -> str:
        """Show the link that unlocks the dashboard."""
        return self._dashboard.link

    def sites(self) -> str:
        """List the sites seen, those with flagged pages first, and the pins."""
        with self._store() as store:
            return reports.sites_table(store, _WIDTH)

    def log(self, site: str = "") -> str:
        """Show the latest decisions, newest first, for a site, for @focus's, or for all."""
        decisions: dict[int, Decision] = {}
        with self._store() as store:
            for each in self._sites(site):
                decisions |= store.decisions(Pattern.parse(each) if each else None, limit=_LOG_LINES)
        newest = sorted(decisions, reverse=True)[:_LOG_LINES]
        return "\n".join(reports.log_line(decisions[each], _WIDTH) for each in newest) or "No decisions yet."

    def pin(self, site: str, encoding: str) -> None:
        """Force an encoding, "leave", a mode or "bypass" on a site, such as that of @focus."""
        with self._store() as store:
            for each in self._sites(site, on_any_port=parse_choice(encoding) == BYPASS):
                logger.log(ALERT, actions.pin(store, each, encoding, settings=self._current.settings))

    def unpin(self, site: str, choice: str = "") -> None:
        """Remove a site's pins, or only that choice."""
        with self._store() as store:
            for each in self._sites(site, on_any_port=bool(choice) and parse_choice(choice) == BYPASS):
                logger.log(ALERT, actions.unpin(store, each, choice or None))

    def forget(self, site: str) -> None:
        """Erase a site's decisions, totals, memory and pins. A bypass stays."""
        with self._store() as store:
            for each in self._sites(site):
                logger.log(ALERT, actions.forget(store, each))

    def explain(self, flow: Flow) -> str:
        """Show what was decided for a flow, such as @focus, and how each encoding scores on its body."""
        if not isinstance(flow, http.HTTPFlow) or flow.response is None:
            raise exceptions.CommandError("this flow has no HTTP response")
        headers = flow.response.headers
        decision = Decision(**noted) if (noted := flow.metadata.get("unbake")) else None
        lines = [decision.summary()] if decision else []
        codings = parse_codings(headers.get("content-encoding", ""))  # None if we cannot undo them
        raw = Body(flow.response.raw_content or b"", "end")
        if codings is None or not (body := read_body(raw, codings, MAX_BODY_BYTES).data):
            lines.append("No body to explain: it is empty, was streamed or cannot be inflated.")
            return "\n\n".join(lines)
        content_type = headers.get("content-type")
        if decision and decision.changed_the_response:  # Our own label would only confirm itself.
            content_type = decision.type
        site = Site(flow, self._current)
        explanation = unbake.explain(
            body, content_type=content_type, url=site.url, memory=site.log.memory_of(site.name)
        )
        lines.append(str(explanation) if explanation.detection.encoding else "This response is not text.")
        return "\n\n".join(lines)

    def _sites(self, typed: str, *, on_any_port: bool = False) -> list[str]:
        """What was typed or, for flows such as @focus and @marked, their sites."""
        if not typed.strip().startswith("@"):
            return [typed]
        if "view.flows.resolve" not in ctx.master.commands.commands:
            raise ValueError(f"there is no flow list here for {typed!a}. Write the site")
        flows = ctx.master.commands.call("view.flows.resolve", typed.strip())
        if sites := [Site(flow, self._current).name for flow in flows if isinstance(flow, http.HTTPFlow)]:
            return list(dict.fromkeys(site.rpartition(":")[0] if on_any_port else site for site in sites))
        raise ValueError(f"{typed!a} selects no HTTP flow")

    @contextlib.contextmanager
    def _store(self) -> Iterator[Store]:
        try:
            with self._current.site_log.synced() as store:
                yield store
        except (ValueError, StoreError) as error:
            raise exceptions.CommandError(str(error)) from error
