//! The editor's methods for attaching to a game that runs in another process. A background search finds the game, and
//! starts again whenever the connection is lost.

use std::time::Duration;

use super::editor::Editor;
use crate::debugger::Debugger;
use crate::editor::model::{Dialog, Document, Found, GameSearch, WantedGame};
use crate::editor::ui::{Level, widgets};

/// The editor's connection to a game, or its search for one.
pub struct Attachment {
    /// Which game to look for, now or after the connection is lost.
    wanted: WantedGame,
    search: Option<GameSearch>,
    /// The two lines of the banner that shows while no game is attached: why there is none, and why the last attempt
    /// failed. It is `None` while a game is attached.
    absence: Option<[String; 2]>,
}

impl Attachment {
    /// The banner's text, or `None` while a game is attached.
    pub fn absence(&self) -> Option<String> {
        self.absence.as_ref().map(|lines| lines.join("\n").trim_end().into())
    }
}

impl Editor {
    /// Starts searching for the game with this name, process id or socket, or for any game if it is `None`.
    pub fn look_for_a_game(&mut self, game: Option<String>) {
        let what =
            game.as_ref().map_or("a game that calls `game.listen()`".into(), |game| format!("`{game}` to listen"));
        self.document.title = "No game".into();
        let wanted = WantedGame { folder: self.sockets.clone(), game, others: Vec::new() };
        self.search_for(wanted, format!("Waiting for {what}."));
    }

    fn search_for(&mut self, wanted: WantedGame, why: String) {
        let search = Some(GameSearch::new(wanted.clone(), &self.ctx));
        self.attachment = Some(Attachment { wanted, search, absence: Some([why, String::new()]) });
    }

    /// Reports that the connection has ended, and searches for the game again. Its last snapshot stays on screen.
    pub(super) fn lose_the_game(&mut self, why: &str) {
        if let Some(attachment) = self.attachment.take_if(|attachment| attachment.absence.is_none()) {
            let why = widgets::sentence(why);
            self.notices.write(Level::Warning, None, &why);
            let why = format!("{why}. This is the last that was seen of it. The editor attaches again when it can.");
            self.search_for(attachment.wanted, why);
        }
    }

    /// Acts on the search's latest result. It also keeps an idle window waking, since the game expects to hear from the
    /// editor regularly.
    pub(super) fn keep_attached(&mut self) {
        /// How often the window wakes. The game assumes that an editor which is silent for much longer has hung.
        const HEARTBEAT: Duration = Duration::from_millis(400);
        let Some(attachment) = &mut self.attachment else { return };
        self.ctx.request_repaint_after(HEARTBEAT);
        match attachment.search.as_ref().and_then(|search| search.found.try_iter().last()) {
            None => {}
            Some(Found::Trouble(trouble)) => {
                attachment.absence.iter_mut().for_each(|[_, failure]| *failure = widgets::sentence(&trouble));
            }
            Some(Found::Several(games)) => {
                attachment.absence =
                    Some(["Several games are listening. File > Attach to a game lists them.".into(), String::new()]);
                self.dialog = Some(Dialog::ChooseGame(games));
            }
            Some(Found::Attached(game, scene, remote, wanted)) => {
                *attachment = Attachment { wanted, search: None, absence: None };
                self.document = Document::of_a_game(format!("{} ({})", game.status.game, game.status.pid), *scene);
                self.focus.bookmarks.clear();
                self.replace_debugger(Debugger::new(remote));
            }
        }
    }
}
