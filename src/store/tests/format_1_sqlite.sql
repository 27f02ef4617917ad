-- A store as format 1 wrote it. Frozen: every later version must open it with nothing lost.
PRAGMA journal_mode = WAL;
PRAGMA user_version = 1;
CREATE TABLE embedder (
    only_row INTEGER PRIMARY KEY CHECK (only_row = 1),
    name TEXT NOT NULL,
    dimension INTEGER NOT NULL
) STRICT;
CREATE TABLE lessons (
    serial INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    namespace TEXT NOT NULL,
    lesson TEXT NOT NULL,
    embedding BLOB NOT NULL,
    created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
) STRICT;
CREATE INDEX lessons_by_namespace ON lessons (namespace, serial);
INSERT INTO embedder VALUES (1, 'toy', 3);
INSERT INTO lessons VALUES (1, 'e5ea39fa924a68505b278e745fcc99b1', 'default',
    'Add those who board; subtract those who leave.', X'0000803f0000000000000000', '2026-12-25T05:30:00Z');
INSERT INTO lessons VALUES (2, 'ea198f8fcfb992c2f54675431a23e09a', 'default',
    'L''été, vérifie l''unité.', X'9a99193fcdcc4c3f00000000', '2026-12-25T05:30:00Z');
INSERT INTO lessons VALUES (4, '500f66b300fe1e36d27741b22e35017d', 'sorting',
    'Split the list in halves.', X'00000000000000000000803f', '2026-12-25T05:30:00Z');
