//! Reads the values that the editor shows for the point on the timeline that the user is at: the selected entity's
//! fields with their recent history, the watch expressions, and the variables of a script that is stopped at a line. It
//! runs for every snapshot that the editor is sent, so whatever takes a replay is left to worker threads.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::defaults::Variants;
use super::handles::in_brief;
use super::samples::Sampler;
use super::worker::{Urgency, Worker};
use crate::check::Progress;
use crate::debugger::run::session::Session;
use crate::debugger::{FieldAddress, Inspected, MOST_ENTITIES_TRACED_LIVE, NextLine, Query};
use crate::engine::{Evaluation, Simulation};
use crate::sim::Canvas;
use crate::value::{EntityId, Name, Value};
use crate::words;

/// How many frames the trails and the inspector's small plots cover. "Who changed" also looks back only this far while
/// the game runs.
pub const RECENT_FRAMES: u64 = 120;

/// Keeps what the inspector needs from one snapshot to the next.
#[derive(Default)]
pub struct SelectionTracker {
    /// The recent values of the selection's numeric fields.
    pub recent: Sampler,
    /// Finds the paths that changed in a frame. Its key is the session's revision, the entity and the frame.
    pub changed: Worker<(u64, EntityId, u64), Vec<Name>>,
    variants: Variants,
}

fn changed_paths(before: &Simulation, id: EntityId, state: &Value) -> Vec<Name> {
    before.state(id).map(|old| old.diff(state).into_iter().map(|change| change.path).collect()).unwrap_or_default()
}

/// The entities that `value` refers to, also as the keys of a map.
fn handles_in(value: &Value) -> Vec<EntityId> {
    match value.contents() {
        Value::Id(id) => vec![*id],
        Value::Map(entries) => entries.iter().flat_map(|(key, item)| [key, item]).flat_map(handles_in).collect(),
        _ => value.children().flat_map(|(_, part)| handles_in(part)).collect(),
    }
}

impl SelectionTracker {
    /// Gathers all that the inspector shows of `selected`, or `None` if nothing has that name at this moment.
    pub fn inspect(&mut self, session: &Session, selected: Option<&Name>, urgency: Urgency) -> Option<Inspected> {
        const MOST_TRACKED: usize = 16;
        self.changed.collect();
        let world = session.shown();
        let found = selected.and_then(|name| world.named(name)).and_then(|id| world.actor(id).zip(world.state(id)));
        let mut names = BTreeMap::new();
        let mut paths = Vec::<Name>::new();
        let mut queries = Vec::new();
        if let Some((actor, state)) = &found {
            // The position is tracked first, since the viewport draws the selection's trail from it.
            paths.extend(Canvas::position_paths(state).into_iter().flatten().map(Name::from));
            state.leaves("", &mut |path, leaf| {
                if paths.len() < MOST_TRACKED && leaf.number().is_some() && paths.iter().all(|known| known != path) {
                    paths.push(path.into());
                }
            });
            names.extend(handles_in(state).into_iter().filter_map(|id| Some((id, world.remembered(id)?))));
            queries.extend(paths.iter().map(|path| Query::from(&FieldAddress::new(&actor.name, path))));
        }
        let now = session.world.frame();
        self.recent.set_queries(&queries);
        let first = now.saturating_sub(RECENT_FRAMES).max(session.history.first());
        self.recent.cover(session, &session.history, first..=now);
        let recent = (0..).zip(paths).map(|(index, path)| (path, self.recent.values(index).collect())).collect();
        let (actor, state) = found?;
        let entity = world.entity(actor.id);
        let task = world.task(&actor.name).filter(|_| actor.is_task);
        let changed = self.changed(session, actor.id, &state, urgency);
        let variants = self.variants.of(world, &actor.kind, &state);
        let descendants = world.relations().map(|all| super::tree::descendants(&all, actor.id)).unwrap_or_default();
        Some(Inspected { actor, entity, task, state, names, descendants, recent, changed, variants })
    }

    /// The paths of `id`'s state that changed in the frame shown. While the game runs, a slightly older answer will do.
    fn changed(&mut self, session: &Session, id: EntityId, state: &Value, urgency: Urgency) -> Vec<Name> {
        let frame = session.world.frame();
        let is_running = urgency == Urgency::Patient;
        // While a frame is stepped through, `session.world` is still at its start, so no replay is needed.
        if session.inside.is_some() {
            return changed_paths(&session.world, id, state);
        }
        if frame <= session.history.first() || (is_running && session.world.entity_count() > MOST_ENTITIES_TRACED_LIVE)
        {
            return Vec::new();
        }
        let key = (session.revision, id, frame);
        self.changed.want(session, key, urgency, || {
            let history = session.history.clone();
            let state = state.clone();
            move |_: &Progress| Ok(changed_paths(&history.world_at(frame - 1)?, id, &state))
        });
        let paths = self.changed.value_if(|done @ (_, entity, _)| *done == key || (is_running && *entity == id));
        paths.map(Arc::unwrap_or_clone).unwrap_or_default()
    }
}

/// Formats a watch's value. The values of many entities are summed up as a count or a range.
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

/// Evaluates each watch at the moment shown, and gives its value or its error as text.
pub fn watches(session: &mut Session, queries: &[Query]) -> Vec<(Query, Result<String, String>)> {
    let answers = Query::answer_all(queries, session.shown_mut());
    let worded = answers
        .into_iter()
        .map(|answer| answer.map(|answer| in_words(&answer, session.shown())).map_err(|error| error.message().into()));
    queries.iter().cloned().zip(worded).collect()
}

/// The script line that is about to run, with its variables, if the run is stopped inside a script.
pub fn next_line(session: &Session) -> Option<NextLine> {
    let line_stepper = session.inside.as_ref()?.line_stepper.as_ref()?;
    let world = session.shown();
    let visit = line_stepper.latest?;
    let state = world.state(visit.who).unwrap_or_default();
    let variables = line_stepper.locals.iter().flatten().map(|(name, value)| (name.to_string(), value));
    let all = variables.chain(state.children().map(|(name, value)| (format!("this.{name}"), value)));
    Some(NextLine {
        line_of_code: world.code_line(visit.line)?,
        who: world.remembered(visit.who).or_else(|| world.actor(visit.who))?.title(),
        locals: all.map(|(name, value)| (name, in_brief(value, world))).collect(),
    })
}
