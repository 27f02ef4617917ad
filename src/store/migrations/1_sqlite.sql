-- The one embedder whose vectors this store holds, recorded with the first lesson.
CREATE TABLE embedder (
    only_row INTEGER PRIMARY KEY CHECK (only_row = 1),
    name TEXT NOT NULL,
    dimension INTEGER NOT NULL
) STRICT;

CREATE TABLE lessons (
    -- Never reused, so a process finds what it has not seen by asking for larger numbers.
    serial INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    namespace TEXT NOT NULL,
    lesson TEXT NOT NULL,
    -- Little-endian 32-bit floats, scaled to length 1.
    embedding BLOB NOT NULL,
    created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
) STRICT;

CREATE INDEX lessons_by_namespace ON lessons (namespace, serial);
