-- The column is explained in ../sqlite/3.sql. A pattern finds its value, since the type json refuses an escaped NUL.
ALTER TABLE records ADD COLUMN created BIGINT NOT NULL DEFAULT 0;
UPDATE records SET created = CAST(substring(body FROM '"submitted":(\d+)') AS BIGINT) WHERE kind = 'run';
CREATE INDEX records_by_age ON records (kind, created, id);
-- The broker does the rest when it first needs the nodes: see broker/upgrade.rs.
INSERT INTO settings SELECT 'unfinished upgrade', 'true'
    WHERE EXISTS (SELECT 1 FROM log WHERE kind = 'source') OR EXISTS (SELECT 1 FROM records WHERE kind = 'delegation');
DELETE FROM settings WHERE name = 'log:reviewed';

CREATE TABLE versions (source TEXT COLLATE "C" PRIMARY KEY, label TEXT NOT NULL, original BYTEA);
INSERT INTO versions (source, label)
    SELECT subject, CAST(max(position) AS TEXT) FROM log WHERE kind = 'source' GROUP BY subject;

ALTER TABLE tokens ADD COLUMN kind TEXT NOT NULL DEFAULT 'issued';
ALTER TABLE tokens ADD COLUMN expires BIGINT;
ALTER TABLE tokens ADD COLUMN label TEXT;
ALTER TABLE tokens ADD COLUMN parent TEXT;
CREATE INDEX tokens_by_name ON tokens (name);

CREATE TABLE retries (id TEXT COLLATE "C" PRIMARY KEY, request TEXT NOT NULL, created BIGINT NOT NULL, reply TEXT);
CREATE INDEX retries_by_age ON retries (created);

CREATE INDEX agreements_by_owner ON agreements (owner, done) WHERE position IS NOT NULL;

CREATE TABLE holdings (
    node TEXT COLLATE "C" NOT NULL, done BIGINT NOT NULL, agreement TEXT COLLATE "C" NOT NULL, PRIMARY KEY (agreement, node)
);
CREATE INDEX holdings_by_node ON holdings (node, done);
INSERT INTO holdings SELECT DISTINCT found[1], done, id
    FROM agreements, regexp_matches(body, '"node":\{"name":("(?:[^"\\]|\\.)*")', 'g') AS found WHERE position IS NOT NULL;
