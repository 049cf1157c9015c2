//! Stores a world's tasks and keeps them in running order, which follows that of the task manager in the `Panda3D`
//! engine. A *task* is code that runs at a set place in the frame, such as a camera follow or a wave spawner. There are
//! two queues: one for per-frame tasks and one for fixed-step tasks, and a `fixed` parameter chooses between them. For
//! each frame or step, the loop calls `begin`, and then `next` and `finish` for each task.
//!
//! Tasks run in order of a number called their *sort*. A task with a delay or an interval *sleeps* outside its queue
//! until it is due. It returns a `Flow`: `Cont` to go on, `Again` to sleep for its delay once more, or `Done` to be
//! removed. Times are in *flicks*, of which a second has 705,600,000.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::sleepers::Sleepers;
use crate::sim::spec::{Builtin, Flow, TaskOptions, TaskProgress};
use crate::sim::time::{Flicks, Mark, flicks};
use crate::value::{EntityId, Name, Value};

/// What a task runs. `N` is the state of a task that is written in Rust.
#[derive(Clone)]
pub enum Body<N> {
    Builtin(Builtin),
    /// A task that only updates this entity, which was given a sort of its own.
    Entity(EntityId),
    /// A task written in Rust. Its state is taken out, leaving `None`, while it runs.
    Rust {
        kind: u32,
        state: Option<N>,
    },
    Scripted {
        kind: u32,
        state: Value,
    },
    /// The function with this index in a game of plain functions.
    Function {
        kind: u32,
        index: u32,
    },
    /// The slot is free.
    Vacant,
}

/// The key that tasks run in order of: sort, priority (highest first), start time and serial number.
type Order = (i32, Reverse<i32>, Flicks, u64);

/// One task. Its index in the schedule, also called its slot, stays the same until it is removed.
#[derive(Clone)]
pub struct Slot<N> {
    pub id: EntityId,
    pub name: Name,
    pub body: Body<N>,
    pub options: TaskOptions,
    pub progress: TaskProgress,
    pub removed: bool,
    /// Its sleep is over, and it has not run yet.
    woken: bool,
    /// The key by which it is placed in its queue, while it is in one. A change of sort takes effect only when the
    /// queue is next sorted.
    queued: Option<Order>,
}

impl<N> Slot<N> {
    pub fn new(id: EntityId, name: Name, body: Body<N>, options: TaskOptions, progress: TaskProgress) -> Self {
        Self { id, name, body, options, progress, removed: false, woken: false, queued: None }
    }

    pub fn order(&self) -> Order {
        (self.options.sort, Reverse(self.options.priority), self.progress.start, self.progress.serial)
    }

    #[inline]
    fn is_ready(&self) -> bool {
        !self.removed && self.options.enabled && (self.woken || !self.progress.asleep)
    }

    /// The index of its type among the game's kinds. A built-in task and an entity's own task have none.
    pub fn kind(&self) -> Option<u32> {
        match self.body {
            Body::Rust { kind, .. } | Body::Scripted { kind, .. } | Body::Function { kind, .. } => Some(kind),
            _ => None,
        }
    }
}

/// One queue of tasks: those that run per frame, or those that run per fixed step.
#[derive(Clone, Default)]
struct TaskQueue {
    /// The slots of the tasks to run, in order, each with the sort that it had when it was placed.
    ready: Vec<(u32, i32)>,
    /// The slots that join `ready` when the queue next begins.
    later: Vec<u32>,
    sleepers: Sleepers,
    /// Whether `ready` needs sorting and pruning. While this is false, all its tasks can run and are in order.
    unsorted: bool,
    /// The index in `ready` of the next task to run.
    next: usize,
    /// The sort that the queue has reached, or `None` while it is not running. A new task with at least this sort still
    /// runs in the current frame or step.
    running: Option<i32>,
}

/// All tasks of a world.
#[derive(Clone)]
pub struct Schedule<N> {
    slots: Vec<Slot<N>>,
    /// The slots that can be reused.
    free: Vec<u32>,
    /// The slots of tasks removed in this frame. They are freed later, since a task that removes itself needs its slot
    /// until it returns.
    retired: Vec<u32>,
    /// Slots by name and serial number, since tasks may share a name.
    by_name: BTreeMap<(Name, u64), u32>,
    /// The per-frame queue, and then the fixed-step queue.
    queues: [TaskQueue; 2],
    added: u64,
}

impl<N> Default for Schedule<N> {
    fn default() -> Self {
        let by_name = BTreeMap::new();
        Self { slots: Vec::new(), free: Vec::new(), retired: Vec::new(), by_name, queues: Default::default(), added: 0 }
    }
}

impl<N> Schedule<N> {
    /// `added` is how many tasks have ever been added, which the serial numbers of new ones count on from.
    pub fn new(added: u64) -> Self {
        Self { added, ..Self::default() }
    }

    pub fn added(&self) -> u64 {
        self.added
    }

    pub fn len(&self) -> usize {
        self.by_name.len()
    }

    #[inline]
    pub fn slot(&self, index: u32) -> &Slot<N> {
        &self.slots[index as usize]
    }

    #[inline]
    pub fn slot_mut(&mut self, index: u32) -> &mut Slot<N> {
        &mut self.slots[index as usize]
    }

    /// The slots of the tasks with this name, in the order of adding.
    pub fn named(&self, name: &str) -> Vec<u32> {
        self.by_name.range((name.into(), 0)..=(name.into(), u64::MAX)).map(|(_, index)| *index).collect()
    }

    pub fn find(&self, id: EntityId) -> Option<u32> {
        self.living().find(|index| self.slot(*index).id == id)
    }

    /// The slots of the tasks that have not been removed.
    pub fn living(&self) -> impl Iterator<Item = u32> {
        (0..).zip(&self.slots).filter(|(_, slot)| !slot.removed).map(|(index, _)| index)
    }

    /// Makes the scheduling state of a task that is added at `now`, and gives it the next serial number.
    pub fn new_progress(&mut self, options: &TaskOptions, now: Mark) -> TaskProgress {
        self.added = self.added.wrapping_add(1);
        let first_sleep = options.delay.or(options.every).map(flicks);
        TaskProgress {
            serial: self.added,
            start: now.time + options.delay.map_or(0, flicks),
            asleep: first_sleep.is_some(),
            wake: first_sleep.map_or(0, |sleep| now.time + sleep),
            paused: if options.enabled { 0 } else { now.time },
            last: now,
            ..TaskProgress::default()
        }
    }

    /// Adds a task. Returns its slot, and whether it will run in the frame or step that is under way.
    pub fn insert(&mut self, slot: Slot<N>) -> (u32, bool) {
        let name = (slot.name.clone(), slot.progress.serial);
        let index = if let Some(index) = self.free.pop() {
            self.slots[index as usize] = slot;
            index
        } else {
            self.slots.push(slot);
            self.slots.len() as u32 - 1
        };
        self.by_name.insert(name, index);
        let slot = &self.slots[index as usize];
        let order = slot.order();
        let queue = &mut self.queues[usize::from(slot.options.fixed)];
        let runs_now = slot.is_ready() && queue.running.is_some_and(|sort| order.0 >= sort);
        if runs_now {
            let ahead = queue.ready[queue.next..]
                .partition_point(|(other, _)| self.slots[*other as usize].queued < Some(order));
            queue.ready.insert(queue.next + ahead, (index, order.0));
            queue.unsorted = true;
            self.slots[index as usize].queued = Some(order);
        } else {
            self.enqueue(index);
        }
        (index, runs_now)
    }

    /// Puts an enabled task among the sleepers, or in line for its queue's next round.
    fn enqueue(&mut self, index: u32) {
        let slot = &mut self.slots[index as usize];
        let queue = &mut self.queues[usize::from(slot.options.fixed)];
        if slot.is_ready() && slot.queued.is_none() {
            slot.queued = Some(slot.order());
            queue.later.push(index);
        } else if !slot.is_ready() && slot.options.enabled {
            queue.sleepers.insert(index, slot.progress.wake);
        }
        queue.unsorted = true;
    }

    /// Takes a task out of the sleepers. If it is in `ready`, it stays there, but is skipped once it is not ready.
    fn dequeue(&mut self, index: u32) {
        let slot = &mut self.slots[index as usize];
        let queue = &mut self.queues[usize::from(slot.options.fixed)];
        queue.sleepers.remove(index);
        queue.unsorted = true;
        slot.woken = false;
    }

    pub fn remove(&mut self, index: u32) {
        self.dequeue(index);
        let slot = &mut self.slots[index as usize];
        if !std::mem::replace(&mut slot.removed, true) {
            self.by_name.remove(&(slot.name.clone(), slot.progress.serial));
            self.retired.push(index);
        }
    }

    /// Frees the slots of removed tasks, and returns the bytes of script state that they held. Only between frames.
    pub fn free_removed(&mut self) -> usize {
        let mut freed = 0;
        if self.retired.is_empty() {
            return freed;
        }
        for queue in &mut self.queues {
            queue.ready.retain(|(index, _)| !self.slots[*index as usize].removed);
            queue.later.retain(|index| !self.slots[*index as usize].removed);
        }
        for index in self.retired.drain(..) {
            if let Body::Scripted { state, .. } = std::mem::replace(&mut self.slots[index as usize].body, Body::Vacant)
            {
                freed += state.bytes();
            }
            self.free.push(index);
        }
        freed
    }

    /// Applies `change` to a task's sort, priority or tie-breakers. The new order holds from the next frame or step.
    pub fn reorder(&mut self, index: u32, change: impl FnOnce(&mut Slot<N>)) {
        let slot = &mut self.slots[index as usize];
        self.by_name.remove(&(slot.name.clone(), slot.progress.serial));
        change(slot);
        self.by_name.insert((slot.name.clone(), slot.progress.serial), index);
        self.queues[usize::from(slot.options.fixed)].unsorted = true;
    }

    /// Pauses or resumes a task. Time spent paused counts neither towards its sleep nor towards its next dt.
    pub fn set_enabled(&mut self, index: u32, enabled: bool, now: Mark) {
        if self.slot(index).options.enabled == enabled {
            return;
        }
        self.dequeue(index);
        let slot = self.slot_mut(index);
        slot.options.enabled = enabled;
        if enabled {
            let paused_for = (now.time - std::mem::take(&mut slot.progress.paused)).max(0);
            slot.progress.wake += if slot.progress.asleep { paused_for } else { 0 };
            slot.progress.last = Mark { time: slot.progress.last.time + paused_for, input: now.input };
            self.enqueue(index);
        } else {
            slot.progress.paused = now.time;
        }
    }

    /// Changes the delay, the interval or the queue. Only between frames. A sleep that is under way keeps its end.
    pub fn retime(&mut self, index: u32, delay: Option<f64>, every: Option<f64>, fixed: bool) {
        self.dequeue(index);
        for queue in &mut self.queues {
            queue.ready.retain(|(other, _)| *other != index);
            queue.later.retain(|other| *other != index);
        }
        let slot = self.slot_mut(index);
        slot.queued = None;
        slot.options = TaskOptions { delay, every, fixed, ..slot.options };
        self.enqueue(index);
    }

    /// Starts a frame or, if `fixed`, a step that ends at `time`. It wakes the tasks that are due, and sorts the queue
    /// if it has changed.
    pub fn begin(&mut self, fixed: bool, time: Flicks) {
        let queue = &mut self.queues[usize::from(fixed)];
        queue.next = 0;
        while let Some(index) = queue.sleepers.pop_due(time) {
            let slot = &mut self.slots[index as usize];
            slot.woken = true;
            if slot.queued.replace(slot.order()).is_none() {
                queue.later.push(index);
            }
            queue.unsorted = true;
        }
        if std::mem::take(&mut queue.unsorted) {
            queue.ready.extend(queue.later.drain(..).map(|index| (index, 0)));
            queue.ready.retain_mut(|(index, sort)| {
                let slot = &mut self.slots[*index as usize];
                *sort = slot.options.sort;
                slot.queued = slot.is_ready().then(|| slot.order());
                slot.queued.is_some()
            });
            queue.ready.sort_unstable_by_key(|(index, _)| self.slots[*index as usize].queued);
        }
    }

    /// The next task to run, if its sort is below `limit`.
    #[inline]
    pub fn next(&mut self, fixed: bool, limit: i64) -> Option<u32> {
        let queue = &mut self.queues[usize::from(fixed)];
        loop {
            let (index, sort) = *queue.ready.get(queue.next)?;
            if i64::from(sort) >= limit {
                return None;
            }
            queue.next += 1;
            if !queue.unsorted || self.slots[index as usize].is_ready() {
                queue.running = Some(sort);
                return Some(index);
            }
        }
    }

    /// Sets the sort that the queue has reached while none of its own tasks runs. `None` ends its frame or step.
    pub fn set_running_sort(&mut self, fixed: bool, sort: Option<i32>) {
        self.queues[usize::from(fixed)].running = sort;
    }

    /// The sort that the frame's running task had when the frame began.
    pub fn running_sort(&self) -> i32 {
        self.queues[0].running.unwrap_or(0)
    }

    /// Records that a task has run, and removes it or puts it to sleep if `flow` or its options say so.
    #[inline]
    pub fn finish(&mut self, index: u32, flow: Flow, now: Mark) {
        let slot = self.slot_mut(index);
        slot.progress.last = now;
        if flow != Flow::Cont || slot.options.every.is_some() || slot.progress.asleep {
            self.reschedule(index, flow, now.time);
        }
    }

    /// The slow path of `finish`. A task with an interval sleeps until the next multiple of it after its last wake
    /// time, so that it does not drift.
    #[inline(never)]
    fn reschedule(&mut self, index: u32, flow: Flow, now: Flicks) {
        if flow == Flow::Done || self.slot(index).removed {
            return self.remove(index);
        }
        self.dequeue(index);
        let Slot { options, progress, .. } = self.slot_mut(index);
        if let Some(every) = options.every.map(flicks) {
            let from = if progress.asleep { progress.wake.min(now) } else { now };
            progress.asleep = true;
            progress.wake = from + ((now - from) / every + 1) * every;
        } else if flow == Flow::Again {
            progress.start = now + options.delay.map_or(0, flicks);
            progress.asleep = true;
            progress.wake = progress.start;
        } else {
            progress.asleep = false;
            progress.wake = 0;
        }
        self.enqueue(index);
    }

    /// An estimate of the memory held.
    pub fn bytes(&self) -> usize {
        /// About what a task takes in `by_name` and in its queue.
        const INDEXES: usize = 100;
        /// A guess at the state of a task that is not scripted, which would be slow to measure.
        const RUST: usize = 32;
        let state = |slot: &Slot<N>| if let Body::Scripted { state, .. } = &slot.body { state.bytes() } else { RUST };
        self.slots.iter().map(|slot| size_of::<Slot<N>>() + INDEXES + state(slot)).sum()
    }
}
