-- As the latest format has them.
CREATE EXTENSION IF NOT EXISTS vector;

CREATE TABLE thinktwice_lessons (
    id text PRIMARY KEY,
    -- UTF-8 as bytes, because `text` cannot hold NUL.
    namespace bytea NOT NULL,
    lesson bytea NOT NULL,
    -- Scaled to length 1. Its index needs the dimension, so it is made with the first lesson.
    embedding vector NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    -- A named key, or empty for the lessons that other callers share.
    owner text NOT NULL DEFAULT ''
);

CREATE INDEX thinktwice_lessons_by_namespace ON thinktwice_lessons (namespace, owner);
