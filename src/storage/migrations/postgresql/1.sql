-- The columns are explained in ../sqlite/1.sql.
CREATE TABLE log (
    position BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind     TEXT COLLATE "C" NOT NULL,
    subject  TEXT COLLATE "C" NOT NULL,
    checksum BIGINT,
    effect   BYTEA
);
CREATE INDEX log_by_kind ON log (kind, position);
CREATE INDEX log_by_source ON log (subject) WHERE kind = 'source';

CREATE TABLE agreements (
    id        TEXT COLLATE "C" PRIMARY KEY,
    position  BIGINT,
    serial    BIGINT,
    starts    BIGINT NOT NULL,
    done      BIGINT NOT NULL,
    expires   BIGINT,
    due       BIGINT,
    owner     TEXT COLLATE "C" NOT NULL,
    project   TEXT COLLATE "C",
    retry_key TEXT COLLATE "C",
    body      TEXT COLLATE "C" NOT NULL
);
CREATE INDEX agreements_by_end ON agreements (done, owner, project) WHERE position IS NOT NULL;
CREATE INDEX agreements_by_expiry ON agreements (expires) WHERE expires IS NOT NULL;
CREATE INDEX agreements_by_due ON agreements (due) WHERE due IS NOT NULL;
CREATE UNIQUE INDEX agreements_by_retry_key ON agreements (owner, retry_key) WHERE retry_key IS NOT NULL;

CREATE TABLE credits (
    position  BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    account   TEXT COLLATE "C" NOT NULL,
    at        BIGINT NOT NULL,
    amount    BIGINT NOT NULL,
    balance   BIGINT NOT NULL,
    agreement TEXT COLLATE "C",
    actor     TEXT COLLATE "C" NOT NULL
);
CREATE INDEX credits_by_account ON credits (account, position);

CREATE TABLE tokens (
    digest  TEXT COLLATE "C" PRIMARY KEY,
    name    TEXT COLLATE "C" NOT NULL,
    role    TEXT COLLATE "C" NOT NULL,
    created BIGINT NOT NULL,
    revoked BIGINT
);

CREATE TABLE settings (name TEXT COLLATE "C" PRIMARY KEY, value TEXT COLLATE "C" NOT NULL);
