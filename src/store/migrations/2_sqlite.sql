-- A named key, or empty for the lessons that other callers share.
ALTER TABLE lessons ADD COLUMN owner TEXT NOT NULL DEFAULT '';
DROP INDEX lessons_by_namespace;
CREATE INDEX lessons_by_namespace ON lessons (namespace, owner, serial);

-- Every time is in milliseconds since 1970.
CREATE VIEW thinktwice_clock AS
SELECT CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER) AS now;
