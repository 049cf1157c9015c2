//! Defines the editor's colours, fonts and spacing, for the dark theme and the light one. The editor calls `install`
//! once, and drawing code gets the present colours from `Palette::of`.

use egui::{Color32, CornerRadius, FontFamily, FontId, Stroke, TextStyle, Theme, Visuals, vec2};

use crate::sim::Builtin;

pub const BODY: FontId = FontId::proportional(13.5);
pub const SMALL: FontId = FontId::proportional(11.5);
pub const HEADING: FontId = FontId::proportional(15.5);
pub const MONO: FontId = FontId::monospace(12.0);
pub const SMALL_MONO: FontId = FontId::monospace(10.5);
/// The height of a row in a list.
pub const ROW: f32 = 22.0;

pub struct Palette {
    /// The background behind and between the panels.
    pub backdrop: Color32,
    pub panel: Color32,
    /// The background of buttons and of the active tab.
    pub raised: Color32,
    pub hovered: Color32,
    /// The background of text fields and of the viewport.
    pub field: Color32,
    pub line: Color32,
    pub selected: Color32,
    pub text: Color32,
    /// The colour of secondary text.
    pub weak: Color32,
    pub blue: Color32,
    pub amber: Color32,
    pub red: Color32,
    pub green: Color32,
    pub teal: Color32,
    pub purple: Color32,
    pub orange: Color32,
    pub pink: Color32,
    /// More colours for the tasks that a game adds to the loop's built-in ones. Those also use amber, pink and orange.
    spare: [Color32; 5],
}

const fn hex(rgb: u32) -> Color32 {
    Color32::from_rgb((rgb >> 16) as u8, (rgb >> 8) as u8, rgb as u8)
}

pub const DARK: Palette = Palette {
    backdrop: hex(0x0f_1114),
    panel: hex(0x1a_1d23),
    raised: hex(0x29_2e38),
    hovered: hex(0x36_3d4a),
    field: hex(0x10_1216),
    line: hex(0x30_3641),
    selected: hex(0x22_3752),
    text: hex(0xe8_ebf0),
    weak: hex(0x98_a1b0),
    blue: hex(0x5a_a5ff),
    amber: hex(0xf5_b849),
    red: hex(0xff_7070),
    green: hex(0x5c_d48c),
    teal: hex(0x4f_d1c5),
    purple: hex(0xb7_8cff),
    orange: hex(0xf0_9650),
    pink: hex(0xee_8fc8),
    spare: [hex(0xc6_e84a), hex(0xd5_dae3), hex(0xe0_4fe0), hex(0xa8_8462), hex(0x6c_6cf5)],
};

const LIGHT: Palette = Palette {
    backdrop: hex(0xdf_e3e9),
    panel: hex(0xfa_fbfc),
    raised: hex(0xe9_ecf1),
    hovered: hex(0xd3_d9e3),
    field: hex(0xff_ffff),
    line: hex(0xcb_d1db),
    selected: hex(0xd3_e5fc),
    text: hex(0x0e_1116),
    weak: hex(0x52_5b69),
    blue: hex(0x16_66d0),
    amber: hex(0xa3_6200),
    red: hex(0xc9_2a2a),
    green: hex(0x15_7f42),
    teal: hex(0x0b_857c),
    purple: hex(0x77_42d0),
    orange: hex(0xc2_5510),
    pink: hex(0xb8_3688),
    spare: [hex(0x74_8c00), hex(0x3c_4350), hex(0xd0_1fe0), hex(0x6b_4226), hex(0x24_2496)],
};

impl Palette {
    pub fn of(ui: &egui::Ui) -> &'static Self {
        if ui.visuals().dark_mode { &DARK } else { &LIGHT }
    }

    /// The colours for the tasks that a game adds. No built-in task uses them.
    pub fn game_tasks(&self) -> [Color32; 8] {
        let [lime, grey, magenta, brown, indigo] = self.spare;
        [self.amber, self.pink, lime, grey, self.orange, magenta, brown, indigo]
    }

    /// The colour of a task (an entry in the frame's schedule). A built-in task has a fixed colour. Any other gets
    /// colour number `nth` of `game_tasks`.
    pub fn task(&self, name: &str, nth: usize) -> Color32 {
        match Builtin::named(name) {
            Some(Builtin::Input) => self.teal,
            Some(Builtin::FixedUpdate) => self.purple,
            Some(Builtin::EntityUpdate) => self.blue,
            Some(Builtin::Render) => self.green,
            None => self.game_tasks()[nth % 8],
        }
    }

    /// The colour of line number `index` in a plot.
    pub fn series(&self, index: usize) -> Color32 {
        [self.blue, self.amber, self.green, self.purple, self.red, self.teal, self.pink, self.orange][index % 8]
    }

    /// A panel's colour with a hint of `color`.
    pub fn tint(&self, color: Color32) -> Color32 {
        self.panel.lerp_to_gamma(color, 0.1)
    }

    /// Applies this palette to egui's `visuals`.
    fn visuals(&self, mut visuals: Visuals) -> Visuals {
        visuals.panel_fill = self.panel;
        visuals.window_fill = self.panel;
        visuals.window_stroke = Stroke::new(1.0, self.line);
        visuals.extreme_bg_color = self.field;
        visuals.faint_bg_color = self.raised;
        visuals.weak_text_color = Some(self.weak);
        visuals.hyperlink_color = self.blue;
        visuals.warn_fg_color = self.amber;
        visuals.error_fg_color = self.red;
        visuals.selection.bg_fill = self.panel.lerp_to_gamma(self.blue, 0.3);
        visuals.selection.stroke = Stroke::new(1.0, self.text);
        let widgets = &mut visuals.widgets;
        for (widget, fill) in [
            (&mut widgets.noninteractive, self.panel),
            (&mut widgets.inactive, self.raised),
            (&mut widgets.hovered, self.hovered),
            (&mut widgets.active, self.hovered),
            (&mut widgets.open, self.hovered),
        ] {
            widget.bg_fill = fill;
            widget.weak_bg_fill = fill;
            widget.fg_stroke = Stroke::new(1.0, self.text);
            widget.bg_stroke = Stroke::new(1.0, self.line);
            widget.corner_radius = CornerRadius::same(4);
            widget.expansion = 0.0;
        }
        visuals
    }
}

/// Sets up egui's fonts, spacing and both themes.
pub fn install(ctx: &egui::Context) {
    let mut fonts = egui::FontDefinitions::default();
    // Arrows and geometric shapes are only in the monospace font.
    let monospace = fonts.families.get(&FontFamily::Monospace).and_then(|names| names.first()).cloned();
    if let (Some(names), Some(monospace)) = (fonts.families.get_mut(&FontFamily::Proportional), monospace) {
        names.insert(1.min(names.len()), monospace);
    }
    ctx.set_fonts(fonts);
    ctx.set_visuals_of(Theme::Dark, DARK.visuals(Visuals::dark()));
    ctx.set_visuals_of(Theme::Light, LIGHT.visuals(Visuals::light()));
    ctx.all_styles_mut(|style| {
        style.text_styles = [
            (TextStyle::Body, BODY),
            (TextStyle::Button, BODY),
            (TextStyle::Small, SMALL),
            (TextStyle::Heading, HEADING),
            (TextStyle::Monospace, MONO),
        ]
        .into();
        style.spacing.item_spacing = vec2(6.0, 4.0);
        style.spacing.button_padding = vec2(7.0, 3.0);
        style.spacing.interact_size = vec2(22.0, 21.0);
        style.spacing.combo_width = 40.0;
        // A scroll bar that is always visible shows that a panel has more content.
        style.spacing.scroll = egui::style::ScrollStyle {
            foreground_color: true,
            dormant_handle_opacity: 0.3,
            dormant_background_opacity: 0.0,
            ..egui::style::ScrollStyle::thin()
        };
        style.spacing.tooltip_width = 380.0;
        style.interaction.selectable_labels = false;
        // A blinking cursor would keep a paused editor drawing.
        style.visuals.text_cursor.blink = false;
    });
}
