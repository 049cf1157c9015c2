//! The values of the moment that is shown: the selection's fields, the watches, and a stopped script's variables.

use std::collections::BTreeMap;

use super::filling_in::Variants;
use super::naming::in_brief;
use super::samples::Sampler;
use super::worker::{Urgency, Worker, WorkerSetup};
use crate::check::Progress;
use crate::debugger::run::session::Session;
use crate::debugger::{FieldAddress, Inspected, MOST_ENTITIES_TRACED_LIVE, NextLine, Query};
use crate::engine::{Evaluation, Simulation};
use crate::sim::Canvas;
use crate::value::{EntityId, Name, Value};
use crate::words;

/// How far back trails and the inspector's small plots go, and how far a question is followed while the game runs.
pub const RECENT_FRAMES: u64 = 120;

pub struct SelectionTracker {
    pub recent: Sampler,
    /// By revision, entity and frame.
    pub changed: Worker<(u64, EntityId, u64), Vec<Name>>,
    variants: Variants,
}

fn changed_paths(before: &Simulation, id: EntityId, state: &Value) -> Vec<Name> {
    before.state(id).map(|old| old.diff(state).into_iter().map(|change| change.path).collect()).unwrap_or_default()
}

impl SelectionTracker {
    pub fn new(workers: &WorkerSetup) -> Self {
        Self { recent: Sampler::new(workers), changed: Worker::new("changed", workers), variants: Variants::default() }
    }

    pub fn inspect(&mut self, session: &Session, selected: Option<&Name>, urgency: Urgency) -> Option<Inspected> {
        const MOST_TRACKED: usize = 16;
        self.changed.collect();
        let world = session.shown();
        let found = selected.and_then(|name| world.named(name)).and_then(|id| world.actor(id).zip(world.state(id)));
        let (mut names, mut paths) = (BTreeMap::new(), Vec::<Name>::new());
        let mut queries = Vec::new();
        if let Some((actor, state)) = &found {
            paths.extend(Canvas::position_paths(state).into_iter().flatten().map(Name::from));
            state.leaves("", &mut |path, leaf| match leaf.contents() {
                Value::Id(id) => names.extend(world.remembered(*id).map(|actor| (*id, actor))),
                leaf if paths.len() < MOST_TRACKED
                    && leaf.number().is_some()
                    && paths.iter().all(|own| own != path) =>
                {
                    paths.push(path.into());
                }
                _ => {}
            });
            queries.extend(paths.iter().map(|path| Query::from(&FieldAddress::new(&actor.name, path))));
        }
        let now = session.world.frame();
        self.recent.set_queries(&queries);
        self.recent.cover(&session.history, now.saturating_sub(RECENT_FRAMES).max(session.history.first())..=now);
        let recent = (0..).zip(paths).map(|(index, path)| (path, self.recent.values(index).collect())).collect();
        let (actor, state) = found?;
        let (entity, task) = (world.entity(actor.id), world.task(&actor.name).filter(|_| actor.is_task));
        let changed = self.changed(session, actor.id, &state, urgency);
        let variants = self.variants.of(world, &actor.kind, &state);
        Some(Inspected { actor, entity, task, state, names, recent, changed, variants })
    }

    /// While the game runs, those of a frame that has just passed will do.
    fn changed(&mut self, session: &Session, id: EntityId, state: &Value, urgency: Urgency) -> Vec<Name> {
        let (frame, is_running) = (session.world.frame(), urgency == Urgency::Patient);
        if session.inside.is_some() {
            return changed_paths(&session.world, id, state);
        }
        if frame <= session.history.first() || (is_running && session.world.entity_count() > MOST_ENTITIES_TRACED_LIVE)
        {
            return Vec::new();
        }
        let key = (session.revision, id, frame);
        self.changed.want(key, urgency, || {
            let (history, state) = (session.history.clone(), state.clone());
            move |_: &Progress| Ok(changed_paths(&history.world_at(frame - 1)?, id, &state))
        });
        self.changed
            .value_if(|own| *own == key || (is_running && own.1 == id))
            .map(|paths| paths.to_vec())
            .unwrap_or_default()
    }
}

fn in_words(answer: &Evaluation, world: &Simulation) -> String {
    let Evaluation::Each(values, count) = answer else {
        return answer.values().iter().map(|value| in_brief(value, world)).collect();
    };
    let asked = values.len();
    let among = if *count > asked { format!("the first {asked} of {count}") } else { count.to_string() };
    let trues = values.iter().filter(|value| **value == Value::Bool(true)).count();
    match answer.spread().map(|spread| spread.map(words::number)) {
        _ if values.is_empty() => "none is alive".into(),
        _ if matches!(values[0], Value::Bool(_)) => format!("true for {trues} of {among}"),
        Some([low, mean, high]) if *count > 4 => format!("{low} to {high}, mean {mean}, over {among}"),
        _ => in_brief(&Value::List(values.clone()), world),
    }
}

pub fn watches(session: &mut Session, queries: &[Query]) -> Vec<(Query, Result<String, String>)> {
    let answers = Query::answer_all(queries, session.shown_mut());
    let worded = answers
        .into_iter()
        .map(|answer| answer.map(|answer| in_words(&answer, session.shown())).map_err(|error| error.message().into()));
    queries.iter().cloned().zip(worded).collect()
}

pub fn next_line(session: &Session) -> Option<NextLine> {
    let (walk, world) = (session.inside.as_ref()?.walk.as_ref()?, session.shown());
    let passage = walk.latest?;
    let state = world.state(passage.who).unwrap_or_default();
    let variables = walk.locals.iter().flatten().map(|(name, value)| (name.to_string(), value));
    let all = variables.chain(state.children().map(|(name, value)| (format!("this.{name}"), value)));
    Some(NextLine {
        spot: world.code_line(passage.line)?,
        who: world.remembered(passage.who).or_else(|| world.actor(passage.who))?.title(),
        locals: all.map(|(name, value)| (name, in_brief(value, world))).collect(),
    })
}
