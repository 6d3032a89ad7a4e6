CREATE SEQUENCE sqlduel.tickets;

-- Documents are text, not jsonb, which reorders keys, rewrites numbers and refuses NUL.
CREATE TABLE sqlduel.jobs (
    id text PRIMARY KEY,
    number bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    job text NOT NULL,
    options text NOT NULL,
    submitted_at timestamptz NOT NULL DEFAULT now(),

    stage text NOT NULL DEFAULT 'cluster',
    saved_case text,
    -- Changes whenever a stage is saved, which makes every older message for this job void.
    ticket bigint NOT NULL DEFAULT nextval('sqlduel.tickets'),
    attempts integer NOT NULL DEFAULT 0,
    due_at timestamptz NOT NULL DEFAULT now(),
    leased_until timestamptz,
    reason text,

    status text,
    selection text,
    cancelled boolean NOT NULL DEFAULT false,
    calls integer NOT NULL DEFAULT 0,
    prompt_tokens bigint NOT NULL DEFAULT 0,
    completion_tokens bigint NOT NULL DEFAULT 0,
    finished_at timestamptz,
    CHECK ((status IS NULL) = (selection IS NULL) AND (status IS NULL) = (stage <> 'done'))
) WITH (fillfactor = 70);

-- It lives for a moment, so compressing it costs more than it saves.
ALTER TABLE sqlduel.jobs ALTER saved_case SET STORAGE EXTERNAL;

-- No index covers a column that changes between stages, so that those updates touch no index.
CREATE INDEX jobs_unfinished ON sqlduel.jobs (number) WHERE status IS NULL;

CREATE TABLE sqlduel.steps (
    job text NOT NULL REFERENCES sqlduel.jobs ON DELETE CASCADE,
    ticket bigint NOT NULL,
    stage text NOT NULL,
    seconds double precision NOT NULL
);
CREATE INDEX steps_of_job ON sqlduel.steps (job);

CREATE TABLE sqlduel.replies (
    job text REFERENCES sqlduel.jobs ON DELETE CASCADE,
    key text,
    completion text NOT NULL,
    PRIMARY KEY (job, key)
);

-- What the workers are configured with, less the logins.
CREATE TABLE sqlduel.databases (
    name text PRIMARY KEY,
    location text NOT NULL
);

CREATE FUNCTION sqlduel.announce() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('sqlduel_finished', NEW.id);
    RETURN NULL;
END $$;

CREATE TRIGGER finished AFTER UPDATE OF status ON sqlduel.jobs
    FOR EACH ROW WHEN (NEW.status IS NOT NULL) EXECUTE FUNCTION sqlduel.announce();
