"""Archives for the tests to read."""

import base64
import hashlib
import uuid
from pathlib import Path

from library.support import RUSSIAN, html, http, pack, warc_record

BODY = html(RUSSIAN).encode("koi8-r")
FORMS = ["plain", "members", "whole"]


def archive(records, form="members", name="a.warc.gz"):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(pack(records, form))
    return path


def page(name, block=None):
    return warc_record(f"http://example.org/{name}", block or http(BODY))


def names(result):
    return [row["url"].rpartition("/")[2] for row in result.rows]


def digest_of(data):
    return "sha1:" + base64.b32encode(hashlib.sha1(data).digest()).decode()


def raw_record(url, block, kind="response", **fields):
    """A record with exactly this block, which warcio's writer would normalise."""
    payload = block if kind == "resource" else block.partition(b"\r\n\r\n")[2]
    fields = {
        "WARC_Type": kind,
        "WARC_Record_ID": f"<{uuid.uuid4().urn}>",
        "WARC_Date": "2001-02-03T04:05:06Z",
        "WARC_Target_URI": url,
        "WARC_Block_Digest": digest_of(block),
        "WARC_Payload_Digest": digest_of(payload),
        "Content_Type": "application/http; msgtype=response",
        "Content_Length": len(block),
        **fields,
    }
    head = "".join(
        f"{name.replace('_', '-')}: {value}\r\n" for name, value in fields.items() if value is not None
    )
    return f"WARC/1.0\r\n{head}\r\n".encode() + block + b"\r\n\r\n"


def revisit(url, head, payload, original_url=None, date="2002-02-03T04:05:06Z"):
    return raw_record(
        url,
        head,
        "revisit",
        WARC_Date=date,
        WARC_Profile="http://netpreserve.org/warc/1.0/revisit/identical-payload-digest",
        WARC_Payload_Digest=digest_of(payload),
        WARC_Refers_To_Target_URI=original_url or url,
        WARC_Refers_To_Date="2001-02-03T04:05:06Z",
    )
