//! Draws the lanes under the Timeline panel's dt graph. Each lane marks the frames that had one type of event: input,
//! spawns, kills, findings (reported bugs), log lines or bookmarks.

use std::ops::RangeInclusive;

use egui::{Align2, Color32, Mesh, Rangef, Rect, Ui, vec2};

use super::context::AppContext;
use super::timeline::Axis;
use crate::debugger::FrameRecord;
use crate::editor::model::UiAction;
use crate::editor::ui::{Palette, widgets};
use crate::sim::Listed;
use crate::words;

#[derive(Clone, Copy, Debug, PartialEq)]
enum TimelineLane {
    Input,
    Spawns,
    Kills,
    Findings,
    Log,
    Bookmarks,
}

const LANES: [TimelineLane; 6] = [
    TimelineLane::Input,
    TimelineLane::Spawns,
    TimelineLane::Kills,
    TimelineLane::Findings,
    TimelineLane::Log,
    TimelineLane::Bookmarks,
];

/// What a mark stands for, to show in its tooltip.
enum LaneEvent<'a> {
    /// A frame's inputs, spawns or kills: their count, and the first few.
    Several(&'a Listed),
    /// One finding, log line or bookmark.
    One(&'a str),
}

impl TimelineLane {
    fn color(self, colors: &Palette) -> Color32 {
        [colors.teal, colors.green, colors.orange, colors.red, colors.weak, colors.purple][self as usize]
    }

    /// This lane's events within `frames`, each with its frame.
    fn marks<'a>(self, app: &AppContext<'a>, frames: RangeInclusive<u64>) -> Vec<(u64, LaneEvent<'a>)> {
        let one = |(frame, text): (u64, &'a str)| frames.contains(&frame).then_some((frame, LaneEvent::One(text)));
        match self {
            _ if frames.is_empty() => Vec::new(),
            Self::Input | Self::Spawns | Self::Kills => {
                let listed = |(frame, record): (&u64, &'a FrameRecord)| {
                    let all = record.occurrences.as_deref()?;
                    // These are in the order of the first three variants.
                    let listed = [&all.input, &all.spawns, &all.kills][self as usize];
                    (listed.count > 0).then_some((*frame, LaneEvent::Several(listed)))
                };
                app.debugger.records.range(frames).filter_map(listed).collect()
            }
            Self::Findings => {
                let findings = &app.snapshot.panels.findings.list;
                findings.iter().filter_map(|finding| one((finding.frame, &finding.message))).collect()
            }
            Self::Log => app.notices.log.iter().filter_map(|line| one((line.frame?, &line.text))).collect(),
            Self::Bookmarks => app.focus.bookmarks.iter().filter_map(|frame| one((*frame, "Bookmark"))).collect(),
        }
    }
}

/// Which lanes are shown. A lane appears with its first mark and then stays, so that the others do not move.
#[derive(Default)]
pub struct Lanes {
    used: [bool; LANES.len()],
}

impl Lanes {
    /// Draws the lanes at the bottom of `room`, and returns the space that is left above them.
    pub fn show(
        &mut self,
        ui: &Ui,
        app: &mut AppContext,
        axis: Axis,
        room: Rect,
        frames: &RangeInclusive<u64>,
    ) -> Rect {
        let marks = LANES.map(|lane| lane.marks(app, frames.clone()));
        self.used.iter_mut().zip(&marks).for_each(|(used, marks)| *used |= !marks.is_empty());
        let count = self.used.iter().filter(|used| **used).count() as f32;
        let height = ((room.height() - 14.0) / count).clamp(0.0, 12.0);
        let rest = room.with_max_y(room.bottom() - height * count);
        let mut top = rest.bottom();
        for (lane, marks) in LANES.into_iter().zip(marks).filter(|(lane, _)| self.used[*lane as usize]) {
            show(ui, app, axis, Rect::from_x_y_ranges(room.x_range(), top..=top + height), lane, &marks);
            top += height;
        }
        rest
    }
}

/// Draws one lane. Hovering lists the events of the nearest mark, and a click goes to its frame.
fn show(ui: &Ui, app: &mut AppContext, axis: Axis, rect: Rect, lane: TimelineLane, marks: &[(u64, LaneEvent)]) {
    /// How near the pointer must come to a mark, in points.
    const REACH: f32 = 6.0;
    let colors = Palette::of(ui);
    let name = format!("{lane:?}");
    let font = egui::FontId::proportional((rect.height() + 1.0).clamp(6.0, 10.5));
    let color = lane.color(colors);
    ui.painter().text(rect.left_center() - vec2(6.0, 0.0), Align2::RIGHT_CENTER, &name, font, color);
    ui.painter().hline(rect.x_range(), rect.center().y, (1.0, colors.raised));
    let mut mesh = Mesh::default();
    let mut xs = marks.iter().map(|(frame, _)| axis.x(*frame as f64).round()).collect::<Vec<f32>>();
    xs.dedup();
    for x in xs {
        mesh.add_colored_rect(Rect::from_x_y_ranges(Rangef::point(x).expand(1.0), rect.y_range().shrink(1.5)), color);
    }
    ui.painter_at(rect).add(mesh);

    let response = widgets::clickable(ui, rect, &name, || format!("Lane of {name}"));
    let Some(at) = response.hover_pos() else { return };
    let distance = |frame: &u64| (axis.x(*frame as f64) - at.x).abs();
    let near = marks.iter().map(|(frame, _)| *frame).filter(|frame| distance(frame) <= REACH);
    let nearest = near.min_by(|a, b| distance(a).total_cmp(&distance(b)));
    let frame = nearest.unwrap_or(axis.frame(at.x).round() as u64);
    widgets::readout(&response, |ui| {
        ui.colored_label(color, format!("{name} in frame {frame}{}", if nearest.is_some() { "" } else { ": none" }));
        for (_, happened) in marks.iter().filter(|(marked, _)| Some(*marked) == nearest).take(6) {
            ui.label(match happened {
                LaneEvent::One(text) => words::shorten(&words::one_line(text).replace('`', ""), 110).into_owned(),
                LaneEvent::Several(Listed { count, first }) if *count == first.len() => first.join(", "),
                LaneEvent::Several(Listed { count, first }) => {
                    format!("{} and {} more", first.join(", "), widgets::grouped(count - first.len()))
                }
            });
        }
    });
    app.on_click(&response, UiAction::GoToFrame(frame));
}
