//! The host files that `serve` was given, and keeping a server in step with them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use schcp_engine::Host;
use schcp_host::{Server, SetupError};
use schcp_types::{HostId, Zone};
use zeroize::Zeroizing;

use crate::key_file;
use crate::owner::{MAX_HOST_FILE_BYTES, read_host_file, report_unbookable};

pub(super) struct HostFiles {
    /// Files and folders, as they were named.
    places: Vec<PathBuf>,
    served: HashMap<Box<Path>, Served>,
}

/// The version of a file that is being served.
struct Served {
    id: HostId,
    zone: Zone,
    /// The key files that it names, if they are not the one beside it.
    named_keys: Box<[PathBuf]>,
    fingerprint: u64,
}

/// The files that differ from what is served.
pub(super) struct Changes {
    loaded: Vec<Loaded>,
    gone: Vec<Box<Path>>,
    pub(super) mistakes: Vec<anyhow::Error>,
}

struct Loaded {
    path: Box<Path>,
    served: Served,
    host: Host,
}

/// What became of some [`Changes`].
#[derive(Default)]
pub(super) struct Applied {
    /// The hosts that were added or changed.
    pub(super) loaded: Vec<HostId>,
    pub(super) removed: usize,
    /// Each names its file, whose last good version is still served, if it had one.
    pub(super) mistakes: Vec<anyhow::Error>,
}

impl Changes {
    pub(super) fn hosts(&self) -> impl Iterator<Item = &Host> {
        self.loaded.iter().map(|loaded| &loaded.host)
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.loaded.iter().map(|loaded| &*loaded.path)
    }
}

impl HostFiles {
    pub(super) fn new(places: Vec<PathBuf>) -> Self {
        Self { places, served: HashMap::new() }
    }

    pub(super) fn len(&self) -> usize {
        self.served.len()
    }

    pub(super) fn zones(&self) -> HashMap<&HostId, Zone> {
        self.served.values().map(|served| (&served.id, served.zone)).collect()
    }

    /// Loads each file that is new or has changed, or whose keys have.
    ///
    /// A folder that is missing or empty is an error, not the removal of its hosts: it is more likely a
    /// deployment that is half done.
    pub(super) fn read(&self) -> anyhow::Result<Changes> {
        let paths = list(&self.places)?;
        let listed: HashSet<&Path> = paths.iter().map(AsRef::as_ref).collect();
        let gone =
            self.served.keys().filter(|path| !listed.contains(path.as_ref())).cloned().collect();

        // Growing a list of thousands of hosts would leave its old copies in the heap.
        let loaded = Vec::with_capacity(paths.len().saturating_sub(self.served.len()));
        let mut changes = Changes { loaded, gone, mistakes: Vec::new() };
        for path in paths {
            if let Some(served) = self.served.get(&path)
                && served.fingerprint == fingerprint(&path, &served.named_keys)
            {
                continue;
            }
            match load(path) {
                Ok(loaded) => changes.loaded.push(loaded),
                Err(mistake) => changes.mistakes.push(mistake),
            }
        }
        refuse_rivals(&mut changes);
        Ok(changes)
    }

    /// Each host is replaced in one step, so that none of its requests fails.
    pub(super) fn apply(&mut self, changes: Changes, server: &Server) -> Applied {
        let mut applied = Applied { mistakes: changes.mistakes, ..Applied::default() };
        let wanted: HashSet<_> = changes.loaded.iter().map(|loaded| &loaded.served.id).collect();
        // A file that was renamed hands its host to the new name, with no gap.
        let mut renamed = HashSet::new();
        for path in changes.gone {
            let Some(Served { id, .. }) = self.served.remove(&path) else { continue };
            if wanted.contains(&id) {
                renamed.insert(id);
            } else {
                applied.removed += usize::from(server.remove(&id));
            }
        }

        let mut files_by_id: HashMap<HostId, Box<Path>> =
            self.served.iter().map(|(path, served)| (served.id.clone(), path.clone())).collect();
        for Loaded { path, served, host } in changes.loaded {
            if let Some(other) = files_by_id.get(&served.id).filter(|&other| *other != path) {
                applied.mistakes.push(rival(&path, other, SetupError::SameId(served.id)));
                continue;
            }
            let before = self.served.get(&path).map_or(&served.id, |before| &before.id);
            if let Err(error) = server.replace(before, host) {
                applied.mistakes.push(anyhow!(error).context(path.display().to_string()));
                continue;
            }
            files_by_id.remove(before);
            renamed.remove(&served.id);
            applied.loaded.push(served.id.clone());
            self.served.insert(path, served);
        }
        for id in renamed {
            applied.removed += usize::from(server.remove(&id));
        }
        applied
    }
}

/// Sorted.
fn list(places: &[PathBuf]) -> anyhow::Result<Vec<Box<Path>>> {
    let mut files: Vec<Box<Path>> = Vec::new();
    for place in places {
        if !place.is_dir() {
            let is_missing_folder = !place.exists() && place.extension().is_none();
            ensure!(!is_missing_folder, "there is no file or folder {}", place.display());
            files.push(place.as_path().into());
            continue;
        }
        let before = files.len();
        for entry in place.read_dir().with_context(|| place.display().to_string())? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "toml") {
                files.push(path.into_boxed_path());
            }
        }
        ensure!(
            files.len() > before || places.len() > 1,
            "there is no .toml host file there; `schcp init` writes one"
        );
    }
    files.sort_by(|one, other| one.as_os_str().cmp(other.as_os_str()));
    files.dedup();
    Ok(files)
}

fn load(path: Box<Path>) -> anyhow::Result<Loaded> {
    // The keys are not known yet. If the file changes after this, the next reload reads it again.
    let mut hasher = DefaultHasher::new();
    hash_file(&path, &mut hasher);
    let config = read_host_file(&path)?;
    report_unbookable(&path, &config);

    let named_keys: Box<[_]> = config.key.iter().chain(&config.other_keys).cloned().collect();
    hash_keys(&path, &named_keys, &mut hasher);
    let id = config.id().clone();
    let served = Served { id, zone: config.timezone(), named_keys, fingerprint: hasher.finish() };

    let key = config.key.clone().unwrap_or_else(|| path.with_extension("jwk"));
    ensure!(
        key.exists(),
        "{} has no signing key; restore it, or make one with: schcp keygen {}",
        path.display(),
        key.display()
    );
    let in_file = || path.display().to_string();
    let key = key_file::read_private(&key).with_context(in_file)?;
    let mut others = Vec::new();
    for name in &config.other_keys {
        others.push(key_file::read_public(name).with_context(in_file)?);
    }
    let host = Host::new(config, key, others).context("other_keys").with_context(in_file)?;
    Ok(Loaded { path, served, host })
}

/// Of contents and not of times, since a deployment often writes every file afresh.
fn fingerprint(path: &Path, named_keys: &[PathBuf]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hash_file(path, &mut hasher);
    hash_keys(path, named_keys, &mut hasher);
    hasher.finish()
}

fn hash_keys(path: &Path, named_keys: &[PathBuf], hasher: &mut DefaultHasher) {
    hash_file(&path.with_extension("jwk"), hasher);
    for key in named_keys {
        hash_file(key, hasher);
    }
}

fn hash_file(path: &Path, hasher: &mut DefaultHasher) {
    // Room for a usual file, which is then read in one call, and leaves no copy of a key behind.
    let mut bytes = Zeroizing::new(Vec::with_capacity(1024));
    let most = MAX_HOST_FILE_BYTES as u64 + 1;
    let read = File::open(path).and_then(|file| file.take(most).read_to_end(&mut bytes));
    read.is_ok().hash(hasher);
    bytes.hash(hasher);
}

/// Of two new files that claim one id or one URL, neither is loaded: the wrong one would sell time twice.
fn refuse_rivals(changes: &mut Changes) {
    let mut by_id = HashMap::new();
    let mut by_url = HashMap::new();
    let mut rivals = BTreeMap::new();
    for (index, Loaded { host, .. }) in changes.loaded.iter().enumerate() {
        let id = host.config().id();
        let url = host.config().endpoint().as_str();
        let (other, error) = match (by_id.insert(id, index), by_url.insert(url, index)) {
            (Some(other), _) => (other, SetupError::SameId(id.clone())),
            (None, Some(other)) => (other, SetupError::SameUrl(url.into())),
            (None, None) => continue,
        };
        let [one, another] = [index, other].map(|index| &changes.loaded[index].path);
        rivals.insert(index, rival(one, another, error.clone()));
        rivals.insert(other, rival(another, one, error));
    }
    for &index in rivals.keys().rev() {
        changes.loaded.remove(index);
    }
    changes.mistakes.extend(rivals.into_values());
}

fn rival(path: &Path, other: &Path, error: SetupError) -> anyhow::Error {
    anyhow!("{}: {error}; the other is {}", path.display(), other.display())
}
