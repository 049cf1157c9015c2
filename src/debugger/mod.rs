//! The simulation thread: commands in, snapshots out. It knows no egui.
