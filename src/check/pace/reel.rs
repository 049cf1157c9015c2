//! Every watched state of a run through time, to find the fields in which another run strays from it.

use super::paced_run::PacedRun;
use super::track::{FieldLevel, Leeway, Track};
use crate::check::replay::compare::{self, States};
use crate::check::replay::{ALIVE, Field, Replayer};
use crate::check::report::Replayed;
use crate::subject::{Actor, Flicks, TraceLevel};
use crate::value::Value;

#[derive(Default)]
pub struct Reel(pub Vec<(Flicks, Vec<(Actor, Value)>)>);

impl Reel {
    /// The start of a paced run, and the frames whose clock is `wanted`.
    pub fn of(replayer: &Replayer, paced_run: &PacedRun, wanted: impl Fn(Flicks) -> bool) -> Replayed<Self> {
        let mut reel = Self::default();
        paced_run.play(replayer, TraceLevel::Nothing, |run, _| {
            if reel.0.is_empty() || wanted(run.clock()) {
                reel.0.push((run.clock(), run.states()));
            }
        })?;
        Ok(reel)
    }

    pub fn states(&self, clock: Flicks) -> &(Flicks, Vec<(Actor, Value)>) {
        &self.0[self.0.partition_point(|(own, _)| *own <= clock).saturating_sub(1)]
    }

    pub fn track(&self, field: &Field) -> Track {
        Track(self.0.iter().map(|(clock, states)| (*clock, level(states, field))).collect())
    }

    /// Whether the field lies in a list that grows or shrinks, where an index does not keep to one item.
    fn shifts(&self, field: &Field, other: &States) -> bool {
        let lists =
            field.path.match_indices('.').map(|(end, _)| Field { path: field.path[..end].into(), ..field.clone() });
        lists.into_iter().any(|list| {
            let length = level(other, &list).filter(|level| level.number().is_some());
            length.is_some()
                && self.0.iter().any(|(_, states)| level(states, &list).is_some_and(|own| Some(own) != length))
        })
    }

    /// The fields that stray in `other`, with their gaps. Those without a leeway are passed over.
    pub fn strays(
        &self,
        (clock, other): &(Flicks, Vec<(Actor, Value)>),
        leeway: impl Fn(&Field) -> Option<Leeway>,
    ) -> Vec<(Field, f64)> {
        let (start, own) = (&self.0[0].1, &self.states(*clock).1);
        let is_in = |states: &States, actor: &Actor| compare::state_of(states, actor.id).is_some();
        // A newcomer is judged only by whether it lives, since it may be another than the one with its id here.
        let changed = compare::unequal_fields(own, other).filter(|change| is_in(start, &change.field.owner));
        let lone = own.iter().chain(other).filter(|(actor, _)| !is_in(own, actor) || !is_in(other, actor));
        let lives = lone.map(|(actor, _)| (Field { owner: actor.clone(), path: ALIVE.into() }, None));
        let apart = |change: &compare::StateDifference| Some((change.got.number()? - change.other.number()?).abs());
        let stray = |(field, apart): (Field, Option<f64>)| {
            let leeway = leeway(&field).filter(|leeway| apart.is_none_or(|apart| apart > leeway.amount))?;
            let gap = self.track(&field).stray((*clock, level(other, &field)), leeway)?;
            (!self.shifts(&field, other)).then_some((field, gap))
        };
        changed
            .map(|change| (apart(&change), change.field))
            .map(|(apart, field)| (field, apart))
            .chain(lives)
            .filter_map(stray)
            .collect()
    }
}

fn level(states: &States, field: &Field) -> Option<FieldLevel> {
    let state = compare::state_of(states, field.owner.id);
    if field.path == ALIVE { Some(FieldLevel::alive(state.is_some())) } else { FieldLevel::at(state, &field.path) }
}
