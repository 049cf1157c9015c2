//! A scene's `rules`: conditions that the game's author writes as Rhai expressions, and that `check` tests in each
//! frame. Without the `script` feature, a scene that has a rule is refused.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::sim::{Catalog, World};
use crate::subject::Ruling;
use crate::value::Name;

/// An expression that must be true at the end of every frame.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    pub name: Name,
    /// The expression's source.
    pub holds: Name,
}

#[cfg(feature = "script")]
impl Rule {
    /// Checks that the expression compiles, so that a mistake shows when the scene loads.
    pub fn compile(&self, catalog: &Catalog) -> Result<()> {
        crate::script::Expression::compile(&self.holds, &catalog.helpers).map(drop)
    }

    /// Says whether the rule holds in `world`, and how many fields it read. The world is not changed.
    pub fn evaluate(&self, world: &mut World) -> (Ruling, u64) {
        match crate::script::Expression::compile(&self.holds, &world.catalog().helpers) {
            Ok(expression) => expression.ruling(world),
            Err(error) => (Ruling::Unknown(error.message().into()), 0),
        }
    }
}

#[cfg(not(feature = "script"))]
#[expect(clippy::unused_self, reason = "it stands in for the real one")]
impl Rule {
    pub fn compile(&self, _: &Catalog) -> Result<()> {
        Err(crate::Error::input("a rule is a script, and this program was built without the `script` feature"))
    }

    pub fn evaluate(&self, _: &mut World) -> (Ruling, u64) {
        (Ruling::Holds, 0)
    }
}
