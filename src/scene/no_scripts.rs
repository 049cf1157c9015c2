//! Replaces `scripts.rs` in a build without the `script` feature. The real module compiles a scene's Rhai code: its
//! scripted entity and task types, and its *rules*, which are conditions that `check` tests in each frame. Here a scene
//! that has either fails to load, with an error that names the feature.

use super::{Rule, SceneText};
use crate::error::{Error, Result};
use crate::sim::{Catalog, World};
use crate::subject::RuleResult;
use crate::value::{Mismatch, Name};

/// Succeeds only if there are no `scripts`.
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

    /// A scene with a rule cannot start, so this result (it holds, and read no fields) is never used.
    pub fn evaluate(&self, _: &mut World) -> (RuleResult, u64) {
        (RuleResult::Holds, 0)
    }
}
