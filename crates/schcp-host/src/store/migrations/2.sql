-- For a booking: its start while it keeps time, and when whatever waits in it lapses.
-- The same table also holds the owner's lists, secrets and calendars' busy times.
ALTER TABLE records ADD COLUMN starts BIGINT;
ALTER TABLE records ADD COLUMN due BIGINT;
CREATE INDEX records_by_start ON records (host, starts) WHERE starts IS NOT NULL;
CREATE INDEX records_waiting ON records (host, due) WHERE due IS NOT NULL;
CREATE INDEX records_by_deadline ON records (due) WHERE due IS NOT NULL;
UPDATE records SET starts = occupancy.starts FROM occupancy
    WHERE (records.host, records.kind, records.id) = (occupancy.host, occupancy.kind, occupancy.owner)
    AND records.kind = 'booking';

-- Webhooks that no receiver has taken yet.
CREATE TABLE outbox (
    id TEXT PRIMARY KEY,
    host TEXT NOT NULL,
    booking TEXT NOT NULL,
    url TEXT NOT NULL,
    body TEXT NOT NULL,
    attempts BIGINT NOT NULL,
    due BIGINT NOT NULL,
    erase_at BIGINT NOT NULL
);
CREATE INDEX outbox_by_due ON outbox (due);
