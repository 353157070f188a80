"""Adapters for Scrapy, requests, httpx, aiohttp and Beautiful Soup. Import the module that you need."""

__all__: list[str] = []
