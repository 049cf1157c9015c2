//! Stands in for `scripts.rs` in a build without the `script` feature. A scene that has Rhai code, as a script or as a
//! rule, is refused.

use super::{Rule, SceneText};
use crate::error::{Error, Result};
use crate::sim::{Catalog, World};
use crate::subject::RuleResult;
use crate::value::{Mismatch, Name};

pub fn compile_into<'a>(
    _: &mut Catalog,
    _: &Name,
    mut scripts: impl Iterator<Item = (&'a Name, &'a Name)>,
    source: Option<&SceneText>,
) -> Result<()> {
    let Some((kind, _)) = scripts.next() else { return Ok(()) };
    let fault = Mismatch::new(format!("`{kind}` is a script, and this program was built without the `script` feature"));
    Err(source.map_or_else(|| fault.clone().into(), |source| source.locate(&fault.clone().under("scripts"))))
}

#[expect(clippy::unused_self, reason = "it stands in for the real one")]
impl Rule {
    pub fn compile(&self, _: &Catalog) -> Result<()> {
        Err(Error::input("a rule is a script, and this program was built without the `script` feature"))
    }

    pub fn evaluate(&self, _: &mut World) -> (RuleResult, u64) {
        (RuleResult::Holds, 0)
    }
}
