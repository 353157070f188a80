"""Adapters for Scrapy, requests, httpx, aiohttp, Beautiful Soup and WARC. Import the one that you need."""

__all__: list[str] = []
