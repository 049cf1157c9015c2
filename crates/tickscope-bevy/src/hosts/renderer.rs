//! Gives a replay a real GPU, and has Bevy's renderer draw it into a texture in place of a window. The command `play`
//! shows those pixels. The game's own world is as in any other replay: only the render world knows of the texture.

use std::sync::Arc;

use bevy_app::{App, Plugin, PluginGroupBuilder, SubApp};
use bevy_camera::{Camera, ManualTextureViewHandle, NormalizedRenderTarget};
use bevy_ecs::prelude::*;
use bevy_math::UVec2;
use bevy_render::camera::ExtractedCamera;
use bevy_render::pipelined_rendering::PipelinedRenderingPlugin;
use bevy_render::renderer::{RenderDevice, RenderQueue};
use bevy_render::settings::{RenderCreation, WgpuSettings};
use bevy_render::texture::{ManualTextureView, ManualTextureViews};
use bevy_render::{Render, RenderApp, RenderPlugin, RenderSystems};
use bevy_time::TimeReceiver;
use bevy_window::{PrimaryWindow, Window};
use parking_lot::Mutex;

use super::{headless, startup};
use crate::protocol::Screenshot;

/// The texture's handle. A game's own are small numbers, so this one is free.
const HANDLE: ManualTextureViewHandle = ManualTextureViewHandle(u32::MAX);

/// The primary window's entity, and the texture that is drawn in its place.
#[derive(Resource)]
struct WindowTexture(Entity, wgpu::Texture);

/// The render app, once it has been taken out of the game's.
#[derive(Clone, Default)]
pub struct Renderer(Arc<Mutex<Option<SubApp>>>);

impl Plugin for Renderer {
    fn build(&self, app: &mut App) {
        if let Some(render_app) = app.get_sub_app_mut(RenderApp) {
            let early =
                draw_into_the_texture.after(RenderSystems::ExtractCommands).before(RenderSystems::PrepareAssets);
            render_app.add_systems(Render, early.before(RenderSystems::CreateViews));
        }
    }

    fn cleanup(&self, app: &mut App) {
        *self.0.lock() = app.remove_sub_app(RenderApp);
    }
}

fn draw_into_the_texture(
    texture: Option<Res<WindowTexture>>,
    mut views: ResMut<ManualTextureViews>,
    mut cameras: Query<&mut ExtractedCamera>,
) {
    let Some(WindowTexture(window, texture)) = texture.as_deref() else { return };
    let view = texture.create_view(&wgpu::TextureViewDescriptor::default());
    views.insert(
        HANDLE,
        ManualTextureView::with_default_format(view.into(), UVec2::new(texture.width(), texture.height())),
    );
    for mut camera in &mut cameras {
        if matches!(&camera.target, Some(NormalizedRenderTarget::Window(target)) if target.entity() == *window) {
            camera.target = Some(NormalizedRenderTarget::TextureView(HANDLE));
        }
    }
}

impl Renderer {
    /// Changes `group` to render with a real GPU, and to hand its render app to this renderer.
    pub fn install(&self, group: PluginGroupBuilder) -> PluginGroupBuilder {
        // The GPU driver starts threads and writes a shader cache, so it is set up outside the replay sandbox.
        let gpu = startup::unrestricted(|| {
            let settings = WgpuSettings::default();
            bevy_tasks::block_on(bevy_render::renderer::initialize_renderer(
                settings.backends.unwrap_or_default(),
                None,
                &settings,
            ))
        });
        // Otherwise the first frames would lack whatever has a shader that is still being compiled.
        let plugin = RenderPlugin {
            render_creation: RenderCreation::Manual(gpu),
            synchronous_pipeline_compilation: true,
            ..RenderPlugin::default()
        };
        headless::without::<PipelinedRenderingPlugin>(group).set(plugin).add(self.clone())
    }

    /// Updates the render world for a frame that is not shown, with the cameras off. Extraction relies on change
    /// detection, so it must see every frame.
    pub fn skip(&self, world: &mut World) {
        let mut cameras = world.query::<(Entity, &Camera)>();
        let active: Vec<Entity> =
            cameras.iter(world).filter(|(_, camera)| camera.is_active).map(|(entity, _)| entity).collect();
        let set_active = |world: &mut World, is_active: bool| {
            for entity in &active {
                if let Some(mut camera) = world.get_mut::<Camera>(*entity) {
                    camera.bypass_change_detection().is_active = is_active;
                }
            }
        };
        set_active(world, false);
        if let Some(app) = self.0.lock().as_mut() {
            render(app, world);
        }
        set_active(world, true);
    }

    /// Draws the world as it stands. `None` if it has no window.
    pub fn draw(&self, world: &mut World) -> Option<Screenshot> {
        let mut app = self.0.lock();
        let app = app.as_mut()?;
        let (entity, window) = world.query_filtered::<(Entity, &Window), With<PrimaryWindow>>().single(world).ok()?;
        let (title, [width, height]) = (window.title.clone(), window.physical_size().max(UVec2::ONE).to_array());
        let device = app.world().get_resource::<RenderDevice>()?.wgpu_device().clone();
        let usage = wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC;
        let texture = device.create_texture(&Screenshot::texture([width, height], usage));
        app.world_mut().insert_resource(WindowTexture(entity, texture.clone()));
        render(app, world);

        let row_bytes = Screenshot::row_bytes(width);
        let buffer = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: u64::from(row_bytes) * u64::from(height),
            usage: wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let layout = wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(row_bytes), rows_per_image: None };
        let mut encoder = device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
        encoder.copy_texture_to_buffer(
            texture.as_image_copy(),
            wgpu::TexelCopyBufferInfo { buffer: &buffer, layout },
            texture.size(),
        );
        app.world().get_resource::<RenderQueue>()?.submit([encoder.finish()]);
        buffer.map_async(wgpu::MapMode::Read, .., drop);
        device.poll(wgpu::PollType::wait_indefinitely()).ok()?;
        let pixels = buffer.get_mapped_range(..).to_vec();
        Some(Screenshot { title, size: [width, height], pixels })
    }
}

fn render(app: &mut SubApp, world: &mut World) {
    app.extract(world);
    app.update();
    // The renderer sends the time of each frame, and fails if that is not taken. A replay has its own.
    world.get_resource::<TimeReceiver>().map(|times| times.0.try_recv());
}
