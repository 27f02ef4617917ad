CREATE EXTENSION IF NOT EXISTS vector;

CREATE TABLE thinktwice_format (version integer NOT NULL);
INSERT INTO thinktwice_format VALUES (0);

-- The one embedder whose vectors this store holds, recorded with the first lesson.
CREATE TABLE thinktwice_embedder (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    name text NOT NULL,
    dimension bigint NOT NULL
);

CREATE TABLE thinktwice_lessons (
    id text PRIMARY KEY,
    -- UTF-8 as bytes, because `text` cannot hold NUL.
    namespace bytea NOT NULL,
    lesson bytea NOT NULL,
    -- Scaled to length 1. Its index needs the dimension, so it is made with the first lesson.
    embedding vector NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE INDEX thinktwice_lessons_by_namespace ON thinktwice_lessons (namespace);
