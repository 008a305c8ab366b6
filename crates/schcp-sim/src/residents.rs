//! Who lives in the world.

use canonical_jose::{PrivateKey, Sha256Digest};
use schcp_client::Target;
use schcp_engine::Host;
use schcp_types::{HostId, PrincipalId};

use crate::world::Cause;

macro_rules! businesses {
    ($($id:literal at $target:expr, $about:literal;)+) => {
        [$(($id, $target, $about, include_str!(concat!("../hosts/", $id, ".toml")))),+]
    };
}

/// Between them, their targets are of all three kinds.
const BUSINESSES: [(&str, &str, &str, &str); 7] = businesses! {
    "maple-street-auto" at "maplestreetauto.example", "a priced business on its own domain";
    "harbour-dental" at "harbourdental.example", "needs the person to sign each offer";
    "lakeside-studio" at "lakesidestudio.example", "approves each booking and move";
    "corner-workshop" at "cornerworkshop.example", "an open-ended service";
    "birch-barbers" at "https://platform.example/m/birch-barbers/scheduling.json",
        "on a platform, with a domain of its own";
    "market-cobbler" at "platform.example", "on a platform, with only the operator's word";
    "juniper-cafe" at "junipercafe.example", "a café that joins meetings";
};

/// The last is the one with a rule.
const PEOPLE: [(&str, &str, &str); 3] = [
    ("person-a", "Person A", "a person's calendar"),
    ("person-b", "Person B", "a person's calendar"),
    ("person-c", "Person C", "a person's calendar, with a rule that accepts coffee"),
];

/// One simulated host. Its keys are the same in every world, and so are no secret.
#[derive(Debug, Clone)]
pub struct Resident {
    /// Its host id.
    pub id: HostId,
    /// Where a guest finds it.
    pub target: Target,
    /// What it is there to show.
    pub about: &'static str,
    /// The key that signs its offers and receipts.
    pub host_key: PrivateKey,
    /// The key of the person whose calendar or business it is.
    pub owner_key: PrivateKey,
    /// At a person's calendar, the key of someone on its contact list.
    pub contact_key: Option<PrivateKey>,
}

impl Resident {
    /// Its owner's principal id.
    pub fn owner(&self) -> PrincipalId {
        PrincipalId(self.owner_key.public_key().thumbprint())
    }
}

pub(crate) fn all() -> Result<Vec<(Resident, Host)>, Cause> {
    let businesses =
        BUSINESSES.map(|(id, target, about, file)| settle(id, target, about, file, None));
    let next_people = PEOPLE.iter().cycle().skip(1);
    let people = PEOPLE.into_iter().zip(next_people).map(|((id, name, about), (contact, ..))| {
        let shared = include_str!("../hosts/person.toml");
        let file = format!("name = '{name}'\nurl = 'https://{id}.example'\n{shared}");
        settle(id, &format!("{id}.example"), about, &file, Some(contact))
    });
    businesses.into_iter().chain(people).collect()
}

fn settle(
    id: &str,
    target: &str,
    about: &'static str,
    file: &str,
    contact: Option<&str>,
) -> Result<(Resident, Host), Cause> {
    let mut resident = Resident {
        id: id.parse()?,
        target: target.parse()?,
        about,
        host_key: key("host", id),
        owner_key: key("owner", id),
        contact_key: contact.map(|id| key("owner", id)),
    };
    let file = format!("id = '{id}'\nowner = '{}'\n{file}", resident.owner());
    let host = Host::new(file.parse()?, resident.host_key.clone(), Vec::new())?;
    if let (Target::Domain(operator), None) = (&resident.target, &host.discovery().host.domain) {
        resident.target = Target::AtOperator(operator.clone(), resident.id.clone());
    }
    Ok((resident, host))
}

fn key(role: &str, id: &str) -> PrivateKey {
    PrivateKey::from_seed(Sha256Digest::of(format!("schcp-sim {role} {id}")).as_bytes())
}
