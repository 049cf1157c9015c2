//! Addresses the parts of a `Value` (a game's state as an untyped tree) by dotted paths, such as `pos.x` or `items.3`,
//! and lists the differences between two values. Comparing the state before and after a piece of game code is how the
//! debugger learns which fields that wrote.
//!
//! `Some` and variant names are not steps of a path. The empty path is the value itself.

use std::fmt;

use smol_str::{ToSmolStr, format_smolstr};

use super::{Name, Value};

/// One step from a value to a part of it.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Field(Name),
    Index(usize),
}

impl From<&str> for Step {
    fn from(name: &str) -> Self {
        Self::Field(name.into())
    }
}

impl From<usize> for Step {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Field(name) => name.fmt(f),
            Self::Index(index) => index.fmt(f),
        }
    }
}

/// The steps of a dotted path.
pub fn steps(path: &str) -> impl Iterator<Item = Step> {
    path.split('.').filter(|step| !step.is_empty()).map(Step::from)
}

/// A part of a value that differs. A part that one side lacks is `Value::None` there.
#[derive(Clone, Debug, PartialEq)]
pub struct ValueChange {
    pub path: Name,
    pub from: Value,
    pub to: Value,
}

/// Appends the step `label` to `path`. Either may be empty.
pub fn join(path: &str, label: &str) -> Name {
    if path.is_empty() || label.is_empty() {
        return Name::new(if path.is_empty() { label } else { path });
    }
    format_smolstr!("{path}.{label}")
}

/// What is left of `path` after its leading steps `label`.
fn after<'a>(path: &'a str, label: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(label)?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('.') }
}

/// Whether the path `inner` is the path `outer`, or leads to something inside it.
pub fn covers(outer: &str, inner: &str) -> bool {
    outer.is_empty() || after(inner, outer).is_some()
}

impl Value {
    /// This value as a step of a path, when it is a map's key.
    pub fn label(&self) -> Name {
        match self {
            Self::Str(text) => text.clone(),
            other => other.to_smolstr(),
        }
    }

    /// The value inside any `Some`, and inside a variant's or a struct's name.
    pub fn contents(&self) -> &Self {
        match self {
            Self::Some(inner) => inner.contents(),
            Self::Variant(variant) | Self::Named(variant) => &variant.1,
            other => other,
        }
    }

    pub fn contents_mut(&mut self) -> &mut Self {
        match self {
            Self::Some(inner) => inner.contents_mut(),
            Self::Variant(variant) | Self::Named(variant) => &mut variant.1,
            other => other,
        }
    }

    /// The direct parts, each with its step in a path: a field name, a map key or an index.
    pub fn children(&self) -> impl ExactSizeIterator<Item = (Name, &Self)> {
        let contents = self.contents();
        let len = match contents {
            Self::List(items) | Self::Tuple(items) => items.len(),
            Self::Struct(fields) => fields.len(),
            Self::Map(entries) => entries.len(),
            _ => 0,
        };
        (0..len).map(move |index| match contents {
            Self::List(items) | Self::Tuple(items) => (index.to_smolstr(), &items[index]),
            Self::Struct(fields) => (fields[index].0.clone(), &fields[index].1),
            Self::Map(entries) => (entries[index].0.label(), &entries[index].1),
            other => (Name::default(), other),
        })
    }

    /// The index of the child that `path` starts with, and the rest of the path. Keys may hold dots themselves, so the
    /// longest match wins.
    fn first_step<'a>(&self, path: &'a str) -> Option<(usize, &'a str)> {
        if let Self::List(items) | Self::Tuple(items) = self.contents() {
            let (index, rest) = path.split_once('.').unwrap_or((path, ""));
            return index.parse().ok().filter(|index| *index < items.len()).map(|index| (index, rest));
        }
        let matches = self.children().enumerate().filter_map(|(index, (label, _))| Some((index, after(path, &label)?)));
        matches.min_by_key(|(_, rest)| rest.len())
    }

    /// The part at `index` among [`Self::children`].
    pub fn child(&self, index: usize) -> Option<&Self> {
        match self.contents() {
            Self::List(items) | Self::Tuple(items) => items.get(index),
            Self::Struct(fields) => Some(&fields.get(index)?.1),
            Self::Map(entries) => Some(&entries.get(index)?.1),
            _ => None,
        }
    }

    pub fn child_mut(&mut self, index: usize) -> Option<&mut Self> {
        match self.contents_mut() {
            Self::List(items) | Self::Tuple(items) => items.get_mut(index),
            Self::Struct(fields) => Some(&mut fields.get_mut(index)?.1),
            Self::Map(entries) => Some(&mut entries.get_mut(index)?.1),
            _ => None,
        }
    }

    /// The part at a dotted path.
    pub fn at(&self, path: &str) -> Option<&Self> {
        if path.is_empty() {
            return Some(self);
        }
        let (index, rest) = self.first_step(path)?;
        self.child(index)?.at(rest)
    }

    pub fn at_mut(&mut self, path: &str) -> Option<&mut Self> {
        if path.is_empty() {
            return Some(self);
        }
        let (index, rest) = self.first_step(path)?;
        self.child_mut(index)?.at_mut(rest)
    }

    /// Replaces the part at `path`, or adds it to the struct that would hold it. False if there is no such place.
    pub fn set(&mut self, path: &str, value: Self) -> bool {
        if let Some(part) = self.at_mut(path) {
            *part = value;
            return true;
        }
        let (parent, name) = path.rsplit_once('.').unwrap_or(("", path));
        let Some(Self::Struct(fields)) = self.at_mut(parent).map(Self::contents_mut) else { return false };
        fields.push((name.into(), value));
        true
    }

    /// A copy with `Blank` for the struct fields of these names, as [`to_value_without`](super::to_value_without) has.
    pub fn without(&self, skipped: &[Name]) -> Self {
        let part = |(name, part): &(Name, Self)| {
            (name.clone(), if skipped.contains(name) { Self::Blank } else { part.without(skipped) })
        };
        match self {
            Self::Struct(fields) if !skipped.is_empty() => Self::Struct(fields.iter().map(part).collect()),
            other => other.clone(),
        }
    }

    /// Calls `visit` with each part that has no parts of its own, and with its path, which starts with `path`.
    pub fn leaves<'a>(&'a self, path: &str, visit: &mut impl FnMut(&str, &'a Self)) {
        if self.children().len() == 0 {
            return visit(path, self);
        }
        for (label, child) in self.children() {
            child.leaves(&join(path, &label), visit);
        }
    }

    /// The smallest parts that differ. A list that changes length, or an enum that changes variant, is one change.
    pub fn diff(&self, to: &Self) -> Vec<ValueChange> {
        let mut changes = Vec::new();
        if self != to {
            self.diff_unequal(to, Name::default(), &mut changes);
        }
        changes
    }

    fn diff_unequal(&self, to: &Self, path: Name, changes: &mut Vec<ValueChange>) {
        let same_parts = match (self, to) {
            (Self::Some(a), Self::Some(b)) => return a.diff_unequal(b, path, changes),
            (Self::Variant(a), Self::Variant(b)) | (Self::Named(a), Self::Named(b)) if a.0 == b.0 => {
                return a.1.diff_unequal(&b.1, path, changes);
            }
            (Self::List(a), Self::List(b)) | (Self::Tuple(a), Self::Tuple(b)) if a.len() == b.len() => {
                for (index, (a, b)) in a.iter().zip(b).enumerate().filter(|(_, (a, b))| a != b) {
                    a.diff_unequal(b, join(&path, &index.to_smolstr()), changes);
                }
                return;
            }
            // A script adds a field by assigning to it, at the end.
            (Self::Struct(a), Self::Struct(b)) => a.len() <= b.len() && a.iter().zip(b).all(|(a, b)| a.0 == b.0),
            (Self::Map(a), Self::Map(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.0 == b.0),
            _ => false,
        };
        if !same_parts {
            return changes.push(ValueChange { path, from: self.clone(), to: to.clone() });
        }
        let mut before = self.children();
        for (label, new) in to.children() {
            let old = before.next().map_or(&Self::None, |(_, old)| old);
            if old != new {
                old.diff_unequal(new, join(&path, &label), changes);
            }
        }
    }
}
