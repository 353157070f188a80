"""Prometheus metrics, on the address in `unbake_metrics`. They name no site."""

import contextlib
from collections.abc import Iterator
from urllib.parse import urlsplit

from unbake_proxy._log.decision import Decision
from unbake_proxy._options import Current

_BUCKET_SECONDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.01, 0.1, 1)


def serve(address: str, current: Current) -> contextlib.ExitStack:
    """Close the result to stop. Raises ValueError."""
    running = contextlib.ExitStack()
    if address in ("off", ""):
        return running
    try:
        import prometheus_client as prometheus
        from prometheus_client.core import CounterMetricFamily
        from prometheus_client.registry import Collector
    except ModuleNotFoundError:
        raise ValueError(
            "unbake_metrics needs an extra. In unbake's folder: pip install '.[metrics]'"
        ) from None

    class LostRows(Collector):
        def collect(self) -> Iterator[CounterMetricFamily]:
            yield CounterMetricFamily("unbake_log_rows_lost", "Rows lost", current.site_log.writer.lost_rows)

    registry = prometheus.CollectorRegistry()
    registry.register(LostRows())
    responses = prometheus.Counter(
        "unbake_responses", "Text responses", ("action", "encoding"), registry=registry
    )
    seconds = prometheus.Histogram(
        "unbake_decision_seconds", "Time to decide", buckets=_BUCKET_SECONDS, registry=registry
    )

    def count(decision: Decision) -> None:
        responses.labels(decision.action, decision.encoding or "").inc()
        seconds.observe(decision.milliseconds / 1000)

    try:
        url = urlsplit(f"//{address}" if ":" in address else f"//:{address}")
        if not url.port:
            raise ValueError("it has no port")
        server, _ = prometheus.start_http_server(url.port, url.hostname or "127.0.0.1", registry)
    except (ValueError, OSError) as error:
        raise ValueError(f"unbake_metrics takes a free PORT or HOST:PORT, not {address!a}: {error}") from None
    current.site_log.watchers.append(count)
    running.callback(current.site_log.watchers.remove, count)
    running.callback(server.server_close)
    running.callback(server.shutdown)
    return running
