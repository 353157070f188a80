"""The commands for mitmproxy's prompt."""

import contextlib
import logging
from collections.abc import Callable, Iterator

from mitmproxy import addonmanager, exceptions, http
from mitmproxy.flow import Flow
from mitmproxy.log import ALERT

import unbake
from unbake._web.content_codings import read_sample
from unbake_proxy._control import orders, reports
from unbake_proxy._flow.rules import MAX_BODY_BYTES
from unbake_proxy._flow.subject import examine
from unbake_proxy._log.decision import Decision
from unbake_proxy._log.journal import Journal
from unbake_proxy._log.pins import Pattern
from unbake_proxy._log.store import Store, StoreError
from unbake_proxy._log.summaries import summaries

logger = logging.getLogger(__name__)

_LOG_LINES = 500


class Commands:
    def __init__(self, journal: Callable[[], Journal]) -> None:
        self._journal = journal

    def declare(self, loader: addonmanager.Loader) -> None:
        for command in (self.sites, self.log, self.pin, self.unpin, self.forget, self.explain):
            loader.add_command(f"unbake.{command.__name__}", command)

    def sites(self) -> str:
        """List the sites seen, unsure and suspect ones first, and the pins."""
        with self._store() as store:
            return reports.sites_table(summaries(store), store.pins())

    def log(self, site: str = "") -> str:
        """Show the latest decisions, newest first, for one site or for all."""
        with self._store() as store:
            decisions = store.decisions(Pattern.parse(site) if site else None, limit=_LOG_LINES)
        return "\n".join(reports.log_lines(reversed(decisions.values()))) or "No decisions yet."

    def pin(self, site: str, encoding: str) -> None:
        """Force an encoding, or "leave", for a site, a wildcard domain or a path prefix."""
        with self._store() as store:
            logger.log(ALERT, orders.pin(store, site, encoding))

    def unpin(self, site: str) -> None:
        """Remove a pin."""
        with self._store() as store:
            logger.log(ALERT, orders.unpin(store, site))

    def forget(self, site: str) -> None:
        """Erase a site's decisions, totals, memory and pins."""
        with self._store() as store:
            logger.log(ALERT, orders.forget(store, site))

    def explain(self, flow: Flow) -> str:
        """Show what was decided for a flow, such as @focus, and how each encoding scores on its body."""
        if not isinstance(flow, http.HTTPFlow) or flow.response is None:
            raise exceptions.CommandError("this flow has no HTTP response")
        journal = self._journal()
        subject = examine(flow, flow.response, journal.pins, scripts=True)
        if subject is None:
            return "This response is not text."
        lines = [Decision(**noted).summary()] if (noted := flow.metadata.get("unbake")) else []
        body = read_sample(
            flow.response.raw_content or b"", subject.codings, MAX_BODY_BYTES, arrived=True
        ).data
        if not body or subject.exemption:
            lines.append(f"No body to explain: {subject.exemption or 'it is empty or was streamed'}.")
            return "\n\n".join(lines)
        # Our own label would only confirm itself.
        is_ours = noted and Decision(**noted).changed_the_response
        explanation = unbake.explain(
            body,
            content_type=subject.essence if is_ours else subject.content_type,
            url=subject.url,
            memory=journal.memory,
        )
        return "\n\n".join([*lines, str(explanation)])

    @contextlib.contextmanager
    def _store(self) -> Iterator[Store]:
        try:
            with self._journal().current() as store:
                yield store
        except (ValueError, StoreError) as error:
            raise exceptions.CommandError(str(error)) from error
