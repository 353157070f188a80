"""Decisions made up for the tests of the log."""

import time

from unbake_proxy._log.decision import Decision, Entry

SOUND = {"declared": "UTF-8", "encoding": "UTF-8", "method": "header", "action": "untouched"}
SUSPECT = {"declared": "windows-1252", "action": "untouched", "flag": "suspect"}


def decided(site="a.test:80", path="/", **fields):
    usual = ("text/html", None, "windows-1251", "ru", 1.0, "sequence", "labelled", None, "no label", 0.1)
    return Decision(time.time(), site, path, *usual)._replace(**fields)


def log(store, *decisions, queries=()):
    store.append([*map(Entry, decisions, queries or [""] * len(decisions))], {}, 10_000)
