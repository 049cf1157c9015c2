//! The rows, by the names that select them.

mod check;
mod files;
mod lifecycle;
mod lookup;
mod overhead;
mod recorder;
mod script;
mod tasks;
mod update;

type Row = (&'static str, fn() -> crate::Result);

pub const ALL: [Row; 21] = [
    ("frame", update::one_kind),
    ("stock", update::stock),
    ("alternating", update::alternating),
    ("lookup", lookup::by_id),
    ("scan", lookup::scan),
    ("scan-vectorised", lookup::vectorised_scan),
    ("tasks", tasks::trivial),
    ("own-tasks", tasks::one_for_each_entity),
    ("idle", tasks::idle),
    ("kill", lifecycle::kill_half),
    ("churn", lifecycle::churn),
    ("allocation", overhead::allocation),
    ("history", overhead::history),
    ("recorder", recorder::large_states),
    ("check", check::crowd),
    ("check-long", check::long),
    ("check-reads", check::all_read_all),
    ("check-map", check::map),
    ("check-scripts", check::scripted),
    ("files", files::load_and_save),
    ("script", script::update),
];

/// How much more an item may cost at ten times the size, for the work to count as linear. Larger work falls out of
/// the caches, so this is above 1; quadratic work would give 10.
const LINEAR: f64 = 2.0;
