ALTER TABLE decisions ADD COLUMN label TEXT;
ALTER TABLE decisions ADD COLUMN role TEXT NOT NULL DEFAULT 'page';
UPDATE decisions SET role = iif(type = 'text/css', 'style', iif(type LIKE '%script', 'script', 'data'))
WHERE type = 'text/css' OR type LIKE '%script' OR type LIKE '%json';

-- What `totals` holds, by site alone, so that a list of sites can be sorted, searched and paged here.
CREATE TABLE sites (
    site TEXT PRIMARY KEY,
    terms TEXT NOT NULL, -- its encodings and languages, each between spaces
    responses INTEGER NOT NULL,
    changed INTEGER NOT NULL,
    last_seen REAL NOT NULL
) WITHOUT ROWID;
CREATE INDEX sites_by_time ON sites (last_seen, terms);
INSERT INTO sites
SELECT site,
    ' ' || replace(group_concat(DISTINCT encoding) || ',' || group_concat(DISTINCT language), ',', ' ') || ' ',
    sum(count), sum(iif(action IN ('untouched', 'observed'), 0, count)), max(last_seen)
FROM totals GROUP BY site;

-- The pages whose latest decision left something for the user to look at.
CREATE TABLE flags (
    site TEXT NOT NULL,
    path TEXT NOT NULL,
    query INTEGER NOT NULL, -- a checksum, or 0 for none
    flag TEXT NOT NULL,
    time REAL NOT NULL,
    is_by_pin INTEGER NOT NULL, -- a pin raised it, by overruling a sound page
    is_answered INTEGER NOT NULL, -- a later pin covers the page
    PRIMARY KEY (site, path, query)
) WITHOUT ROWID;
CREATE INDEX flags_by_time ON flags (time);
INSERT INTO flags
SELECT site, path, 0, flag, time, 0, 0
FROM decisions
WHERE id IN (SELECT max(id) FROM decisions WHERE encoding IS NOT NULL GROUP BY site, path)
    AND (flag = 'unsure' OR flag = 'suspect' AND action IN ('untouched', 'observed'));

-- A mode or "bypass". It stands beside the pattern's row in `pins`, if there is one.
CREATE TABLE modes (
    pattern TEXT PRIMARY KEY,
    mode TEXT NOT NULL,
    time REAL NOT NULL
) WITHOUT ROWID;

CREATE TABLE certificates (
    site TEXT PRIMARY KEY,
    fingerprint TEXT NOT NULL, -- SHA-256, in lower-case hex
    time REAL NOT NULL
) WITHOUT ROWID;
