-- Each file takes a database to the version in its name. docs/sites.md describes the tables.
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time REAL NOT NULL,
    site TEXT NOT NULL,
    path TEXT NOT NULL,
    type TEXT,
    declared TEXT,
    encoding TEXT,
    language TEXT,
    confidence REAL,
    method TEXT,
    action TEXT NOT NULL,
    flag TEXT,
    reason TEXT NOT NULL,
    milliseconds REAL NOT NULL
);
CREATE INDEX decisions_by_site ON decisions (site);

-- A key cannot hold NULL, so "none" is the empty string here.
CREATE TABLE totals (
    site TEXT NOT NULL,
    encoding TEXT NOT NULL,
    language TEXT NOT NULL,
    action TEXT NOT NULL,
    flag TEXT NOT NULL,
    count INTEGER NOT NULL,
    last_seen REAL NOT NULL,
    PRIMARY KEY (site, encoding, language, action, flag)
) WITHOUT ROWID;

CREATE TABLE memory (
    site TEXT PRIMARY KEY,
    counts TEXT NOT NULL,
    time REAL NOT NULL
) WITHOUT ROWID;

CREATE TABLE pins (
    pattern TEXT PRIMARY KEY,
    encoding TEXT NOT NULL,
    time REAL NOT NULL
) WITHOUT ROWID;

CREATE TABLE removed_pins (
    pattern TEXT PRIMARY KEY,
    time REAL NOT NULL
) WITHOUT ROWID;

-- One row. Running proxies watch it to learn what to read again.
CREATE TABLE revisions (
    pins INTEGER NOT NULL,
    memory INTEGER NOT NULL
);
INSERT INTO revisions VALUES (0, 0);
