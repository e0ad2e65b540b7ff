CREATE TABLE log (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    kind     TEXT NOT NULL,     -- 'source', 'agreement' or 'event'
    subject  TEXT NOT NULL,     -- the source's name, or the agreement's id
    checksum INTEGER,           -- XXH3 of the effect
    effect   BLOB               -- for a source, an edit in postcard's encoding; for an event, JSON
) STRICT;
CREATE INDEX log_by_kind ON log (kind, position);
CREATE INDEX log_by_source ON log (subject) WHERE kind = 'source';

CREATE TABLE agreements (
    id        TEXT PRIMARY KEY,
    position  INTEGER,          -- of its latest entry in the log; an offer has none
    serial    INTEGER,          -- of its first
    starts    INTEGER NOT NULL, -- seconds since the Unix epoch
    done      INTEGER NOT NULL, -- when it has been cleaned up after, or was closed
    expires   INTEGER,          -- for one that was never accepted
    due       INTEGER,          -- when the clock next does something to it that is to be announced
    owner     TEXT NOT NULL,
    project   TEXT,
    retry_key TEXT,
    body      TEXT NOT NULL     -- JSON
) STRICT;
CREATE INDEX agreements_by_end ON agreements (done, owner, project) WHERE position IS NOT NULL;
CREATE INDEX agreements_by_expiry ON agreements (expires) WHERE expires IS NOT NULL;
CREATE INDEX agreements_by_due ON agreements (due) WHERE due IS NOT NULL;
CREATE UNIQUE INDEX agreements_by_retry_key ON agreements (owner, retry_key) WHERE retry_key IS NOT NULL;

CREATE TABLE credits (
    position  INTEGER PRIMARY KEY,
    account   TEXT NOT NULL,
    at        INTEGER NOT NULL,
    amount    INTEGER NOT NULL, -- below zero for a charge
    balance   INTEGER NOT NULL, -- after it
    agreement TEXT,
    actor     TEXT NOT NULL
) STRICT;
CREATE INDEX credits_by_account ON credits (account, position);

CREATE TABLE tokens (
    digest  TEXT PRIMARY KEY,   -- the secret's SHA-256
    name    TEXT NOT NULL,
    role    TEXT NOT NULL,
    created INTEGER NOT NULL,
    revoked INTEGER
) STRICT;

CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
