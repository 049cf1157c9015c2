//! Lists the scenes of the Examples menu. They are compiled in from `saves/`, so that they open from any folder.

pub struct Example {
    pub title: &'static str,
    pub file: &'static str,
    pub text: &'static str,
}

macro_rules! examples {
    ($($title:literal: $file:literal,)*) => {
        &[$(Example { title: $title, file: $file, text: include_str!(concat!("../../../saves/", $file)) }),*]
    };
}

/// The built-in examples. The editor opens the first when it is given no file.
pub const EXAMPLES: &[Example] = examples! {
    "Camera lag": "camera_lag.ron",
    "Patrol": "patrol.ron",
    "Tower defence": "tower_defence.ron",
    "Fixed against variable steps": "fixed_vs_variable.ron",
    "Flock": "flock.ron",
    "A crowd of 100,000": "crowd.ron",
    "Stale read": "bugs/stale_read.ron",
    "Order race: a tie": "bugs/order_race_tie.ron",
    "Order race: updates in place": "bugs/order_race_in_place.ron",
    "Lost write": "bugs/lost_write.ron",
    "Not finite": "bugs/not_finite.ron",
    "Crash at a high frame rate": "bugs/crash_at_high_rate.ron",
    "Frame rate: dt missing": "bugs/rate_missing_dt.ron",
    "Frame rate: a dropped remainder": "bugs/rate_fire_rate.ron",
    "Frame rate: a tier given the frame's dt": "bugs/rate_tier_dt.ron",
    "Frame rate: a patrol that sticks": "bugs/rate_patrol_sticks.ron",
    "Broken rule": "bugs/broken_rule.ron",
    "Hint: stutter": "bugs/stutter.ron",
    "Hint: flicker": "bugs/flicker.ron",
    "Hint: spawn glitch": "bugs/spawn_glitch.ron",
    "Hint: handled twice": "bugs/double_handled.ron",
    "Hint: ignores the pause": "bugs/ignores_pause.ron",
};

impl Example {
    /// Whether it is listed in the "Gallery of bugs" submenu.
    pub fn is_in_gallery(&self) -> bool {
        self.file.starts_with("bugs/")
    }

    pub fn file_name(&self) -> &'static str {
        self.file.rsplit('/').next().unwrap_or(self.file)
    }
}
