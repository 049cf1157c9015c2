//! Coin Run, from outside: recorded, replayed, checked and attached to.

mod attaching;
mod commands;
mod findings;
mod outside;
mod real_games;
mod support;
