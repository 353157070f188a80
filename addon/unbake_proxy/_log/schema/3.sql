-- Files that were written at version 2 have these triggers. The writer now does their work.
DROP TRIGGER IF EXISTS new_total;
DROP TRIGGER IF EXISTS greater_total;
DROP TRIGGER IF EXISTS forgotten_total;
