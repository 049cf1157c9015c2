//! The editor's side of the socket to a running game. `tickscope attach` uses it to list the games that listen, and to
//! connect to one. The debugger then runs in the game's process: commands go to it, and *news* (its snapshots and
//! events) comes back. One thread writes and another reads, so that the editor's window never blocks on the game.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};

use super::sockets::{self, Stream};
use super::wire::{self, MOST_TO_A_GAME, MOST_TO_AN_EDITOR, PATIENCE, Reply, Request, Status};
use crate::debugger::{Command, Event, News, RunHandle};
use crate::error::{Error, Result};
use crate::scene::Scene;
use crate::sim::Kinds;
use crate::threads;

/// How often the game is told that the editor is alive. The game gives up on an editor that is silent for `PATIENCE`.
const HEARTBEAT: Duration = Duration::from_millis(200);

/// A game that is listening for an editor.
#[derive(Clone, Debug, PartialEq)]
pub struct Listening {
    pub status: Status,
    pub socket: PathBuf,
}

/// Connects, sends one request, and waits up to `patience` for the reply. A refusal is returned as an error.
fn send_request(socket: &Path, request: &Request, patience: Duration) -> Result<(Stream, Reply)> {
    let stream = sockets::dial(socket).map_err(|cause| Error::io("reach a game at", socket, cause))?;
    sockets::limit_waiting(&stream, Some(patience));
    let reply = wire::greet(&stream, "game").and_then(|()| {
        // The game may have refused and closed already, so a failed write is ignored and the refusal is read.
        let _ = wire::write(&stream, request, MOST_TO_A_GAME);
        match wire::read(&stream, MOST_TO_AN_EDITOR)? {
            Reply::Refused(why) => Err(Error::input(why)),
            reply => Ok(reply),
        }
    });
    Ok((stream, reply.map_err(|error| error.within(socket.display()))?))
}

fn unexpected_reply(socket: &Path) -> Error {
    Error::input("the game's answer makes no sense").within(socket.display())
}

/// Lists the games that listen in `folder`. `wanted` picks those of one name or process id, or is the path of a socket.
/// A game that cannot be spoken to is listed as an error.
pub fn list(folder: &Path, wanted: Option<&str>) -> Result<Vec<Result<Listening>>> {
    let status = |socket: PathBuf| match send_request(&socket, &Request::Status, PATIENCE)?.1 {
        Reply::Status(status) => Ok(Listening { status, socket }),
        _ => Err(unexpected_reply(&socket)),
    };
    let is_a_path = |wanted: &&str| {
        wanted.contains(std::path::is_separator) || Path::new(wanted).extension().is_some_and(|end| end == "sock")
    };
    if let Some(path) = wanted.filter(is_a_path) {
        return Ok(vec![status(path.into())]);
    }
    let is_wanted = |game: &Listening| {
        wanted.is_none_or(|wanted| wanted == game.status.game || wanted == game.status.pid.to_string())
    };
    let games = sockets::living(folder)?.into_iter().map(status);
    Ok(games.filter(|game| game.as_ref().ok().is_none_or(is_wanted)).collect())
}

/// The connection to a debugger run in a game's process. Dropping it detaches from the game.
pub struct Remote {
    requests: Sender<Request>,
    news: Receiver<Vec<News>>,
    /// When the game was last sent `Request::Ready`.
    said_ready: Instant,
}

/// Attaches to the game at `socket`. Returns the connection, and the game's scene (its level file) without its state or
/// its Rust types. `wake` is called when there is news.
pub fn connect(socket: &Path, wake: impl Fn() + Send + 'static) -> Result<(Scene, Remote)> {
    /// The game may take a while to load its history before it replies.
    const LONGEST_WAIT: Duration = Duration::from_mins(1);
    let (stream, Reply::Attached(text)) = send_request(socket, &Request::Attach, LONGEST_WAIT)? else {
        return Err(unexpected_reply(socket));
    };
    // From here on there is no time limit, since a game that is paused or stopped in a debugger sends nothing.
    sockets::limit_waiting(&stream, None);
    let scene = Scene::parse(&text, &Kinds::new())?;
    let stream = Arc::new(stream);
    let (requests, unsent) = crossbeam_channel::unbounded::<Request>();
    let (arrived, news) = crossbeam_channel::unbounded();
    let writer = stream.clone();
    let failures = arrived.clone();
    let write = move || {
        let outcome = unsent.into_iter().try_for_each(|request| wire::write(&*writer, &request, MOST_TO_A_GAME));
        // The reading thread reports a closed connection, so only other failures, such as an oversized message, are
        // reported here.
        if let Some(error) = outcome.err().filter(|error| error.kind() != crate::ErrorKind::Io) {
            let _ = failures.send(vec![News::Event(Event::Gone(error.message().into()))]);
        }
        let _ = wire::write(&*writer, &Request::Leave, MOST_TO_A_GAME);
    };
    let read = move || {
        let why = loop {
            match wire::read(&*stream, MOST_TO_AN_EDITOR) {
                Ok(Reply::News(news)) => {
                    let _ = arrived.send(news);
                    wake();
                }
                Ok(Reply::Refused(why)) => break why,
                Ok(_) => break "the game's answer makes no sense".into(),
                Err(error) if error.kind() == crate::ErrorKind::Io => break "the game has ended".into(),
                Err(error) => break error.message().into(),
            }
        };
        let _ = arrived.send(vec![News::Event(Event::Gone(why))]);
        wake();
    };
    let failed = |cause| Error::io("attach to", socket, cause);
    threads::builder("to the game").spawn(write).map_err(failed)?;
    threads::builder("from the game").spawn(read).map_err(failed)?;
    Ok((scene, Remote { requests, news, said_ready: Instant::now() }))
}

impl RunHandle for Remote {
    fn send(&mut self, command: Command) {
        let request = match command {
            Command::SetScene(scene) => Request::Scene(scene.to_text().unwrap_or_default()),
            command => Request::Command(Box::new(command)),
        };
        // If the game has gone, the reading thread reports that as an event.
        let _ = self.requests.send(request);
    }

    /// This must be called several times a second, or the game takes the editor to be hung and goes on without it.
    fn poll(&mut self) -> Vec<News> {
        let news: Vec<News> = self.news.try_iter().flatten().collect();
        if !news.is_empty() || self.said_ready.elapsed() > HEARTBEAT {
            self.said_ready = Instant::now();
            let _ = self.requests.send(Request::Ready);
        }
        news
    }
}
