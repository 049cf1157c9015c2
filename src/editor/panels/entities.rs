//! The Entities panel lists the entities, to filter and select. If the editor can change the game's setup, they are
//! listed in update order, and can be reordered and edited. Otherwise, as for Bevy, they form a tree. The panel asks
//! the debugger only for the rows around those that are visible, so the list can be very long.
//!
//! An entity's *kind* is its type, and its *tier* (High, Medium or Low) says how often it updates. One that has a
//! *sort* updates at that place in the frame's schedule, and not along with the others.

use std::collections::BTreeSet;

use egui::{Align2, ScrollArea, Ui, pos2, vec2};

use super::add_menu;
use super::context::AppContext;
use crate::debugger::{CallStatus, Condition, EditScope, EntityRow, FieldAddress, LIFE};
use crate::editor::model::UiAction;
use crate::editor::model::naming::free_name;
use crate::editor::ui::{Palette, ROW, paint, theme, widgets};
use crate::scene::Edit;
use crate::sim::{Actor, EntityInfo, EntityOptions, EntitySpec, Tier};
use crate::value::{EntityId, Name};

pub const TIERS: [(Tier, &str); 3] = [(Tier::High, "High"), (Tier::Medium, "Medium"), (Tier::Low, "Low")];
/// The drag-and-drop payload of a row.
#[derive(Clone)]
struct DraggedEntity(Actor);

#[derive(Default)]
pub struct EntitiesPanel {
    filter: String,
    /// The selection that the list has last been scrolled to.
    revealed: Option<Name>,
    /// The rows that were visible in the last UI frame.
    in_sight: std::ops::Range<usize>,
    /// The nodes of the tree that the user has folded or unfolded, away from how they start.
    toggled: BTreeSet<EntityId>,
    /// The selection that the tree has last been unfolded for.
    unfolded: Option<Name>,
}

impl EntitiesPanel {
    pub fn show(&mut self, ui: &mut Ui, app: &mut AppContext) {
        let mut scroll = ScrollArea::vertical().auto_shrink(false);
        let list = &app.snapshot.game.entities;
        widgets::from_the_right(ui, |ui| {
            if app.abilities().edits_setup {
                add_menu::menu(ui, app, "Add an entity", false);
            }
            if widgets::text_field(ui, &mut self.filter, "Filter", "Filter: a name, or x > 9", f32::INFINITY).changed()
            {
                scroll = scroll.clone().vertical_scroll_offset(0.0);
            }
        });
        app.view.filter.clone_from(&self.filter);
        if let Some(filter_error) = &list.filter_error {
            widgets::paragraph(ui, &widgets::sentence(filter_error), &theme::SMALL, Palette::of(ui).amber);
        } else if !self.filter.trim().is_empty() {
            widgets::small_note(ui, format!("{} match", widgets::grouped(list.matching)));
        } else if list.matching == 0 && app.abilities().edits_setup {
            widgets::placeholder(ui, "No entities. Add one of a kind, or write a script for a new kind.");
        }
        let selected = app.inspected().map(|inspected| &inspected.actor.name);
        // A new selection is brought into view in two steps: its ancestors are unfolded, and once the debugger has sent
        // the new rows, the list scrolls to it.
        if self.unfolded.as_ref() != selected {
            self.unfolded = selected.cloned();
            list.hiding_the_selection.iter().for_each(|id| widgets::toggle(&mut self.toggled, *id));
        }
        if self.revealed.as_ref() != selected && list.hiding_the_selection.is_empty() {
            self.revealed = selected.cloned();
            if let Some(row) = list.selected_row.filter(|row| !self.in_sight.contains(row)) {
                scroll = scroll.vertical_scroll_offset(row.saturating_sub(2) as f32 * ROW);
            }
        }
        ui.spacing_mut().item_spacing.y = 0.0;
        scroll.show_rows(ui, ROW, list.matching, |ui, rows| {
            app.view.rows = widgets::pages_around(&rows);
            self.in_sight = rows.clone();
            for index in rows {
                match index.checked_sub(list.first_row).and_then(|index| list.rows.get(index..)) {
                    Some([entity, ..]) if !app.abilities().edits_setup => self.tree_row(ui, app, entity),
                    Some([entity, rest @ ..]) => row(ui, app, entity, rest.first()),
                    // The debugger has not sent this row yet.
                    _ => ui.add_space(ROW),
                }
            }
        });
        app.view.toggled.clone_from(&self.toggled);
    }

    /// Draws one line of the tree: an entity, or a heading over several.
    fn tree_row(&mut self, ui: &mut Ui, app: &mut AppContext, line: &EntityRow) {
        /// The indent for each level, and the deepest level that is indented.
        const INDENT: f32 = 11.0;
        const DEEPEST: usize = 8;
        let actor = &line.info.actor;
        let colors = Palette::of(ui);
        let is_heading = line.count.is_some();
        let label = format!("{} {}", if is_heading { "Group" } else { "Entity" }, actor.title());
        let response = widgets::row(ui, actor.id, &label, !is_heading && app.is_selected(&actor.name));
        let at = response.rect.left_center() + vec2(INDENT * line.depth.min(DEEPEST) as f32 + 17.0, 0.0);
        let right = response.rect.right() - 8.0;
        let ink = if is_heading { colors.weak } else { app.ink(colors, &actor.name, false) };
        let end = paint::left(ui.painter(), at, &actor.name, (theme::BODY, ink), right - at.x).right();
        // The kind is left out if the name already says it, as `Rock#3` does.
        let kind = Some(actor.kind.to_string()).filter(|kind| actor.name.split(['#', '.']).next() != Some(kind));
        if let Some(remark) = line.count.map(widgets::grouped).or(kind).filter(|_| right - end > 30.0) {
            paint::right(ui.painter(), pos2(right, at.y), &remark, (theme::SMALL, colors.weak), right - end - 8.0);
        }
        if let Some(is_open) = line.is_open {
            let (glyph, verb) = if is_open { ("▾", "Fold") } else { ("▸", "Unfold") };
            let icon = ui.push_id(actor.id, |ui| {
                widgets::icon(ui, at - vec2(9.0, 0.0), glyph, &format!("{verb} {}", actor.name), None)
            });
            if icon.inner.clicked() || (is_heading && response.clicked()) {
                widgets::toggle(&mut self.toggled, actor.id);
            }
        }
        if !is_heading {
            if response.clicked() || response.secondary_clicked() {
                app.select(&actor.name);
            }
            response.context_menu(|ui| who_spawned(ui, app, &actor.name));
        }
    }
}

/// Draws the row of an entity that can be moved and changed. `next` is the entity below it, before which a row dropped
/// on the lower half is placed.
fn row(ui: &mut Ui, app: &mut AppContext, entity: &EntityRow, next: Option<&EntityRow>) {
    let info = &entity.info;
    let name = &entity.info.actor.name;
    let colors = Palette::of(ui);
    let response = widgets::row(ui, info.actor.id, &format!("Entity {}", info.actor.title()), app.is_selected(name));
    let rect = response.rect;
    let y = rect.center().y;
    widgets::turn_mark(ui, &response, entity.turn);
    // A dying entity has been killed but not yet removed. A waiting one has yet to update in this frame.
    let idle = info.dying || !info.enabled || entity.turn == CallStatus::Waiting;
    let ink = app.ink(colors, name, idle);
    let when = match info.sort {
        _ if info.dying => "dying".into(),
        _ if !info.enabled => "off".into(),
        Some(sort) if info.tier == Tier::High => format!("sort {sort}"),
        _ => TIERS[info.tier as usize].1.to_owned(),
    };
    let when =
        ui.painter().text(rect.right_center() - vec2(8.0, 0.0), Align2::RIGHT_CENTER, when, theme::SMALL, colors.weak);
    let kind_at = pos2(rect.left() + 21.0, y);
    let name_at = pos2(rect.left() + rect.width() * 0.34, y);
    let style = (theme::SMALL, colors.weak);
    paint::left(ui.painter(), kind_at, &info.actor.kind, style, name_at.x - kind_at.x - 4.0);
    // A long name is cut before its number, which is what tells it from its neighbours.
    let (stem, number) = name.split_at(name.rfind('#').unwrap_or(name.len()));
    let number = ui.painter().layout_no_wrap(number.into(), theme::BODY, ink);
    let room = when.left() - name_at.x - 4.0 - number.size().x;
    let stem = paint::left(ui.painter(), name_at, stem, (theme::BODY, ink), room);
    ui.painter().galley(pos2(stem.right(), y - number.size().y / 2.0), number, ink);

    if response.clicked() || response.secondary_clicked() {
        app.select(name);
    }
    response.context_menu(|ui| menu(ui, app, info));
    if let Some((DraggedEntity(moved), below)) = widgets::reorder(ui, &response, || DraggedEntity(info.actor.clone())) {
        let before = if below { next.map(|next| next.info.actor.name.clone()) } else { Some(name.clone()) };
        if moved.name != *name && before.as_ref() != Some(&moved.name) {
            app.change(format!("moving {}", moved.title()), Edit::Move { names: vec![moved.name], before });
        }
    }
}

fn who_spawned(ui: &mut Ui, app: &mut AppContext, name: &Name) {
    if ui.button("Who spawned it?").clicked() {
        app.ask_who_changed(&FieldAddress::new(name, LIFE));
    }
}

/// Draws an entity's context menu. The inspector shows it too.
pub fn menu(ui: &mut Ui, app: &mut AppContext, info: &EntityInfo) {
    let name = &info.actor.name;
    let mut enabled = info.enabled;
    let mut tier = info.tier;
    let title = info.actor.title();
    if ui.checkbox(&mut enabled, "Enabled").changed() {
        app.change(format!("switching {title}"), Edit::SetEnabled { name: name.clone(), enabled });
    }
    for (choice, label) in TIERS {
        if ui.radio_value(&mut tier, choice, format!("{label} tier")).changed() {
            app.change(format!("the tier of {title}"), Edit::SetTier { name: name.clone(), tier });
        }
    }
    if ui.checkbox(&mut info.sort.is_some(), "Update in a task of its own").changed() {
        let sort = info.sort.is_none().then_some(crate::sim::Builtin::EntityUpdate.sort() + 1);
        app.change(format!("the sort of {title}"), Edit::SetSort { name: name.clone(), sort });
    }
    ui.separator();
    app.breakpoint_entry(ui, "Break before it updates", Condition::EntityUpdates(name.clone()));
    app.breakpoint_entry(ui, "Break when it is killed", Condition::Killed(name.clone()));
    who_spawned(ui, app, name);
    if ui.button(format!("Table of every {}", info.actor.kind)).clicked() {
        app.open_table(&info.actor.kind);
    }
    ui.separator();
    if !app.document.is_attached && ui.button("Rename…").clicked() {
        app.select(name);
        app.act(UiAction::RenameSelection);
    }
    let inspected = app.inspected().filter(|inspected| inspected.actor == info.actor);
    if ui.add_enabled(inspected.is_some(), egui::Button::new("Duplicate")).clicked()
        && let Some(inspected) = inspected
    {
        let options = EntityOptions { name: None, tier: info.tier, sort: info.sort, enabled: info.enabled };
        let copy = free_name(app.document.scene(), name);
        let spec = EntitySpec::new(&copy, &info.actor.kind, inspected.state.clone(), &options);
        app.select(&spec.name);
        app.change(format!("adding {}", spec.name), Edit::AddEntity(Box::new(spec)));
    }
    if ui.button("Kill").on_hover_text("In this run only").clicked() {
        app.send_edits(format!("killing {title}"), vec![Edit::Remove(name.clone())], EditScope::Run);
    }
    if app.document.scene().declares(name) && ui.button("Remove from the scene").clicked() {
        app.change(format!("removing {title}"), Edit::Remove(name.clone()));
    }
}
