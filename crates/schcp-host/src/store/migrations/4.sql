-- Whose each booking is, for a principal's list. The rows that exist are then filled in from their records.
ALTER TABLE records ADD COLUMN principal TEXT NOT NULL DEFAULT '';
CREATE INDEX records_by_principal ON records (host, principal, id) WHERE principal <> '';

-- Until `ends`, a mandate is refused if it matches a row here and was issued before that row's time.
-- An id is the hash of an endpoint, a principal and an agent. The id 'restore' matches every mandate.
CREATE TABLE revocations (
    id TEXT PRIMARY KEY,
    ends BIGINT NOT NULL,
    issued_before BIGINT NOT NULL
) /* clustered */;
CREATE INDEX revocations_by_end ON revocations (ends);

-- How many new revocations an address has made, in a day that ends at `erase_at`.
CREATE TABLE revokers (
    host TEXT NOT NULL,
    address TEXT NOT NULL,
    made BIGINT NOT NULL,
    erase_at BIGINT NOT NULL,
    PRIMARY KEY (host, address)
) /* clustered */;
CREATE INDEX revokers_by_erasure ON revokers (erase_at);

-- One row: a random id that this store shares with its backups, and with no other store.
CREATE TABLE lineage (
    id TEXT PRIMARY KEY
);
