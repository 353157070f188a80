"""Inputs and helpers for the tests of the adapters and the command."""

import gzip
import io
import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from warcio.warcwriter import WARCWriter

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = ROOT / "sample_pages"
PAGES = json.loads((SAMPLES / "manifest.json").read_text(encoding="utf-8"))
UNBAKE = [sys.executable, "-m", "unbake"]

RUSSIAN = "Поезд отправляется с третьего пути через десять минут. Просим провожающих выйти из вагонов."
CHINESE = "列车还有十分钟就要开了，请送亲友的同志下车，旅客们请在自己的座位上坐好。"
KOREAN = "열차가 십 분 뒤에 출발하오니 배웅 나오신 분들은 내려 주시기 바랍니다."
FRENCH = "Le train à destination de la côte partira dès que les voyageurs déjà arrivés seront montés."
ENGLISH = "The train now standing at the third platform will leave in ten minutes. Please mind the doors."
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


def write(name, body):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(body)
    return path


def sample(name):
    return (SAMPLES / name).read_bytes()


def html(text, head=""):
    return (
        f"<!DOCTYPE html>\n<html><head>{head}<title>News</title></head>\n<body><p>{text}</p></body></html>\n"
    )


class Result(NamedTuple):
    code: int
    out: bytes
    err: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]


def run_process(*arguments, **options):
    done = subprocess.run([*UNBAKE, *map(str, arguments)], capture_output=True, timeout=120, **options)
    return Result(done.returncode, done.stdout, done.stderr.decode())


def http(body, content_type="text/html", *headers, status="200 OK"):
    lines = [f"HTTP/1.1 {status}", *([f"Content-Type: {content_type}"] if content_type else []), *headers]
    return "\r\n".join([*lines, "", ""]).encode("latin-1") + body


def chunked(body, size=50):
    chunks = [body[start : start + size] for start in range(0, len(body), size)]
    return b"".join(b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in [*chunks, b""])


def warc_record(url, block, kind="response"):
    """One uncompressed record, with digests."""
    out = io.BytesIO()
    writer = WARCWriter(out, gzip=False)
    writer.write_record(writer.create_warc_record(url, kind, payload=io.BytesIO(block), length=len(block)))
    return out.getvalue()


def arc_record(url, block):
    return f"{url} 192.0.2.1 20010203040506 text/html {len(block)}\n".encode() + block + b"\n"


def arc_header():
    block = b"1 0 example\nURL IP-address Archive-date Content-type Archive-length\n"
    return b"filedesc://old.arc 0.0.0.0 20010203040506 text/plain %d\n%b\n" % (len(block), block)


def pack(records, form):
    if form == "members":
        return b"".join(gzip.compress(record, 1) for record in records)
    return gzip.compress(b"".join(records)) if form == "whole" else b"".join(records)


def sample_records(host="example.org"):
    return [warc_record(f"http://{host}/{page['file']}", http(sample(page["file"]))) for page in PAGES]
