//! What work costs: its time or, under Callgrind, its instructions, which are the same on any processor of a family.

use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::LazyLock;
use std::time::Instant;

use crate::Result;

const DUMPS_VARIABLE: &str = "TICKSCOPE_PEERS_DUMPS";

/// Where Callgrind writes its counts, if this process runs under it.
static DUMPS: LazyLock<Option<PathBuf>> = LazyLock::new(|| std::env::var_os(DUMPS_VARIABLE).map(PathBuf::from));

pub fn counts_instructions() -> bool {
    DUMPS.is_some()
}

/// Runs this program again, so that it counts the instructions of `rows`.
pub fn count_instructions(rows: &[String]) -> Result<ExitCode> {
    let dumps = tempfile::tempdir()?;
    let status = Command::new("valgrind")
        .args(["--quiet", "--tool=callgrind", "--zero-before=tickscope_peers::meter::counted"])
        .arg("--dump-after=tickscope_peers::meter::counted")
        .arg(format!("--callgrind-out-file={}", dumps.path().join("dump").display()))
        .arg(std::env::current_exe()?)
        .args(rows)
        .env(DUMPS_VARIABLE, dumps.path())
        .status()
        .map_err(|error| format!("cannot run `valgrind`: {error}"))?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Callgrind knows this function by its name.
#[inline(never)]
fn counted(work: &mut dyn FnMut() -> Result) -> Result {
    std::hint::black_box(work())
}

/// In nanoseconds or in instructions.
pub fn cost(mut work: impl FnMut() -> Result) -> Result<f64> {
    let began = Instant::now();
    counted(&mut work)?;
    let Some(dumps) = &*DUMPS else { return Ok(began.elapsed().as_secs_f64() * 1e9) };
    let mut files = std::fs::read_dir(dumps)?.filter_map(|file| Some(file.ok()?.path()));
    let dump = files.find(|path| path.extension().is_some()).ok_or("Callgrind wrote no count")?;
    let text = std::fs::read_to_string(&dump)?;
    std::fs::remove_file(dump)?;
    Ok(text.lines().find_map(|line| line.strip_prefix("totals: ")).ok_or("Callgrind wrote no total")?.parse()?)
}

pub fn format(cost: f64) -> String {
    if counts_instructions() {
        return format!("{cost:10.1} instructions");
    }
    let units = [(1e9, "s "), (1e6, "ms"), (1e3, "µs")];
    let (size, unit) = units.into_iter().find(|(size, _)| cost >= *size).unwrap_or((1.0, "ns"));
    format!("{:8.2} {unit}", cost / size)
}
