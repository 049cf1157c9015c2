//! The viewport on sprites, meshes and a canvas's images, and the tree of entities.

use glam::{Mat4, Vec3};

use super::other_engine::{self, Look};
use super::*;
use crate::engine::{Art, Model, Picture, PictureCamera, Vertex};
use crate::subject::Color;
use crate::value::EntityId;

fn model(owner: &str, [x, y, z]: [f32; 3], size: f32) -> Model {
    Model::new(EntityId::declared(owner), [size, 0.0, 0.0, 0.0, size, 0.0, 0.0, 0.0, size, x, y, z], [u8::MAX; 4])
}

fn camera(clip_from_view: Mat4, is_3d: bool) -> PictureCamera {
    let world_from_view = Mat4::from_translation(Vec3::Z * 10.0).to_cols_array();
    let owner = EntityId::default();
    PictureCamera {
        owner,
        world_from_view,
        clip_from_view: clip_from_view.to_cols_array(),
        is_3d,
        background: Color::BLACK,
    }
}

/// The player stands in front of the camera's entity, and only the left half of its image is solid.
pub fn sprites(count: usize) -> Look {
    let image = Arc::new(Art::Image { size: [2, 1], pixels: vec![[u8::MAX; 4], [0; 4]] });
    Arc::new(move |frame| {
        let crowd = (2..count).map(|nth| [(nth % 100) as f32 / 5.0 - 10.0, (nth / 100) as f32 / 5.0 - 10.0]);
        let crowd = crowd.map(|[x, y]| model("player", [x + frame as f32 / 100.0, y, 0.0], 0.5));
        let mut models = vec![model("camera", [0.0; 3], 12.0), model("player", [0.0; 3], 8.0)];
        models.extend(crowd);
        models[1..].iter_mut().for_each(|model| model.image = 1);
        let camera = Some(camera(Mat4::orthographic_rh(-10.0, 10.0, -10.0, 10.0, 100.0, 0.0), false));
        Picture { models, camera, art: [(1, image.clone())].into(), ..Picture::default() }
    })
}

impl Window {
    /// A place in the viewport, from -1 to 1 in the square at its middle.
    fn in_view(&self, x: f32, y: f32) -> Pos2 {
        let view = self.rect("Game view");
        view.center() + egui::vec2(x, -y) * view.size().min_elem() / 2.0
    }

    fn selected_by_a_click(&mut self, x: f32, y: f32) -> Option<String> {
        self.click_at(self.in_view(x, y));
        self.editor().focus.selected.as_ref().map(ToString::to_string)
    }

    fn labels(&self) -> String {
        self.harness.get_by_label("Game view").value().unwrap()
    }
}

#[test]
fn a_click_goes_through_the_clear_part_of_a_sprite_and_only_what_is_picked_has_a_label() {
    let (mut window, _server) = other_engine::attached_with(Some(sprites(2)));
    assert_eq!(window.labels(), "");
    assert_eq!(window.selected_by_a_click(0.9, 0.9), None);
    assert_eq!(window.selected_by_a_click(0.2, 0.0).as_deref(), Some("camera"));
    window.hover(window.in_view(-0.2, 0.0));
    assert_eq!(window.labels(), "A label on player. A label on camera. ");
    assert_eq!(window.selected_by_a_click(-0.2, 0.0).as_deref(), Some("player"));
}

#[test]
fn in_3d_the_nearer_mesh_hides_the_further_until_the_view_circles_behind_them() {
    let corners = [[-0.5, -0.5], [0.5, -0.5], [0.0, 0.5]].map(|[x, y]| Vertex {
        position: [x, y, 0.0],
        uv: [0.0; 2],
        color: [u8::MAX; 4],
    });
    let triangle = Arc::new(Art::Mesh { vertices: corners.into(), triangles: vec![[0, 1, 2], [2, 1, 0]] });
    let look: Look = Arc::new(move |_| {
        let mut models = vec![model("player", [0.0, 0.0, 1.0], 3.0), model("camera", [0.0, 0.0, -1.0], 3.0)];
        for model in &mut models {
            model.mesh = 1;
        }
        let camera = Some(camera(Mat4::perspective_infinite_reverse_rh(0.8, 1.0, 0.1), true));
        Picture { models, camera, art: [(1, triangle.clone())].into(), ..Picture::default() }
    });
    let (mut window, _server) = other_engine::attached_with(Some(look));
    assert_eq!(window.selected_by_a_click(0.0, 0.0).as_deref(), Some("player"));
    window.drag(window.in_view(-1.0, 0.9), window.in_view(1.0, 0.9));
    window.hover(window.in_view(0.0, 0.0));
    assert!(window.labels().starts_with("A label on camera."), "{}", window.labels());
}

#[test]
fn a_child_is_folded_away_until_it_is_picked() {
    let (mut window, _server) = other_engine::attached_with(Some(sprites(2)));
    assert!(window.shows("Entity player") && !window.shows("Entity camera"));
    window.selected_by_a_click(0.5, 0.5);
    assert!(window.rect("Entity camera").top() > window.rect("Entity player").top());
    window.click("Fold player");
    assert!(!window.shows("Entity camera"));
}

#[test]
fn a_canvas_shows_an_image_from_beside_the_scene_and_names_one_that_is_not_there() {
    let draws =
        r#""Camera": "fn draw() { if frame() > 0 { image(0, 0, 4, 4, \"it.png\"); image(9, 0, 1, 1, \"no.png\"); } }""#;
    let mut window = Window::on(&LAG.replace(r#""Camera": """#, draws));
    image::RgbaImage::from_pixel(3, 2, image::Rgba([9; 4])).save(window.path("it.png")).unwrap();
    window.step_frames(1);
    let textures = window.harness.ctx.tex_manager();
    let texture = textures.read().allocated().find(|(_, meta)| meta.size == [3, 2]).map(|(id, _)| *id).unwrap();
    assert!(window.harness.output().shapes.iter().any(|clipped| clipped.shape.texture_id() == texture));
    assert!(window.has_said("there is no image `no.png`"));
}
