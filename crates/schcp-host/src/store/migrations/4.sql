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

-- From here on, occupancy.resource can hold several ids, joined by U+001F, and for a block the one
-- resource that it blocks. A booking that the owner made has no offer.

-- The outbox also carries what an owner is told. Such a row has no url, since it goes wherever the
-- host file says when it is sent, and it has no booking if it is about a calendar.
ALTER TABLE outbox ADD COLUMN channel TEXT NOT NULL DEFAULT 'guest';
-- 1 once an attempt has begun, so that first attempts never queue behind retries.
ALTER TABLE outbox ADD COLUMN tried BIGINT NOT NULL DEFAULT 0;
-- Why the last attempt failed, in words for the owner.
ALTER TABLE outbox ADD COLUMN failure TEXT;
UPDATE outbox SET tried = 1 WHERE attempts > 0;
DROP INDEX outbox_by_host;
CREATE INDEX outbox_by_lane ON outbox (channel, tried, host, due);
-- On an expression, so that a planner cannot prefer it for one host's rows, and then read every host's.
DROP INDEX outbox_by_due;
CREATE INDEX outbox_by_due ON outbox ((due + 0));
CREATE INDEX outbox_by_age ON outbox (channel, erase_at);

-- What happened to bookings lately, for the owner's page. A row says nothing of the guest: their
-- details are read from the booking, and go with it.
CREATE TABLE news (
    host TEXT NOT NULL,
    happened BIGINT NOT NULL,
    number BIGINT NOT NULL,
    booking TEXT NOT NULL,
    data TEXT NOT NULL,
    erase_at BIGINT NOT NULL,
    PRIMARY KEY (host, happened, number, booking)
) /* clustered */;
CREATE INDEX news_by_erasure ON news (erase_at);
