//! Imports point one way between folders.

use std::path::{Path, PathBuf};

use crate::support::{project, read};

/// Each folder's modules in order. One may use those before it.
const LAYERS: [(&str, &str); 4] = [
    ("check", "report replay survey statements wording determinism not_finite order pace hints rules"),
    (
        "",
        "limits words windows error files guard memory stack threads value file_type subject outside check sim script stock scene engine explore debugger attach cli own_loop game watch editor program engine_api",
    ),
    ("sim", "time spec cursor entities observe tasks world api frame save host"),
    ("editor", "ui model panels chrome app"),
];

fn sources(path: &Path) -> Vec<PathBuf> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => Some(path.with_extension("rs")).filter(|file| file.is_file()).into_iter().collect(),
    }
}

/// The paths from the crate's root that `text` names, as the module `module` would resolve them.
fn paths_named(text: &str, module: &[&str]) -> Vec<String> {
    let code = text.split("\nmod tests {").next().unwrap();
    let lines = code.lines().filter(|line| !line.trim_start().starts_with("//"));
    let words = lines.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c)));
    let resolve = |word: &str| {
        let rest = word.trim_start_matches("super::");
        let ups = (word.len() - rest.len()) / "super::".len();
        let relative = (ups > 0).then(|| [&module[..module.len() - ups], &[rest]].concat().join("::"));
        relative.or(word.strip_prefix("crate::").map(str::to_owned))
    };
    words.filter_map(resolve).collect()
}

#[test]
fn no_folder_uses_a_later_one() {
    let root = project("src");
    for (parent, layers) in LAYERS {
        let layers: Vec<&str> = layers.split(' ').collect();
        for entry in std::fs::read_dir(root.join(parent)).unwrap().flatten().filter(|entry| entry.path().is_dir()) {
            let name = entry.file_name().into_string().unwrap();
            assert!(name == "tests" || layers.contains(&&*name), "{:?} has no place in LAYERS", entry.path());
        }
        for (rank, layer) in layers.iter().enumerate() {
            let files = sources(&root.join(parent).join(layer));
            assert!(!files.is_empty(), "there is no module {parent}/{layer}");
            for file in files.iter().filter(|file| !file.iter().any(|part| part == "tests" || part == "tests.rs")) {
                let relative = file.strip_prefix(&root).unwrap().with_extension("");
                let module: Vec<&str> =
                    relative.iter().map(|part| part.to_str().unwrap()).filter(|part| *part != "mod").collect();
                for path in paths_named(&read(file), &module) {
                    let used =
                        path.strip_prefix(parent).and_then(|rest| rest.trim_start_matches(':').split(':').next());
                    assert!(used.is_none_or(|used| !layers[rank + 1..].contains(&used)), "{file:?} uses {path}");
                }
            }
        }
    }
}

#[test]
fn relative_and_absolute_imports_are_both_seen() {
    let text = "use super::super::frame::call;\n// crate::cli\nfn f() { crate::editor::run(); }";
    assert_eq!(paths_named(text, &["sim", "time", "input"]), ["sim::frame::call", "editor::run"]);
}

#[test]
fn what_serves_every_engine_does_not_know_our_own_loop() {
    for folder in ["check", "engine", "explore", "debugger", "attach", "cli"] {
        for file in sources(&project("src").join(folder)) {
            let is_a_test = file.iter().any(|part| part == "tests" || part == "tests.rs");
            let text = read(&file);
            let code =
                text.split("\nmod tests {").next().unwrap().lines().filter(|line| !line.trim_start().starts_with("//"));
            let mut words = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric()));
            assert!(is_a_test || !words.any(|word| ["World", "Catalog", "Frozen", "Cx"].contains(&word)), "{file:?}");
        }
    }
}
