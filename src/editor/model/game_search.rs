//! Waits for a game that listens, and attaches to it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::Receiver;

use crate::attach::{self, Listening, Remote};
use crate::error::Result;
use crate::scene::Scene;
use crate::threads;

const INTERVAL: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Wanted {
    pub folder: PathBuf,
    /// See [`attach::list`].
    pub game: Option<String>,
    /// Processes that were running beside the game that was attached, and so are no new start of it.
    pub others: Vec<u32>,
}

pub enum Found {
    /// With what to look for once it has gone.
    Attached(Listening, Box<Scene>, Remote, Wanted),
    Several(Vec<Listening>),
    /// The search goes on.
    Trouble(String),
}

/// It looks from a thread of its own, until it has found or is dropped.
pub struct GameSearch {
    pub found: Receiver<Found>,
    _alive: Arc<()>,
}

fn look(wanted: &Wanted, ctx: &egui::Context) -> Result<Option<Found>> {
    let (games, troubles): (Vec<_>, Vec<_>) =
        attach::list(&wanted.folder, wanted.game.as_deref())?.into_iter().partition(Result::is_ok);
    let mut games: Vec<Listening> =
        games.into_iter().flatten().filter(|game| !wanted.others.contains(&game.status.pid)).collect();
    if games.len() > 1 {
        return Ok(Some(Found::Several(games)));
    }
    let Some(game) = games.pop() else {
        return troubles.into_iter().try_for_each(|trouble| trouble.map(drop)).map(|()| None);
    };
    let again = if game.socket.starts_with(&wanted.folder) {
        let namesakes = attach::list(&wanted.folder, Some(&game.status.game))?.into_iter().flatten();
        let others = namesakes.map(|other| other.status.pid).filter(|pid| *pid != game.status.pid).collect();
        Wanted { game: Some(game.status.game.clone()), others, ..wanted.clone() }
    } else {
        wanted.clone()
    };
    let ctx = ctx.clone();
    let (scene, remote) = attach::connect(&game.socket, move || ctx.request_repaint_after(Duration::from_nanos(1)))?;
    Ok(Some(Found::Attached(game, Box::new(scene), remote, again)))
}

impl GameSearch {
    pub fn new(wanted: Wanted, ctx: &egui::Context) -> Self {
        let ((outbox, found), alive, ctx) = (crossbeam_channel::unbounded(), Arc::<()>::default(), ctx.clone());
        let (is_wanted, failures) = (Arc::downgrade(&alive), outbox.clone());
        let thread = threads::builder("game search").spawn(move || {
            while is_wanted.strong_count() > 0 {
                let outcome = look(&wanted, &ctx);
                let is_over = matches!(outcome, Ok(Some(_)));
                if let Some(found) = outcome.unwrap_or_else(|error| Some(Found::Trouble(error.to_string()))) {
                    let _ = outbox.send(found);
                    ctx.request_repaint();
                }
                if is_over {
                    return;
                }
                std::thread::sleep(INTERVAL);
            }
        });
        if let Err(cause) = thread {
            let _ = failures.send(Found::Trouble(format!("cannot start a thread: {cause}")));
        }
        Self { found, _alive: alive }
    }
}
