//! Whatever the ron crate or `serde_json` brings back unchanged must also come back from a scene, a save and a recording;
//! and what the ron crate writes must be read as it reads it.

use std::collections::{BTreeMap, VecDeque};
use std::fmt::Debug;

use glam::Vec2;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tickscope::{Entity, EntityId, EntityOptions, Error, Game, Kinds, Scene};

use crate::support::{Dice, Scratch};

trait State: Clone + Debug + Serialize + DeserializeOwned + Send + 'static {}

impl<T: Clone + Debug + Serialize + DeserializeOwned + Send + 'static> State for T {}

macro_rules! states {
    ($($item:item)*) => { $(#[derive(Clone, Debug, Serialize, Deserialize)] $item)* };
}

states! {
    struct Holder<T> { held: T }
    #[serde(tag = "type")] enum Internal<T> { Of { inner: T }, Other }
    #[serde(tag = "t", content = "c")] enum Adjacent<T> { Of(T), Both(T, u8), Named { inner: T } }
    #[serde(untagged)] enum Untagged<T> { Of { inner: T } }
    struct Flat<T> { id: u8, #[serde(flatten)] rest: Holder<T> }

    #[derive(PartialEq, Eq, PartialOrd, Ord)] enum Weapon { None, Some(u8), Sword }
    enum Ai { Idle, Go(Spot), To { x: f32, y: f32 }, Two(u8, u8), Maybe(Option<u8>), Nil(()), Bare {}, #[serde(rename = "a-b")] Odd(u8) }
    #[serde(rename_all = "lowercase")] enum Low { None, Inf, True, Inff32 }
    enum Größe { Klein, Groß(u8) }
    #[derive(Default)] #[serde(default)] struct Spot { angle: f32, x: f32, y: f32 }
    struct Speed { #[serde(default, skip_serializing_if = "Option::is_none")] id: Option<u8>, x: f32, y: f32 }
    struct Mixed { speed: Speed, at: Vec2, weapon: Weapon, spare: Option<Weapon>, nothing: Empty }
    struct Body { x: f32, #[serde(skip_deserializing)] shown: f32, #[serde(alias = "hp")] health: u8 }
    #[serde(tag = "type")] struct Coin { value: u32 }
    #[serde(deny_unknown_fields, rename_all = "kebab-case")] struct Strict { hit_points: u8 }
    struct Hp(u32);
    struct Marker;
    struct Empty {}
    #[serde(transparent)] struct Clear { hp: Hp }
    #[serde(untagged)] enum Number { Whole(i64), Part(f32), Text(String) }
}

impl<T: State> Entity for Holder<T> {}

fn held<T: State>(game: Result<Game, Error>) -> String {
    game.map_or_else(|error| error.to_string(), |game| format!("{:?}", game.single::<Holder<T>>().unwrap().held))
}

fn parsed<T: State>(text: &str) -> String {
    let scene = format!(r#"(entities: [(name: "it", kind: "It", state: (held: {text}))])"#);
    held::<T>(Scene::parse(&scene, &Kinds::new().entity::<Holder<T>>("It")).and_then(|scene| Game::new(&scene)))
}

/// Adds what goes wrong to `faults`.
fn trip<T: State>(value: &T, faults: &mut Vec<String>) {
    let (wanted, scratch, kinds) = (format!("{value:?}"), Scratch::new(), Kinds::new().entity::<Holder<T>>("It"));
    let is_same = |other: Option<T>| other.is_some_and(|other| format!("{other:?}") == wanted);
    let named = ron::ser::PrettyConfig::new().struct_names(true).compact_ranges(true);
    let texts = [ron::to_string(value), ron::ser::to_string_pretty(value, named)].into_iter().flatten();
    let mut results: Vec<(String, String)> =
        texts.filter(|text| is_same(ron::from_str(text).ok())).map(|text| (parsed::<T>(&text), text)).collect();
    if !results.is_empty() || is_same(serde_json::to_string(value).and_then(|text| serde_json::from_str(&text)).ok()) {
        let mut scene = Scene::new(&kinds);
        scene.add_entity("it", Holder { held: value.clone() }, &EntityOptions::new()).unwrap();
        scene.save(scratch.path("scene")).unwrap();
        if let Ok(mut game) = Game::new(&scene) {
            game.record(scratch.path("recording"));
            game.save(scratch.path("save")).and_then(|()| game.save_recording()).unwrap();
        }
        results.extend(
            ["scene", "save", "recording"].map(|file| (held::<T>(Game::load(scratch.path(file), &kinds)), file.into())),
        );
    }
    let wrong = results.into_iter().filter(|(got, _)| *got != wanted);
    faults.extend(wrong.map(|(got, from)| format!("{wanted} came as {got} from {}", from.replace([' ', '\n'], ""))));
}

/// Alone, and inside each of the attributes that make serde read without types.
fn trips<T: State>(value: T, faults: &mut Vec<String>) {
    trip(&Internal::Of { inner: value.clone() }, faults);
    trip(&Untagged::Of { inner: value.clone() }, faults);
    trip(&Flat { id: 1, rest: Holder { held: value.clone() } }, faults);
    trip(
        &[Adjacent::Of(value.clone()), Adjacent::Both(value.clone(), 1), Adjacent::Named { inner: value.clone() }],
        faults,
    );
    trip(&Some(value), faults);
}

#[test]
fn structs_and_enums_come_back_under_every_attribute() {
    let (faults, mut dice) = (&mut Vec::new(), Dice(2));
    let ai = |dice: &mut Dice| {
        let spot = Spot { angle: 0.5, x: 1.0, y: 2.0 };
        let all = [
            Ai::Idle,
            Ai::Go(spot),
            Ai::To { x: 1.0, y: 0.1 },
            Ai::Two(1, 2),
            Ai::Maybe(None),
            Ai::Maybe(Some(1)),
            Ai::Nil(()),
            Ai::Bare {},
            Ai::Odd(1),
        ];
        all[dice.below(all.len())].clone()
    };
    let weapon = |dice: &mut Dice| [Weapon::None, Weapon::Some(1), Weapon::Sword][dice.below(3)].clone();
    for _ in 0..12 {
        let speed = Speed { id: (dice.below(2) == 0).then_some(1), x: 3.0, y: 4.0 };
        let (own, spare) = (weapon(&mut dice), (dice.below(3) > 0).then(|| weapon(&mut dice)));
        trips(Mixed { speed, at: Vec2::new(5.0, 6.0), weapon: own, spare, nothing: Empty {} }, faults);
        trips((0..3).map(|_| ai(&mut dice)).collect::<Vec<Ai>>(), faults);
    }
    trips((Body { x: 1.0, shown: 0.0, health: 2 }, Coin { value: 1 }, Strict { hit_points: 1 }), faults);
    trips((Hp(1), Clear { hp: Hp(2) }, Marker, Empty {}, (1_u8,), Some(())), faults);
    trips((Low::None, Low::Inf, Low::True, Low::Inff32, Größe::Klein, Größe::Groß(1)), faults);
    trips(vec![Number::Whole(1), Number::Part(0.1), Number::Part(2.0), Number::Text("a".into())], faults);
    assert!(faults.is_empty(), "{}", faults[..faults.len().min(9)].join("\n"));
}

#[test]
fn the_standard_types_come_back_under_every_attribute() {
    let faults = &mut Vec::new();
    trips(
        (BTreeMap::from([((1, 2), '\''), ((-1, 0), '"')]), BTreeMap::from([(Weapon::None, 1), (Weapon::Some(1), 2)])),
        faults,
    );
    trips(BTreeMap::from([(None, 1), (Some("None".to_owned()), 2)]), faults);
    trips(serde_json::json!({ "z": 1, "a": { "y": [null, {}], "b": 0.5 } }), faults);
    trips(
        (0..5, -1.5..=2.0, 3.., ..4, std::time::Duration::from_millis(1500), Ok::<u8, String>(1), VecDeque::from([1])),
        faults,
    );
    trips((u128::MAX, i128::MIN, (1_u128 << 64) + 1, u64::MAX, i64::MIN), faults);
    trips((std::ffi::CString::new(*b"a\"\xff").unwrap(), Some(None::<u8>), "a\r\nq\"#\u{feff}\\".to_owned()), faults);
    trips((f32::MAX, -0.0_f32, f64::INFINITY, f32::NEG_INFINITY, 1e-45_f32), faults);
    assert!(faults.is_empty(), "{}", faults[..faults.len().min(9)].join("\n"));
}

#[test]
fn every_spelling_that_ron_has_is_read_as_ron_reads_it() {
    #[track_caller]
    fn alike<T: State>(text: &str) {
        assert_eq!(parsed::<T>(text), format!("{:?}", ron::from_str::<T>(text).unwrap()));
    }
    states!(
        #[expect(non_camel_case_types)]
        enum Word {
            r#true,
            Größe,
            #[serde(rename = "e\u{301}")]
            Accent,
        }
    );
    alike::<(u8, u8, Option<Option<u8>>)>(r"(b'a', b'\xff', Some(None))");
    assert_eq!(parsed::<(u128, i128)>("(18446744073709551617u128, -0x10i128)"), "(18446744073709551617, -16)");
    alike::<(f32, f64, f32, f32)>("(inff32, -inff64, NaNf32, 1_0.5f32)");
    alike::<Vec<std::ffi::CString>>(r##"[b"a\n\x7f", br#"q"\"#]"##);
    alike::<Vec<Word>>("[r#true, Größe,\u{200e}e\u{301}]");
    alike::<(std::ops::Range<i8>, std::ops::RangeInclusive<f32>)>("(-1..5, 0.5..=1.5)");
}

#[test]
fn a_struct_written_by_hand_under_a_tag_keeps_its_values() {
    for spot in ["(x: 3.0, y: 4.0)", "Spot(x: 3.0, y: 4.0)", "Spot(y: 4, x: 3)"] {
        let read = parsed::<Internal<Spot>>(&format!(r#"(type: "Of", inner: {spot})"#));
        assert_eq!(read, "Of { inner: Spot { angle: 0.0, x: 3.0, y: 4.0 } }");
    }
}

/// As a hand-written type does: its visitor knows nothing but `visit_bytes`.
#[derive(Clone, Debug)]
struct Blob(Vec<u8>);

impl Serialize for Blob {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Blob {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Bytes;
        impl serde::de::Visitor<'_> for Bytes {
            type Value = Blob;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("bytes")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Blob, E> {
                Ok(Blob(bytes.into()))
            }
        }
        deserializer.deserialize_bytes(Bytes)
    }
}

#[test]
fn bytes_come_back_under_every_attribute() {
    states!(
        struct Chunk {
            packed: Blob,
            plain: Vec<u8>,
            spare: Vec<Blob>,
        }
    );
    let faults = &mut Vec::new();
    trips(Blob(vec![0, 34, 255]), faults);
    trips(Chunk { packed: Blob(vec![1; 3]), plain: vec![2], spare: vec![Blob(Vec::new()), Blob(vec![3])] }, faults);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert_eq!(parsed::<Blob>("[1, 2]"), "Blob([1, 2])");
    assert!(parsed::<Blob>("[1, 256]").contains("at most 255"));
}

#[test]
fn a_misspelt_field_is_refused_under_every_attribute() {
    states!(
        #[derive(Default)]
        #[serde(default)]
        struct Walk {
            speed: f32,
            #[serde(alias = "hp")]
            health: u8,
            #[serde(skip_serializing_if = "Option::is_none")]
            goal: Option<u8>,
        }
    );
    for (parse, text) in [
        (parsed::<Internal<Walk>> as fn(&str) -> String, r#"(type: "Of", inner: FIELDS)"#),
        (parsed::<Internal<Vec<Walk>>>, r#"(type: "Of", inner: [(hp: 1), WalkFIELDS])"#),
        (parsed::<Untagged<Walk>>, "(inner: FIELDS)"),
        (parsed::<Flat<Walk>>, "(id: 1, held: FIELDS)"),
        (parsed::<Adjacent<Walk>>, "(c: FIELDS, t: Of)"),
    ] {
        let read = parse(&text.replace("FIELDS", "(speed: 2.0, hp: 3, goal: None)"));
        assert!(read.contains("Walk { speed: 2.0, health: 3, goal: None }"), "{text}: {read}");
        let read = parse(&text.replace("FIELDS", "(hp: 3,\n sped: 2.0)"));
        assert_eq!(read.split_once(": ").map(|(place, _)| place), Some("scene:2:2"), "{text}: {read}");
        assert!(read.contains("unknown field `sped`; did you mean `speed`?"), "{text}: {read}");
    }
    assert!(parsed::<Internal<Walk>>(r#"(type: "Of", inner: Walk(hp: 3))"#).contains("health: 3"));
    assert!(parsed::<Internal<u8>>(r#"(type: "Other", inner: 1)"#).contains("unknown field `inner`"));
    assert!(parsed::<Flat<u8>>("(id: 1, held: 2, hold: 3)").contains("unknown field `hold`"));
}

#[test]
fn an_untagged_enum_tells_an_id_from_a_number() {
    states! {
        #[serde(untagged)] enum NumberFirst { Count(u64), Text(String), Entity(EntityId) }
        #[serde(untagged)] enum IdFirst { Entity(EntityId), Count(u64) }
    }
    let (id, both) = (EntityId::declared("it"), r#"[EntityId("it"), 5]"#);
    let wanted = format!("[Entity({id:?}), Count(5)]");
    assert_eq!([parsed::<Vec<NumberFirst>>(both), parsed::<Vec<IdFirst>>(both)], [wanted.clone(), wanted]);
    let faults = &mut Vec::new();
    trips(id, faults);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
