//! The frame: the one implementation that plain runs, traces, stepping and replays all use. It may touch `world` and
//! all that `world` may.

mod call;
mod lanes;
mod passes;
