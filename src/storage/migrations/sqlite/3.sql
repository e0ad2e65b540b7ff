-- When a run was submitted, in seconds since the Unix epoch. Other kinds of record have 0.
ALTER TABLE records ADD COLUMN created INTEGER NOT NULL DEFAULT 0;
UPDATE records SET created = json_extract(body, '$.submitted') WHERE kind = 'run';
CREATE INDEX records_by_age ON records (kind, created, id);
