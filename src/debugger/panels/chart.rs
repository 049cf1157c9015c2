//! Builds the table of the editor's Frame panel, which shows how data flows through one frame. Each *call* (one run of
//! a task's, a system's or an entity's code) is a column, each field is a row, and a cell says what was read or written
//! there. A camera that lags shows up as a read of `player.x` to the left of the write to it.
//!
//! Entities of one *kind* (type) are folded into one column and one row, so the table stays small however large the
//! game is. Those in the *focus*, which the editor chooses, keep columns and rows of their own. A *pass* is a built-in
//! task's sweep over the entities, such as calling `update` on each.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::handles::named;
use crate::debugger::{CodeLine, FieldAddress};
use crate::engine::Simulation;
use crate::sim::{Actor, Builtin, Call, LifecycleEvent, Write};
use crate::subject::Source;
use crate::value::{EntityId, Name, Value};
use crate::words;

const MOST_COLUMNS: usize = 200;
const MOST_ROWS: usize = 80;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Chart {
    pub frame: u64,
    pub columns: Vec<ChartColumn>,
    pub rows: Vec<ChartRow>,
    /// How many columns and rows there was no room for.
    pub left_out: (usize, usize),
}

/// One call, or the calls of all the entities of one kind in one pass.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ChartColumn {
    pub task: Name,
    /// The entity or task whose code ran in the column's first call.
    pub actor: Actor,
    pub step: Option<u32>,
    /// The index of its first call and of its last.
    pub calls: (usize, usize),
    /// How many calls are folded into the column.
    pub count: usize,
    pub spawned: usize,
    pub killed: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ChartRow {
    /// A top-level field. If several owners are folded into the row, this is the field of the first.
    pub field: FieldAddress,
    /// The kind of the field's owner.
    pub kind: Name,
    /// True if the row stands for several owners.
    pub folded: bool,
    /// The cells that are not empty, by the index of their column.
    pub marks: BTreeMap<usize, ChartMark>,
}

/// One cell: what a column's calls do to a row's field. The values shown are those of the first such call.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ChartMark {
    /// The value that was read, as text.
    pub read: Option<String>,
    /// The change that was written, as in "1 → 2".
    pub wrote: Option<String>,
    /// The column that wrote the value which this one read.
    pub fed_by: Option<usize>,
    /// The column that changes the value after it was read.
    pub changed_by: Option<usize>,
    /// The line of code that made the write, or else the read.
    pub line_of_code: Option<CodeLine>,
}

/// The first part of a field's path: `pos` for `pos.x`.
fn top_field(path: &str) -> &str {
    path.split('.').next().unwrap_or(path)
}

/// Formats the old and the new value of a write for a cell. Long ones are rounded, unless they would then look alike.
fn cell_texts(from: &Value, to: &Value) -> [String; 2] {
    /// How many letters the two values may have together in a column of the least width.
    const FITS: usize = 13;
    let rounded = |value: &Value| match value {
        Value::Float(_) | Value::F32(_) => match value.number() {
            Some(n) if n.abs() >= 0.1 => words::number((n * 100.0).round() / 100.0),
            _ => value.brief(),
        },
        other => words::shorten(&other.brief(), 24).into_owned(),
    };
    let exact = [from, to].map(Value::brief);
    let rough = [from, to].map(rounded);
    if exact[0].len() + exact[1].len() <= FITS || rough[0] == rough[1] { exact } else { rough }
}

/// Replaces the entity ids in `value` with the titles of entities that exist in `before`, or that `call` spawned.
fn with_names(value: &Value, before: &Simulation, call: &Call) -> Value {
    let spawned = |id| {
        call.lifecycle.iter().find_map(|event| match event {
            LifecycleEvent::Spawned(actor, _) if actor.id == id => Some(actor.title()),
            _ => None,
        })
    };
    named(value, |id| before.actor(id).map(|actor| actor.title()).or_else(|| spawned(id)))
}

/// Folds the calls into columns. Returns the columns, and the index of each call's column.
fn fold_calls(calls: &[Call], focus: &[Name]) -> (Vec<ChartColumn>, Vec<usize>) {
    let mut columns = Vec::<ChartColumn>::new();
    let mut column_of = Vec::with_capacity(calls.len());
    let mut pass = None;
    let mut column_of_kind = FxHashMap::<&Name, usize>::default();
    for (index, call) in calls.iter().enumerate() {
        let actor = call.actor();
        let alone = focus.contains(&actor.name);
        // The call that opens a pass does nothing by itself, and shares the column of the first entity in it.
        let opens_pass = call.builtin().is_some()
            && call.entity.is_none()
            && calls.get(index + 1).is_some_and(|next| next.task == call.task);
        if opens_pass {
            column_of.push(columns.len());
            pass = None;
            continue;
        }
        // Calls share columns for as long as this key stays the same. An actor in the focus has a key of its own.
        let key = Some((call.builtin(), call.sort, call.step, call.list, call.hook, alone.then_some(actor.id)));
        if std::mem::replace(&mut pass, key) != key {
            column_of_kind.clear();
        }
        let column_index = *column_of_kind.entry(&actor.kind).or_insert_with(|| {
            columns.push(ChartColumn {
                task: call.task.name.clone(),
                actor: actor.clone(),
                step: call.step,
                calls: (index, index),
                ..ChartColumn::default()
            });
            columns.len() - 1
        });
        let column = &mut columns[column_index];
        column.calls.1 = index;
        column.count += 1;
        column.spawned += call.lifecycle.iter().filter(|event| matches!(event, LifecycleEvent::Spawned(..))).count();
        column.killed += call.lifecycle.iter().filter(|event| matches!(event, LifecycleEvent::Killed(_))).count();
        column_of.push(column_index);
    }
    (columns, column_of)
}

/// The writes to one top-level field of one owner, in order, each with the index of its call.
type Writes<'a> = Vec<(usize, &'a Write)>;

/// Fills in the rows of a chart, one call at a time.
struct RowBuilder<'a> {
    calls: &'a [Call],
    /// The index of each call's column.
    column_of: Vec<usize>,
    focus: &'a [Name],
    /// The game just before the frame.
    before: &'a Simulation,
    /// All of the frame's writes, by owner and then by top-level field.
    writes: FxHashMap<EntityId, Vec<(&'a str, Writes<'a>)>>,
    /// The top-level fields that anything in the focus reads.
    read_by_focus: FxHashSet<(EntityId, &'a str)>,
    rows: Vec<ChartRow>,
    /// The index of each row. The key is the owner's name or kind, whether it is the name, and the field.
    row_of: FxHashMap<(Name, bool, &'a str), usize>,
}

impl<'a> RowBuilder<'a> {
    /// The cell for `owner`'s `field` and call number `call`. Its row is added if it is new.
    fn mark(&mut self, owner: &Actor, field: &'a str, call: usize) -> &mut ChartMark {
        // A built-in task, such as the input, has no kind to be folded by.
        let alone = owner.kind.is_empty() || self.focus.contains(&owner.name);
        let key = (if alone { &owner.name } else { &owner.kind }.clone(), alone, field);
        let index = *self.row_of.entry(key).or_insert_with(|| {
            self.rows.push(ChartRow {
                field: FieldAddress::new(&owner.name, field),
                kind: owner.kind.clone(),
                folded: false,
                marks: BTreeMap::new(),
            });
            self.rows.len() - 1
        });
        let row = &mut self.rows[index];
        row.folded |= row.field.owner != owner.name;
        row.marks.entry(self.column_of[call]).or_default()
    }

    fn add_writes(&mut self, call: &'a Call) {
        for group in call.writes.chunk_by(|a, b| a.owner.id == b.owner.id && top_field(&a.path) == top_field(&b.path)) {
            let write = &group[0];
            let field = top_field(&write.path);
            let before = self.before;
            let mark = self.mark(&write.owner, field, call.index);
            if mark.wrote.is_some() {
                continue;
            }
            let part = write.path[field.len()..].trim_start_matches('.');
            let more = if group.len() > 1 { ", …" } else { "" };
            let [from, to] = cell_texts(&with_names(&write.from, before, call), &with_names(&write.to, before, call));
            let change = write.unseen_words().map_or_else(|| format!("{from} → {to}"), Into::into);
            mark.wrote = Some(format!("{part}{}{change}{more}", if part.is_empty() { "" } else { " " }));
            mark.line_of_code = before.code_line_of_call(call, write.line);
        }
    }

    fn add_reads(&mut self, call: &'a Call) {
        for read in &call.reads {
            match &read.source {
                Source::Field(id, path) => self.add_read(call, *id, top_field(path), read),
                // Rust code always borrows all of its own state, so only borrows of other states count as reads.
                Source::Whole(id) if *id != call.actor().id => {
                    let written: Vec<&str> =
                        self.writes.get(id).into_iter().flatten().map(|(field, _)| *field).collect();
                    for field in written {
                        self.add_read(call, *id, field, read);
                    }
                }
                _ => {}
            }
        }
    }

    /// Marks a read, and links it to the write that it saw and to the next write, which it missed.
    fn add_read(&mut self, call: &Call, id: EntityId, field: &'a str, read: &crate::subject::Read) {
        let buffered = read.buffered;
        let written = self.writes.get(&id).and_then(|fields| fields.iter().find(|(name, _)| *name == field));
        let writes = written.map_or(&[][..], |(_, writes)| writes);
        let (earlier, rest) = writes.split_at(writes.partition_point(|(index, _)| *index < call.index));
        // What nobody writes in this frame matters only if it is input, or the user is looking at one of its readers.
        let wanted = id == Builtin::Input.id() || self.read_by_focus.contains(&(id, field));
        let owner = writes.first().map(|(_, write)| write.owner.clone());
        let Some(owner) = owner.or_else(|| self.before.actor(id).filter(|_| wanted)) else { return };
        let same_pass = |index: usize| self.calls[index].task == call.task && self.calls[index].step == call.step;
        // A double-buffered read does not see the writes of its own pass.
        let seen_write = earlier.iter().rfind(|(index, _)| !(buffered && same_pass(*index))).copied();
        // The read is not stale if the same actor changes the field next, or if only a later fixed step does.
        let missed_write = rest.first().filter(|(index, _)| {
            let next = &self.calls[*index];
            !buffered && next.actor() != call.actor() && (call.step.is_none() || next.step <= call.step)
        });
        let fed_by = seen_write.map(|(at, _)| self.column_of[at]);
        let changed_by = missed_write.map(|(at, _)| self.column_of[*at]);
        let first_nested_write =
            rest.first().map(|(_, write)| *write).filter(|write| earlier.is_empty() && write.path != field);
        let before = self.before;
        let author = seen_write.map_or(call, |(index, _)| &self.calls[index]);
        let brief = |value: &Value| with_names(value, before, author).brief();
        let mark = self.mark(&owner, field, call.index);
        if mark.line_of_code.is_none() {
            mark.line_of_code = before.code_line_of_call(call, read.line);
        }
        mark.read.get_or_insert_with(|| {
            // For a nested field, the cell shows only the part that changes in this frame.
            let part = |write: &Write, value: &Value| {
                format!("{} {}", write.path[field.len()..].trim_start_matches('.'), brief(value)).trim_start().into()
            };
            match (seen_write, first_nested_write) {
                (Some((_, write)), _) => part(write, &write.to),
                (None, Some(write)) => part(write, &write.from),
                // A button or an axis that has never been touched has no field yet, and reads as 0.
                _ => before.state(id).and_then(|state| state.at(field).map(brief)).unwrap_or_else(|| "0".into()),
            }
        });
        mark.fed_by = mark.fed_by.or(fed_by);
        mark.changed_by = mark.changed_by.or(changed_by);
    }
}

impl Chart {
    /// Builds the chart of `frame` from its `calls` and the game `before` it. Those named in `focus` are not folded.
    pub fn of(frame: u64, calls: &[Call], before: &Simulation, focus: &[Name]) -> Self {
        let (mut columns, column_of) = fold_calls(calls, focus);
        let mut writes = FxHashMap::<EntityId, Vec<(&str, Writes)>>::default();
        for (call, write) in calls.iter().flat_map(|call| call.writes.iter().map(move |write| (call, write))) {
            let fields = writes.entry(write.owner.id).or_default();
            let field = top_field(&write.path);
            match fields.iter_mut().find(|(name, _)| *name == field) {
                Some((_, list)) => list.push((call.index, write)),
                None => fields.push((field, vec![(call.index, write)])),
            }
        }
        let reads = calls.iter().filter(|call| focus.contains(&call.actor().name)).flat_map(|call| &call.reads);
        let read_by_focus = reads
            .filter_map(
                |read| if let Source::Field(id, path) = &read.source { Some((*id, top_field(path))) } else { None },
            )
            .collect();
        let row_of = FxHashMap::default();
        let mut builder =
            RowBuilder { calls, column_of, focus, before, writes, read_by_focus, rows: Vec::new(), row_of };
        for call in calls {
            builder.add_reads(call);
            builder.add_writes(call);
        }
        let mut rows = builder.rows;
        let focused: FxHashSet<usize> =
            (0..columns.len()).filter(|at| focus.contains(&columns[*at].actor.name)).collect();
        rows.sort_by_key(|row| row.rank(&focused));
        let left_out = (columns.len().saturating_sub(MOST_COLUMNS), rows.len().saturating_sub(MOST_ROWS));
        columns.truncate(MOST_COLUMNS);
        rows.truncate(MOST_ROWS);
        for row in &mut rows {
            row.marks.split_off(&MOST_COLUMNS);
        }
        Self { frame, columns, rows, left_out }
    }
}

impl ChartRow {
    /// The row's sort key. Fields that are read before they change come first, then those that are written, then those
    /// that the focus touches, then those that pass from one call to another.
    fn rank(&self, focused: &FxHashSet<usize>) -> [bool; 4] {
        let any = |test: &dyn Fn(&ChartMark) -> bool| self.marks.values().any(test);
        [
            !any(&|mark| mark.changed_by.is_some()),
            !any(&|mark| mark.wrote.is_some()),
            !self.marks.keys().any(|column| focused.contains(column)),
            !any(&|mark| mark.fed_by.is_some()),
        ]
    }
}
