-- The columns are explained in ../sqlite/2.sql.
CREATE TABLE records (
    kind    TEXT COLLATE "C" NOT NULL,
    id      TEXT COLLATE "C" NOT NULL,
    is_open BIGINT NOT NULL,
    body    TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (kind, id)
);
CREATE INDEX open_records ON records (kind, id) WHERE is_open = 1;

CREATE TABLE live (
    subject TEXT COLLATE "C" PRIMARY KEY,
    batch   BIGINT NOT NULL,
    body    TEXT COLLATE "C" NOT NULL
);
CREATE INDEX live_by_batch ON live (batch);
