//! The Findings panel shows a card for each *finding*: a bug that a check has proved by replaying the game in other
//! orders and at other frame rates, such as a camera that reads the player's position before the player moves. A *hint*
//! is a finding that may be intended. The panel also says what the check could not test.
//!
//! A card's buttons go to the finding, preview its fix as a *ghost* (a second run, drawn over the first) or apply it,
//! save a *repro* (a small recording), or mark it as intended.

use egui::{Button, RichText, ScrollArea, Stroke, Ui};

use super::context::AppContext;
use super::plotting::{legend_entry, pieces, plot, show_values, value_at};
use crate::check::Curve;
use crate::debugger::{CheckSummary, Command, EditScope, FindingCard, Findings, GhostKind, Moment, Query};
use crate::editor::model::{Dialog, FilePurpose, Pane, UiAction};
use crate::editor::ui::widgets::{paragraph, prose, sentence};
use crate::editor::ui::{Palette, theme, widgets};
use crate::scene::FindingKind;
use crate::words;

const DETAIL: egui::FontId = egui::FontId::proportional(12.5);
/// For how many seconds "Show" plays on past a finding's frame, when it compares two frame rates.
const SECONDS_PLAYED_ON: f64 = 2.0;
const ABOUT: &str =
    "A check replays five seconds in other orders and at other frame rates, and reports what changes the game.";

pub fn show(ui: &mut Ui, app: &mut AppContext) {
    let findings = &app.snapshot.panels.findings;
    let frame = egui::Frame::NONE.inner_margin(egui::Margin { top: 4, ..egui::Margin::ZERO });
    egui::Panel::bottom("checking").frame(frame).show(ui, |ui| footer(ui, app, findings));
    // The selected finding is the one card that is expanded. The selection ends once that finding is outdated or gone.
    let marked = app.focus.finding.as_ref().map(|marked| marked.number);
    let marked = findings.list.iter().position(|card| Some(card.number) == marked);
    app.focus.finding.take_if(|_| findings.outdated || marked.is_none());
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        if let Some(error) = &findings.error {
            paragraph(ui, &format!("The check could not finish. {error}"), &DETAIL, Palette::of(ui).red);
        }
        if findings.outdated {
            ui.disable();
        }
        let open = marked.unwrap_or(0);
        for (index, finding) in findings.list.iter().enumerate() {
            ui.push_id(index, |ui| card(ui, app, finding, index == open));
        }
        if let Some(report) = findings.last_check.as_ref().filter(|_| !findings.outdated) {
            // No check starts while the game has failed, so the last one may be of an earlier stretch.
            let has_failed = app.snapshot.status.fault.is_some() || app.snapshot.viewport.draw_fault.is_some();
            what_was_tried(ui, report, findings.list.is_empty() && findings.error.is_none(), has_failed);
        } else if findings.list.is_empty() && findings.error.is_none() {
            ui.weak(ABOUT);
        }
    });
}

/// Shows the last check's verdict, what it could not test, and its notes. `has_failed` says that game code is failing
/// now.
fn what_was_tried(ui: &mut Ui, report: &CheckSummary, found_nothing: bool, has_failed: bool) {
    let colors = Palette::of(ui);
    if let Some(failure) = &report.failure {
        let text = format!("Game code fails in the stretch that was checked. {failure}");
        paragraph(ui, &text, &DETAIL, colors.red);
    } else if has_failed {
        paragraph(ui, "Game code has failed since the stretch that was checked.", &DETAIL, colors.red);
    } else if found_nothing && report.untested.is_empty() {
        ui.label(RichText::new("✔ No findings").font(theme::HEADING).color(colors.green));
    } else if found_nothing {
        ui.label(RichText::new("No findings in what was tested").font(theme::HEADING).color(colors.text));
    }
    if !report.untested.is_empty() {
        egui::Frame::NONE.inner_margin(8).corner_radius(5).fill(colors.tint(colors.amber)).show(ui, |ui| {
            ui.set_width(ui.available_width());
            ui.label(RichText::new("Not tested").font(theme::HEADING).color(colors.amber));
            for untested in &report.untested {
                paragraph(ui, &sentence(untested), &DETAIL, colors.text);
            }
        });
    }
    for note in &report.notes {
        paragraph(ui, note, &theme::SMALL, colors.weak);
    }
}

/// Draws the buttons that start a check, and the check's progress.
fn footer(ui: &mut Ui, app: &mut AppContext, findings: &Findings) {
    ui.horizontal(|ui| {
        app.on_click(&ui.button("Check now").on_hover_text("Check the five seconds up to this frame"), Command::Check);
        let help = "Also let a bot play those five seconds, and check what it reaches";
        app.on_click(&ui.button("Explore").on_hover_text(help), Command::Explore);
        if let Some(share) = app.snapshot.panels.checking {
            widgets::small_note(ui, "Checking");
            let (_, rect) = ui.allocate_space(egui::vec2(ui.available_width().max(1.0), 6.0));
            widgets::bar(ui, rect, share, Palette::of(ui).blue);
        } else if findings.last_check.is_none() || findings.outdated {
            widgets::small_note(ui, "Not checked yet");
        } else if let Some(report) = findings.last_check.as_ref().filter(|report| !report.untested.is_empty()) {
            // The list itself may be scrolled out of sight.
            let text = format!("{} not tested", words::count(report.untested.len(), "thing"));
            ui.label(RichText::new(text).small().color(Palette::of(ui).amber));
        }
    });
}

fn title(kind: FindingKind) -> &'static str {
    match kind {
        FindingKind::Nondeterministic => "Nondeterministic",
        FindingKind::Crash => "Crash",
        FindingKind::NotFinite => "Not finite",
        FindingKind::LostWrite => "Lost write",
        FindingKind::OrderRace => "Order race",
        FindingKind::StaleRead => "Stale read",
        FindingKind::RateDependent => "Depends on the frame rate",
        FindingKind::BrokenRule => "Broken rule",
        FindingKind::Stutter => "Hint: stutter",
        FindingKind::Flicker => "Hint: flicker",
        FindingKind::SpawnGlitch => "Hint: spawn glitch",
        FindingKind::DoubleHandled => "Hint: handled twice",
        FindingKind::IgnoresPause => "Hint: ignores the pause",
        FindingKind::Streak => "Hint: streak",
        FindingKind::LateMessage => "Hint: late message",
    }
}

/// Draws one finding. Unless it is `open`, only its title and message are shown.
fn card(ui: &mut Ui, app: &mut AppContext, finding: &FindingCard, open: bool) {
    let colors = Palette::of(ui);
    let (color, sign) = match finding.kind {
        hint if hint.is_hint() => (colors.blue, "ℹ"),
        FindingKind::RateDependent => (colors.amber, "⚠"),
        _ => (colors.red, "⚠"),
    };
    let frame = egui::Frame::NONE.inner_margin(8).corner_radius(5).fill(colors.tint(color));
    frame.stroke(Stroke::new(1.0, color.gamma_multiply(if open { 0.6 } else { 0.2 }))).show(ui, |ui| {
        ui.set_width(ui.available_width());
        let heading = RichText::new(format!("{sign} {}", title(finding.kind))).font(theme::HEADING).color(color);
        let heading = egui::Label::new(heading);
        let message = egui::Label::new(prose(&sentence(&finding.message), &theme::BODY, colors.text));
        let clicked = [heading, message].map(|label| ui.add(label.sense(egui::Sense::CLICK)).clicked());
        if clicked.contains(&true) {
            app.focus.finding = Some(finding.clone());
        }
        if !open {
            return;
        }
        if let Some(cause) = &finding.cause {
            paragraph(ui, &format!("Cause: `{cause}`"), &theme::BODY, color);
        }
        if let Some(line_of_code) = &finding.line_of_code {
            let text = RichText::new(app.line_title(line_of_code)).font(theme::MONO);
            if ui.link(text).on_hover_text("Open the line").clicked() {
                app.focus.finding = Some(finding.clone());
                app.open(line_of_code.clone());
            }
        }
        if let Some((fix, _)) = &finding.fix {
            paragraph(ui, &format!("Fix: {fix}"), &theme::BODY, colors.green);
        }
        ui.horizontal_wrapped(|ui| buttons(ui, app, finding));
        if !finding.curves.is_empty() {
            curves(ui, &finding.curves);
        }
        for detail in &finding.details {
            paragraph(ui, &sentence(detail), &DETAIL, colors.weak);
        }
        if finding.fix.is_none() {
            let advice = sentence(finding.advice.trim_end_matches('.'));
            paragraph(ui, &format!("{advice}."), &DETAIL, colors.text);
        }
    });
}

fn buttons(ui: &mut Ui, app: &mut AppContext, finding: &FindingCard) {
    ui.spacing_mut().item_spacing.x = 4.0;
    // "Explore" lets a bot press the buttons, so a finding may be in a run that the user did not play.
    let whose_run = if finding.is_the_bots { " of the bot's play, which replaces yours" } else { "" };
    let help = finding.pace.as_ref().map_or_else(
        || format!("Go to frame {}{whose_run}, and mark what is involved", finding.frame),
        |pace| format!("Play up to frame {}{whose_run} and a little on, with a ghost at {}", finding.frame, pace.label),
    );
    if ui.button("Show").on_hover_text(help).clicked() {
        go_to(app, finding);
    }
    if let Some(other_order) = &finding.other_order {
        let on = app.ghost().is_some_and(|ghost| ghost.kind == GhostKind::Preview);
        let preview = ui.add(Button::new("Preview").selected(on));
        if preview.on_hover_text("Show the other outcome in the viewport, as a ghost").clicked() {
            // Until the finding's frame has run, the two outcomes may be the same.
            if !on && app.snapshot.position.moment.frame < finding.frame {
                app.send(Command::Seek(Moment::end_of(finding.frame)));
            }
            app.focus.pace = None;
            app.send(if on { Command::DropGhost } else { Command::Preview(finding.frame, other_order.clone()) });
            app.act(UiAction::Reveal(Pane::Viewport));
        }
    }
    if let Some((_, fix)) = &finding.fix {
        let help = if app.document.is_attached { "To the run, from this frame on" } else { "To the run and the scene" };
        if ui.add(widgets::primary(ui, "Apply", Palette::of(ui).green)).on_hover_text(help).clicked() {
            app.send_edits("the fix", fix.clone(), EditScope::RunAndScene);
        }
        if !app.document.is_attached
            && ui.button("Apply and restart").on_hover_text("Run from the start with the fix").clicked()
        {
            app.act(UiAction::ApplyAndRestart("the fix".into(), fix.clone()));
        }
    }
    if ui.button("Repro…").on_hover_text("Save the shortest recording that shows it").clicked() {
        app.act(UiAction::Browse(FilePurpose::SaveRepro(Box::new(finding.clone()))));
    }
    if ui.button("Intended…").clicked() {
        app.act(UiAction::OpenDialog(Dialog::Intended(Box::new(finding.clone()), String::new())));
    }
}

/// Carries out "Show": marks the finding and goes to its frame. For one that needs another frame pacing, it plays both
/// runs and plots the field. If the bot found it, the bot's play first replaces the user's.
fn go_to(app: &mut AppContext, finding: &FindingCard) {
    if finding.is_the_bots {
        app.send(Command::Adopt(finding.number));
    }
    let field = finding.field.clone();
    app.focus.finding = Some(finding.clone());
    app.focus.line_of_code.clone_from(&finding.line_of_code);
    field.as_ref().inspect(|field| app.select(&field.owner));
    if let Some(pace) = &finding.pace {
        let last = finding.frame.max(pace.start) + (SECONDS_PLAYED_ON * app.fps()) as u64;
        app.focus.pace = Some((pace.clone(), last));
        app.send(Command::ShowPace(pace.clone(), last));
        let unplotted = field.as_ref().map(Query::from).filter(|query| !app.focus.plots.contains(query));
        app.focus.plots.extend(unplotted);
        return app.actions.extend([Pane::Viewport, Pane::Plots].map(UiAction::Reveal));
    }
    // A spawn glitch is seen in what is drawn, so it is shown at the end of its frame and not at its call.
    let moment = match finding.first_call {
        Some(index) if finding.kind != FindingKind::SpawnGlitch => Moment::after_call(finding.frame, index),
        _ => Moment::end_of(finding.frame),
    };
    app.send(Command::Seek(moment));
    app.focus.question = field.map(|field| field.path);
    app.act(UiAction::Reveal(Pane::Frame));
}

/// Plots the finding's field against game time, with a line for each frame pacing that was tried.
fn curves(ui: &mut Ui, curves: &[Curve]) {
    let colors = Palette::of(ui);
    let shown = plot(ui, "paces").height(112.0).allow_drag(false).allow_zoom(false).show(ui, |plot| {
        for (index, curve) in curves.iter().enumerate().rev() {
            for piece in pieces(&curve.points) {
                plot.line(egui_plot::Line::new(&curve.pace, piece).color(colors.series(index)).width(1.5));
            }
        }
        plot.pointer_coordinate()
    });
    if let Some(at) = shown.inner {
        let value =
            |(index, curve): (usize, &Curve)| (curve.pace.clone(), colors.series(index), value_at(&curve.points, at.x));
        let values = curves.iter().enumerate().map(value);
        show_values(&shown.response, &format!("At {:.2} s", at.x), values);
    }
    shown.response.accessible_name("The field at each pace");
    ui.horizontal_wrapped(|ui| {
        ui.spacing_mut().interact_size.y = 12.0;
        for (index, curve) in curves.iter().enumerate() {
            legend_entry(ui, &curve.pace, colors.series(index));
        }
    });
}
