-- The site's record, as JSON: for a short checksum of each page, what the server declared and how it read.
-- It is NULL where an older release wrote the row, which has only `counts`.
ALTER TABLE memory ADD COLUMN pages TEXT;
