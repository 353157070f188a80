-- Files that were written at version 2 have these triggers. The writer now does their work.
DROP TRIGGER IF EXISTS new_total;
DROP TRIGGER IF EXISTS greater_total;
DROP TRIGGER IF EXISTS forgotten_total;

-- The sites that the user allows to use TLS 1.0 and 1.1.
CREATE TABLE old_tls (
    site TEXT PRIMARY KEY,
    time REAL NOT NULL
) WITHOUT ROWID;
