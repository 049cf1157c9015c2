//! Takes the place of `snapshots` on the systems other than Windows, where a replay is copied by a fork or not at all.

use crate::protocol::SnapshotRequest;

pub fn prepare() {}

pub fn unsaved<T>(work: impl FnOnce() -> T) -> T {
    work()
}

pub fn carry_out(_: &SnapshotRequest) -> bool {
    false
}
