"""Adapters for Scrapy, requests, httpx and Beautiful Soup. Import the module that you need."""

__all__: list[str] = []
