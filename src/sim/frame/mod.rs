//! Runs a frame. Live play, tracing, stepping and replays all use this one implementation. It may use `world` and
//! everything that `world` may.

mod call;
mod passes;
mod task_loop;
