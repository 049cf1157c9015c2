//! Types whose names or serde attributes could be mistaken for something else in a file.

use std::fmt::Debug;

use glam::Vec2;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tickscope::{Entity, EntityOptions, Game, Kinds, Scene};

use crate::support::Scratch;

trait State: Clone + Debug + PartialEq + Serialize + DeserializeOwned + Send + 'static {}

impl<T: Clone + Debug + PartialEq + Serialize + DeserializeOwned + Send + 'static> State for T {}

#[derive(Clone, Serialize, Deserialize)]
struct Holder<T> {
    held: Vec<T>,
}

impl<T: State> Entity for Holder<T> {}

#[track_caller]
fn survive_a_save<T: State>(values: &[T]) {
    let (scratch, kinds) = (Scratch::new(), Kinds::new().entity::<Holder<T>>("Holder"));
    let mut scene = Scene::new(&kinds);
    scene.add_entity("it", Holder { held: values.to_vec() }, &EntityOptions::new()).unwrap();
    Game::new(&scene).unwrap().save(scratch.path("s.ron")).unwrap();
    let loaded = Game::load(scratch.path("s.ron"), &kinds).unwrap();
    assert_eq!(loaded.single::<Holder<T>>().unwrap().held, values);
}

#[test]
fn a_games_own_names_are_not_mistaken_for_the_formats() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct EntityId(u32);

    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    enum Item {
        Weapon(u8),
        EntityId(u32),
        #[serde(rename = "null")]
        Null,
        Empty {},
        #[serde(rename_all = "kebab-case")]
        Potion {
            hit_points: u8,
        },
    }

    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Weapon(Item);

    survive_a_save(&[EntityId(3)]);
    survive_a_save(
        &[Item::Weapon(1), Item::EntityId(2), Item::Null, Item::Empty {}, Item::Potion { hit_points: 3 }].map(Weapon),
    );
}

#[test]
fn tagged_and_flattened_types_hold_vectors() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "order", content = "with")]
    enum Adjacent {
        Move { x: f32, y: f32 },
        Face(Vec2),
    }

    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "order")]
    enum Internal {
        Move { x: f32, y: f32 },
        Face { to: Vec2 },
    }

    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Flat {
        #[serde(flatten)]
        order: Internal,
    }

    survive_a_save(&[Adjacent::Move { x: 0.1, y: 2.0 }, Adjacent::Face(Vec2::X)]);
    survive_a_save(&[Internal::Move { x: 0.1, y: 2.0 }, Internal::Face { to: Vec2::X }].map(|order| Flat { order }));
}

#[test]
fn a_map_that_keeps_its_order_keeps_it_in_a_save() {
    /// Serializes as the indexmap crate's does.
    #[derive(Clone, Debug, PartialEq, Deserialize)]
    #[serde(from = "serde_json::Map<String, serde_json::Value>")]
    struct IndexMap(Vec<(String, serde_json::Value)>);

    impl From<serde_json::Map<String, serde_json::Value>> for IndexMap {
        fn from(map: serde_json::Map<String, serde_json::Value>) -> Self {
            Self(map.into_iter().collect())
        }
    }

    impl IntoIterator for IndexMap {
        type Item = (String, serde_json::Value);
        type IntoIter = std::vec::IntoIter<Self::Item>;

        fn into_iter(self) -> Self::IntoIter {
            self.0.into_iter()
        }
    }

    impl Serialize for IndexMap {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_map(self.clone())
        }
    }

    survive_a_save(&[IndexMap(vec![("z".into(), 1.into()), ("a".into(), 2.into())])]);
}
