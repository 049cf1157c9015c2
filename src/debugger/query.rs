//! What is typed as a watch, a plot, a filter or a condition: a field's address, or an expression.

use serde::{Deserialize, Serialize};

use super::Field;
use crate::error::{Error, Result};
use crate::sim::World;
use crate::value::{EntityId, Name, Value};

/// Of those that `Patrol*` stands for, so many are asked. That may be in every frame.
pub const MOST_ASKED: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Query(pub Name);

pub enum Answer {
    One(Value),
    /// For the first [`MOST_ASKED`], of so many.
    Each(Vec<Value>, usize),
}

impl Answer {
    pub fn values(&self) -> &[Value] {
        match self {
            Self::One(value) => std::slice::from_ref(value),
            Self::Each(values, _) => values,
        }
    }

    /// The lowest, the mean and the highest of its numbers. True counts as 1.
    pub fn spread(&self) -> Option<[f64; 3]> {
        let number = |value: &Value| if let Value::Bool(on) = value { Some(f64::from(*on)) } else { value.number() };
        let numbers = || self.values().iter().filter_map(number);
        let mean = numbers().sum::<f64>() / numbers().count() as f64;
        Some([numbers().reduce(f64::min)?, mean, numbers().reduce(f64::max)?])
    }
}

impl From<&Field> for Query {
    fn from(field: &Field) -> Self {
        Self(field.to_string().into())
    }
}

impl Query {
    /// What it is if it is no more than an address.
    pub fn field(&self) -> Field {
        Field::parse(&self.0)
    }

    /// Whether it may have a value for each of several entities.
    pub fn is_plural(&self) -> bool {
        self.0.contains("*.")
    }

    /// An address needs no script, and its owner may have a name that Rhai could not read.
    fn as_address(&self, world: &World) -> Option<Answer> {
        let field = self.field();
        let of = |id: EntityId| world.state(id)?.at(&field.path).cloned();
        let Some(stem) = field.owner.strip_suffix('*') else { return of(world.named(&field.owner)?).map(Answer::One) };
        let members = world.members(stem);
        let values: Option<Vec<Value>> = members.iter().take(MOST_ASKED).map(|id| of(*id)).collect();
        Some(Answer::Each(values.filter(|values| !values.is_empty())?, members.len()))
    }

    /// Bare names in it are fields of `subject`, where that has them. The world is not changed.
    pub(super) fn answer(&self, world: &mut World, subject: Option<EntityId>) -> Result<Answer> {
        subject.is_none().then(|| self.as_address(world)).flatten().map_or_else(|| self.work_out(world, subject), Ok)
    }

    /// Several fields of one owner take one look at its state.
    pub(super) fn answer_all(queries: &[Self], world: &mut World) -> Vec<Result<Answer>> {
        let mut last: Option<(Name, Option<Value>)> = None;
        let answer = |query: &Self| {
            let Field { owner, path } = query.field();
            last.take_if(|(own, _)| *own != owner);
            let (_, state) =
                last.get_or_insert_with(|| (owner.clone(), world.named(&owner).and_then(|id| world.state(id))));
            let known = state.as_ref().and_then(|state| state.at(&path)).cloned();
            known.map_or_else(|| query.answer(world, None), |value| Ok(Answer::One(value)))
        };
        queries.iter().map(answer).collect()
    }

    /// Whether it is true, for any of those that it is about.
    pub(super) fn is_true(&self, world: &mut World, subject: Option<EntityId>) -> Result<bool> {
        let answer = self.answer(world, subject)?;
        match answer.values().iter().find(|value| !matches!(value, Value::Bool(_))) {
            Some(other) => Err(Error::input(format!("it gives `{}`, which is neither true nor false", other.brief()))),
            None => Ok(answer.values().contains(&Value::Bool(true))),
        }
    }

    /// Why it could never be answered, if its text is at fault.
    pub fn check(&self) -> Result<()> {
        crate::scene::Rule { name: Name::default(), holds: self.0.clone() }.compile(&crate::sim::Catalog::default())
    }

    #[cfg(feature = "script")]
    fn work_out(&self, world: &mut World, subject: Option<EntityId>) -> Result<Answer> {
        let expression = crate::script::Expression::compile(&self.0, &world.catalog().helpers)?;
        let Some(members) = expression.members(world) else {
            return expression.value(world, subject.unwrap_or_default()).map(Answer::One);
        };
        // With a subject among them, the question is about that one.
        if let Some(subject) = subject.filter(|subject| members.contains(subject)) {
            return expression.value(world, subject).map(Answer::One);
        }
        let values = members.iter().take(MOST_ASKED).map(|id| expression.value(world, *id));
        Ok(Answer::Each(values.collect::<Result<_>>()?, members.len()))
    }

    #[cfg(not(feature = "script"))]
    fn work_out(&self, _: &mut World, _: Option<EntityId>) -> Result<Answer> {
        Err(Error::input(format!("there is no field `{}`, and expressions need the `script` feature", self.0)))
    }
}
