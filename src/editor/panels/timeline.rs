//! The Timeline panel draws a bar for each frame's dt, and the user clicks or drags on it to go to a frame. Below the
//! bars are the event lanes, a ruler and an overview of the whole history. The frame number and the dt statistics are
//! drawn beside the panel's tab.

use std::ops::RangeInclusive;
use std::time::Duration;

use egui::{
    Align2, Mesh, Painter, PointerButton, Rangef, Rect, Response, Role, Sense, Stroke, Ui, WidgetInfo, pos2, vec2,
};

use super::context::AppContext;
use super::lanes::Lanes;
use crate::debugger::{Activity, Command, FrameRecord};
use crate::editor::model::UiAction;
use crate::editor::ui::{Palette, paint, theme, typed_box, typing, widgets};
use crate::sim::{Builtin, seconds};
use crate::words;

/// The width of the labels at the left, in points.
const MARGIN: f32 = 58.0;
/// How many frames are visible before any zooming.
const USUAL_SPAN: f64 = 300.0;
const LEAST_SPAN: f64 = 20.0;
/// A frame is a spike if its time is more than this many times the median.
pub const SPIKE: f64 = 1.7;

pub struct TimelinePanel {
    /// The first visible frame.
    start: f64,
    /// How many frames fit across the panel.
    span: f64,
    /// The frame that was shown in the last UI frame. The view scrolls to follow only when that changes.
    followed: u64,
    /// The frame that a drag last asked for, so that it is not asked for again.
    asked: Option<u64>,
    lanes: Lanes,
}

impl Default for TimelinePanel {
    fn default() -> Self {
        Self { start: 0.0, span: USUAL_SPAN, followed: 0, asked: None, lanes: Lanes::default() }
    }
}

/// The mapping between frame numbers and x coordinates on the screen.
#[derive(Clone, Copy)]
pub struct Axis {
    across: Rangef,
    start: f64,
    span: f64,
}

impl Axis {
    pub fn x(self, frame: f64) -> f32 {
        self.across.min + ((frame - self.start) / self.span) as f32 * self.across.span()
    }

    pub fn frame(self, x: f32) -> f64 {
        self.start + f64::from((x - self.across.min) / self.across.span()) * self.span
    }
}

/// A frame's real (unclamped) dt in milliseconds, or 0 if the history does not hold it.
fn dt_ms(app: &AppContext, frame: u64) -> f64 {
    app.debugger.history.real_dt(frame).map_or(0.0, |dt| seconds(dt) * 1e3)
}

impl TimelinePanel {
    pub fn show(&mut self, ui: &mut Ui, app: &mut AppContext) {
        let all = ui.max_rect();
        if all.width() < 2.0 * MARGIN || all.height() < 20.0 {
            return;
        }

        let (rest, overview) = all.with_min_x(all.left() + MARGIN).split_top_bottom_at_y(all.bottom() - 7.0);
        let response = ui.interact(rest, ui.make_persistent_id("scrubber"), Sense::CLICK | Sense::DRAG);
        response.widget_info(|| WidgetInfo::labeled(Role::Slider, true, "Scrubber"));
        self.zoom_and_pan(ui, &response, app);
        self.overview(ui, app, overview);
        let axis = Axis { across: rest.x_range(), start: self.start, span: self.span };
        let (frames, spread) = self.in_sight(app);
        let has_ruler = rest.height() > 44.0;
        let bars = rest.with_max_y(rest.bottom() - if has_ruler { 24.0 } else { 2.0 });
        let graph = self.lanes.show(ui, app, axis, bars, &frames);
        draw_bars(ui, app, axis, graph, &frames, spread);
        if has_ruler {
            draw_ruler(ui, app, axis, rest.with_min_y(bars.bottom()), &frames);
        }
        draw_cursors(&ui.painter_at(rest), Palette::of(ui), app, axis, rest);
        self.scrub(&response, app, axis, spread[0]);
    }

    /// The visible frames, and the median, 99th percentile and worst of their dts in milliseconds.
    fn in_sight(&self, app: &AppContext) -> (RangeInclusive<u64>, [f64; 3]) {
        let history = &app.debugger.history;
        let frames =
            (self.start as u64).max(history.first() + 1)..=((self.start + self.span) as u64).min(history.last());
        (frames.clone(), widgets::spread(frames.map(|frame| dt_ms(app, frame)).collect()))
    }

    /// Draws the frame number box, the bookmark button and the statistics in `rect`, beside the panel's tab.
    pub fn show_summary(&self, ui: &mut Ui, app: &mut AppContext, rect: Rect) {
        let colors = Palette::of(ui);
        let now = app.snapshot.frame();
        let word = ui.painter().text(rect.left_center(), Align2::LEFT_CENTER, "Frame", theme::SMALL, colors.weak);
        let place = Rect::from_min_size(pos2(word.right() + 5.0, rect.center().y - 9.0), vec2(62.0, 18.0));
        let outline = Some(colors.line);
        let typed =
            typed_box(&mut ui.new_child(egui::UiBuilder::new()), place, "Go to frame", &now.to_string(), outline);
        if let Some(frame) = app.accept(typed.as_deref().map(typing::whole)) {
            app.send(Command::RunTo(frame));
        }
        let lit = app.focus.bookmarks.contains(&now).then_some(colors.purple);
        let glyph = if lit.is_some() { "★" } else { "☆" };
        let star = widgets::icon(ui, place.right_center() + vec2(13.0, 0.0), glyph, "Bookmark this frame (B)", lit);
        app.on_click(&star, UiAction::ToggleBookmark);
        let (frames, spread) = self.in_sight(app);
        summary(ui, app, rect.with_min_x(place.right() + 32.0), &frames, spread);
    }

    /// Zooms and pans, and keeps the present frame in sight whenever it moves.
    fn zoom_and_pan(&mut self, ui: &Ui, response: &Response, app: &AppContext) {
        let history = &app.debugger.history;
        let now = app.snapshot.frame();
        let first = history.first() as f64;
        let last = history.last() as f64;
        let axis = Axis { across: response.rect.x_range(), start: self.start, span: self.span };
        let frames_per_point = self.span / f64::from(axis.across.span());
        let (old_start, old_span) = (self.start, self.span);
        if let Some(at) = ui.pointer_hover_pos().filter(|_| response.contains_pointer()) {
            let (scroll, pinch) = ui.input(|input| (input.smooth_scroll_delta(), input.zoom_delta()));
            let span = self.span / f64::from(pinch * (scroll.y * 0.005).exp());
            let span = span.clamp(LEAST_SPAN, USUAL_SPAN.max((last - first) * 1.03));
            let fixed = axis.frame(at.x);
            self.start = fixed - (fixed - self.start) * span / self.span - f64::from(scroll.x) * frames_per_point;
            self.span = span;
        }
        if response.dragged() && !response.dragged_by(PointerButton::Primary) {
            self.start -= f64::from(response.drag_delta().x) * frames_per_point;
        }
        // A seek replays from an earlier keyframe (a saved copy of the game), and the view must not jump to the frames
        // on the way.
        let is_seeking = app.snapshot.status.activity == Activity::Seeking;
        if !is_seeking && std::mem::replace(&mut self.followed, now) != now && !response.dragged() {
            self.start = self.start.clamp(now as f64 - self.span * 0.97, now as f64 - self.span * 0.01);
        }
        // The view normally ends just after the last frame. Zooming in may leave more room there, to keep the frame
        // under the pointer in place, and later UI frames keep that room.
        let filled = last - self.span * 0.97;
        let furthest = match self.span.total_cmp(&old_span) {
            std::cmp::Ordering::Less => last - self.span * 0.1,
            std::cmp::Ordering::Equal if old_start < last => filled.max(old_start),
            _ => filled,
        };
        self.start = self.start.min(furthest).max(first);
    }

    /// Goes to the frame that is clicked or dragged over, and shows a tooltip on hover. A click on a spike also opens
    /// the Cost panel.
    fn scrub(&mut self, response: &Response, app: &mut AppContext, axis: Axis, median: f64) {
        let history = &app.debugger.history;
        let frame_at = |x: f32| (axis.frame(x).round() as u64).clamp(history.first(), history.last());
        // A click near a spike means the spike.
        let aimed_at = |x: f32| {
            let highest =
                (frame_at(x - 5.0)..=frame_at(x + 5.0)).max_by(|a, b| dt_ms(app, *a).total_cmp(&dt_ms(app, *b)));
            highest.filter(|frame| dt_ms(app, *frame) > median * SPIKE).unwrap_or_else(|| frame_at(x))
        };
        let target = match response.interact_pointer_pos() {
            Some(at) if response.clicked() => Some(aimed_at(at.x)),
            Some(at) if response.dragged_by(PointerButton::Primary) => Some(frame_at(at.x)),
            _ => None,
        };
        if let Some(frame) = response.hover_pos().filter(|_| target.is_none()).map(|at| aimed_at(at.x)) {
            let record = app.debugger.records.get(&frame);
            let steps = record.map(|record| format!(", {}", words::count(record.stats.steps as usize, "fixed step")));
            let text = format!("Frame {frame}: {:.1} ms{}", dt_ms(app, frame), steps.unwrap_or_default());
            widgets::readout(response, |ui| drop(ui.label(text)));
        }
        match target.filter(|_| self.asked != target) {
            Some(frame) if response.clicked() && dt_ms(app, frame) > median * SPIKE => app.look_into_spike(frame),
            Some(frame) => app.act(UiAction::GoToFrame(frame)),
            None => {}
        }
        self.asked = target;
    }

    /// Draws the "Held" bar: the whole history, with its keyframes and the visible part. A click or a drag goes there.
    fn overview(&mut self, ui: &Ui, app: &mut AppContext, rect: Rect) {
        let history = &app.debugger.history;
        let colors = Palette::of(ui);
        let painter = ui.painter();
        let span = ((history.last() - history.first()) as f64).max(self.span);
        let axis = Axis { across: rect.x_range(), start: history.first() as f64, span };
        let part = |from: f64, to: f64| {
            Rect::from_x_y_ranges(axis.x(from)..=axis.x(to).max(axis.x(from) + 3.0), rect.y_range()).intersect(rect)
        };
        painter.text(rect.left_center() - vec2(6.0, 0.0), Align2::RIGHT_CENTER, "Held", theme::SMALL, colors.weak);
        painter.rect_filled(part(axis.start, history.last() as f64), 2, colors.raised);
        painter.rect_filled(part(self.start, (self.start + self.span).min(history.last() as f64)), 2, colors.selected);
        let mut keyframes: Vec<f32> =
            app.debugger.keyframes.iter().map(|frame| axis.x(*frame as f64).round()).collect();
        keyframes.dedup();
        for x in keyframes {
            painter.vline(x, rect.y_range().shrink(1.0), Stroke::new(1.0, colors.weak));
        }
        let response =
            ui.interact(rect.expand2(vec2(0.0, 2.0)), ui.make_persistent_id("held"), Sense::CLICK | Sense::DRAG);
        response.widget_info(|| WidgetInfo::labeled(Role::Slider, true, "All that is held"));
        if let Some(at) =
            response.interact_pointer_pos().filter(|_| response.clicked() || response.drag_delta().x != 0.0)
        {
            self.start = (axis.frame(at.x) - self.span / 2.0).max(axis.start);
            app.act(UiAction::GoToFrame(axis.frame(at.x) as u64));
        }
        let keyframes = words::count(app.debugger.keyframes.len(), "keyframe");
        response.on_hover_text(format!("Frames {} to {} are held, with {keyframes}", history.first(), history.last()));
    }
}

/// Describes a frame's overrun, if it had one: a task that took longer than `budget`, or dropped fixed steps.
fn overrun(app: &AppContext, record: &FrameRecord, budget: Duration) -> Option<String> {
    let snapshot = app.snapshot;
    let frame = record.stats.frame;
    // A task is timed again whenever its frame is replayed, perhaps on a busy machine. It counts as slow only if it
    // also was in the original run, in which case the next frame came late.
    let came_late = |cost: Duration| {
        app.debugger.history.real_dt(frame + 1).is_none_or(|dt| seconds(dt) >= cost.as_secs_f64() / SPIKE)
    };
    match record.costs.iter().max_by_key(|(_, cost)| *cost) {
        Some((name, cost)) if *cost > budget && came_late(*cost) => {
            Some(format!("{} blocked frame {frame} for {}", snapshot.title(name), widgets::duration(*cost)))
        }
        _ => (record.stats.dropped_steps > 0).then(|| {
            let steps = words::count(record.stats.dropped_steps as usize, "step");
            format!("{} dropped {steps} in frame {frame}", Builtin::FixedUpdate.name())
        }),
    }
}

/// Draws the dt statistics and the history's memory use, and a link to the latest overrun among `frames`.
fn summary(ui: &Ui, app: &mut AppContext, rect: Rect, frames: &RangeInclusive<u64>, [median, p99, worst]: [f64; 3]) {
    let colors = Palette::of(ui);
    let megabytes = |bytes: usize| bytes as f64 / f64::from(1 << 20);
    let held = megabytes(app.debugger.history_bytes);
    let cap = megabytes(app.options.history_bytes);
    let over = if frames.is_empty() {
        "dt: ".into()
    } else {
        format!("dt of frames {} to {}: ", frames.start(), frames.end())
    };
    let history = format!("  ·  history {held:.2} of {cap} MB");
    let text = format!("{over}median {median:.1}  p99 {p99:.1}  worst {worst:.1} ms{history}");
    let style = (theme::SMALL_MONO, colors.weak);
    let figures = paint::right(ui.painter(), rect.right_center(), &text, style, rect.width());
    let budget = Duration::try_from_secs_f64(1.0 / app.fps()).unwrap_or(Duration::MAX);
    let records = (!frames.is_empty()).then(|| app.debugger.records.range(frames.clone())).into_iter().flatten();
    if let Some((frame, text)) = records.rev().find_map(|(frame, record)| Some((*frame, overrun(app, record, budget)?)))
    {
        let at = rect.left_center();
        let room = figures.left() - rect.left() - 8.0;
        let place = paint::left(ui.painter(), at, &format!("⚠ {text}"), (theme::BODY, colors.red), room);
        let response = ui.interact(place, ui.make_persistent_id("overrun"), Sense::CLICK);
        response.widget_info(|| WidgetInfo::labeled(Role::Link, true, &text));
        if response.on_hover_cursor(egui::CursorIcon::PointingHand).clicked() {
            app.look_into_cost(frame);
        }
    }
}

/// Draws the dt bars: red where the dt was clamped, amber for a spike, and dimmed after the present frame.
fn draw_bars(
    ui: &Ui,
    app: &AppContext,
    axis: Axis,
    rect: Rect,
    frames: &RangeInclusive<u64>,
    [median, _, worst]: [f64; 3],
) {
    let colors = Palette::of(ui);
    let painter = ui.painter();
    let clock = app.snapshot.game.timers.clock;
    let period = 1e3 / app.fps();
    let clamp = clock.max_dt.map(|max_dt| max_dt * 1e3);
    // The graph is tall enough for two frame periods, for the usual dt, and for the dt clamp if that is near.
    let top = (period * 2.0).max(median * 1.5).max(clamp.filter(|clamp| *clamp < period * 4.0).unwrap_or(0.0) * 1.3);
    let y = |ms: f64| rect.bottom() - (ms / top).min(1.0) as f32 * rect.height();
    let is_worth_a_line = |clamp: &f64| *clamp < top && (y(*clamp) - y(period)).abs() > 9.0;
    for (ms, label) in [(period, format!("{period:.1} ms"))]
        .into_iter()
        .chain(clamp.filter(is_worth_a_line).map(|ms| (ms, format!("{ms:.0} clamp"))))
    {
        painter.hline(rect.x_range(), y(ms), Stroke::new(1.0, colors.line));
        painter.text(pos2(rect.left() - 6.0, y(ms)), Align2::RIGHT_CENTER, label, theme::SMALL, colors.weak);
    }
    // Where frames are narrower than a point, the longest of each group stands for it.
    let group = (axis.span / f64::from(rect.width())).ceil().max(1.0) as u64;
    let width = axis.x(axis.start + group as f64) - rect.left();
    let now = app.snapshot.frame();
    let mut mesh = Mesh::default();
    let mut spike = None;
    for first in (frames.start() / group * group..=*frames.end()).step_by(group as usize) {
        let ms = (first..first + group).map(|frame| dt_ms(app, frame)).fold(0.0, f64::max);
        let x = axis.x(first as f64);
        let clamped = clamp.map_or(ms, |clamp| ms.min(clamp));
        let across = Rangef::point(x).expand((if width > 3.5 { width - 1.0 } else { width }) / 2.0);
        let color = if ms > clamped {
            colors.red
        } else if ms > median * SPIKE {
            colors.amber
        } else {
            colors.blue.gamma_multiply(0.62)
        };
        let color = color.gamma_multiply(if first > now { 0.4 } else { 1.0 });
        mesh.add_colored_rect(Rect::from_x_y_ranges(across, y(clamped)..=rect.bottom()), color);
        mesh.add_colored_rect(Rect::from_x_y_ranges(across, y(ms)..=y(clamped)), color.gamma_multiply(0.45));
        spike = spike.or((ms == worst && ms > median * SPIKE).then_some((x, ms > clamped)));
    }
    let painter = ui.painter_at(rect);
    painter.add(mesh);
    if let Some((x, clamped)) = spike {
        let (text, color) = if clamped {
            (format!("{worst:.0} ms, clamped"), colors.red)
        } else {
            (format!("{worst:.0} ms"), colors.amber)
        };
        let (shift, anchor) = if x < rect.left() + 110.0 { (6.0, Align2::LEFT_TOP) } else { (-6.0, Align2::RIGHT_TOP) };
        let galley = painter.layout_no_wrap(text, theme::SMALL, color);
        let place = anchor.anchor_size(pos2(x + shift, rect.top()), galley.size());
        painter.rect_filled(place.expand2(vec2(2.0, 0.0)), 2, colors.panel);
        painter.galley(place.min, galley, color);
    }
}

/// Draws the frame numbers, and a dot for each frame in which the Medium or the Low tier (the entities that update less
/// often) was updated.
fn draw_ruler(ui: &Ui, app: &AppContext, axis: Axis, rect: Rect, frames: &RangeInclusive<u64>) {
    let colors = Palette::of(ui);
    let painter = ui.painter_at(rect);
    if app.abilities().has_tiers {
        ui.painter().text(rect.left_top() + vec2(-6.0, 5.0), Align2::RIGHT_CENTER, "Tiers", theme::SMALL, colors.weak);
    }
    if !frames.is_empty() && axis.span < f64::from(rect.width()) * 3.0 {
        let mut mesh = Mesh::default();
        for (frame, record) in app.debugger.records.range(frames.clone()) {
            for (tier, color) in
                [colors.teal, colors.amber].into_iter().enumerate().filter(|(tier, _)| record.stats.fired[*tier])
            {
                let at = pos2(axis.x(*frame as f64), rect.top() + 3.5 + 4.0 * tier as f32);
                mesh.add_colored_rect(Rect::from_center_size(at, vec2(2.5, 3.0)), color);
            }
        }
        painter.add(mesh);
    }
    let least = axis.span * 70.0 / f64::from(rect.width());
    let decade = 10_f64.powf(least.log10().floor()).max(1.0);
    let step =
        [1.0, 3.0, 6.0, 10.0].map(|times| times * decade).into_iter().find(|step| *step >= least).unwrap_or(decade)
            as u64;
    for frame in ((axis.start as u64).div_ceil(step) * step..(axis.start + axis.span) as u64).step_by(step as usize) {
        let x = axis.x(frame as f64).max(rect.left() + 4.0);
        if (x - axis.x(app.snapshot.frame() as f64)).abs() > 34.0 {
            painter.text(pos2(x, rect.bottom()), Align2::CENTER_BOTTOM, frame, theme::SMALL_MONO, colors.weak);
        }
    }
}

/// Draws vertical lines at the present frame, at the start of a compared run (the ghost), and where runs at two frame
/// pacings diverge.
fn draw_cursors(painter: &Painter, colors: &Palette, app: &AppContext, axis: Axis, rect: Rect) {
    let now = app.snapshot.frame();
    let down = rect.top()..=rect.bottom() - 13.0;
    if let Some(ghost) = app.ghost() {
        painter.vline(axis.x(ghost.from as f64), down.clone(), Stroke::new(1.5, colors.purple));
    }
    if let Some(frame) = app.snapshot.paces_diverge_at() {
        painter.vline(axis.x(frame), down.clone(), Stroke::new(1.5, colors.red));
    }
    let x = axis.x(now as f64);
    painter.vline(x, down, Stroke::new(2.0, colors.amber));
    let number = painter.layout_no_wrap(now.to_string(), theme::SMALL_MONO, colors.panel);
    let half = number.size().x / 2.0 + 4.0;
    let center = pos2(x.min(rect.right() - half).max(rect.left() + half), rect.bottom() - 7.0);
    let tag = Rect::from_center_size(center, vec2(2.0 * half, 13.0));
    if rect.x_range().contains(x) {
        painter.rect_filled(tag, 3, colors.amber);
        painter.galley(tag.center() - number.size() / 2.0, number, colors.panel);
    }
}
