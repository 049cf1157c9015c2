//! Callers that are no editor of this release, and sockets that are no living game's.

use std::io::{Read, Write};

use super::super::wire::{self, MOST_TO_A_GAME, Request};
use super::*;
use crate::value::mix;

impl Pair {
    /// All that the game says to `bytes`, while it runs on.
    fn answer_to(&mut self, bytes: Vec<u8>) -> String {
        let socket = self.socket();
        let caller = std::thread::spawn(move || {
            let (mut stream, mut answer) = (sockets::dial(&socket).unwrap(), Vec::new());
            let _ = stream.write_all(&bytes);
            let _ = stream.read_to_end(&mut answer);
            String::from_utf8_lossy(&answer).into_owned()
        });
        self.until(|_| caller.is_finished());
        caller.join().unwrap()
    }
}

fn greeted(body: &[u8]) -> Vec<u8> {
    [b"tickscope attach 0004\n", &(body.len() as u32).to_le_bytes()[..], body].concat()
}

#[test]
fn another_version_nonsense_and_too_much_are_refused_in_words() {
    let mut pair = Pair::listening(game());
    let mut attached = b"tickscope attach 0004\n".to_vec();
    wire::write(&mut attached, &Request::Attach, MOST_TO_A_GAME).unwrap();
    for (bytes, words) in [
        (b"tickscope attach 0009\n".to_vec(), "speaks version 9 of the protocol"),
        (b"GET / HTTP/1.1\r\nHost: x\r\n\r\n".to_vec(), "not the greeting"),
        (greeted(&[0xff; 9]), "makes no sense"),
        (greeted(&vec![0x81; 100_000]), "makes no sense"),
        ([&attached[..], &[0xff; 4]].concat(), "past the limit of 16 MB"),
    ] {
        let answer = pair.answer_to(bytes);
        assert!(answer.contains(words), "{answer}");
    }
    for seed in 0..30 {
        let noise: Vec<u8> = (0..40).map(|nth| mix(seed, nth) as u8).collect();
        assert!(pair.answer_to(greeted(&noise)).contains("makes no sense"));
    }
    pair.attach().unwrap();
    assert!(pair.attach().unwrap_err().to_string().contains("another editor is attached"));
    assert_eq!(pair.runner().x, pair.game.frame() as f32);
}

#[test]
fn a_value_that_is_nested_without_end_is_refused() {
    let endless = b"\xa1\x64Some".repeat(100_000);
    let bytes = [&(endless.len() as u32).to_le_bytes()[..], &endless].concat();
    assert!(crate::threads::on_large_stack(|| wire::read::<Value>(&bytes[..], MOST_TO_A_GAME)).is_err());
}

#[cfg(unix)]
#[test]
fn a_dead_games_socket_is_cleared_away_and_a_folder_that_others_can_write_is_refused() {
    use std::os::unix::fs::PermissionsExt;
    let pair = Pair::listening(game());
    let (dead, notes) = (pair.folder.path().join("game-1-1.sock"), pair.folder.path().join("notes.sock"));
    drop(std::os::unix::net::UnixListener::bind(&dead).unwrap());
    std::fs::write(&notes, "not a socket").unwrap();
    // Another test's child process may hold the socket for a moment.
    while dead.exists() {
        list(pair.folder.path(), None).unwrap();
    }
    assert!(list(pair.folder.path(), None).unwrap().len() == 1 && notes.exists());
    assert!(list(pair.folder.path(), Some("another")).unwrap().is_empty());

    std::fs::set_permissions(pair.folder.path(), std::fs::Permissions::from_mode(0o777)).unwrap();
    assert!(game().listen_in(pair.folder.path()).unwrap_err().to_string().contains("another user can write there"));
}

#[cfg(unix)]
#[test]
fn other_programs_files_and_sockets_are_left_alone() {
    use std::os::unix::net::UnixListener;
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    drop(UnixListener::bind(path("database.sock")).unwrap());
    let _living = UnixListener::bind(path("game-server-1.sock")).unwrap();
    std::os::unix::fs::symlink("database.sock", path("game-2-1.sock")).unwrap();
    // These take more names than all the tests of this process use.
    let own_names = (1..200).map(|count| format!("game-{}-{count}.{}", std::process::id(), ["sock", "new"][count % 2]));
    let empty: Vec<String> = own_names.chain(["empty.sock".into(), "game-1-1.sock".into()]).collect();
    for name in &empty {
        std::fs::write(path(name), "").unwrap();
    }

    let (_listener, socket) = sockets::bind(folder.path()).unwrap();
    assert_eq!(sockets::living(folder.path()).unwrap(), [socket]);
    assert!(empty.iter().all(|name| path(name).is_file()));
    assert!(["database.sock", "game-server-1.sock", "game-2-1.sock"].iter().all(|name| path(name).exists()));
}
