//! The inspector on the kind of state that a real game has.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::*;
use crate::sim::Entity;
use crate::value::{EntityId, from_value};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Mode {
    #[default]
    Idle,
    Chasing {
        speed: f32,
    },
    Stunned(u8),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Hero {
    pos: glam::Vec2,
    mode: Mode,
    shield: Option<f32>,
    seed: u64,
    bag: BTreeMap<String, (u8, bool)>,
    friend: EntityId,
    path: Vec<u32>,
}

impl Entity for Hero {}

fn window() -> Window {
    let path: Vec<u32> = (0..10_000).collect();
    let scene = format!(
        r#"Scene(entities: [
            (name: "hero", kind: "Hero", state: (bag: {{"key": (1, true)}}, friend: EntityId("pal"), path: {path:?})),
            (name: "pal", kind: "Hero"),
        ])"#
    );
    let mut window = Window::with_kinds(&scene, &Kinds::new().entity::<Hero>("Hero"));
    let editor = window.editor_mut();
    editor.tree = egui_tiles::Tree::new_tabs(editor.tree.id(), vec![crate::editor::model::Pane::Inspector]);
    window.step_frames(1);
    window
}

fn hero(window: &Window) -> Hero {
    from_value(window.field("")).unwrap()
}

#[test]
fn vectors_maps_tuples_and_large_integers_are_edited_exactly() {
    let mut window = window();
    window.enter("hero.pos", "[1, 2]");
    window.enter("hero.pos.y", "0,5");
    window.enter("hero.seed", "18446744073709551615");
    window.enter("hero.bag.key.0", "7.0");
    window.click("hero.bag.key.1");
    window.enter("hero.bag.key.0", "300");
    assert!(window.has_said("255"));
    let hero = hero(&window);
    assert_eq!((hero.pos, hero.seed, hero.bag["key"]), (glam::vec2(1.0, 0.5), u64::MAX, (7, false)));
}

#[test]
fn a_variant_is_chosen_with_its_data_and_an_option_is_switched() {
    let mut window = window();
    window.click("hero.mode");
    window.click("Stunned");
    assert_eq!(hero(&window).mode, Mode::Stunned(0));
    window.click("hero.mode");
    window.click("Chasing");
    window.enter("hero.mode.speed", "1/4");
    window.choose("Who changed hero.shield", "Give it a value");
    assert_eq!((hero(&window).mode, hero(&window).shield), (Mode::Chasing { speed: 0.25 }, Some(0.0)));
    window.enter("hero.shield", "None");
    assert_eq!(hero(&window).shield, None);
}

#[test]
fn a_long_list_shows_only_the_rows_in_sight_and_a_handle_is_a_link() {
    let mut window = window();
    window.click("Open hero.path");
    window.enter("hero.path.3", "99");
    window.choose("Who changed hero.path.0", "Remove this item");
    assert_eq!((&hero(&window).path[..3], hero(&window).path.len()), (&[1, 2, 99][..], 9999));
    assert!(!window.shows("hero.path.100"));
    window.click("→ pal");
    assert_eq!(window.inspected().actor.name, "pal");
}
