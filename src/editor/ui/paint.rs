//! Paints one line of text at a given place, truncated to a given width. The panels' lists paint their rows with these
//! functions instead of laying out a widget for each cell. A `style` is a font and a colour, and each function returns
//! the rectangle that it has painted.

use egui::text::{LayoutJob, TextWrapping};
use egui::{Align2, Color32, FontId, Painter, Pos2, Rect, Ui};

/// Paints text that begins at `at`.
pub fn left(painter: &Painter, at: Pos2, text: &str, style: (FontId, Color32), width: f32) -> Rect {
    anchored(painter, at, Align2::LEFT_CENTER, text, style, width)
}

/// Paints text that ends at `at`.
pub fn right(painter: &Painter, at: Pos2, text: &str, style: (FontId, Color32), width: f32) -> Rect {
    anchored(painter, at, Align2::RIGHT_CENTER, text, style, width)
}

/// Paints one line of text, cut with an ellipsis at `width`.
pub fn anchored(painter: &Painter, at: Pos2, anchor: Align2, text: &str, style: (FontId, Color32), width: f32) -> Rect {
    let mut job = LayoutJob::simple_singleline(text.into(), style.0, style.1);
    job.wrap = TextWrapping::truncate_at_width(width.max(1.0));
    let galley = painter.layout_job(job);
    let rect = anchor.anchor_size(at, galley.size());
    painter.galley(rect.min, galley, style.1);
    rect
}

pub fn width_of(ui: &Ui, text: &str, font: FontId) -> f32 {
    ui.painter().layout_no_wrap(text.into(), font, Color32::WHITE).size().x
}

/// Like [`anchored`], for a field's path. It is cut in the middle, as in `player.…translation.x`, because neighbouring
/// rows often differ only at the end.
pub fn path(painter: &Painter, at: Pos2, anchor: Align2, path: &str, style: (FontId, Color32), width: f32) -> Rect {
    let fits = |text: &str| painter.layout_no_wrap(text.into(), style.0.clone(), style.1).size().x <= width;
    anchored(painter, at, anchor, &cut_in_the_middle(path, fits), style, width)
}

/// The longest form of `path` that `fits`. Its last two parts get most of the room, and its start the rest.
fn cut_in_the_middle(path: &str, fits: impl Fn(&str) -> bool) -> String {
    /// No panel has room for more letters than this.
    const LONGEST: usize = 120;
    let letters: Vec<char> = path.chars().collect();
    let dots: Vec<usize> = (0..letters.len()).filter(|index| letters[*index] == '.').collect();
    let tail_length = dots.iter().nth_back(1).or(dots.last()).map_or(letters.len() / 2, |dot| letters.len() - dot - 1);
    let shortened_to = |kept: usize| {
        // The start, which names the entity, gets at least a third.
        let head = kept.saturating_sub(tail_length).max(kept / 3);
        letters[..head].iter().chain(&['…']).chain(&letters[letters.len() - (kept - head)..]).collect::<String>()
    };
    if letters.len() <= LONGEST && fits(path) {
        return path.into();
    }
    let lengths: Vec<usize> = (0..letters.len().min(LONGEST)).collect();
    // A binary search finds the most letters that fit.
    shortened_to(lengths.partition_point(|kept| fits(&shortened_to(*kept))).saturating_sub(1))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_path_keeps_its_owner_and_its_end() {
        let cut = |path: &str, most: usize| super::cut_in_the_middle(path, |text| text.chars().count() <= most);
        assert_eq!(cut("player.Transform.translation.x", 21), "player.…translation.x");
        assert_eq!(cut("player.Transform.translation.y", 10), "pla…tion.y");
        assert_eq!([cut("player.x", 8), cut("", 0), cut("x", 0)], ["player.x", "", "…"]);
    }
}
