//! Time that an owner keeps from guests.

use std::ops::Range;

use schcp_types::{
    Block, Duration, Label, NamedResource, OwnerOutcome, Timestamp, TokenId, require,
};

use crate::StoreError;
use crate::server::ledger::{Ledger, TxError, random};
use crate::store::Kind;

const MAX_BLOCKS: i64 = 5000;
const LONGEST_BLOCK: Duration = Duration::days(366);
/// How long a block stays on record after it ends.
const BLOCK_RETENTION: Duration = Duration::days(7);

impl Ledger<'_, '_> {
    /// Every block on record, earliest first, with its resource's present name.
    pub(super) fn blocks(&mut self) -> Result<Vec<Block>, StoreError> {
        let mut blocks: Vec<Block> = self.tx.records(self.id, Kind::Block, self.now)?;
        for block in &mut blocks {
            if let Some(resource) = &block.resource {
                block.resource = self.host.config().named(&(&resource.id).into());
            }
        }
        blocks.sort_by_key(|block| block.time.start);
        Ok(blocks)
    }

    /// Blocks `time`. If just that is blocked already, the block stays one, and takes any new note.
    pub(super) fn block(
        &mut self,
        time: Range<Timestamp>,
        resource: Option<NamedResource>,
        note: Option<Label>,
    ) -> Result<OwnerOutcome, TxError> {
        require!(time.start < time.end, InvalidWindow, "the end must be after the start");
        require!(self.now < time.end, InvalidWindow, "that time has passed");
        require!(
            time.end <= time.start + LONGEST_BLOCK,
            InvalidWindow,
            "a block lasts 366 days at most"
        );
        let is_same = |block: &Block| block.time == time && block.resource == resource;
        let earlier = self.blocks()?.into_iter().find(is_same);
        let block = match earlier.clone() {
            Some(earlier) => Block { note: note.or(earlier.note), ..earlier },
            None => Block { id: short_id()?, time, note, resource },
        };

        let repeated = earlier.as_ref() == Some(&block);
        if !repeated {
            let erase_at = block.time.end + BLOCK_RETENTION;
            self.add_to_list(Kind::Block, block.id.as_str(), &block, erase_at, MAX_BLOCKS)?;
            self.tx.occupy_block(self.id, &block)?;
        }
        Ok(OwnerOutcome { block: Some(block), repeated, ..OwnerOutcome::default() })
    }

    /// Lifts a block, and says which others still cover some of its time.
    pub(super) fn unblock(&mut self, id: &TokenId) -> Result<OwnerOutcome, TxError> {
        let mut others = self.blocks()?;
        let Some(index) = others.iter().position(|block| block.id == *id) else {
            return Ok(OwnerOutcome { repeated: true, ..OwnerOutcome::default() });
        };
        let block = others.remove(index);
        self.tx.vacate_block(self.id, &block)?;
        self.tx.remove_record(self.id, Kind::Block, id.as_str())?;

        others.retain(|other| overlap(other, &block));
        Ok(OwnerOutcome { block: Some(block), still_blocked: others, ..OwnerOutcome::default() })
    }
}

/// Whether two blocks cover some of the same resource's time.
fn overlap(one: &Block, other: &Block) -> bool {
    let is_for_all = one.resource.is_none() || other.resource.is_none();
    let shares_time = one.time.start < other.time.end && other.time.start < one.time.end;
    shares_time && (is_for_all || one.resource == other.resource)
}

/// The id is short because an owner types it. It need not be secret: unblocking needs their key.
fn short_id() -> Result<TokenId, StoreError> {
    let long_id = TokenId::from_random(random()?);
    format!("{long_id:.12}").parse().map_err(StoreError::new)
}
