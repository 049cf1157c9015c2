//! Builds a snapshot of what the window says it is showing, and sets workers to whatever needs a replay.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::Sender;

use super::causes::{self, Seen};
use super::checks::Checks;
use super::compare::{self, Parting};
use super::session::Session;
use super::snapshot::{GhostView, Plot, TaskRow, Timers};
use super::trace::{Trace, describe};
use super::tracks::Tracks;
use super::worker::{Urgency, Worker};
use super::{
    Activity, Breakpoint, Causes, Chart, Difference, Drawing, Field, Inspected, Moment, Snapshot, View, lists,
};
use crate::check::Progress;
use crate::scene::Scene;
use crate::sim::{Canvas, Shape, Tier, World};
use crate::value::{Name, Value};

/// How far back trails and the inspector's small plots go, and how far a question is followed while the game runs.
const RECENT_FRAMES: u64 = 120;
/// While a larger game runs, nothing is traced: that would take a core from it for seconds.
pub const MOST_ENTITIES_TRACED_LIVE: usize = 20_000;

/// Keys begin with the session's revision.
pub struct Look {
    pub view: View,
    pub checks: Checks,
    chart: Worker<(u64, u64, Vec<Name>), Chart>,
    causes: Worker<(u64, Field, Moment, u64), Causes>,
    reads: Worker<(u64, Moment), Vec<Seen>>,
    parting: Worker<(u64, u64), Parting>,
    differences: Worker<(u64, u64), Vec<Difference>>,
    recent: Tracks,
    plotted: Tracks,
    ghost_plotted: Tracks,
    plots: (Instant, Arc<Vec<Plot>>),
    /// The last snapshot's.
    kinds: BTreeMap<Name, Name>,
}

impl Look {
    pub fn new(finished: &Sender<()>) -> Self {
        Self {
            view: View::default(),
            checks: Checks::new(finished),
            chart: Worker::new("chart", finished),
            causes: Worker::new("causes", finished),
            reads: Worker::new("reads", finished),
            parting: Worker::new("parting", finished),
            differences: Worker::new("differences", finished),
            recent: Tracks::new(finished),
            plotted: Tracks::new(finished),
            ghost_plotted: Tracks::new(finished),
            plots: (Instant::now(), Arc::default()),
            kinds: BTreeMap::new(),
        }
    }

    /// Samples the frame that has just run, which saves replaying it.
    pub fn note_frame(&mut self, session: &mut Session) {
        if let Some(frame) = session.altered_from.take() {
            self.recent.forget_from(frame);
            self.plotted.forget_from(frame);
        }
        self.recent.note(&session.world);
        self.plotted.note(&session.world);
        if let Some(ghost) = &mut session.ghost {
            ghost.follow(session.history.journal(), session.world.frame());
            self.ghost_plotted.note(&ghost.world);
        }
    }

    pub fn forget_ghost(&mut self) {
        self.parting.reset();
        self.differences.reset();
        self.ghost_plotted.forget_from(0);
    }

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
        let mut drawing = self.drawing(session);
        title_dots(&mut drawing, session);
        self.note_frame(session);
        let session = &*session;
        if activity != Activity::Seeking {
            self.checks.update(session, scene);
        }
        if activity == Activity::Paused || session.world.entity_count() <= MOST_ENTITIES_TRACED_LIVE {
            self.ask_for_chart(session, urgency);
            self.ask_for_causes(session, urgency);
        } else {
            // What was found at the last pause would pass for the present.
            self.chart.reset();
            self.causes.reset();
        }
        let tasks = lists::tasks(session);
        self.kinds = self.kinds(session.shown(), breakpoints, &tasks);
        let (world, moment, view) = (session.shown(), session.moment(), &self.view);
        let next_call = session.inside.as_ref().and(session.shown_trace()).map(|trace| trace.calls.get(moment.calls));
        Snapshot {
            handled: 0,
            hit: None,
            activity,
            moment,
            time: world.time(),
            last_frame: session.history.last(),
            next_call: next_call.map(|call| call.map_or_else(|| "the call that fails".into(), describe)),
            fault: session.fault.clone(),
            draw_fault: session.world.watch().draw_fault.clone(),
            catalog: world.catalog().clone(),
            timers: timers(world),
            tasks,
            kinds: self.kinds.clone(),
            entities: lists::entities(session, view),
            pointed: view.pointed.and_then(|id| world.party(id).zip(world.state(id))),
            drawing,
            chart: self.chart.value_if(|_| view.chart.is_some()),
            causes: self.causes.value_if(|(_, field, ..)| view.question.as_ref() == Some(field)),
            reads: self.reads.value_if(|(_, at)| view.reads_at == Some(*at)),
            selected: view.selected.clone(),
            findings: self.checks.findings(),
            checking: self.checks.progress(),
            inspected: self.inspect(session),
            ghost: self.ghost(session, urgency),
            plots: self.plots(session, urgency),
            incomplete: self.is_busy(),
        }
    }

    /// A kind that was once known stays so after its entity has died.
    fn kinds(&self, world: &World, breakpoints: &[Breakpoint], tasks: &[TaskRow]) -> BTreeMap<Name, Name> {
        let causes = self.causes.value_if(|_| true);
        let kind = |name: &Name| {
            let living = world.named(name).and_then(|id| world.party(id)).map(|party| party.kind);
            let asked = causes.as_ref().filter(|causes| causes.field.owner == *name && !causes.kind.is_empty());
            let kind = living.or(asked.map(|causes| causes.kind.clone())).filter(|kind| !kind.is_empty());
            Some((name.clone(), kind.or_else(|| self.kinds.get(name).cloned())?))
        };
        let plotted = self.view.plots.iter().map(|field| &field.owner);
        let subjects = breakpoints.iter().filter_map(|breakpoint| breakpoint.condition.subject());
        let names =
            tasks.iter().map(|task| &task.info.party.name).chain(&self.view.selected).chain(plotted).chain(subjects);
        names.filter(|name| name.contains('#')).filter_map(kind).collect()
    }

    fn collect(&mut self) {
        self.chart.collect();
        self.causes.collect();
        self.reads.collect();
        self.parting.collect();
        self.differences.collect();
    }

    fn is_busy(&self) -> bool {
        let tracks = [&self.recent, &self.plotted, &self.ghost_plotted].into_iter().any(Tracks::is_busy);
        let comparing = self.parting.is_busy() || self.differences.is_busy();
        tracks || comparing || self.chart.is_busy() || self.causes.is_busy() || self.reads.is_busy()
    }

    fn drawing(&self, session: &Session) -> Drawing {
        let shapes = |world: &World| [&world.watch().drawing.shapes[..], &world.watch().debug.shapes].concat();
        match &session.inside {
            Some(inside) if self.view.half_updated => {
                let mut world = inside.world.clone();
                world.set_drawing(true);
                world.render();
                [&world.watch().drawing.shapes[..], &inside.world.watch().debug.shapes].concat()
            }
            Some(inside) if !inside.world.watch().drawing.shapes.is_empty() => shapes(&inside.world),
            _ => shapes(&session.world),
        }
    }

    fn ask_for_chart(&mut self, session: &Session, urgency: Urgency) {
        let Some(focus) = &self.view.chart else { return };
        let frame = session.moment().shown_frame();
        if frame <= session.history.first() {
            return self.chart.reset();
        }
        self.chart.want((session.revision, frame, focus.clone()), urgency, || {
            let (history, trace, focus) = (session.history.clone(), session.shown_trace().cloned(), focus.clone());
            move |_: &Progress| {
                let before = history.world_at(frame - 1)?;
                let trace = trace.unwrap_or_else(|| Arc::new(Trace::of(&history, &before)));
                Ok(Chart::of(&trace, &before, &focus))
            }
        });
    }

    fn ask_for_causes(&mut self, session: &Session, urgency: Urgency) {
        let Some(field) = &self.view.question else { return self.causes.reset() };
        let moment = session.moment();
        let earliest = if urgency == Urgency::Now { 0 } else { moment.frame.saturating_sub(RECENT_FRAMES) };
        self.causes.want((session.revision, field.clone(), moment, earliest), urgency, || {
            let (history, field) = (session.history.clone(), field.clone());
            move |progress: &Progress| causes::find(&history, field, moment, earliest, progress)
        });
        if let Some(at) = self.view.reads_at {
            self.reads.want((session.revision, at), Urgency::Now, || {
                let history = session.history.clone();
                move |_: &Progress| causes::reads(&history, at)
            });
        }
    }

    fn inspect(&mut self, session: &Session) -> Option<Inspected> {
        const MOST_TRACKED: usize = 16;
        let world = session.shown();
        let found = self.view.selected.as_ref().and_then(|name| world.named(name));
        let found = found.and_then(|id| world.party(id).zip(world.state(id)));
        let (mut names, mut fields) = (BTreeMap::new(), Vec::new());
        if let Some((party, state)) = &found {
            fields
                .extend(Canvas::position_paths(state).into_iter().flatten().map(|path| Field::new(&party.name, path)));
            state.leaves("", &mut |path, leaf| match leaf.contents() {
                Value::Id(id) => names.extend(world.remembered(*id).map(|party| (*id, party))),
                leaf if fields.len() < MOST_TRACKED && leaf.number().is_some() => {
                    let field = Field::new(&party.name, path);
                    fields.extend((!fields.contains(&field)).then_some(field));
                }
                _ => {}
            });
        }
        let now = session.world.frame();
        self.recent.set_fields(&fields);
        self.recent.cover(&session.history, now.saturating_sub(RECENT_FRAMES).max(session.history.first())..=now);
        let recent =
            (0..).zip(fields).map(|(index, field)| (field.path, self.recent.values(index).collect())).collect();
        let (party, state) = found?;
        let (entity, task) = (world.entity(party.id), world.task(&party.name).filter(|_| party.is_task));
        Some(Inspected { party, entity, task, state, names, recent })
    }

    fn ghost(&mut self, session: &Session, urgency: Urgency) -> Option<GhostView> {
        let (ghost, revision, now) = (session.ghost.as_ref()?, session.revision, session.world.frame());
        let in_step = ghost.world.frame() == now;
        let parting = self.parting.value_if(|(own, _)| *own == revision);
        if self.view.compare && !matches!(parting.as_deref(), Some(Parting::At { .. })) {
            let urgency = if parting.is_none() && !self.parting.is_busy() { Urgency::Now } else { urgency };
            self.parting.want((revision, session.history.last()), urgency, || {
                let (real, other, from) = (session.history.clone(), ghost.history.clone(), ghost.from);
                move |progress: &Progress| compare::parting(&real, &other, from, progress)
            });
        }
        if self.view.compare && in_step {
            self.differences.want((revision, now), urgency, || {
                let (real, other) = (session.world.clone(), ghost.world.clone());
                move |_: &Progress| Ok(compare::differences(&real, &other))
            });
        }
        Some(GhostView {
            kind: ghost.kind,
            from: ghost.from,
            drawing: if in_step { ghost.world.watch().drawing.shapes.clone() } else { Drawing::new() },
            parting,
            differences: self.differences.value_if(|_| in_step),
        })
    }

    fn plots(&mut self, session: &Session, urgency: Urgency) -> Arc<Vec<Plot>> {
        const REFRESH: Duration = Duration::from_millis(50);
        if urgency == Urgency::Patient && self.plots.0.elapsed() < REFRESH {
            return self.plots.1.clone();
        }
        let history = &session.history;
        self.plotted.set_fields(&self.view.plots);
        self.plotted.cover(history, history.first()..=history.last());
        let (other, from) = session.ghost.as_ref().map_or((history, 0), |ghost| (&ghost.history, ghost.from));
        self.ghost_plotted.set_fields(if session.ghost.is_some() { &self.view.plots } else { &[] });
        self.ghost_plotted.cover(other, from.max(other.first())..=other.last());
        let plot = |(index, field): (usize, &Field)| Plot {
            field: field.clone(),
            points: self.plotted.line(index),
            ghost: self.ghost_plotted.line(index),
        };
        self.plots = (Instant::now(), Arc::new(self.plotted.fields().iter().enumerate().map(plot).collect()));
        self.plots.1.clone()
    }
}

/// The game's own drawing keeps plain names, since programs read it.
fn title_dots(drawing: &mut Drawing, session: &Session) {
    for (owner, shape) in drawing {
        if let Shape::Dot { label, .. } = shape
            && label.contains('#')
            && let Some(party) = session.shown().remembered(*owner)
        {
            *label = party.title().into();
        }
    }
}

fn timers(world: &World) -> Timers {
    Timers {
        clock: world.clock(),
        tiers: world.tiers(),
        double_buffer: world.double_buffer(),
        alpha: world.alpha(),
        steps: if world.watch().stats.frame == world.frame() { world.watch().stats.steps } else { 0 },
        elapsed: Tier::ALL.map(|tier| world.timer(tier)),
        members: world.tier_sizes(),
        dropped_steps: world.dropped_steps(),
    }
}
