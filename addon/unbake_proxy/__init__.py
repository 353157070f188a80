"""unbake's mitmproxy addon and the `unbake-proxy` command. Nothing in here is for import by other code."""

__all__: list[str] = []
