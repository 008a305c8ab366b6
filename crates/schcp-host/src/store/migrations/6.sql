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
