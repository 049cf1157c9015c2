//! Entities that are filtered by an expression or sorted by a field. That takes a look at every one, so a worker
//! finds their order, and only the rows in sight are read for a snapshot.

use std::cmp::Ordering;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::naming::in_brief;
use crate::check::Progress;
use crate::debugger::{Query, Selection};
use crate::engine::Simulation;
use crate::sim::{Actor, Tier};
use crate::value::{EntityId, Name, Value, join};

#[derive(Default)]
pub struct FilteredList {
    pub ids: Vec<EntityId>,
    /// The paths of the fields.
    columns: Vec<Name>,
    /// Why the filter says nothing of any of them.
    pub complaint: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Table {
    pub kind: Name,
    pub columns: Vec<Name>,
    pub total: usize,
    pub complaint: Option<String>,
    /// The place of the first of `rows` among all.
    pub first_row: usize,
    /// `None` for one that has died since they were sorted.
    pub rows: Vec<Option<(Actor, Vec<String>)>>,
}

/// Whether a filter is more than words to look for.
pub fn is_an_expression(filter: &str) -> bool {
    filter.contains(['<', '>', '=', '!', '(', '&', '|', '.'])
}

/// Whether the name, the kind or the tier holds each word of `filter`.
pub fn has_words(filter: &str, name: &str, kind: &str, tier: Tier) -> bool {
    let holds = |text: &str, word: &str| {
        text.as_bytes().windows(word.len()).any(|part| part.eq_ignore_ascii_case(word.as_bytes()))
    };
    let tier = ["High", "Medium", "Low"][tier as usize];
    filter.split_whitespace().all(|word| holds(name, word) || holds(kind, word) || tier.eq_ignore_ascii_case(word))
}

/// A struct or a short tuple has a column for each part, and anything else has one.
fn add_columns(value: &Value, path: &str, columns: &mut Vec<Name>) {
    const MOST: usize = 40;
    let is_split = matches!(value, Value::Struct(_)) || matches!(value, Value::Tuple(parts) if parts.len() <= 4);
    if is_split && path.matches('.').count() < 2 {
        value.children().for_each(|(label, part)| add_columns(part, &join(path, &label), columns));
    } else if !path.is_empty() && columns.len() < MOST && columns.iter().all(|own| own != path) {
        columns.push(path.into());
    }
}

impl FilteredList {
    pub fn of(mut world: Simulation, selection: &Selection, progress: &Progress) -> Self {
        const ASKED_FOR_COLUMNS: usize = 200;
        let Selection { kind, filter, sort } = selection;
        let mut ids = kind.as_ref().map_or_else(|| world.ids(), |kind| world.members(kind));
        let (mut columns, mut complaint) = (Vec::new(), None);
        let states = ids.iter().take(ASKED_FOR_COLUMNS).filter_map(|id| world.state(*id));
        states.for_each(|state| add_columns(&state, "", &mut columns));
        if is_an_expression(filter) {
            let (query, mut is_understood) = (Query(filter.into()), false);
            ids.retain(|id| {
                let outcome = (!progress.is_cancelled()).then(|| query.is_true(&mut world, Some(*id)));
                is_understood |= matches!(outcome, Some(Ok(_)));
                complaint = complaint.take().or_else(|| Some(outcome.as_ref()?.as_ref().err()?.message().to_owned()));
                outcome == Some(Ok(true))
            });
            complaint.take_if(|_| is_understood);
        } else if !filter.trim().is_empty() {
            ids.retain(|id| {
                world.entity(*id).is_some_and(|it| has_words(filter, &it.actor.name, &it.actor.kind, it.tier))
            });
        }
        if let Some((path, descending)) = sort {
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
            let turned = if *descending { Ordering::reverse } else { std::convert::identity };
            keyed.sort_by(|(a, _), (b, _)| turned(a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))));
            ids = keyed.into_iter().map(|(_, id)| id).collect();
        }
        Self { ids, columns, complaint }
    }

    pub fn page(&self, rows: &Range<usize>) -> impl Iterator<Item = EntityId> {
        self.ids.iter().copied().skip(rows.start).take(rows.len())
    }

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
            complaint: self.complaint.clone(),
            first_row: rows.start,
            rows: self.page(rows).map(row).collect(),
        }
    }
}
