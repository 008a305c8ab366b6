//! All that the model acts with: an agent's key and the mandates given to it, never the person's key.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use canonical_jose::{PrivateKey, Thumbprint};
use clap::Args;
use schcp_client::{AllowanceState, Host, Mandates, Permission, UnusableMandate};
use schcp_types::{Endpoint, PrincipalId};

use crate::guest::allowance_file::AllowanceFile;
use crate::mandate::read_mandate;
use crate::{home, key_file, system};

/// Where the assistant's mandates for single requests go, in the person's home.
const MANDATES_FOLDER: &str = "mandates";

#[derive(Args)]
pub(super) struct CredentialFiles {
    /// An agent's private key, from `schcp keygen` [default: your assistant's, as `schcp allow` knows it]
    #[arg(long, value_name = "FILE", requires = "mandate")]
    key: Option<PathBuf>,
    /// A mandate for that key, or a folder of them; it is read anew for each call, and may be repeated
    #[arg(long, value_name = "PATH")]
    mandate: Vec<PathBuf>,
}

pub(super) struct Credentials {
    first_key: PrivateKey,
    /// The assistant's key file, unless another key was given. `schcp allow` replaces a revoked key.
    assistant_key: Option<PathBuf>,
    paths: Vec<PathBuf>,
}

impl CredentialFiles {
    pub(super) fn open(self) -> anyhow::Result<Credentials> {
        let is_assistant = self.key.is_none();
        let key_path = match self.key {
            Some(path) => path,
            None => home::usual_key(home::ASSISTANT_KEY)?,
        };
        let first_key = key_file::read_private(&key_path)?;
        let mut paths = self.mandate;

        // What the options name must be right. The home folder may hold an earlier key's mandates.
        let mut mandates = Mandates::new(first_key.clone());
        for path in paths.iter().flat_map(|path| files_at(path)) {
            add(&mut mandates, &path)?;
        }
        if is_assistant {
            let folder = home::path(MANDATES_FOLDER)?;
            home::make_folder(&folder)?;
            paths.push(folder);
        }
        Ok(Credentials { first_key, assistant_key: is_assistant.then_some(key_path), paths })
    }
}

impl Credentials {
    pub(super) fn thumbprint(&self) -> Thumbprint {
        self.key().public_key().thumbprint()
    }

    /// Whether this is the key that `schcp allow` signs for.
    pub(super) fn is_assistant(&self) -> bool {
        self.assistant_key.is_some()
    }

    /// The mandates as they are now, and what is wrong with any other file. One bad file must not
    /// stop a cancellation.
    pub(super) fn mandates(&self) -> (Mandates, Option<anyhow::Error>) {
        let mut mandates = Mandates::new(self.key());
        let mut fault = None;
        for path in self.paths.iter().flat_map(|path| files_at(path)) {
            fault = add(&mut mandates, &path).err().or(fault);
        }
        for file in AllowanceFile::all().unwrap_or_default() {
            match file {
                Ok(file) => mandates.add_allowance(&file.record.allowance),
                Err(error) => fault = Some(error),
            }
        }
        (mandates, fault)
    }

    /// Whether the person has allowed it to book at `host`, and that still holds.
    pub(super) fn may_book_at(&self, host: &Host) -> bool {
        self.allowances().iter().map(|file| &file.record.allowance).any(|allowance| {
            *allowance.endpoint() == host.document().endpoint
                && allowance.state() == AllowanceState::Given
                && system::now() < allowance.books_until()
        })
    }

    /// Where the person's own commands will find their key. It is never opened here.
    pub(super) fn persons_key_file(&self, person: PrincipalId) -> anyhow::Result<PathBuf> {
        let allowances = self.allowances();
        match allowances.iter().find(|file| file.record.allowance.principal() == person) {
            Some(file) => Ok(file.key().into()),
            None => home::path(home::KEY),
        }
    }

    /// The command by which the person lets it hold a meeting's time at `endpoints`.
    pub(super) fn command_to_hold_at<'a>(
        &self,
        endpoints: impl Iterator<Item = &'a Endpoint>,
    ) -> String {
        let audience: String = endpoints.map(|endpoint| format!(" --aud {endpoint}")).collect();
        format!(
            "schcp mandate --agent {}{audience} --scope hold {}",
            self.thumbprint(),
            self.redirection()
        )
    }

    /// The command by which the person grants `permission` at `endpoint`, and no more.
    pub(super) fn command_for(&self, permission: &Permission, endpoint: &Endpoint) -> String {
        let scope: Vec<_> = permission.scope.iter().map(ToString::to_string).collect();
        let mut words = vec![
            format!("schcp mandate --agent {} --aud {endpoint}", self.thumbprint()),
            format!("--scope {}", scope.join(",")),
        ];
        let limits = &permission.constraints;
        // An id may start with a hyphen, so it is joined to its option.
        let bookings = limits.bookings.iter().flat_map(|ids| ids.iter());
        words.extend(bookings.map(|id| format!("--booking={id}")));
        let services = limits.services.iter().flat_map(|ids| ids.iter());
        words.extend(services.map(|id| format!("--service={id}")));
        words.extend(limits.not_before.map(|time| format!("--not-before {time}")));
        words.extend(limits.not_after.map(|time| format!("--not-after {time}")));
        words.extend(limits.max_price.map(|total| format!("--max-price '{total}'")));
        words.extend(limits.offer_sha256.map(|hash| format!("--offer {hash}")));

        words.push(self.redirection());
        words.join(" ")
    }

    /// Sends a new mandate to a folder that is read for each call, if there is one.
    fn redirection(&self) -> String {
        let folder = self.paths.iter().find(|path| path.is_dir());
        let folder = folder.and_then(|path| std::path::absolute(path).ok()).unwrap_or_default();
        let file = folder.join(format!("mandate-{}", system::now().unix_millis()));
        format!("> {}", shlex::try_quote(&file.to_string_lossy()).unwrap_or_default())
    }

    /// The key as it is now, or as it first was while its file is being replaced.
    fn key(&self) -> PrivateKey {
        let current = self.assistant_key.as_deref().map(key_file::read_private);
        current.and_then(Result::ok).unwrap_or_else(|| self.first_key.clone())
    }

    fn allowances(&self) -> Vec<AllowanceFile> {
        let agent = self.thumbprint();
        let files = AllowanceFile::all().into_iter().flatten().flatten();
        files.filter(|file| file.record.allowance.assistant() == agent).collect()
    }
}

/// The visible files in a folder, or else `path` itself.
fn files_at(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = path.read_dir() else {
        return vec![path.into()];
    };
    let visible =
        entries.flatten().filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
    visible.map(|entry| entry.path()).filter(|path| path.is_file()).collect()
}

fn add(mandates: &mut Mandates, path: &Path) -> anyhow::Result<()> {
    match mandates.add(read_mandate(path)?) {
        Err(UnusableMandate::PersonsOwnKey) => Err(anyhow!(
            "--key is the person's own, which a model must not hold; make one with `schcp keygen`"
        )),
        Err(UnusableMandate::OtherAgent) => {
            Err(anyhow!("{} was given to another key than --key", path.display()))
        }
        added => added.with_context(|| path.display().to_string()),
    }
}
