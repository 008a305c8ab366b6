//! The agents that principals have revoked, and how many revocations each address has made.

use canonical_jose::{Sha256Digest, Thumbprint};
use schcp_auth::Chain;
use schcp_types::{
    Endpoint, HostId, PrincipalId, Reason, Refusal, Remedy, Timestamp, TokenId, UnixTime,
};

use super::{Tx, instant, parsed, time};
use crate::store::StoreError;
use crate::store::footprint::Part::Name;
use crate::store::sql::Param::{Integer, Text};

/// The id of the row that matches every mandate.
const RESTORE: &str = "restore";

/// A row of `revocations`.
#[derive(Debug, Clone)]
pub(crate) struct StoredRevocation {
    id: String,
    ends: Timestamp,
    issued_before: Timestamp,
}

impl StoredRevocation {
    pub(crate) fn of_agent(
        endpoint: &Endpoint,
        principal: PrincipalId,
        agent: Thumbprint,
        until: Timestamp,
    ) -> Self {
        Self { id: id_of(endpoint, principal, agent), ends: until, issued_before: Timestamp::MAX }
    }

    /// For a restore that has lost revocations: any earlier mandate may have been revoked.
    pub(crate) fn of_all_before(restored: Timestamp) -> Self {
        // A mandate's time is in whole seconds, and one that is signed next must not be caught.
        let issued_before = UnixTime::from(restored).instant();
        Self { id: RESTORE.into(), ends: Timestamp::MAX, issued_before }
    }
}

/// The new revocations from one address in one day.
#[derive(Debug, Clone, Copy)]
pub(crate) struct RevocationCount {
    pub(crate) made: i64,
    pub(crate) day_ends: Timestamp,
}

impl Tx<'_> {
    /// The refusal for a mandate that is revoked at `endpoint`. Every request with one runs this.
    pub(crate) fn refusal_if_revoked(
        &mut self,
        endpoint: &Endpoint,
        chain: &Chain,
        now: Timestamp,
    ) -> Result<Option<Refusal>, StoreError> {
        let sql = "SELECT id FROM revocations WHERE id IN ($1, $2, $3) AND ends + 0 > $4 AND issued_before > $5";
        let root = &chain.links()[0];
        let of_root = id_of(endpoint, chain.principal(), root.cnf.jkt);
        let of_holder = id_of(endpoint, chain.principal(), chain.holder());
        let params =
            [Text(&of_root), Text(&of_holder), Text(RESTORE), time(now), time(root.iat.instant())];
        let footprint = [Name(&of_root), Name(&of_holder)];
        let by_restore =
            self.all_in(&footprint, sql, &params, |row| Ok(row.text(0)? == RESTORE))?;
        if by_restore.is_empty() {
            return Ok(None);
        }
        let message = if by_restore.contains(&false) {
            "the person has revoked this agent here"
        } else {
            "this host was restored from a backup and cannot tell which agents were revoked; \
             the person must sign a new mandate"
        };
        Ok(Some(Refusal::new(Reason::MandateRevoked, message).with_remedy(Remedy::NewMandate)))
    }

    /// When the same agent's revocation ends, if one is in force.
    pub(crate) fn revoked_until(
        &mut self,
        revocation: &StoredRevocation,
        now: Timestamp,
    ) -> Result<Option<Timestamp>, StoreError> {
        let sql = "SELECT ends FROM revocations WHERE id = $1 AND ends + 0 > $2";
        self.one(sql, &[Text(&revocation.id), time(now)], |row| instant(row, 0))
    }

    /// Adds a revocation, or lengthens one. None is ever shortened.
    pub(crate) fn keep_revocation(
        &mut self,
        revocation: &StoredRevocation,
    ) -> Result<(), StoreError> {
        let sql = "INSERT INTO revocations (id, ends, issued_before) VALUES ($1, $2, $3)
            ON CONFLICT (id) DO UPDATE SET ends = excluded.ends, issued_before = excluded.issued_before
            WHERE excluded.ends > revocations.ends OR excluded.issued_before > revocations.issued_before";
        let params = [Text(&revocation.id), time(revocation.ends), time(revocation.issued_before)];
        self.0.execute(sql, &params).map(drop)
    }

    /// Those of every host, for a restore to carry over.
    pub(crate) fn revocations(&mut self) -> Result<Vec<StoredRevocation>, StoreError> {
        self.all("SELECT id, ends, issued_before FROM revocations", &[], |row| {
            Ok(StoredRevocation {
                id: row.text(0)?.into(),
                ends: instant(row, 1)?,
                issued_before: instant(row, 2)?,
            })
        })
    }

    /// The id that this store shares with its backups, and with no other store.
    pub(crate) fn lineage(&mut self) -> Result<TokenId, StoreError> {
        let id = self.one("SELECT id FROM lineage", &[], |row| parsed(row, 0))?;
        id.ok_or_else(|| StoreError::new("the table lineage is empty"))
    }

    pub(crate) fn revocation_count(
        &mut self,
        host: &HostId,
        address: &str,
        now: Timestamp,
    ) -> Result<Option<RevocationCount>, StoreError> {
        let sql = "SELECT made, erase_at FROM revokers WHERE host = $1 AND address = $2 AND erase_at + 0 > $3";
        self.one(sql, &[Text(host.as_str()), Text(address), time(now)], |row| {
            Ok(RevocationCount { made: row.integer(0)?, day_ends: instant(row, 1)? })
        })
    }

    pub(crate) fn keep_revocation_count(
        &mut self,
        host: &HostId,
        address: &str,
        count: RevocationCount,
    ) -> Result<(), StoreError> {
        let sql = "INSERT INTO revokers (host, address, made, erase_at) VALUES ($1, $2, $3, $4)
            ON CONFLICT (host, address) DO UPDATE SET made = excluded.made, erase_at = excluded.erase_at";
        let params =
            [Text(host.as_str()), Text(address), Integer(count.made), time(count.day_ends)];
        self.0.execute(sql, &params).map(drop)
    }
}

/// A hash, since a revocation outlives the retention of the principal's id. It goes by the
/// endpoint, as a mandate does, so that a host that takes a new id keeps its revocations.
fn id_of(endpoint: &Endpoint, principal: PrincipalId, agent: Thumbprint) -> String {
    let mut id = Sha256Digest::of(format!("{endpoint} {} {agent}", principal.0)).to_string();
    id.truncate(32);
    id
}
