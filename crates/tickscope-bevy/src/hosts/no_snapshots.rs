//! Takes the place of `snapshots` on the systems where a replay keeps none.

use crate::protocol::SnapshotRequest;

pub fn prepare() {}

pub fn unsaved<T>(work: impl FnOnce() -> T) -> T {
    work()
}

pub fn carry_out(_: &SnapshotRequest) -> bool {
    false
}
