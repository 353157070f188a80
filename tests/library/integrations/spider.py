"""Crawls the URLs on standard input with the settings there, and prints what it saw."""

import json
import pickle
import sys

import scrapy
from scrapy.crawler import CrawlerProcess

job = json.load(sys.stdin)
seen = {}


class Spider(scrapy.Spider):
    name = "test"

    async def start(self):
        for url, meta in job["requests"]:
            yield scrapy.Request(url, meta=meta)

    def parse(self, response):
        found = pickle.loads(pickle.dumps(response.meta)).get("unbake")  # as JOBDIR does
        page = seen[response.url.rpartition("/")[2]] = {
            "kind": type(response).__name__,
            "size": len(response.body),
        }
        if found and found.encoding:
            page |= {"encoding": found.encoding, "language": found.language, "text": response.text}
            page["title"] = response.css("title::text").get()
            yield from response.follow_all(css="a.next")


process = CrawlerProcess({"TELNETCONSOLE_ENABLED": False, "HTTPPROXY_ENABLED": False, **job["settings"]})
crawler = process.create_crawler(Spider)
process.crawl(crawler)
process.start()
json.dump({"pages": seen, "stats": crawler.stats.get_stats()}, sys.stdout, default=str)
