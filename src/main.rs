//! The stock `tickscope` program, which knows scripts and the stock kinds.

fn main() -> std::process::ExitCode {
    tickscope::main(tickscope::Kinds::new())
}
