//! `EntityId`, the handle by which game code, scripts and files refer to an entity. It serializes as a specially named
//! newtype, so that `Value` can tell an id from a plain number.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{hash_text, state};

/// The prefix of an id that is passed to serde as bytes. It is not UTF-8, so that a `String` does not accept it.
const MARK: &[u8] = b"\xffEntityId";

/// Refers to one entity for good. It can be kept in state and saved, and never comes to mean another entity.
///
/// The default id refers to nothing. In a scene, write `EntityId("player")` for an entity that the scene declares.
///
/// ```
/// # use serde::{Deserialize, Serialize};
/// # use tickscope::{Cx, Entity, EntityId};
/// #[derive(Clone, Serialize, Deserialize)]
/// struct Missile { target: EntityId }
///
/// impl Entity for Missile {
///     fn update(&mut self, cx: &mut Cx) {
///         if !cx.is_alive(self.target) {
///             cx.kill(cx.me());
///         }
///     }
/// }
/// ```
#[derive(Clone, Copy, Default)]
pub struct EntityId {
    /// The hash of the entity's lineage: the name that its scene gives it, or its spawner's with a number, such as
    /// `tower#3`. Unlike a slot number, that is the same in a replay with another update order.
    pub(crate) key: u64,
    /// Where the entity stood in the list when this id was made: a shortcut for lookups, and no part of the id.
    pub(crate) hint: u32,
}

impl EntityId {
    /// The name of the newtype that an id serializes as. It has a prefix because a game may have an `EntityId` of its
    /// own.
    pub(crate) const TAG: &str = "TickscopeEntityId";

    /// The id of the entity that a scene declares under this name, as `EntityId("player")` is in a file. With it, a
    /// scene made in code can refer to an entity that it adds later. For one that was spawned, use `find`.
    pub fn declared(name: &str) -> Self {
        Self::of(name)
    }

    /// Whether `word(…)` in a file is an entity id.
    pub(crate) fn is_keyword(word: &str) -> bool {
        word.eq_ignore_ascii_case("EntityId") || word.eq_ignore_ascii_case("entity_id")
    }

    pub(crate) fn from_key(key: u64) -> Self {
        Self { key, hint: 0 }
    }

    /// The form in which an id is given to serde when serde does not say what type it expects. As a number, an id could
    /// match a numeric variant of an `untagged` enum, and a number could match an id.
    pub(super) fn to_marked_bytes(self) -> Vec<u8> {
        [MARK, &self.key.to_le_bytes()].concat()
    }

    /// The id of the entity with this lineage, such as `player` or `tower#3`.
    pub(crate) fn of(lineage: &str) -> Self {
        Self::from_key(hash_text(lineage))
    }
}

impl PartialEq for EntityId {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Eq for EntityId {}

impl PartialOrd for EntityId {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// An arbitrary order that is the same in every run.
impl Ord for EntityId {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key.cmp(&other.key)
    }
}

impl Hash for EntityId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.key);
    }
}

impl fmt::Debug for EntityId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "EntityId({:#x})", self.key)
    }
}

impl Serialize for EntityId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_newtype_struct(Self::TAG, &self.key)
    }
}

impl<'de> Deserialize<'de> for EntityId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(Self::TAG, IdVisitor)
    }
}

/// Reads an id from its key, or from an entity's name.
struct IdVisitor;

impl<'de> de::Visitor<'de> for IdVisitor {
    type Value = EntityId;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an entity, as in `EntityId(\"player\")`")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, deserializer: D) -> Result<EntityId, D::Error> {
        // Inside an `untagged` enum or the like, a plain number must not be taken for an id.
        if state::keeps_ids_apart() {
            return deserializer.deserialize_bytes(MarkedIdVisitor);
        }
        deserializer.deserialize_u64(self)
    }

    fn visit_u64<E: de::Error>(self, key: u64) -> Result<EntityId, E> {
        Ok(EntityId::from_key(key))
    }

    fn visit_i64<E: de::Error>(self, key: i64) -> Result<EntityId, E> {
        Ok(EntityId::from_key(key as u64))
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<EntityId, E> {
        Ok(EntityId::of(name))
    }
}

/// Reads an id only from the bytes that `to_marked_bytes` makes.
struct MarkedIdVisitor;

impl de::Visitor<'_> for MarkedIdVisitor {
    type Value = EntityId;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        IdVisitor.expecting(f)
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<EntityId, E> {
        let key = bytes.strip_prefix(MARK).and_then(|key| key.try_into().ok());
        let key = key.ok_or_else(|| E::invalid_value(de::Unexpected::Bytes(bytes), &self))?;
        Ok(EntityId::from_key(u64::from_le_bytes(key)))
    }
}
