//! `attach`.

use super::arguments::Attach;
use super::exit::Stop;
use crate::error::Error;
use crate::sim::Kinds;

#[cfg(feature = "attach")]
pub fn list(attach: &Attach) -> Result<(), Stop> {
    let mut out = super::output::Out::new();
    for game in crate::attach::list(&crate::attach::folder_of_user(), attach.game.as_deref())? {
        match game.map(|game| game.status) {
            Ok(it) => out
                .json(&serde_json::json!({ "game": it.game, "pid": it.pid, "frame": it.frame, "paused": it.paused }))?,
            Err(error) => super::output::note("warning", error),
        }
    }
    out.finish()
}

#[cfg(not(feature = "attach"))]
pub fn list(_: &Attach) -> Result<(), Stop> {
    Err(Error::input("this program was built without the `attach` feature").into())
}

#[cfg(feature = "editor")]
pub fn open(attach: &Attach, kinds: &Kinds) -> Result<(), Error> {
    crate::editor::attach(kinds, attach.game.clone())
}

#[cfg(not(feature = "editor"))]
pub fn open(_: &Attach, _: &Kinds) -> Result<(), Error> {
    Err(Error::input("this program was built without the `editor` feature; attach with the stock `tickscope`"))
}
