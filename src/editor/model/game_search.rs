//! Searches in the background for a running game that has called `game.listen()`, and connects to it. The editor starts
//! a search when it is asked to attach, and again when it loses the game, so a game that is rebuilt and restarted is
//! picked up by itself.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::Receiver;

use crate::attach::{self, Listening, Remote};
use crate::error::Result;
use crate::scene::Scene;
use crate::threads;

const INTERVAL: Duration = Duration::from_millis(250);

/// Which game to look for.
#[derive(Clone)]
pub struct WantedGame {
    /// The folder that holds the games' sockets.
    pub folder: PathBuf,
    /// A name, process id or socket, or `None` for any game. See [`attach::list`].
    pub game: Option<String>,
    /// Process ids to ignore. These copies of the game were already running beside the one that was attached, so they
    /// must not be mistaken for a restart of it.
    pub others: Vec<u32>,
}

/// A result that the search sends to the editor.
pub enum Found {
    /// A game is connected. The `WantedGame` says what to search for if that connection is lost.
    Attached(Listening, Box<Scene>, Remote, WantedGame),
    /// More than one game matches, so the user must choose.
    Several(Vec<Listening>),
    /// An attempt failed with this message, and the search goes on.
    Trouble(String),
}

/// A search on its own thread, which ends when it finds one or more games or when this is dropped.
pub struct GameSearch {
    pub found: Receiver<Found>,
    /// The thread holds a weak reference to this, and stops once it is gone.
    _alive: Arc<()>,
}

/// Makes one attempt, and connects if exactly one game matches. Returns `None` if no game does.
fn try_attach(wanted: &WantedGame, ctx: &egui::Context) -> Result<Option<Found>> {
    let (games, errors): (Vec<_>, Vec<_>) =
        attach::list(&wanted.folder, wanted.game.as_deref())?.into_iter().partition(Result::is_ok);
    let mut games: Vec<Listening> =
        games.into_iter().flatten().filter(|game| !wanted.others.contains(&game.status.pid)).collect();
    if games.len() > 1 {
        return Ok(Some(Found::Several(games)));
    }
    let Some(game) = games.pop() else {
        return errors.into_iter().find_map(Result::err).map_or(Ok(None), Err);
    };
    // A restarted game has a new process id and socket, so it will be sought by name. A socket outside the usual folder
    // can only be found by its path.
    let after_a_restart = if game.socket.starts_with(&wanted.folder) {
        let namesakes = attach::list(&wanted.folder, Some(&game.status.game))?.into_iter().flatten();
        let others = namesakes.map(|other| other.status.pid).filter(|pid| *pid != game.status.pid).collect();
        WantedGame { game: Some(game.status.game.clone()), others, ..wanted.clone() }
    } else {
        wanted.clone()
    };
    let ctx = ctx.clone();
    // egui draws twice for a request without a delay, and once is enough.
    let (scene, remote) = attach::connect(&game.socket, move || ctx.request_repaint_after(Duration::from_nanos(1)))?;
    Ok(Some(Found::Attached(game, Box::new(scene), remote, after_a_restart)))
}

impl GameSearch {
    pub fn new(wanted: WantedGame, ctx: &egui::Context) -> Self {
        let (outbox, found) = crossbeam_channel::unbounded();
        let alive = Arc::<()>::default();
        let ctx = ctx.clone();
        let is_wanted = Arc::downgrade(&alive);
        let failures = outbox.clone();
        let thread = threads::builder("game search").spawn(move || {
            while is_wanted.strong_count() > 0 {
                let outcome = try_attach(&wanted, &ctx);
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
