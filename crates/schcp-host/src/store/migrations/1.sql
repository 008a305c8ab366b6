-- One text for both databases. Times are Unix milliseconds.

-- Holds and bookings, as the engine's records in JSON.
CREATE TABLE records (
    host TEXT NOT NULL,
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    erase_at BIGINT NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (host, kind, id)
);
CREATE INDEX records_by_erasure ON records (erase_at);

-- The time that holds, bookings and change offers take up. A row goes when it lapses,
-- and with it the client's address.
CREATE TABLE occupancy (
    host TEXT NOT NULL,
    starts BIGINT NOT NULL,
    owner TEXT NOT NULL,
    kind TEXT NOT NULL,
    ends BIGINT NOT NULL,
    resource TEXT NOT NULL,
    lapses BIGINT NOT NULL,
    principal TEXT NOT NULL,
    address TEXT NOT NULL,
    PRIMARY KEY (host, starts, owner, kind)
) /* clustered */;
CREATE INDEX occupancy_by_principal ON occupancy (principal, host, kind, lapses);
CREATE INDEX occupancy_by_address ON occupancy (address, host, kind, lapses);
CREATE INDEX occupancy_by_lapse ON occupancy (lapses);

-- Answers kept for idempotent retries.
CREATE TABLE answers (
    id TEXT PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    status BIGINT NOT NULL,
    body TEXT NOT NULL,
    erase_at BIGINT NOT NULL
);
CREATE INDEX answers_by_erasure ON answers (erase_at);

-- Only minutes of traffic live here, so sweeping needs no index, which every request would pay for.
CREATE TABLE nonces (
    id TEXT PRIMARY KEY,
    erase_at BIGINT NOT NULL
) /* clustered */;
