//! Draws what surrounds the panels: the menus, the transport bar (run, pause and step), the dock, dialogs and banners.
//! Like a panel, each of them asks for changes with actions. It may use `panels`, `model` and `ui`.

pub mod banners;
pub mod dialogs;
pub mod dock;
mod drop_target;
mod file_browser;
pub mod menus;
pub mod transport;
