"""Plays scenes twice in a real browser, direct and through the proxy. See docs/figures.md."""
