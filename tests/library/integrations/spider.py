"""Crawls the URLs on standard input with the settings there, and prints what it saw."""

import hashlib
import json
import pickle
import sys

import scrapy
from lxml import etree
from scrapy.crawler import CrawlerProcess
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import SitemapSpider
from scrapy.utils.iterators import xmliter_lxml

import unbake

job = json.load(sys.stdin)
seen = {}
# Ways to read a response, any of which may fail.
READINGS = {
    "text": lambda response: response.text,
    "title": lambda response: response.css("title::text").get(),
    "decoded": lambda response: response.body.decode(response.encoding).removeprefix("\ufeff"),
    "replaced": lambda response: response.replace(body=response.text).replace(status=201).text,
    "lxml": lambda response: etree.fromstring(response.body).findtext("title"),
    "nodes": lambda response: [node.xpath("text()").get() for node in xmliter_lxml(response, "title")],
    "links": lambda response: [
        link.url.rpartition("/")[2] for link in LinkExtractor().extract_links(response)
    ],
}


class Spider(SitemapSpider):
    name = "test"
    sitemap_urls = job["sitemaps"]

    async def start(self):
        for url, meta in job["requests"]:
            yield scrapy.Request(url, meta=meta)
        async for request in super().start():
            yield request

    def parse(self, response):
        found = pickle.loads(pickle.dumps(response.meta)).get("unbake")  # as JOBDIR does
        name = response.url.rpartition("/")[2]
        page = seen[name] = {
            "kind": type(response).__name__,
            "body": hashlib.sha1(response.body).hexdigest(),
            "headers": [
                str(response.headers.get(name)) for name in ("Content-Type", "Content-Length", "ETag")
            ],
        }
        for way, read in READINGS.items():
            try:
                page[way] = read(response)
            except Exception:
                page[way] = None
        if isinstance(found, unbake.Detection) and found.encoding:
            page |= {"encoding": found.encoding, "language": found.language}
            yield from response.follow_all(css="a.next")
        files = [response.urljoin(path) for path in response.meta.get("files", ())]
        yield {"name": name, "found": response.meta.get("unbake"), "file_urls": files}


process = CrawlerProcess({"TELNETCONSOLE_ENABLED": False, "HTTPPROXY_ENABLED": False, **job["settings"]})
crawler = process.create_crawler(Spider)
process.crawl(crawler)
process.start()
json.dump({"pages": seen, "stats": crawler.stats.get_stats()}, sys.stdout, default=str)
