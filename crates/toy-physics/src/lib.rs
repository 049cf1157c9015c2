//! A physics plugin that does what real ones do: it steps bodies in a schedule of its own, blocks on a task, times itself
//! by the wall clock, and writes the transforms back late in the frame. It also has a fault, which is not the user's.

// tickscope-bevy knows a library by its absolute source paths, and Cargo gives relative ones to all of a workspace.
// Included in this way, the plugin has the paths that one from a registry would have.
include!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/plugin.rs"));
