-- When a run was submitted, in seconds since the Unix epoch. Other kinds of record have 0.
ALTER TABLE records ADD COLUMN created INTEGER NOT NULL DEFAULT 0;
UPDATE records SET created = json_extract(body, '$.submitted') WHERE kind = 'run';
CREATE INDEX records_by_age ON records (kind, created, id);
-- The broker does the rest when it first needs the nodes: see broker/upgrade.rs.
INSERT INTO settings SELECT 'unfinished upgrade', 'true'
    WHERE EXISTS (SELECT 1 FROM log WHERE kind = 'source') OR EXISTS (SELECT 1 FROM records WHERE kind = 'delegation');
DELETE FROM settings WHERE name = 'log:reviewed';

CREATE TABLE versions (
    source   TEXT PRIMARY KEY,
    label    TEXT NOT NULL,
    original BLOB           -- the gzipped text that the source was loaded from, unless it has changed in another way since
) STRICT;
INSERT INTO versions (source, label)
    SELECT subject, CAST(max(position) AS TEXT) FROM log WHERE kind = 'source' GROUP BY subject;

ALTER TABLE tokens ADD COLUMN kind TEXT NOT NULL DEFAULT 'issued';
ALTER TABLE tokens ADD COLUMN expires INTEGER;
ALTER TABLE tokens ADD COLUMN label TEXT;
ALTER TABLE tokens ADD COLUMN parent TEXT;
CREATE INDEX tokens_by_name ON tokens (name);

CREATE TABLE retries (
    id      TEXT PRIMARY KEY,   -- a digest of the caller's name and the retry key
    request TEXT NOT NULL,      -- a digest of the request
    created INTEGER NOT NULL,
    reply   TEXT                -- JSON; there is none while the request is under way
) STRICT;
CREATE INDEX retries_by_age ON retries (created);

CREATE INDEX agreements_by_owner ON agreements (owner, done) WHERE position IS NOT NULL;

CREATE TABLE holdings (
    node      TEXT NOT NULL,    -- the node's name as a JSON string, without its site
    done      INTEGER NOT NULL, -- as in agreements
    agreement TEXT NOT NULL,
    PRIMARY KEY (agreement, node)
) STRICT, WITHOUT ROWID;
CREATE INDEX holdings_by_node ON holdings (node, done);
INSERT INTO holdings SELECT DISTINCT part.value -> '$.name', done, agreements.id FROM agreements, json_tree(body) AS part
    WHERE position IS NOT NULL AND part.key = 'node' AND part.type = 'object';
