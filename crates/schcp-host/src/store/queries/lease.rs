//! Taking work that is due, so that no other node takes it meanwhile.

use schcp_types::{HostId, Timestamp};

use super::time;
use crate::store::sql::Param::{self, Integer, Text};

/// Which of a host's due rows to take, and for how long.
pub(crate) struct Lease {
    pub(crate) host: HostId,
    /// How many at most.
    pub(crate) most: usize,
    pub(crate) due_by: Timestamp,
    /// They are due again then, in case this node has died.
    pub(crate) until: Timestamp,
}

impl Lease {
    /// `$1` is `until`, `$2` the host and `$3` `due_by`. The query's `own` follow, and `most` is last.
    pub(super) fn params<'a>(&'a self, own: impl IntoIterator<Item = Param<'a>>) -> Vec<Param<'a>> {
        let mut params = vec![time(self.until), Text(self.host.as_str()), time(self.due_by)];
        params.extend(own);
        params.push(Integer(self.most as i64));
        params
    }
}
