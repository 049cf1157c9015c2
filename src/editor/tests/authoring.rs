//! Naming, renaming, typing scripts, and keeping tuned values.

use super::*;

#[test]
fn a_new_script_and_a_new_entity_ask_for_a_name() {
    let mut window = Window::on("Scene()");
    window.click("Add an entity");
    window.click("New script…");
    window.type_in("Ship");
    window.tap(Key::Enter);
    assert!(window.shows("Script text") && window.x_of("ship") == 0.0);

    window.click("Add an entity");
    window.click_button("Ship");
    window.enter("Name", "ship");
    assert!(window.shows("ship is taken"));
    window.enter("Name", "scout");
    assert_eq!((window.x_of("scout"), window.snapshot().game.entities.living), (0.0, 2));

    window.write("Script text", "fn defaults() { #{ x: 5.0 } }");
    window.click("Apply script");
    assert_eq!(window.x_of("ship"), 5.0);
}

#[test]
fn f2_renames_an_entity_a_task_and_a_kind_and_points_out_scripts_with_the_old_name() {
    let mut window = Window::on(LAG);
    window.click("Task follow");
    window.tap(Key::F2);
    window.enter("Name", "track");
    window.click("Entity camera");
    window.tap(Key::F2);
    assert!(window.shows("camera is used in Follow:1"));
    window.enter("Name", "eye");
    assert!(window.has_said("still in 1 line") && window.script_text().contains(r#"get("camera")"#));
    window.click("Script text");
    window.tap(Key::F2);
    window.enter("Name", "Track");
    window.press(Modifiers::COMMAND, Key::S);
    let saved = window.file("scene.ron");
    assert!(saved.contains(r#"(name: "track", kind: "Track", sort: 8)], // too early"#), "{saved}");
    assert!(saved.contains(r#"(name: "eye", kind: "Camera""#), "{saved}");
    window.click("Entity eye");
    (0..3).for_each(|_| window.press(Modifiers::COMMAND, Key::Z));
    assert!(window.shows("Entity camera") && window.shows("Task follow"));
}

#[test]
fn the_script_editor_indents_completes_and_finds() {
    let mut window = Window::on(LAG);
    window.click("Script");
    window.write("Script text", "fn update(dt) {");
    window.tap(Key::Enter);
    window.type_in("this.sp");
    window.tap(Key::Tab);
    window.type_in(" = cla");
    assert!(window.shows("Complete clamp(value, least, most)"));
    window.tap(Key::Enter);
    window.type_in("this.x, 0.0, 1.0);");
    window.tap(Key::Enter);
    window.type_in("}");
    assert_eq!(window.script_text(), "fn update(dt) {\n    this.speed = clamp(this.x, 0.0, 1.0);\n}");

    window.press(Modifiers::COMMAND, Key::F);
    window.type_in("THIS");
    assert!(window.shows("1 of 2"));
    window.tap(Key::Enter);
    assert!(window.shows("2 of 2"));
}

#[test]
fn saving_offers_to_keep_tuned_values_once() {
    let mut window = Window::on(LAG);
    window.step_frames(1);
    window.enter("player.speed", "100");
    window.press(Modifiers::COMMAND, Key::S);
    window.click("Save without");
    window.press(Modifiers::COMMAND, Key::S);
    assert!(window.editor().dialog.is_none() && window.file("scene.ron") == LAG);
    window.enter("player.speed", "70");
    window.press(Modifiers::COMMAND, Key::S);
    window.click("Keep and save");
    assert_eq!(window.file("scene.ron"), LAG.replace("speed: 50.0", "speed: 70.0"));
}

#[test]
fn a_changed_script_keeps_its_quotes() {
    let scene = r###"Scene(scripts: {"A": r##"fn update(dt) { }"##}, entities: [(name: "a", kind: "A")])"###;
    let mut window = Window::on(scene);
    window.click("Script");
    window.write("Script text", "fn draw() { }");
    window.press(Modifiers::COMMAND, Key::S);
    assert_eq!(window.file("scene.ron"), scene.replace("update(dt)", "draw()"));
}
