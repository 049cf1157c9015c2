//! `Mismatch`, the serde error for converting between a `Value` tree and a Rust type, as when a scene file has `speed:
//! "fast"` for an `f32`. It says why the value does not fit and holds the path to the faulty part, which the scene
//! loader turns into a line and column.

use std::fmt;

use serde::{de, ser};

use super::{Name, Step};
use crate::words;

/// Why a value does not fit a type, and where in the value.
#[derive(Clone, Debug, Default)]
pub struct Mismatch {
    pub message: String,
    /// The steps from the root of the value to the faulty part.
    pub path: Vec<Step>,
    /// Whether the fault is in the last field's name and not in its value. The error then points at the name, and gets
    /// no prefix that names the field, since the message does so.
    pub points_at_the_name: bool,
    /// The name of a required field that the value lacks.
    pub missing: Option<&'static str>,
    /// The name of a field that the type does not read.
    pub unknown: Option<Name>,
    /// The valid names, when the fault is an unknown variant.
    pub variants: &'static [&'static str],
}

impl Mismatch {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    /// Puts `step` at the front of the path, as the error passes up to the value that holds the faulty one.
    pub fn under(mut self, step: impl Into<Step>) -> Self {
        self.path.insert(0, step.into());
        self
    }

    pub fn dotted_path(&self) -> String {
        self.path.iter().map(Step::to_string).collect::<Vec<_>>().join(".")
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let field = self.path.iter().rev().find(|step| matches!(step, Step::Field(_)));
        match field {
            Some(field) if !self.points_at_the_name => write!(f, "in `{field}`: {}", self.message),
            _ => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Mismatch {}

impl From<Mismatch> for crate::Error {
    fn from(mismatch: Mismatch) -> Self {
        Self::input(mismatch.to_string())
    }
}

impl ser::Error for Mismatch {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(message.to_string())
    }
}

impl de::Error for Mismatch {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(message.to_string())
    }

    fn missing_field(field: &'static str) -> Self {
        Self { missing: Some(field), ..Self::new(format!("the field `{field}` is missing")) }
    }

    fn unknown_field(field: &str, expected: &'static [&'static str]) -> Self {
        Self {
            points_at_the_name: true,
            unknown: Some(field.into()),
            ..Self::new(words::unknown("field", field, expected.iter().copied()))
        }
    }

    fn unknown_variant(variant: &str, expected: &'static [&'static str]) -> Self {
        Self { variants: expected, ..Self::new(words::unknown("name", variant, expected.iter().copied())) }
    }
}
