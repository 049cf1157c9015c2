//! Builds the snapshots that the simulation thread sends to the editor. Each is plain data with all that the panels
//! show, taken from the session: the game, its history and the *moment* (the point on the timeline) that the user is
//! at.
//!
//! To keep snapshots cheap, one holds only what the editor's `View` asks for, and whatever needs a replay is given to a
//! `Worker` thread and appears in a later snapshot. The *ghost* is a second run that is compared with the real one.

pub mod art;
pub mod cards;
pub mod causes;
pub mod chart;
pub mod checks;
pub mod compare;
pub mod costs;
pub mod defaults;
pub mod handles;
mod inspect;
mod lists;
pub mod plots;
pub mod query;
mod samples;
pub mod table;
mod tree;
mod worker;

use std::collections::BTreeMap;
use std::sync::Arc;

use self::causes::ValueRead;
use self::checks::Checks;
use self::compare::Divergence;
use self::inspect::{RECENT_FRAMES, SelectionTracker};
use self::plots::PlotTracker;
use self::table::{FilteredList, is_an_expression};
use self::worker::{Urgency, Worker};
use crate::check::Progress;
use crate::debugger::protocol::snapshot::{
    GameOverview, GhostView, PanelContents, RunPosition, RunStatus, SelectionDetails, TaskRow, ViewportContents,
};
use crate::debugger::run::session::Session;
use crate::debugger::run::trace::{Trace, describe};
use crate::debugger::{
    Activity, Breakpoint, Causes, Chart, Costs, Difference, Drawing, EntityListQuery, Fault, FieldAddress, GhostKind,
    Moment, Outline, Snapshot, View,
};
use crate::engine::{Picture, Simulation};
use crate::scene::{Edit, Scene};
use crate::value::Name;

/// The session's count of changes to the past.
type Revision = u64;
type FrameNumber = u64;
/// A worker that filters and sorts entities.
type Lister = Worker<(Revision, Moment, EntityListQuery), FilteredList>;

/// A game with more entities than this is traced only while paused, since a trace would take a core for seconds.
pub const MOST_ENTITIES_TRACED_LIVE: usize = 20_000;

/// Builds snapshots, and owns the workers that compute their slow parts. A worker's key lists what its result depends
/// on. Each begins with the session's revision, so that a change to the history makes the result stale.
#[derive(Default)]
pub struct SnapshotBuilder {
    pub view: View,
    pub checks: Checks,
    chart: Worker<(Revision, FrameNumber, Vec<Name>), Chart>,
    /// Finds who changed a field before a moment, looking no further back than a frame.
    causes: Worker<(Revision, FieldAddress, Moment, FrameNumber), Causes>,
    reads: Worker<(Revision, Moment), Vec<ValueRead>>,
    /// Finds where the real run and the ghost diverge.
    divergence: Worker<(Revision, FrameNumber), Divergence>,
    differences: Worker<(Revision, FrameNumber), Vec<Difference>>,
    costs: Worker<(Revision, FrameNumber), Costs>,
    /// Filters the entity list by an expression.
    filtered: Lister,
    /// Filters and sorts the entities of the table.
    tabled: Lister,
    inspector: SelectionTracker,
    plots: PlotTracker,
    picture: Option<Arc<Picture>>,
    /// The game's kinds (its entity and task types). Snapshots share this for as long as it stays the same.
    outline: Arc<Outline>,
    /// The kind of each entity that the last snapshot named.
    kinds: BTreeMap<Name, Name>,
}

impl SnapshotBuilder {
    /// Samples the plotted values of the frame that has just run, which saves replaying it, and moves the ghost along.
    pub fn note_frame(&mut self, session: &mut Session) {
        if let Some(frame) = session.altered_from.take() {
            self.inspector.recent.forget_from(frame);
            self.plots.real.forget_from(frame);
            if session.ghost.as_ref().is_some_and(|ghost| ghost.pace.is_some()) {
                self.forget_ghost();
            }
        }
        self.inspector.recent.note(&mut session.world);
        self.plots.real.note(&mut session.world);
        if let Some(ghost) = &mut session.ghost {
            ghost.follow(session.history.journal(), session.world.frame());
            self.plots.ghost.note(&mut ghost.world);
        }
    }

    pub fn forget_ghost(&mut self) {
        self.divergence.reset();
        self.differences.reset();
        self.plots.ghost.forget_from(0);
    }

    /// Builds a snapshot of the session's moment, and starts workers on whatever it still lacks.
    pub fn snapshot(
        &mut self,
        session: &mut Session,
        scene: &Arc<Scene>,
        breakpoints: &[Breakpoint],
        activity: Activity,
    ) -> Snapshot {
        self.collect();
        if session.ghost.is_none() {
            self.forget_ghost();
        }
        let urgency = if activity == Activity::Paused { Urgency::Now } else { Urgency::Patient };
        let drawing = self.drawing(session);
        self.note_frame(session);
        let watches = inspect::watches(session, &self.view.watches);
        let session = &*session;
        if activity != Activity::Seeking {
            self.checks.update(session, scene);
        }
        if activity == Activity::Paused || session.world.entity_count() <= MOST_ENTITIES_TRACED_LIVE {
            self.ask_for_chart(session, urgency);
            self.ask_for_causes(session, urgency);
            self.ask_for_costs(session, urgency);
        } else {
            // The results from the last pause would be mistaken for current ones.
            self.chart.reset();
            self.causes.reset();
            self.costs.reset();
        }
        let filter = Some(&self.view.filter).filter(|filter| is_an_expression(filter));
        let filter = filter.map(|filter| EntityListQuery { filter: filter.clone(), ..EntityListQuery::default() });
        let filtered = list(&mut self.filtered, session, filter.as_ref(), urgency);
        let tabled = list(&mut self.tabled, session, self.view.table.as_ref().map(|table| &table.selection), urgency);
        let changes_the_setup = |edit: &Edit| !edit.is_input() && !matches!(edit, Edit::SetField { .. });
        let outline = session.world.outline();
        if *self.outline != outline {
            self.outline = Arc::new(outline);
        }
        let tasks = lists::tasks(session);
        self.kinds = self.kinds(session.shown(), breakpoints, &tasks);
        let world = session.shown();
        let moment = session.moment();
        let view = &self.view;
        let next_call = session.inside.as_ref().and(session.shown_trace()).map(|trace| trace.calls.get(moment.calls));
        // The thread fills in what only it knows, such as the count of commands.
        let mut status = RunStatus {
            activity,
            can_be_rewritten: session.adds_frames,
            is_outdated: moment.frame > session.history.first()
                && !moment.is_inside_a_frame()
                && session.edits_if_changed_here(moment.frame).iter().any(changes_the_setup),
            fault: session.fault.as_ref().map(|error| Fault::of(error, world)),
            ..RunStatus::default()
        };
        let position = RunPosition {
            moment,
            time: world.time(),
            last_frame: session.history.last(),
            next_call: next_call.map(|call| call.map_or_else(|| "the call that fails".into(), describe)),
            next_line: inspect::next_line(session),
        };
        let game = GameOverview {
            abilities: world.abilities(),
            outline: self.outline.clone(),
            timers: world.timers(),
            tasks,
            systems: lists::systems(session),
            entities: lists::entities(session, view, filtered.as_deref()),
            kinds: self.kinds.clone(),
        };
        let selection = SelectionDetails {
            selected: view.selected.clone(),
            inspected: self.inspector.inspect(session, view.selected.as_ref(), urgency),
            causes: self.causes.value_if(|(_, field, ..)| view.question.as_ref() == Some(field)),
            reads: self.reads.value_if(|(_, at)| view.reads_at == Some(*at)),
        };
        let panels = PanelContents {
            chart: self.chart.value_if(|_| view.chart.is_some()),
            plots: self.plots.update(session, &view.plots, urgency),
            watches,
            table: tabled
                .zip(view.table.as_ref())
                .and_then(|(listing, table)| Some(listing.table(world, table.selection.kind.as_ref()?, &table.rows))),
            costs: self.costs.value_if(|_| view.costs.is_some()),
            findings: self.checks.findings(),
            checking: self.checks.progress(),
        };
        // A seek passes many frames that nobody wants to see, so the last picture stays meanwhile.
        if activity != Activity::Seeking {
            self.picture = world.picture();
        }
        let viewport = ViewportContents {
            drawing,
            picture: self.picture.clone(),
            draw_fault: session.world.output().draw_fault.as_ref().map(|error| Fault::of(error, world)),
            pointed: view.pointed.and_then(|id| world.actor(id).zip(world.state(id))),
            ghost: self.ghost(session, urgency),
        };
        status.incomplete = self.is_busy();
        Snapshot { status, position, game, selection, viewport, panels }
    }

    /// Maps the numbered names that the editor shows, such as `wave#3`, to their kinds. A kind that was once known is
    /// kept after its entity has died.
    fn kinds(&self, world: &Simulation, breakpoints: &[Breakpoint], tasks: &[TaskRow]) -> BTreeMap<Name, Name> {
        let causes = self.causes.value_if(|_| true);
        let kind = |name: &Name| {
            let living = world.named(name).and_then(|id| world.actor(id)).map(|actor| actor.kind);
            let asked = causes.as_ref().filter(|causes| causes.field.owner == *name && !causes.kind.is_empty());
            let kind = living.or(asked.map(|causes| causes.kind.clone())).filter(|kind| !kind.is_empty());
            Some((name.clone(), kind.or_else(|| self.kinds.get(name).cloned())?))
        };
        let plotted: Vec<Name> =
            self.view.plots.iter().chain(&self.view.watches).map(|query| query.field().owner).collect();
        let subjects = breakpoints.iter().filter_map(|breakpoint| breakpoint.condition.subject());
        let names =
            tasks.iter().map(|task| &task.info.actor.name).chain(&self.view.selected).chain(&plotted).chain(subjects);
        names.filter(|name| name.contains('#')).filter_map(kind).collect()
    }

    /// Takes in the results of the workers that have finished.
    fn collect(&mut self) {
        self.chart.collect();
        self.causes.collect();
        self.reads.collect();
        self.divergence.collect();
        self.differences.collect();
        self.costs.collect();
    }

    fn is_busy(&self) -> bool {
        self.inspector.recent.is_busy()
            || self.inspector.changed.is_busy()
            || self.plots.real.is_busy()
            || self.plots.ghost.is_busy()
            || self.divergence.is_busy()
            || self.differences.is_busy()
            || self.chart.is_busy()
            || self.causes.is_busy()
            || self.reads.is_busy()
            || self.costs.is_busy()
            || self.filtered.is_busy()
            || self.tabled.is_busy()
    }

    /// The shapes for the viewport: the game's drawing, and then its debug shapes.
    fn drawing(&self, session: &Session) -> Drawing {
        let shapes = |world: &Simulation| [&world.output().drawing.shapes[..], &world.output().debug.shapes].concat();
        match &session.inside {
            Some(inside) if self.view.half_updated => {
                let mut world = inside.world.clone();
                world.set_drawing(true);
                world.render();
                [&world.output().drawing.shapes[..], &inside.world.output().debug.shapes].concat()
            }
            Some(inside) if !inside.world.output().drawing.shapes.is_empty() => shapes(&inside.world),
            _ => shapes(&session.world),
        }
    }

    fn ask_for_chart(&mut self, session: &Session, urgency: Urgency) {
        let Some(focus) = self.view.chart.clone() else { return };
        let frame = session.moment().shown_frame();
        if frame <= session.history.first() {
            return self.chart.reset();
        }
        let trace = session.shown_trace().cloned();
        self.chart.want_replay(session, (session.revision, frame, focus.clone()), urgency, move |history, _| {
            let before = history.world_at(frame - 1)?;
            let trace = trace.unwrap_or_else(|| Arc::new(Trace::of(history, &before)));
            Ok(Chart::of(trace.frame, &trace.calls, &before, &focus))
        });
    }

    fn ask_for_causes(&mut self, session: &Session, urgency: Urgency) {
        let Some(field) = self.view.question.clone() else { return self.causes.reset() };
        let moment = session.moment();
        let earliest = if urgency == Urgency::Now { 0 } else { moment.frame.saturating_sub(RECENT_FRAMES) };
        let key = (session.revision, field.clone(), moment, earliest);
        self.causes.want_replay(session, key, urgency, move |history, progress| {
            causes::find(history, field, moment, earliest, progress)
        });
        if let Some(at) = self.view.reads_at {
            let key = (session.revision, at);
            self.reads.want_replay(session, key, Urgency::Now, move |history, _| causes::reads(history, at));
        }
    }

    fn ask_for_costs(&mut self, session: &Session, urgency: Urgency) {
        let Some(wants_previous_frame) = self.view.costs else { return };
        let frame = session.moment().shown_frame().saturating_sub(wants_previous_frame.into());
        if frame <= session.history.first() {
            return self.costs.reset();
        }
        let key = (session.revision, frame);
        self.costs
            .want_replay(session, key, urgency, move |history, progress| costs::measure(history, frame, progress));
    }

    /// Describes the ghost for the snapshot, and starts comparing it with the real run if the editor shows that.
    fn ghost(&mut self, session: &Session, urgency: Urgency) -> Option<GhostView> {
        let ghost = session.ghost.as_ref()?;
        let revision = session.revision;
        let now = session.world.frame();
        let in_step = ghost.beside == now;
        let divergence = self.divergence.value_if(|(found_at, _)| *found_at == revision);
        let is_found = matches!(divergence.as_deref(), Some(Divergence::At { difference: Some(_), .. }));
        // At another frame rate no two calls are the same, so there is no first difference to look for.
        if self.view.compare && ghost.pace.is_none() && !is_found {
            let urgency = if divergence.is_none() && !self.divergence.is_busy() { Urgency::Now } else { urgency };
            self.divergence.want(session, (revision, session.history.last()), urgency, || {
                let real = session.history.clone();
                let other = ghost.history.clone();
                let from = ghost.from;
                move |progress: &Progress| compare::divergence(&real, &other, from, progress)
            });
        }
        if self.view.compare && in_step {
            self.differences.want(session, (revision, now), urgency, || {
                let real = session.world.clone();
                let other = ghost.world.clone();
                move |_: &Progress| Ok(compare::differences(&real, &other))
            });
        }
        Some(GhostView {
            kind: ghost.kind,
            label: match (&ghost.pace, ghost.kind) {
                (Some(pace), _) => format!("at {}", pace.other.label),
                (None, GhostKind::Preview) => "in the other order".into(),
                (None, _) => "before the change".into(),
            },
            from: ghost.from,
            drawing: if in_step { ghost.world.output().drawing.shapes.clone() } else { Drawing::new() },
            picture: in_step.then(|| ghost.world.picture()).flatten(),
            divergence,
            differences: self.differences.value_if(|_| in_step),
        })
    }
}

/// Asks `lister` to filter and sort the entities for `selection`. Until it is done, this returns the last list that it
/// made for the same entity type.
fn list(
    lister: &mut Lister,
    session: &Session,
    selection: Option<&EntityListQuery>,
    urgency: Urgency,
) -> Option<Arc<FilteredList>> {
    lister.collect();
    let Some(selection) = selection else {
        lister.reset();
        return None;
    };
    // A filter that the user has just typed starts at once, even while the game runs.
    let is_new = lister.key().is_none_or(|(.., old)| old != selection) && !lister.is_busy();
    let urgency = if is_new { Urgency::Now } else { urgency };
    lister.want(session, (session.revision, session.moment(), selection.clone()), urgency, || {
        let world = session.shown().clone();
        let selection = selection.clone();
        move |progress: &Progress| Ok(FilteredList::of(world, &selection, progress))
    });
    lister.value_if(|(.., old)| old.kind == selection.kind)
}
