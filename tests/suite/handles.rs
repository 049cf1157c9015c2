//! Handles in scenes: by name, checked, and in both directions.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tickscope::{Cx, Entity, EntityId, EntityOptions, Error, Game, Kinds, Scene};

use crate::support::{Scratch, read};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Link {
    to: Option<EntityId>,
    threat: BTreeMap<EntityId, Vec<EntityId>>,
    label: String,
    x: f32,
}

impl Entity for Link {
    fn update(&mut self, cx: &mut Cx) {
        self.x = cx.axis("stick");
    }
}

fn kinds() -> Kinds {
    Kinds::new().entity::<Link>("Link")
}

fn parse(kind: &str, state: &str) -> Result<Scene, Error> {
    let others = "(name: player, kind: Script), (name: moth, kind: Script, count: 3)";
    let text = format!("(scripts: {{Script: ''}}, entities: [{others}, (name: it, kind: {kind}, state:\n({state}))])");
    Scene::parse(&text, &kinds())
}

#[test]
fn a_handle_may_be_spelt_in_any_ordinary_way() {
    for to in [r#"EntityId("player")"#, "EntityId(player)", "Some(EntityID('player'))", r#""player""#, "player"] {
        let game = Game::new(&parse("Link", &format!("to: {to}, label: nobody")).unwrap()).unwrap();
        assert_eq!(game.single::<Link>().unwrap().to, game.find("player"), "{to}");
    }
    parse("Script", r#"to: [EntityId("moth#3"), EntityId(0x12), "nobody"]"#).unwrap();
}

#[test]
fn a_name_that_the_scene_does_not_declare_is_refused() {
    let typo = "unknown entity `playr`; did you mean `player`?";
    for (kind, state, column, cause) in [
        ("Script", r#"to: EntityId("playr")"#, 15, typo),
        ("Script", "a: [(b: Some(EntityId(playr)))]", 24, typo),
        ("Link", r#"to: EntityId("playr")"#, 15, typo),
        ("Link", r#"to: "playr""#, 6, typo),
        ("Link", r#"threat: {EntityId("playr"): []}"#, 20, typo),
        ("Link", "threat: {playr: []}", 11, typo),
        ("Link", "threat: {player: [playr]}", 20, typo),
        ("Link", "to: moth", 6, "`moth` is no entity; the copies are `moth#1` to `moth#3`"),
        ("Link", "to: 'moth#4'", 6, "`moth#4` is no entity; the copies are `moth#1` to `moth#3`"),
        ("Link", "to: 1.5", 6, "in `to`: expected an entity, as in `EntityId(\"player\")`, found `1.5`"),
    ] {
        assert_eq!(parse(kind, state).unwrap_err().to_string(), format!("scene:2:{column}: {cause}"));
    }
}

#[test]
fn entities_made_in_code_refer_to_each_other_and_are_saved_by_name() {
    let (scratch, mut scene, options) = (Scratch::new(), Scene::new(&kinds()), EntityOptions::new());
    let link = |to| Link { to: Some(to), ..Link::default() };
    let hero = scene.add_entity("hero", link(EntityId::declared("pet")), &options).unwrap();
    let pet = scene.add_entity("pet", link(hero), &options).unwrap();
    scene.save(scratch.path("scene.ron")).unwrap();
    assert!(read(&scratch.path("scene.ron")).contains(r#"to: EntityId("pet")"#));

    let mut game = Game::load(scratch.path("scene.ron"), &kinds()).unwrap();
    game.kill(pet).unwrap();
    game.step(0.01).unwrap();
    game.save(scratch.path("save.ron")).unwrap();
    let resumed = Game::load(scratch.path("save.ron"), &kinds()).unwrap();
    assert_eq!((resumed.get::<Link>(hero).unwrap().to, resumed.find("pet")), (Some(pet), None));
}

#[test]
fn a_scene_made_in_code_plays_its_axes() {
    let mut scene = parse("Link", "").unwrap();
    scene.move_axis("stick", 0.02, 0.5).unwrap();
    assert!(scene.move_axis("stick", 0.0, f32::NAN).is_err() && scene.hold("fire", 2.0, 1.0).is_err());
    let mut game = Game::new(&scene).unwrap();
    let seen = [(); 2].map(|()| game.step(0.01).map(|()| game.single::<Link>().unwrap().x).unwrap());
    assert_eq!(seen, [0.0, 0.5]);
}
