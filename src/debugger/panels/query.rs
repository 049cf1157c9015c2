//! Evaluates a query: what the user types as a watch, a plot, a filter or a breakpoint's condition. That is either a
//! field's address, such as `player.pos.x`, or an expression. `Patrol*.x` means that field of every entity of the type
//! `Patrol`. An address is looked up directly, and an expression is left to the game's engine.

use serde::{Deserialize, Serialize};

use crate::debugger::FieldAddress;
use crate::engine::{Evaluation, Simulation};
use crate::error::{Error, Result};
use crate::value::{EntityId, Name, Value};

/// The most entities that a watch or a plot such as `Patrol*.x` reads, since it does so in every frame. A breakpoint
/// reads them all.
const MOST_SAMPLED: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Query(pub Name);

impl From<&FieldAddress> for Query {
    fn from(field: &FieldAddress) -> Self {
        Self(field.to_string().into())
    }
}

impl Query {
    /// The text read as a field's address. This means nothing if it is an expression.
    pub fn field(&self) -> FieldAddress {
        FieldAddress::parse(&self.0)
    }

    /// Whether it may have a value for each of several entities.
    pub fn is_plural(&self) -> bool {
        self.0.contains("*.")
    }

    /// Evaluates the query as a plain address, if it is one. That needs no script engine, and works for names that Rhai
    /// could not parse.
    fn as_address(&self, world: &Simulation, most: usize) -> Option<Evaluation> {
        let field = FieldAddress::within(&self.0, world);
        let value_of = |id: EntityId| world.state(id)?.at(&field.path).cloned();
        let Some(stem) = field.owner.strip_suffix('*') else {
            return value_of(world.named(&field.owner)?).map(Evaluation::One);
        };
        let members = world.members(stem);
        let values: Option<Vec<Value>> = members.iter().take(most).map(|id| value_of(*id)).collect();
        Some(Evaluation::Each(values.filter(|values| !values.is_empty())?, members.len()))
    }

    /// Evaluates the query, for at most `most` entities, without changing the world. Bare names in it are fields of
    /// `subject`, if it has them.
    pub fn answer(&self, world: &mut Simulation, subject: Option<EntityId>, most: usize) -> Result<Evaluation> {
        let of_an_address = if subject.is_none() { self.as_address(world, most) } else { None };
        of_an_address.map_or_else(|| world.evaluate(&self.0, subject, most), Ok)
    }

    /// Evaluates each query. Consecutive fields of one owner share one read of its state.
    pub fn answer_all(queries: &[Self], world: &mut Simulation) -> Vec<Result<Evaluation>> {
        let mut last: Option<(Name, Option<Value>)> = None;
        let answer = |query: &Self| {
            let FieldAddress { owner, path } = FieldAddress::within(&query.0, world);
            last.take_if(|(cached, _)| *cached != owner);
            let (_, state) =
                last.get_or_insert_with(|| (owner.clone(), world.named(&owner).and_then(|id| world.state(id))));
            let known = state.as_ref().and_then(|state| state.at(&path)).cloned();
            known.map_or_else(|| query.answer(world, None, MOST_SAMPLED), |value| Ok(Evaluation::One(value)))
        };
        queries.iter().map(answer).collect()
    }

    /// Whether the query is true for any of the entities that it is about. A value that is not a boolean is an error.
    pub fn is_true(&self, world: &mut Simulation, subject: Option<EntityId>) -> Result<bool> {
        let answer = self.answer(world, subject, usize::MAX)?;
        match answer.values().iter().find(|value| !matches!(value, Value::Bool(_))) {
            Some(other) => Err(Error::input(format!("it gives `{}`, which is neither true nor false", other.brief()))),
            None => Ok(answer.values().contains(&Value::Bool(true))),
        }
    }
}
