"""The Unbake-* headers, which tell a client what the proxy changed and what it found."""

from unbake._for_proxy import Exchange, Plan

PREFIX = b"unbake-"


def trace_headers(exchange: Exchange, plan: Plan, *, with_decision: bool) -> list[tuple[bytes, bytes]]:
    """The old value of each header that the plan changes. It is empty where the server sent none."""
    original, added = exchange.response_headers, []
    if plan.charset or plan.drops_content_type:
        added.append((b"Unbake-Original-Content-Type", original.get(b"content-type", b"")))
    if plan.disposition:
        added.append((b"Unbake-Original-Content-Disposition", original.get(b"content-disposition", b"")))
    if with_decision and exchange.has_text:
        added.append((b"Unbake-Decision", _decision(plan)))
    return added


def _decision(plan: Plan) -> bytes:
    """An RFC 9651 dictionary. Every string comes from a table of ours, so none needs escaping."""
    found = plan.detection
    is_detected = found and plan.encoding and plan.action != "pinned"
    members = {
        "encoding": plan.encoding and f'"{plan.encoding}"',
        "confidence": found and is_detected and f"{found.confidence:.3f}",
        "language": (language := plan.language) and f'"{language}"',
        "declared": found and found.declared and f'"{found.declared}"',
        "action": f'"{plan.action}"',
        "flag": plan.flag and f'"{plan.flag}"',
    }
    return ", ".join(f"{name}={value}" for name, value in members.items() if value).encode()
