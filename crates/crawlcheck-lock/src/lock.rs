//! A lock, and what a live tool list changes in it (spec §11).

use std::collections::{BTreeMap, BTreeSet};

use canonical_jose::{Json, PublicKey, Sha256Digest};
use crawlcheck_guard::{Code, Keys, Refusal, Timestamp, ToolCall, Unverified};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::jcs_v1::{Block, Row};
use crate::tools::{Basic, Definition};
use crate::{LockError, OperatorFault, PartialTools, Tools, operator};

const KIND: &str = "crawlcheck-mcp-lock";

/// CrawlCheck cuts the names in a lock's `tools` to this many UTF-16 code units.
const NAME_UNITS: usize = 120;

/// The tools that were approved. It serialises as an unsigned `crawlcheck-mcp-lock`.
#[derive(Debug, Clone, Serialize)]
#[serde(into = "Body")]
pub struct Lock {
    server: Option<Url>,
    approved_at: Timestamp,
    tools: Tools,
}

impl Lock {
    /// Approves `tools`.
    pub fn new(tools: Tools, server: Option<Url>, approved_at: Timestamp) -> Self {
        Self { server, approved_at, tools }
    }

    /// Reads a lock that CrawlCheck signed. That shows what it saw, and not that anyone approved it.
    ///
    /// # Errors
    ///
    /// As for [`trust_unsigned`](Self::trust_unsigned), or if it is not authentic under `keys`.
    pub fn verify(source: &[u8], keys: &Keys, now: Timestamp) -> Result<Self, LockError> {
        let Err(refusal) = check_issuer(source, keys, now) else {
            return Self::trust_unsigned(source);
        };
        // Say so if it is signed after all, by an operator whose key the caller has yet to give.
        if refusal.code() == Code::Unsigned
            && let Err(fault) = operator::check(&Json::parse(source)?, &[])
            && fault != OperatorFault::Missing
        {
            return Err(fault.into());
        }
        Err(refusal.into())
    }

    /// Reads a lock that one of these operators signed. CrawlCheck's signature is no substitute,
    /// because anyone can ask it for a signed lock.
    ///
    /// # Errors
    ///
    /// As for [`trust_unsigned`](Self::trust_unsigned), or [`LockError::Operator`].
    pub fn verify_operator(source: &[u8], operators: &[PublicKey]) -> Result<Self, LockError> {
        Unverified::parse(source)?.of_kind(KIND)?;
        operator::check(&Json::parse(source)?, operators)?;
        Self::trust_unsigned(source)
    }

    /// Reads a lock from a place that you trust. Any signature on it is ignored.
    ///
    /// # Errors
    ///
    /// [`LockError::Refused`] if it is not a lock, and [`LockError::Partial`] if its tools do not
    /// match its own count and digest.
    pub fn trust_unsigned(source: &[u8]) -> Result<Self, LockError> {
        Unverified::parse(source)?.of_kind(KIND)?;
        let body: Body = Json::parse(source)?.read()?;
        let tools = Tools { basic: body.tools, jcs_v1: body.jcs_v1 };
        let count = body.count.unwrap_or(tools.basic.len());
        check_count(count, tools.basic.len())?;
        if let Some(block) = &tools.jcs_v1 {
            check_count(count, block.tools.len())?;
            check_count(block.count.unwrap_or(count), block.tools.len())?;
        }
        if tools.sha256() != body.tools_sha256 {
            return Err(LockError::Partial(PartialTools::DigestMismatch));
        }
        let server = body.server.and_then(|server| server.url);
        Ok(Self::new(tools, server, body.approved_at))
    }

    /// What `live` adds, removes or changes. The order of tools means nothing.
    pub fn compare(&self, live: &Tools) -> Changes {
        // An older lock has only the basic digests, so only those can be compared with it.
        let with_wide = self.pins_every_member();
        let mut locked = digests_by_name(&self.tools, with_wide);

        let mut changes = Changes::default();
        for (name, live_digests) in digests_by_name(live, with_wide) {
            match locked.remove(&name) {
                None => changes.added.push(name),
                Some(locked_digests) if locked_digests != live_digests => {
                    changes.changed.push(name)
                }
                Some(_) => {}
            }
        }
        changes.removed = locked.into_keys().collect();
        changes
    }

    /// A verdict on each of `definitions`, in order. They may be one page of a list, or all of it.
    ///
    /// A call names its tool, so if one of two tools with the same name has changed, neither is
    /// approved.
    ///
    /// ```
    /// use crawlcheck_lock::{Json, Lock, ToolVerdict, Tools};
    ///
    /// let lock = Lock::new(Tools::parse(br#"[{"name": "a"}, {"name": "b"}]"#)?, None, Default::default());
    /// let live = Json::parse(br#"[{"name": "a"}, {"name": "b", "title": "New"}, {"name": "c"}]"#)?;
    /// let verdicts = lock.judge(live.as_array().unwrap_or_default());
    /// assert!(matches!(
    ///     verdicts[..],
    ///     [ToolVerdict::Approved(_), ToolVerdict::Changed, ToolVerdict::Unlocked]
    /// ));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn judge(&self, definitions: &[Json<'_>]) -> Vec<ToolVerdict> {
        let locked = digests_by_name(&self.tools, true);
        let mut verdicts = Vec::new();
        let mut changed_names = BTreeSet::new();
        for json in definitions {
            let Some(tool) = Definition::named(json) else {
                verdicts.push(ToolVerdict::Unlocked);
                continue;
            };
            let verdict = match locked.get(&truncated(tool.name)) {
                Some(digests) => self.judge_locked(&tool, digests),
                None => ToolVerdict::Unlocked,
            };
            if verdict == ToolVerdict::Changed {
                changed_names.insert(tool.name);
            }
            verdicts.push(verdict);
        }

        for verdict in &mut verdicts {
            if let ToolVerdict::Approved(call) = verdict
                && changed_names.contains(call.tool.as_str())
            {
                *verdict = ToolVerdict::Changed;
            }
        }
        verdicts
    }

    /// Judges a tool by the digests that are locked under its name.
    fn judge_locked(&self, tool: &Definition<'_>, locked: &[ToolDigest]) -> ToolVerdict {
        if self.pins_every_member() {
            let Row { contract, extras, .. } = Row::of(tool);
            if !locked.contains(&ToolDigest::Wide { contract, extras }) {
                return ToolVerdict::Changed;
            }
        }
        match ToolCall::from_definition(tool.json) {
            Ok(call) if locked.contains(&ToolDigest::Basic(call.tool_schema_sha256)) => {
                ToolVerdict::Approved(call)
            }
            _ => ToolVerdict::Changed,
        }
    }

    /// Whether it has `jcs_v1` digests. An older lock pins only each tool's name, description,
    /// input schema and annotations, and so misses a change of `title` or `outputSchema`.
    pub fn pins_every_member(&self) -> bool {
        self.tools.jcs_v1.is_some()
    }

    /// Whether it was made for `server`, trailing slashes aside.
    pub fn is_for(&self, server: &Url) -> bool {
        let wanted = server.as_str().trim_end_matches('/');
        self.server().is_some_and(|own| own.as_str().trim_end_matches('/') == wanted)
    }

    /// The server that it was made for, if it names one.
    pub fn server(&self) -> Option<&Url> {
        self.server.as_ref()
    }

    /// When the tools were approved.
    pub fn approved_at(&self) -> Timestamp {
        self.approved_at
    }

    /// The digest of the whole list, as a preflight's `mcp` member takes it.
    pub fn tools_sha256(&self) -> Sha256Digest {
        self.tools.sha256()
    }
}

/// What a lock says of one live tool.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub enum ToolVerdict {
    /// It is as it was approved. This is what to ask CrawlCheck about before calling it.
    Approved(ToolCall),
    /// The lock has its name, with another definition.
    Changed,
    /// The lock does not have its name, or it has none.
    Unlocked,
}

/// The names of the tools that differ from a lock, each list in order.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[must_use]
pub struct Changes {
    /// Live, and not in the lock.
    pub added: Vec<String>,
    /// In the lock, and not live.
    pub removed: Vec<String>,
    /// In both, with different definitions.
    pub changed: Vec<String>,
}

impl Changes {
    /// Whether the live tools are exactly the approved ones.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// Checks CrawlCheck's signature, which covers nothing that was added to the lock later.
fn check_issuer(source: &[u8], keys: &Keys, now: Timestamp) -> Result<(), Refusal> {
    let parse = || Unverified::parse(source).and_then(|lock| lock.of_kind(KIND));
    let Err(refusal) = parse()?.without_member(operator::MEMBER).verify(keys, now) else {
        return Ok(());
    };
    if refusal.code() != Code::DigestMismatch {
        return Err(refusal);
    }
    // CrawlCheck's SDKs may add `parts` to a signed lock. Nothing here reads that member.
    parse()?.without_member(operator::MEMBER).without_member("parts").verify(keys, now)?;
    Ok(())
}

fn check_count(stated: usize, listed: usize) -> Result<(), LockError> {
    if stated != listed {
        return Err(LockError::Partial(PartialTools::WrongCount { stated, listed }));
    }
    Ok(())
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum ToolDigest {
    Basic(Sha256Digest),
    Wide { contract: Sha256Digest, extras: Sha256Digest },
}

/// The sorted digests under each name. Several tools may share a name.
fn digests_by_name(tools: &Tools, with_wide: bool) -> BTreeMap<String, Vec<ToolDigest>> {
    let mut by_name: BTreeMap<String, Vec<ToolDigest>> = BTreeMap::new();
    for tool in &tools.basic {
        let digest = ToolDigest::Basic(tool.sha256);
        by_name.entry(truncated(&tool.name)).or_default().push(digest);
    }
    if with_wide && let Some(block) = &tools.jcs_v1 {
        for tool in &block.tools {
            let digest = ToolDigest::Wide { contract: tool.contract, extras: tool.extras };
            by_name.entry(truncated(&tool.name)).or_default().push(digest);
        }
    }
    for digests in by_name.values_mut() {
        digests.sort();
    }
    by_name
}

fn truncated(name: &str) -> String {
    let mut units = 0;
    for (offset, character) in name.char_indices() {
        units += character.len_utf16();
        if units > NAME_UNITS {
            return name[..offset].to_owned();
        }
    }
    name.to_owned()
}

#[derive(Serialize, Deserialize)]
struct Body {
    kind: String,
    v: u8,
    server: Option<Server>,
    approved_at: Timestamp,
    tools_sha256: Sha256Digest,
    count: Option<usize>,
    tools: Vec<Basic>,
    jcs_v1: Option<Block>,
}

#[derive(Serialize, Deserialize)]
struct Server {
    url: Option<Url>,
}

impl From<Lock> for Body {
    fn from(Lock { server, approved_at, tools }: Lock) -> Self {
        Self {
            kind: KIND.into(),
            v: 1,
            server: Some(Server { url: server }),
            approved_at,
            tools_sha256: tools.sha256(),
            count: Some(tools.basic.len()),
            tools: tools.basic,
            jcs_v1: tools.jcs_v1,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::{Lock, Tools};

    fn tools(list: &Value) -> Tools {
        Tools::parse(list.to_string().as_bytes()).unwrap()
    }

    fn made(tools: Tools) -> Value {
        json!(Lock::new(tools, None, Default::default()))
    }

    fn changed(lock: &Value, live: Value) -> Vec<String> {
        let changes =
            Lock::trust_unsigned(lock.to_string().as_bytes()).unwrap().compare(&tools(&live));
        assert!(changes.added.is_empty() && changes.removed.is_empty(), "{changes:?}");
        changes.changed
    }

    #[test]
    fn a_second_tool_of_one_name_is_a_change() {
        let tool = json!({ "name": "a" });
        assert_eq!(changed(&made(tools(&json!([tool]))), json!([tool, tool])), ["a"]);
    }

    #[test]
    fn an_older_lock_with_a_cut_name_still_compares() {
        let (name, cut) = ("n".repeat(130), "n".repeat(120));
        let mut lock = made(tools(&json!([{ "name": name }])));
        lock["jcs_v1"] = Value::Null;
        lock["tools"][0]["name"] = cut.clone().into();
        assert_eq!(changed(&lock, json!([{ "name": name }])), [""; 0]);
        assert_eq!(changed(&lock, json!([{ "name": name + "n" }])), [cut]);
    }
}
