//! Filters and sorts entities for the editor's entity list, and for its table, which has a row for each entity of one
//! *kind* (type) and a column for each field. A filter is words to look for, or an expression such as `hp < 20`.
//! Applying it reads every entity, so a worker thread finds their order, and only the visible rows are read for each
//! repaint.

use std::cmp::Ordering;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::handles::in_brief;
use crate::check::Progress;
use crate::debugger::{EntityListQuery, Query};
use crate::engine::Simulation;
use crate::sim::{Actor, Tier};
use crate::value::{EntityId, Name, Value, join};

/// The entities that pass a filter, in the order in which they are shown.
#[derive(Default)]
pub struct FilteredList {
    pub ids: Vec<EntityId>,
    /// The path of the field in each of the table's columns.
    columns: Vec<Name>,
    /// The filter's error, if it could not be evaluated for any of the entities.
    pub filter_error: Option<String>,
}

/// The visible rows of the table of one kind's entities.
#[derive(Default, Serialize, Deserialize)]
pub struct Table {
    pub kind: Name,
    pub columns: Vec<Name>,
    pub total: usize,
    /// The filter's error, if it has one.
    pub filter_error: Option<String>,
    /// The index of the first of `rows` in the whole table.
    pub first_row: usize,
    /// Each entity with the text of its cells, or `None` for one that has died since they were sorted.
    pub rows: Vec<Option<(Actor, Vec<String>)>>,
}

/// Whether a filter is an expression to evaluate, and not just words to look for.
pub fn is_an_expression(filter: &str) -> bool {
    filter.contains(['<', '>', '=', '!', '(', '&', '|', '.'])
}

/// Whether each word of `filter` is part of an entity's name or kind, or is its tier (how often it is updated).
pub fn has_words(filter: &str, name: &str, kind: &str, tier: Tier) -> bool {
    let holds = |text: &str, word: &str| {
        text.as_bytes().windows(word.len()).any(|part| part.eq_ignore_ascii_case(word.as_bytes()))
    };
    let tier = ["High", "Medium", "Low"][tier as usize];
    filter.split_whitespace().all(|word| holds(name, word) || holds(kind, word) || tier.eq_ignore_ascii_case(word))
}

/// Adds the columns for `value`. A struct or a short tuple gets one for each part, down to three levels. A unit value
/// gets none, and anything else gets one. Each path comes with whether its value has parts, which makes the column
/// wide.
fn add_columns(value: &Value, path: &str, columns: &mut Vec<(Name, bool)>) {
    const MOST: usize = 40;
    let is_split = matches!(value, Value::Struct(_)) || matches!(value, Value::Tuple(parts) if parts.len() <= 4);
    if is_split && path.matches('.').count() < 2 {
        value.children().for_each(|(label, part)| add_columns(part, &join(path, &label), columns));
    } else if !path.is_empty()
        && *value != Value::Unit
        && columns.len() < MOST
        && columns.iter().all(|(known, _)| known != path)
    {
        columns.push((path.into(), value.children().len() > 0));
    }
}

impl FilteredList {
    pub fn of(mut world: Simulation, selection: &EntityListQuery, progress: &Progress) -> Self {
        /// The columns are taken from the states of this many entities.
        const ASKED_FOR_COLUMNS: usize = 200;
        let EntityListQuery { kind, filter, sort } = selection;
        let mut ids = kind.as_ref().map_or_else(|| world.ids(), |kind| world.members(kind));
        let mut columns = Vec::new();
        let mut filter_error = None;
        let states = ids.iter().take(ASKED_FOR_COLUMNS).filter_map(|id| world.state(*id));
        states.for_each(|state| add_columns(&state, "", &mut columns));
        // The wide columns go last, where they hide no other.
        columns.sort_by_key(|(_, has_parts)| *has_parts);
        let columns = columns.into_iter().map(|(path, _)| path).collect();
        if is_an_expression(filter) {
            let query = Query(filter.into());
            let mut is_understood = false;
            ids.retain(|id| {
                let outcome = (!progress.is_cancelled()).then(|| query.is_true(&mut world, Some(*id)));
                is_understood |= matches!(outcome, Some(Ok(_)));
                if let Some(Err(error)) = &outcome {
                    filter_error.get_or_insert_with(|| error.message().to_owned());
                }
                outcome == Some(Ok(true))
            });
            // Entities of other kinds may lack the filter's fields, so an error counts only if it failed for all.
            filter_error.take_if(|_| is_understood);
        } else if !filter.trim().is_empty() {
            ids.retain(|id| {
                world.entity(*id).is_some_and(|it| has_words(filter, &it.actor.name, &it.actor.kind, it.tier))
            });
        }
        if let Some((path, descending)) = sort {
            // The sort key is a text and then a number. The empty path sorts by name.
            let key = |id: EntityId| {
                if path.is_empty() {
                    // `guard#9` comes before `guard#10`.
                    let name = world.actor(id).unwrap_or_default().name;
                    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
                    return (stem.to_owned(), name[stem.len()..].parse().unwrap_or(0.0));
                }
                let state = world.state(id).unwrap_or_default();
                let value = state.at(path).unwrap_or(&Value::None);
                value.number().map_or_else(|| (in_brief(value, &world), 0.0), |number| (String::new(), number))
            };
            let mut keyed: Vec<((String, f64), EntityId)> = ids.iter().map(|id| (key(*id), *id)).collect();
            let directed = if *descending { Ordering::reverse } else { std::convert::identity };
            keyed.sort_by(|(a, _), (b, _)| directed(a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))));
            ids = keyed.into_iter().map(|(_, id)| id).collect();
        }
        Self { ids, columns, filter_error }
    }

    pub fn page(&self, rows: &Range<usize>) -> impl Iterator<Item = EntityId> {
        self.ids.iter().copied().skip(rows.start).take(rows.len())
    }

    /// Reads the cells of the given `rows` from `world`.
    pub fn table(&self, world: &Simulation, kind: &Name, rows: &Range<usize>) -> Table {
        let row = |id: EntityId| {
            let state = world.state(id)?;
            let cell = |path: &Name| state.at(path).map(|value| in_brief(value, world)).unwrap_or_default();
            Some((world.actor(id)?, self.columns.iter().map(cell).collect()))
        };
        Table {
            kind: kind.clone(),
            columns: self.columns.clone(),
            total: self.ids.len(),
            filter_error: self.filter_error.clone(),
            first_row: rows.start,
            rows: self.page(rows).map(row).collect(),
        }
    }
}
