//! The parts of migrations that SQL alone cannot do.

use schcp_engine::{BookingRecord, HoldRecord, Kept};
use schcp_types::{Block, HostId, TokenId};

use super::sql::Param::{Integer, Text};
use super::{Kind, Occupant, Party, StoreError, Tx};

struct Stored {
    host: HostId,
    kind: String,
    id: String,
    data: String,
}

/// Migration 3: what each place is for.
///
/// It also gives each final booking and block its time back, if a wrong clock had freed it.
pub(super) fn occupancy(tx: &mut Tx<'_>) -> Result<(), StoreError> {
    for_each_record(tx, fill)
}

/// Migration 4: whose each booking is.
pub(super) fn principals(tx: &mut Tx<'_>) -> Result<(), StoreError> {
    for_each_record(tx, fill_principal)
}

/// Migration 4: the id by which a restore knows a store's own backups.
pub(super) fn lineage(tx: &mut Tx<'_>) -> Result<(), StoreError> {
    let mut random = [0; 16];
    getrandom::fill(&mut random).map_err(StoreError::new)?;
    let id = TokenId::from_random(random);
    tx.0.execute("INSERT INTO lineage (id) VALUES ($1)", &[Text(id.as_str())]).map(drop)
}

fn fill_principal(tx: &mut Tx<'_>, stored: &Stored) -> Result<(), StoreError> {
    if stored.kind != "booking" {
        return Ok(());
    }
    let Ok(record) = serde_json::from_str::<BookingRecord>(&stored.data) else { return Ok(()) };
    let sql = "UPDATE records SET principal = $1 WHERE host = $2 AND kind = 'booking' AND id = $3";
    let principal = record.principal.0.to_string();
    tx.0.execute(sql, &[Text(&principal), Text(stored.host.as_str()), Text(&stored.id)]).map(drop)
}

fn for_each_record(
    tx: &mut Tx<'_>,
    fill: fn(&mut Tx<'_>, &Stored) -> Result<(), StoreError>,
) -> Result<(), StoreError> {
    let mut page = next_page(tx, ["", "", ""])?;
    while let Some(last) = page.last() {
        for stored in &page {
            fill(tx, stored)?;
        }
        page = next_page(tx, [last.host.as_str(), &last.kind, &last.id])?;
    }
    Ok(())
}

fn next_page(tx: &mut Tx<'_>, after: [&str; 3]) -> Result<Vec<Stored>, StoreError> {
    let sql = "SELECT host, kind, id, data FROM records WHERE (host, kind, id) > ($1, $2, $3)
        ORDER BY host, kind, id LIMIT 1000";
    let mut page = Vec::new();
    tx.0.query(sql, &after.map(Text), &mut |row| {
        page.push(Stored {
            host: row.text(0)?.parse().map_err(StoreError::new)?,
            kind: row.text(1)?.into(),
            id: row.text(2)?.into(),
            data: row.text(3)?.into(),
        });
        Ok(())
    })?;
    Ok(page)
}

/// A record that cannot be read is left as it is, since it must not keep the others from opening.
fn fill(tx: &mut Tx<'_>, stored: &Stored) -> Result<(), StoreError> {
    match stored.kind.as_str() {
        "hold" if let Ok(record) = serde_json::from_str::<HoldRecord>(&stored.data) => {
            describe(tx, stored, Kind::Hold, record.time())
        }
        "booking" if let Ok(record) = serde_json::from_str::<BookingRecord>(&stored.data) => {
            if let Some(kept) = record.second_time() {
                describe(tx, stored, Kind::Proposal, kept)?;
            }
            let Some(kept) = record.own_time() else { return Ok(()) };
            if record.booking.status.waits() {
                return describe(tx, stored, Kind::Booking, kept);
            }
            let occupant = Occupant { kind: Kind::Booking, holder: &stored.id, kept };
            tx.occupy(&stored.host, occupant, Party::NOBODY)
        }
        "block" if let Ok(block) = serde_json::from_str::<Block>(&stored.data) => {
            tx.occupy_block(&stored.host, &block)
        }
        _ => Ok(()),
    }
}

/// What has lost its row may have lost its time to another, so it gets no new one.
fn describe(
    tx: &mut Tx<'_>,
    stored: &Stored,
    kind: Kind,
    kept: Kept<'_>,
) -> Result<(), StoreError> {
    let sql = "UPDATE occupancy SET service = $1, slot_starts = $2, slot_ends = $3
        WHERE host = $4 AND starts = $5 AND owner = $6 AND kind = $7";
    let params = [
        Text(kept.service_id.as_str()),
        Integer(kept.slot.start.unix_millis()),
        Integer(kept.slot.end_or_start().unix_millis()),
        Text(stored.host.as_str()),
        Integer(kept.occupied.time.start.unix_millis()),
        Text(&stored.id),
        kind.into(),
    ];
    tx.0.execute(sql, &params).map(drop)
}
