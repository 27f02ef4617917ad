-- The table of lessons needs pgvector, so it is made on their first use: see postgres_lessons.sql.
CREATE TABLE thinktwice_format (version integer NOT NULL);
INSERT INTO thinktwice_format VALUES (0);

-- The one embedder whose vectors this store holds, recorded with the first lesson.
CREATE TABLE thinktwice_embedder (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    name text NOT NULL,
    dimension bigint NOT NULL
);
