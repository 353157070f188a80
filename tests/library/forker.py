"""Forks while another thread is inside the library, and prints the places at which a child failed.

The thread stops in every Nth import (N is the argument), and once while it holds each of our locks.
"""

import io
import os
import queue
import signal
import sys
import threading

import unbake
from unbake._forks import ForkSafeLock

TEXT = "Поезд отправляется с третьего пути через десять минут."
AFTER_A_FINISHED_SIBLING = "bs4.builder._lxml"  # its package is half imported, and `_htmlparser` is done
memory = unbake.SiteMemory()


def use_the_library():
    body = f"<meta charset=koi8-r><p>{TEXT}".encode("koi8-r")
    assert TEXT in unbake.decode(body, url="http://example.ru/", memory=memory, mend=True)
    assert TEXT.encode() in unbake.to_utf8(body) and TEXT in unbake.open(io.BytesIO(body)).read()
    assert unbake.unquote("%D1%A7%CF%B0", language="zh") and unbake.character_sets(TEXT).scripts
    assert unbake.explain(body) and unbake.declared_encoding(body) == "KOI8-R"
    unbake.CrawlSummary().add("http://example.ru/", unbake.detect(TEXT.encode("utf-16-le")))


def main(step):
    stops, resume, imports, locks = queue.Queue(), threading.Semaphore(0), [], set()

    def stop_here(frame, event, _):
        if frame.f_code.co_name == "<module>":
            imports.append(place := frame.f_globals.get("__name__"))
            is_stop = len(imports) % step == 1 % step or place == AFTER_A_FINISHED_SIBLING
        elif frame.f_code is ForkSafeLock.__exit__.__code__:
            place, is_stop = "a lock", frame.f_locals["self"] not in locks
            locks.add(frame.f_locals["self"])
        else:
            return
        if is_stop:
            stops.put(place)
            resume.acquire()

    def work():
        sys.settrace(stop_here)
        try:
            use_the_library()
        finally:
            stops.put(None)

    threading.Thread(target=work).start()
    forks = 0
    while place := stops.get():
        if not (child := os.fork()):
            signal.alarm(30)
            sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(1))
            use_the_library()
            os._exit(0)
        if os.waitpid(child, 0)[1]:
            print("failed in", place, flush=True)
        forks += 1
        resume.release()
    print(forks, "forks")


main(int(sys.argv[1]))
