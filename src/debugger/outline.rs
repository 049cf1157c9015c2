//! What the window knows of a game's kinds. It may not have their code.

use serde::{Deserialize, Serialize};

use crate::sim::{Catalog, Kind};
use crate::value::Name;

#[derive(Default, Serialize, Deserialize)]
pub struct Outline {
    pub kinds: Vec<KindOutline>,
    pub helpers: Name,
}

#[derive(Serialize, Deserialize)]
pub struct KindOutline {
    pub name: Name,
    pub is_task: bool,
    pub is_entity: bool,
    /// `None` for Rust.
    source: Option<Name>,
}

impl Outline {
    pub(super) fn of(catalog: &Catalog) -> Self {
        let outline = |kind: &Kind| KindOutline {
            name: kind.name.clone(),
            is_task: kind.is_task(),
            is_entity: kind.is_entity(),
            source: kind.script().map(|script| script.source().into()),
        };
        Self { kinds: catalog.kinds().iter().map(outline).collect(), helpers: catalog.helpers.clone() }
    }

    pub fn has(&self, name: &str) -> bool {
        self.kinds.iter().any(|kind| kind.name == name)
    }

    /// Each with its source.
    pub fn scripts(&self) -> impl Iterator<Item = (&Name, &Name)> {
        self.kinds.iter().filter_map(|kind| Some((&kind.name, kind.source.as_ref()?)))
    }
}
