//! Making a backup fit to serve, and saying what restoring it changes.

use std::collections::{BTreeMap, BTreeSet};

use canonical_jose::Sha256Digest;
use schcp_contracts::Rule;
use schcp_types::{Block, Booking, HostId, KnownPerson, Timestamp, Token, TokenId};

use super::{Kind, Store, StoreError, StoredRevocation, Tx};

/// Something that an owner relies on, or has ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Item {
    /// Someone on the contact list.
    Contact(KnownPerson),
    /// The rule with this id.
    Rule(TokenId),
    /// Blocked time that is still to come.
    Block(Block),
    /// A booking that is still to come.
    Booking {
        /// The hash of the offer that it was first booked on, whose start is its reference.
        first_offer: Sha256Digest,
        /// Its state.
        booking: Box<Booking>,
    },
}

/// What restoring a backup changes, with each item's host.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Restored {
    /// What the backup has and the replaced store did not. With none to compare, every contact and rule.
    pub brought_back: Vec<(HostId, Item)>,
    /// What the replaced store had and the backup does not.
    pub lost: Vec<(HostId, Item)>,
    /// Whether guests' revocations since the backup are lost, so that every earlier mandate is now refused.
    pub ends_mandates: bool,
}

/// What a restore needs from the store that it replaces.
#[derive(Debug)]
pub struct Inventory {
    /// By host, and then by all that makes two items the same.
    items: BTreeMap<(HostId, String), Item>,
    nonces: Vec<(String, Timestamp)>,
    revocations: Vec<StoredRevocation>,
    lineage: TokenId,
}

impl Store {
    /// Reads the contacts, rules, blocks and bookings to come of every host.
    ///
    /// # Errors
    ///
    /// If the store, or a record in it, cannot be read.
    pub async fn inventory(&self, now: Timestamp) -> Result<Inventory, StoreError> {
        let mut items = BTreeMap::new();
        for host in self.run(|tx| tx.hosts()).await? {
            let id = host.clone();
            for item in self.run(move |tx| items_of(tx, &id, now)).await? {
                items.insert((host.clone(), item.identity()), item);
            }
        }
        Ok(Inventory {
            items,
            nonces: self.run(move |tx| tx.live_nonces(now)).await?,
            revocations: self.run(|tx| tx.revocations()).await?,
            lineage: self.run(|tx| tx.lineage()).await?,
        })
    }

    /// Makes this store, just filled from a backup, fit to serve in place of the `replaced` one.
    ///
    /// Every session, sign-in link and feed URL ends, since any of them may have been revoked after
    /// the backup. Nonces that were spent in the replaced store stay spent.
    ///
    /// Agents that were revoked there stay revoked. If `replaced` is missing, or is not the store that
    /// the backup was made from, every mandate from before `now` is refused instead.
    ///
    /// # Errors
    ///
    /// If a node is serving this store, or it cannot be read or written.
    pub async fn finish_restore(
        &self,
        replaced: Option<Inventory>,
        now: Timestamp,
    ) -> Result<Restored, StoreError> {
        let nonces = replaced.iter().flat_map(|replaced| replaced.nonces.clone()).collect();
        if !self.run(move |tx| end_secrets(tx, nonces)).await? {
            return Err(StoreError::served());
        }
        let ends_mandates = self.keep_agents_revoked(replaced.as_ref(), now).await?;
        let restored = self.inventory(now).await?.items;
        let Some(Inventory { items: replaced, .. }) = replaced else {
            let mut brought_back = only_in(&restored, &BTreeSet::new());
            brought_back.retain(|(_, item)| matches!(item, Item::Contact(_) | Item::Rule(_)));
            return Ok(Restored { brought_back, lost: Vec::new(), ends_mandates });
        };
        Ok(Restored {
            brought_back: only_in(&restored, &replaced.keys().collect()),
            lost: only_in(&replaced, &restored.keys().collect()),
            ends_mandates,
        })
    }

    /// Returns whether that took ending every mandate (spec §10.3).
    async fn keep_agents_revoked(
        &self,
        replaced: Option<&Inventory>,
        now: Timestamp,
    ) -> Result<bool, StoreError> {
        let lineage = self.run(|tx| tx.lineage()).await?;
        let are_lost = replaced.is_none_or(|replaced| replaced.lineage != lineage);
        let mut revocations = replaced.map(|it| it.revocations.clone()).unwrap_or_default();
        if are_lost {
            revocations.push(StoredRevocation::of_all_before(now));
        }
        // In batches, so that no transaction outlasts the store's patience.
        for batch in revocations.chunks(500) {
            let batch = batch.to_vec();
            self.run(move |tx| batch.iter().try_for_each(|it| tx.keep_revocation(it))).await?;
        }
        Ok(are_lost)
    }
}

impl Item {
    fn identity(&self) -> String {
        match self {
            Self::Contact(known) => format!("contact {}", known.principal),
            Self::Rule(id) => format!("rule {id}"),
            Self::Block(block) => format!("block {} {}", block.time.start, block.id),
            Self::Booking { booking, .. } => {
                format!("booking {} {} {}", booking.slot.start, booking.booking_id, booking.status)
            }
        }
    }
}

/// Changes nothing, and returns false, while the store is served.
fn end_secrets(tx: &mut Tx<'_>, nonces: Vec<(String, Timestamp)>) -> Result<bool, StoreError> {
    if !tx.0.is_alone()? {
        return Ok(false);
    }
    tx.0.execute("DELETE FROM records WHERE kind IN ('feed', 'sign-in', 'session')", &[])?;
    for (id, erase_at) in nonces {
        tx.keep_nonce(&id, erase_at)?;
    }
    Ok(true)
}

fn items_of(tx: &mut Tx<'_>, host: &HostId, now: Timestamp) -> Result<Vec<Item>, StoreError> {
    let mut items = Vec::new();
    items.extend(tx.records(host, Kind::Contact, now)?.into_iter().map(Item::Contact));
    for token in tx.records::<Token>(host, Kind::Rule, now)? {
        let rule = Rule::verify(&token).map_err(StoreError::new)?;
        items.push(Item::Rule(rule.claims().jti.clone()));
    }
    let blocks: Vec<Block> = tx.records(host, Kind::Block, now)?;
    items.extend(blocks.into_iter().filter(|block| now < block.time.end).map(Item::Block));

    let near = tx.bookings_near(host, &(now..Timestamp::MAX), i64::MAX as usize, now)?;
    for record in near {
        if now < record.booking.slot.end_or_start() {
            let first_offer = record.first_offer();
            items.push(Item::Booking { first_offer, booking: record.booking.into() });
        }
    }
    Ok(items)
}

fn only_in(
    items: &BTreeMap<(HostId, String), Item>,
    others: &BTreeSet<&(HostId, String)>,
) -> Vec<(HostId, Item)> {
    let only = items.iter().filter(|(key, _)| !others.contains(key));
    only.map(|((host, _), item)| (host.clone(), item.clone())).collect()
}
