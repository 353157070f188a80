-- The site's record, as JSON: for a short checksum of each page, what the server declared and how it read.
-- It is NULL where an older release wrote the row, which has only `counts`.
ALTER TABLE memory ADD COLUMN pages TEXT;

-- A flag notes the pin that its page was read under, and counts only while the page has that pin.
ALTER TABLE flags RENAME TO old_flags;
CREATE TABLE flags (
    site TEXT NOT NULL,
    path TEXT NOT NULL,
    query INTEGER NOT NULL, -- a checksum, or 0 for none
    flag TEXT NOT NULL,
    time REAL NOT NULL,
    pin TEXT, -- an encoding, or NULL for none
    PRIMARY KEY (site, path, query)
) WITHOUT ROWID;
INSERT INTO flags
SELECT site, path, query, flag, old_flags.time, pinned.encoding
FROM old_flags LEFT JOIN (
    SELECT site, path, time, encoding FROM decisions WHERE method = 'pin' GROUP BY site, path, time
) AS pinned USING (site, path, time)
WHERE pinned.encoding IS NOT NULL OR NOT is_by_pin;
DROP TABLE old_flags;
CREATE INDEX flags_by_time ON flags (time);
