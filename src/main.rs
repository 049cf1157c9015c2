//! The `tickscope` program as it is installed. It registers none of a game's Rust types (`Kinds`), so it runs only
//! scenes made of scripts and built-in types, or attaches to a running game. A game makes the same call with its own
//! types, to get the editor and the commands for those.

fn main() -> std::process::ExitCode {
    tickscope::main(tickscope::Kinds::new())
}
