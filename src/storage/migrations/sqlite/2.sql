CREATE TABLE records (
    kind    TEXT NOT NULL,
    id      TEXT NOT NULL,
    is_open INTEGER NOT NULL,   -- 1 while there is something to do about it
    body    TEXT NOT NULL,      -- JSON
    PRIMARY KEY (kind, id)
) STRICT;
CREATE INDEX open_records ON records (kind, id) WHERE is_open = 1;

CREATE TABLE live (
    subject TEXT PRIMARY KEY,   -- a node, and who reports on it
    batch   INTEGER NOT NULL,   -- of the last write
    body    TEXT NOT NULL       -- JSON
) STRICT;
CREATE INDEX live_by_batch ON live (batch);
