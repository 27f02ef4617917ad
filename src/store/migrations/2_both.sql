-- What each named key has used in a month, such as 2027-01, and what replicas have reserved for it.
-- Money is in billionths of a US dollar. A row is the sum of its slices.
CREATE TABLE thinktwice_usage (
    key_name TEXT NOT NULL,
    month TEXT NOT NULL,
    calls BIGINT NOT NULL DEFAULT 0,
    unpriced_calls BIGINT NOT NULL DEFAULT 0,
    prompt_tokens BIGINT NOT NULL DEFAULT 0,
    completion_tokens BIGINT NOT NULL DEFAULT 0,
    nano_usd BIGINT NOT NULL DEFAULT 0,
    reserved_calls BIGINT NOT NULL DEFAULT 0,
    reserved_nano_usd BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (month, key_name)
);

-- The same for each process, as it last reported them.
CREATE TABLE thinktwice_slices (
    key_name TEXT NOT NULL,
    month TEXT NOT NULL,
    replica TEXT NOT NULL,
    calls BIGINT NOT NULL DEFAULT 0,
    unpriced_calls BIGINT NOT NULL DEFAULT 0,
    prompt_tokens BIGINT NOT NULL DEFAULT 0,
    completion_tokens BIGINT NOT NULL DEFAULT 0,
    nano_usd BIGINT NOT NULL DEFAULT 0,
    reserved_calls BIGINT NOT NULL DEFAULT 0,
    reserved_nano_usd BIGINT NOT NULL DEFAULT 0,
    reported_at BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (key_name, month, replica)
);

CREATE INDEX thinktwice_slices_held ON thinktwice_slices (key_name, month)
WHERE reserved_calls > 0 OR reserved_nano_usd > 0;

-- The last heartbeat of each process that has had stored runs.
CREATE TABLE thinktwice_replicas (
    id TEXT PRIMARY KEY,
    seen_at BIGINT NOT NULL
);

CREATE TABLE thinktwice_runs (
    id TEXT PRIMARY KEY,
    -- A named key, or empty for the runs that other callers share.
    owner TEXT NOT NULL,
    function_id TEXT NOT NULL,
    replica TEXT NOT NULL,
    -- Hashes of the Idempotency-Key and of the request. The first is cleared when the run fails.
    idempotency_key TEXT,
    fingerprint TEXT,
    created_at BIGINT NOT NULL,
    ended_at BIGINT,
    has_failed BOOLEAN NOT NULL DEFAULT FALSE,
    -- JSON: the usage so far, and at the end the envelope or the failure.
    usage TEXT NOT NULL,
    outcome TEXT
);

CREATE UNIQUE INDEX thinktwice_runs_by_key ON thinktwice_runs (owner, idempotency_key);
CREATE INDEX thinktwice_runs_by_owner ON thinktwice_runs (owner, created_at, id);
CREATE INDEX thinktwice_runs_by_age ON thinktwice_runs (created_at);
CREATE INDEX thinktwice_runs_open ON thinktwice_runs (replica) WHERE ended_at IS NULL;

-- Each run, with how long ago it ended or was last known to be alive.
CREATE VIEW thinktwice_run_states AS
SELECT run.*, clock.now - coalesce(
    run.ended_at,
    CASE WHEN replica.seen_at > run.created_at THEN replica.seen_at ELSE run.created_at END
) AS silent_for
FROM thinktwice_runs AS run
LEFT JOIN thinktwice_replicas AS replica ON replica.id = run.replica
CROSS JOIN thinktwice_clock AS clock;
