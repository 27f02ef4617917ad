-- A store as format 1 wrote it. Frozen: every later version must open it with nothing lost.
CREATE EXTENSION IF NOT EXISTS vector;
CREATE TABLE thinktwice_format (version integer NOT NULL);
INSERT INTO thinktwice_format VALUES (1);
CREATE TABLE thinktwice_embedder (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    name text NOT NULL,
    dimension bigint NOT NULL
);
CREATE TABLE thinktwice_lessons (
    id text PRIMARY KEY,
    namespace bytea NOT NULL,
    lesson bytea NOT NULL,
    embedding vector NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX thinktwice_lessons_by_namespace ON thinktwice_lessons (namespace);
INSERT INTO thinktwice_embedder (name, dimension) VALUES ('toy', 3);
CREATE INDEX thinktwice_lessons_by_embedding ON thinktwice_lessons USING hnsw ((embedding::halfvec(3)) halfvec_ip_ops);
INSERT INTO thinktwice_lessons VALUES
    ('e5ea39fa924a68505b278e745fcc99b1', 'default', 'Add those who board; subtract those who leave.', '[1,0,0]'),
    ('ea198f8fcfb992c2f54675431a23e09a', 'default', convert_to('L''été, vérifie l''unité.', 'UTF8'), '[0.6,0.8,0]'),
    ('500f66b300fe1e36d27741b22e35017d', 'sorting', 'Split the list in halves.', '[0,0,1]');
