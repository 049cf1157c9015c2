//! The Breakpoints panel lists the breakpoints, and has a form for adding one. They stop the game on events, such as a
//! field changing, an entity being spawned, or a *rule* (an expression that must always hold) being broken. The panel
//! edits the list in the debugger's options, which the editor then sends to the debugger.

use std::collections::BTreeSet;

use egui::{ScrollArea, TextEdit, Ui};

use super::context::AppContext;
use crate::debugger::{Breakpoint, Condition, FieldAddress, Query};
use crate::editor::model::UiAction;
use crate::editor::ui::{Level, Palette, typing, widgets};
use crate::scene::Rule;
use crate::sim::Catalog;
use crate::value::Name;
use crate::{threads, words};

/// The type of breakpoint that the form is set to.
#[derive(Clone, Copy, Default, PartialEq)]
enum ConditionKind {
    #[default]
    Changes,
    Crosses,
    TaskRuns,
    EntityUpdates,
    Spawned,
    Killed,
    OverBudget,
    Breaks,
    BecomesTrue,
}

const CONDITION_KINDS: [(ConditionKind, &str); 9] = [
    (ConditionKind::Changes, "A field changes"),
    (ConditionKind::Crosses, "A field crosses a value"),
    (ConditionKind::TaskRuns, "A task runs"),
    (ConditionKind::EntityUpdates, "An entity updates"),
    (ConditionKind::Spawned, "An entity is spawned"),
    (ConditionKind::Killed, "An entity is killed"),
    (ConditionKind::OverBudget, "A frame is over budget"),
    (ConditionKind::Breaks, "A rule is broken"),
    (ConditionKind::BecomesTrue, "An expression becomes true"),
];

/// The contents of the form for a new breakpoint.
#[derive(Default)]
pub struct BreakpointsPanel {
    kind: ConditionKind,
    /// The field, name, rule or expression to break on.
    subject: String,
    /// The value to cross, or the frame budget in milliseconds.
    number: String,
    /// An expression that must also be true for the run to stop.
    only_if: String,
}

const ONLY_IF: &str = "Only if, as hp < 2";

/// Checks that `text` compiles as an expression. Empty text gives `None`.
fn optional_query(text: &str) -> Result<Option<Query>, String> {
    let text = text.trim();
    if text.is_empty() {
        return Ok(None);
    }
    // A rule is just a named expression. The script compiler recurses deeply, so it needs the large stack.
    threads::on_large_stack(|| Rule { name: "".into(), holds: text.into() }.compile(&Catalog::default()))
        .map_err(|error| format!("`{text}`: {}", error.message()))?;
    Ok(Some(Query(text.into())))
}

/// A warning if `condition` names something unknown, which is more likely misspelt than yet to be spawned.
fn unknown_name_warning(app: &AppContext, condition: &Condition) -> Option<String> {
    let name = condition.subject()?.as_str();
    let of_a_field = matches!(condition, Condition::Changes(_) | Condition::Crosses(..));
    let snapshot = app.snapshot;
    // `rock#3` is a numbered copy of `rock`, and `Enemy*` means every entity of the kind (type) `Enemy`.
    let stem = name.split(['#', '*']).next().unwrap_or(name);
    let declared = app.document.scene().setup.entities.iter().map(|entity| &entity.name);
    let alive = snapshot.game.entities.rows.iter().map(|row| &row.info.actor.name);
    let tasks = snapshot.game.tasks.iter().map(|task| &task.info.actor.name);
    // A field belongs to an entity, so there a kind counts only with its `*`.
    let kinds =
        snapshot.game.outline.kinds.iter().map(|kind| &kind.name).filter(|_| !of_a_field || name.ends_with('*'));
    let known: BTreeSet<&str> = declared.chain(alive).chain(tasks).chain(kinds).map(Name::as_str).collect();
    let is_known = known.contains(name) || known.contains(stem) || app.document.scene().declares(stem);
    (!is_known).then(|| format!("The breakpoint is set, but on an {}", words::unknown("name", name, known)))
}

/// Draws one breakpoint, or the field for its "only if" while that is being typed. Returns false if it is to be
/// removed.
fn row(ui: &mut Ui, app: &mut AppContext, breakpoint: &mut Breakpoint) -> bool {
    let text = app.snapshot.describe(breakpoint);
    let is_kept = !ui.small_button("×").accessible_name(format!("Remove {text}")).clicked();
    let label = format!("Condition of {}", breakpoint.condition.in_words(""));
    let id = ui.make_persistent_id(&label);
    let mut typed: Option<String> = ui.data(|data| data.get_temp(id));
    let button = ui.add(egui::Button::new("if").small().selected(breakpoint.only_if.is_some()));
    let is_opened = button.accessible_name(label).on_hover_text("Stop only if an expression is true").clicked();
    if is_opened {
        typed = Some(breakpoint.only_if.as_ref().map(|query| query.0.to_string()).unwrap_or_default());
    }
    let Some(mut typed) = typed else {
        let colors = Palette::of(ui);
        let color = if app.snapshot.status.hit.as_ref() == Some(&text) { colors.amber } else { colors.text };
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Wrap);
        ui.checkbox(&mut breakpoint.enabled, egui::RichText::new(text).color(color));
        return is_kept;
    };
    let field = ui.add(TextEdit::singleline(&mut typed).hint_text(ONLY_IF).desired_width(f32::INFINITY));
    if is_opened {
        field.request_focus();
    }
    if let Some(query) = app.accept(widgets::entered(&field).then(|| optional_query(&typed))) {
        breakpoint.only_if = query;
    }
    if field.lost_focus() && !is_opened {
        ui.data_mut(|data| data.remove::<String>(id));
    } else {
        ui.data_mut(|data| data.insert_temp(id, typed));
    }
    is_kept
}

impl BreakpointsPanel {
    pub fn show(&mut self, ui: &mut Ui, app: &mut AppContext) {
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
        ui.horizontal(|ui| {
            ui.weak("Break when");
            self.kind = widgets::choice(ui, "Kind of breakpoint", self.kind, &CONDITION_KINDS).unwrap_or(self.kind);
        });
        self.form(ui, app);
        ui.style_mut().wrap_mode = None;
        ui.separator();
        if app.options.breakpoints.is_empty() {
            ui.weak("None are set. Run stops at a breakpoint, and the arrows beside Breakpoint go to the next hit or the last one.");
        }
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            let mut breakpoints = std::mem::take(&mut app.options.breakpoints);
            breakpoints.retain_mut(|breakpoint| ui.horizontal(|ui| row(ui, app, breakpoint)).inner);
            app.options.breakpoints = breakpoints;
        });
    }

    /// Draws the form's fields, and adds the breakpoint when it is submitted. It replaces one with the same condition.
    fn form(&mut self, ui: &mut Ui, app: &mut AppContext) {
        let mut submitted = false;
        let mut field = |ui: &mut Ui, text: &mut String, name: &str, hint: &str, width: f32| {
            submitted |= widgets::entered(&widgets::text_field(ui, text, name, hint, width));
        };
        widgets::from_the_right(ui, |ui| match self.kind {
            ConditionKind::OverBudget => field(ui, &mut self.number, "Budget", "Milliseconds, as 20", f32::INFINITY),
            ConditionKind::Changes | ConditionKind::Crosses => {
                if self.kind == ConditionKind::Crosses {
                    field(ui, &mut self.number, "Value", "Value", 56.0);
                }
                field(ui, &mut self.subject, "Field", "A field, as player.x", f32::INFINITY);
            }
            ConditionKind::Breaks => {
                field(ui, &mut self.subject, "Rule", "A rule's name, or an expression", f32::INFINITY);
            }
            ConditionKind::BecomesTrue => field(ui, &mut self.subject, "Expression", "As Patrol*.x > 9", f32::INFINITY),
            _ => field(ui, &mut self.subject, "Name", "A name or a kind; empty for any", f32::INFINITY),
        });
        let is_added = widgets::from_the_right(ui, |ui| {
            let add = ui.button("Add").accessible_name("Add the breakpoint");
            field(ui, &mut self.only_if, "Only if", ONLY_IF, f32::INFINITY);
            add.clicked()
        });
        let made = || {
            Ok(Breakpoint { condition: self.condition(app)?, enabled: true, only_if: optional_query(&self.only_if)? })
        };
        let made = (submitted || is_added).then(made);
        if let Some(breakpoint) = app.accept(made) {
            if let Some(warning) = unknown_name_warning(app, &breakpoint.condition) {
                app.act(UiAction::Notify(Level::Warning, warning));
            }
            app.options.breakpoints.retain(|other| other.condition != breakpoint.condition);
            app.options.breakpoints.push(breakpoint);
            self.only_if.clear();
        }
    }

    /// Builds the condition that the form describes, or says what is wrong with the input.
    fn condition(&self, app: &AppContext) -> Result<Condition, String> {
        let name = self.subject.trim().into();
        let field = || match FieldAddress::parse(&self.subject) {
            field if field.owner.is_empty() => Err("name a field, as in `player.x`"),
            field => Ok(field),
        };
        let number = || match typing::number(&self.number)? {
            n if n.is_finite() => Ok(n),
            n => Err(format!("{n} is not finite")),
        };
        Ok(match self.kind {
            ConditionKind::Changes => Condition::Changes(field()?),
            ConditionKind::Crosses => Condition::Crosses(field()?, number()?),
            ConditionKind::TaskRuns => Condition::TaskRuns(name),
            ConditionKind::EntityUpdates => Condition::EntityUpdates(name),
            ConditionKind::Spawned => Condition::Spawned(name),
            ConditionKind::Killed => Condition::Killed(name),
            ConditionKind::OverBudget => Condition::OverBudget(number()?),
            ConditionKind::BecomesTrue => {
                Condition::BecomesTrue(optional_query(&self.subject)?.ok_or("type an expression, as `player.hp < 2`")?)
            }
            ConditionKind::Breaks => {
                let text = self.subject.trim();
                let rules = &app.document.scene().about.rules;
                // The text names one of the scene's rules, or may be empty if there is only one. Otherwise it must look
                // like an expression, which becomes the rule.
                let listed = rules.iter().find(|rule| rule.name == text || (text.is_empty() && rules.len() == 1));
                if listed.is_none() && !text.contains(['(', '<', '>', '=']) {
                    return Err(words::unknown("rule", text, rules.iter().map(|rule| rule.name.as_str())));
                }
                let rule = listed.cloned().unwrap_or_else(|| Rule { name: text.into(), holds: text.into() });
                optional_query(&rule.holds)?;
                Condition::Breaks(rule)
            }
        })
    }
}
