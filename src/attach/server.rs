//! The game's side of attaching: it listens on a local socket, and runs a debugger (a `Host`) for the editor that
//! connects. That debugger replays a copy of the game from its history, and this file relays commands to it and its
//! *news* (snapshots and events) back.
//!
//! So as not to slow the game, all of it runs on threads of its own, except for the few methods, such as
//! [`Server::let_in`], that the game's loop calls between frames.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};

use super::sockets::{self, Stream};
use super::wire::{self, MOST_TO_A_GAME, MOST_TO_AN_EDITOR, PATIENCE, Reply, Request, Status};
use crate::debugger::{Command, GameEnd, GameLink, Gate, Host, Options, RunHandle, RunSource};
use crate::engine::{History, Playback, Simulation};
use crate::error::{Error, ErrorKind, Result};
use crate::scene::Scene;
use crate::sim::guarded;
use crate::threads;

/// An editor's request to attach to a live game.
struct AttachRequest {
    /// The game's end of the channels to the debugger: it sends its frames there, and is told when to pause.
    end: GameEnd,
    reply: Sender<GameHistory>,
}

/// What a live game gives an editor that attaches.
pub struct GameHistory {
    pub scene: Scene,
    /// Builds the history so far, and a copy of the game to replay it from. That may be slow, so it is not called on
    /// the game's thread.
    pub history: Box<dyn FnOnce() -> Result<(Simulation, History)> + Send>,
}

/// What the server shares with its listening thread and its connections.
struct ServerState {
    game: String,
    frame: AtomicU64,
    is_paused: AtomicBool,
    has_editor: AtomicBool,
    has_ended: AtomicBool,
    source: EditorSource,
}

/// What an editor that attaches is shown.
enum EditorSource {
    LiveGame(Sender<AttachRequest>),
    Recording(Arc<Scene>, Playback),
}

/// Listens for an editor for as long as it is kept.
pub struct Server {
    attach_requests: Receiver<AttachRequest>,
    shared: Arc<ServerState>,
    socket: PathBuf,
}

impl Server {
    /// Starts listening in `folder` for a live game, which is now at `frame`.
    pub fn start(folder: &Path, frame: u64) -> Result<Self> {
        let (sender, attach_requests) = crossbeam_channel::bounded(1);
        Self::open(folder, frame, EditorSource::LiveGame(sender), attach_requests)
    }

    /// Serves a recording, with no live game behind it.
    pub fn for_a_recording(folder: &Path, scene: Scene, playback: Playback) -> Result<Self> {
        Self::open(folder, 0, EditorSource::Recording(Arc::new(scene), playback), crossbeam_channel::never())
    }

    /// Whether an editor is waiting to attach.
    #[inline]
    pub fn has_waiting_editor(&self) -> bool {
        !self.attach_requests.is_empty()
    }

    /// Lets in an editor that is waiting, and gives it the history that `past` returns. Returns the game's end of the
    /// channels to the debugger, or `None` if no editor is waiting any more. Call it between two frames.
    pub fn let_in(&self, past: impl FnOnce() -> GameHistory) -> Option<GameEnd> {
        let AttachRequest { end, reply } = self.attach_requests.try_recv().ok()?;
        reply.send(past()).is_ok().then_some(end)
    }

    fn open(folder: &Path, frame: u64, source: EditorSource, attach_requests: Receiver<AttachRequest>) -> Result<Self> {
        /// Roughly the most connections at one time. Each holds a reference to `shared`, which is how they are counted.
        const MOST_CALLERS: usize = 32;
        let program = std::env::current_exe().unwrap_or_default();
        let game = program.file_stem().map_or("game".into(), |stem| stem.to_string_lossy().into_owned());
        let (listener, socket) = sockets::bind(folder)?;
        let shared = Arc::new(ServerState {
            game,
            frame: frame.into(),
            is_paused: false.into(),
            has_editor: false.into(),
            has_ended: false.into(),
            source,
        });
        let server = Self { attach_requests, shared: shared.clone(), socket };
        let accept = move || {
            for stream in sockets::callers(&listener).take_while(|_| !shared.has_ended.load(Ordering::SeqCst)) {
                let shared = shared.clone();
                match stream {
                    Ok(stream) if Arc::strong_count(&shared) <= MOST_CALLERS => {
                        drop(threads::builder("tickscope caller").spawn(move || shared.answer(stream)));
                    }
                    Ok(_) => {}
                    // The process may have run out of file descriptors for now.
                    Err(_) => std::thread::sleep(Duration::from_millis(100)),
                }
            }
        };
        std::thread::Builder::new()
            .name("tickscope listener".into())
            .spawn(accept)
            .map_err(|cause| Error::io("listen at", &server.socket, cause))?;
        Ok(server)
    }

    /// Updates the status that is shown to editors which list the games.
    #[inline]
    pub fn report(&self, frame: u64, is_paused: bool) {
        self.shared.frame.store(frame, Ordering::Relaxed);
        self.shared.is_paused.store(is_paused, Ordering::Relaxed);
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.has_ended.store(true, Ordering::SeqCst);
        // Connecting wakes the listening thread, which then ends.
        let _ = sockets::dial(&self.socket);
        let _ = std::fs::remove_file(&self.socket);
    }
}

impl ServerState {
    fn status(&self) -> Status {
        let (frame, paused) = match &self.source {
            EditorSource::LiveGame(_) => (self.frame.load(Ordering::Relaxed), self.is_paused.load(Ordering::Relaxed)),
            EditorSource::Recording(_, playback) => playback.status(),
        };
        Status { game: self.game.clone(), pid: std::process::id(), frame, paused }
    }

    /// Handles one connection. An error or a panic is sent to the other side as a refusal.
    fn answer(&self, stream: Stream) {
        let stream = Arc::new(stream);
        sockets::limit_waiting(&stream, Some(PATIENCE));
        if let Err(error) = guarded(|| self.converse(&stream)).flatten() {
            let _ = wire::write(&*stream, &Reply::Refused(error.message().into()), MOST_TO_AN_EDITOR);
        }
    }

    fn converse(&self, stream: &Arc<Stream>) -> Result<()> {
        wire::greet(&**stream, "editor")?;
        if !sockets::is_same_user(stream) {
            return Err(Error::input("only the user who runs the game can attach to it"));
        }
        match wire::read(&**stream, MOST_TO_A_GAME)? {
            Request::Status => wire::write(&**stream, &Reply::Status(self.status()), MOST_TO_AN_EDITOR),
            Request::Attach if self.has_editor.swap(true, Ordering::SeqCst) => {
                Err(Error::input("another editor is attached"))
            }
            Request::Attach => {
                let outcome = guarded(|| self.serve(stream)).flatten();
                self.has_editor.store(false, Ordering::SeqCst);
                outcome
            }
            _ => Err(Error::input("a caller must first ask for the status, or to attach")),
        }
    }

    /// Starts a debugger, and relays the editor's requests to it and its news back. Returns when either side has gone.
    fn serve(&self, stream: &Arc<Stream>) -> Result<()> {
        /// The longest wait between polls. A stuck simulation thread sends no news, so only a poll finds that out.
        const POLL_INTERVAL: Duration = Duration::from_millis(250);
        let (wake, woken) = crossbeam_channel::bounded(1);
        let (mut host, scene, gate) = self.source.open(move || _ = wake.try_send(()))?;
        let text = scene.to_text()?;
        let kinds = scene.kinds.clone();
        wire::write(&**stream, &Reply::Attached(text), MOST_TO_AN_EDITOR)?;
        gate.note_heard();
        let requests = read_requests(stream.clone())?;
        // News is sent only once the editor has taken the last batch, so a slow editor skips snapshots.
        let mut editor_is_ready = true;
        while !gate.is_closed.load(Ordering::SeqCst) && gate.silence() < PATIENCE {
            crossbeam_channel::select! {
                recv(requests) -> request => {
                    gate.note_heard();
                    match request.map_err(|_| Error::new(ErrorKind::Io, "the connection has closed"))?? {
                        Request::Command(command) => host.send(*command),
                        Request::Scene(text) => host.send(Command::SetScene(Arc::new(Scene::parse(&text, &kinds)?))),
                        Request::Ready => editor_is_ready = true,
                        Request::Leave => return Ok(()),
                        Request::Status | Request::Attach => return Err(Error::input("the editor is attached already")),
                    }
                }
                recv(woken) -> _ => {}
                default(POLL_INTERVAL) => {}
            }
            let news = if editor_is_ready { host.poll() } else { Vec::new() };
            if !news.is_empty() {
                editor_is_ready = false;
                wire::write(&**stream, &Reply::News(news), MOST_TO_AN_EDITOR)?;
            }
        }
        if self.has_ended.load(Ordering::SeqCst) {
            return Err(Error::input("the game has ended"));
        }
        Err(Error::input("the editor did not answer in time, so the game went on"))
    }
}

impl EditorSource {
    /// Starts a debugger for an editor. For a live game, this waits until the game's loop has let the editor in. The
    /// `Gate` says whether the game has let go of the debugger, and how long the editor has been silent.
    fn open(&self, wake: impl Fn() + Send + Sync + 'static) -> Result<(Host, Arc<Scene>, Arc<Gate>)> {
        let options = Options { keeps_checking: false, ..Options::default() };
        match self {
            Self::Recording(scene, playback) => {
                let (steering, history) = playback.steer();
                let start = (history.keyframe(history.first()), history);
                let host = Host::start(scene.clone(), start, &options, RunSource::Playback(steering), wake)?;
                Ok((host, scene.clone(), Arc::default()))
            }
            Self::LiveGame(attach_requests) => {
                let (game_link, end) = GameLink::new();
                let (reply, replies) = crossbeam_channel::bounded(1);
                let gate = end.gate.clone();
                let _ = attach_requests.send_timeout(AttachRequest { end, reply }, PATIENCE);
                let GameHistory { scene, history } =
                    replies.recv_timeout(PATIENCE).map_err(|_| Error::input("the game is not running any frames"))?;
                let scene = Arc::new(scene);
                Ok((Host::start(scene.clone(), history()?, &options, RunSource::Game(game_link), wake)?, scene, gate))
            }
        }
    }
}

/// Reads requests on a new thread, until the editor leaves or a read fails.
fn read_requests(stream: Arc<Stream>) -> Result<Receiver<Result<Request>>> {
    let (outbox, requests) = crossbeam_channel::bounded(64);
    let read = move || loop {
        let request = wire::read(&*stream, MOST_TO_A_GAME);
        let is_last = matches!(request, Err(_) | Ok(Request::Leave));
        if outbox.send(request).is_err() || is_last {
            return;
        }
    };
    threads::builder("tickscope requests")
        .spawn(read)
        .map_err(|cause| Error::game(format!("cannot start a thread: {cause}")))?;
    Ok(requests)
}
