DO $$ BEGIN
    IF to_regclass('thinktwice_lessons') IS NOT NULL THEN
        ALTER TABLE thinktwice_lessons ADD COLUMN owner text NOT NULL DEFAULT '';
        DROP INDEX thinktwice_lessons_by_namespace;
        CREATE INDEX thinktwice_lessons_by_namespace ON thinktwice_lessons (namespace, owner);
    END IF;
END $$;

-- Every time is the database's, in milliseconds since 1970, since replicas' clocks may differ.
CREATE VIEW thinktwice_clock AS
SELECT (extract(epoch FROM statement_timestamp()) * 1000)::bigint AS now;
