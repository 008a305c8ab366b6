//! The staff, rooms and bays of a host.

use std::fmt;

use schcp_types::{Label, NamedResource, ServiceId};
use serde::{Deserialize, Serialize};

use super::HostConfig;
use crate::hours::Hours;

/// The id of a member of staff, a room or a bay.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ResourceId(pub String);

impl ResourceId {
    /// No host file can give an id with this character, so it can stand between two.
    pub(crate) const SEPARATOR: char = '\u{1f}';
}

impl From<&Label> for ResourceId {
    fn from(id: &Label) -> Self {
        Self(id.to_string())
    }
}

impl fmt::Display for ResourceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Resource {
    pub(crate) id: ResourceId,
    pub(crate) name: Option<Label>,
    pub(crate) capacity: usize,
    /// Within the host's own, where they are narrower.
    pub(crate) hours: Option<Hours>,
    /// The position of the first resource that has these hours, which may be this one.
    pub(crate) same_hours_as: usize,
}

impl HostConfig {
    /// The resources that its file lists, in that order. A host with a backend has none.
    pub fn resources(&self) -> Vec<NamedResource> {
        if self.has_backend() {
            return Vec::new();
        }
        self.resources.iter().filter_map(|resource| self.named(&resource.id)).collect()
    }

    /// The lists from each of which a booking of `service` takes one resource.
    pub fn alternatives(&self, service: &ServiceId) -> Vec<Vec<NamedResource>> {
        let Some(service) = self.service(service).filter(|_| !self.has_backend()) else {
            return Vec::new();
        };
        let mut lists = Vec::new();
        for need in &service.needs {
            let list: Vec<_> =
                self.resources_in(need).filter_map(|it| self.named(&it.id)).collect();
            if !list.is_empty() {
                lists.push(list);
            }
        }
        lists
    }

    /// What the owner calls `id`, even if it has left the file. The one resource of a file that
    /// lists none has no name.
    pub fn named(&self, id: &ResourceId) -> Option<NamedResource> {
        let name = self.position_of(id).and_then(|position| self.resources[position].name.clone());
        let id: Label = id.0.parse().ok()?;
        Some(NamedResource { name: name.unwrap_or_else(|| id.clone()), id })
    }

    pub(crate) fn position_of(&self, id: &ResourceId) -> Option<usize> {
        let found = self.positions_by_id.binary_search_by_key(&id, |&at| &self.resources[at].id);
        Some(self.positions_by_id[found.ok()?])
    }

    /// The resources in one of a service's lists, in order of preference.
    pub(crate) fn resources_in<'a>(
        &'a self,
        need: &'a [usize],
    ) -> impl Iterator<Item = &'a Resource> {
        need.iter().map(|&position| &self.resources[position])
    }
}
