//! Removes the window, audio and gamepads from the plugin group of a replay, and gives the renderer a GPU that does
//! nothing. The render app, and the resources and asset types that plugins and game code may ask for, are all there.

use bevy_app::{Plugin, PluginGroupBuilder};
use bevy_ecs::world::World;

use super::renderer::Renderer;

pub fn without<P: Plugin>(group: PluginGroupBuilder) -> PluginGroupBuilder {
    if group.contains::<P>() { group.disable::<P>() } else { group }
}

/// Returns `group` without the plugins that need a device. With a `renderer`, as under `play`, it keeps a real GPU.
#[cfg_attr(not(feature = "window"), expect(unused_variables, reason = "only a window has a renderer"))]
pub fn strip(group: PluginGroupBuilder, renderer: Option<&Renderer>) -> PluginGroupBuilder {
    // This plugin starts a thread, which every copy of the replay would have too.
    #[cfg(any(unix, windows))]
    let group = without::<bevy_app::TerminalCtrlCHandlerPlugin>(group);
    #[cfg(feature = "gamepads")]
    let group = without::<bevy_gilrs::GilrsPlugin>(group);
    #[cfg(feature = "audio")]
    let group = audio::strip(group);
    #[cfg(feature = "window")]
    let group = window::strip(group, renderer);
    group
}

/// If `system` needs a device and should have been stripped, the Cargo feature of this crate that the game lacks.
pub fn feature_for(system: &str) -> Option<&'static str> {
    match crate::names::crate_of(system) {
        "bevy_winit" => Some("window"),
        "bevy_gilrs" => Some("gamepads"),
        "bevy_audio" if !cfg!(feature = "audio") => Some("audio"),
        _ => None,
    }
}

/// Makes the changes that the renderer would make to the world between two frames.
#[cfg_attr(not(feature = "window"), expect(unused_variables, reason = "only a renderer does anything"))]
pub fn between_frames(world: &mut World) {
    #[cfg(feature = "window")]
    window::sync_entities(world);
}

#[cfg(feature = "audio")]
mod audio {
    use bevy_app::{App, PluginGroupBuilder};
    use bevy_asset::AssetApp;
    use bevy_audio::{AudioLoader, AudioPlugin, AudioSource, DefaultSpatialScale, GlobalVolume, Pitch};

    /// Stands in for `AudioPlugin`: it registers the audio resources and assets, and plays nothing.
    fn silence(app: &mut App) {
        app.init_resource::<GlobalVolume>().init_resource::<DefaultSpatialScale>();
        app.init_asset::<AudioSource>().init_asset::<Pitch>().init_asset_loader::<AudioLoader>();
    }

    pub fn strip(group: PluginGroupBuilder) -> PluginGroupBuilder {
        if group.enabled::<AudioPlugin>() {
            group.disable::<AudioPlugin>().add_after::<AudioPlugin>(silence)
        } else {
            group
        }
    }
}

#[cfg(feature = "window")]
mod window {
    use std::sync::Arc;

    use bevy_app::{App, PluginGroupBuilder};
    use bevy_ecs::prelude::*;
    use bevy_render::RenderPlugin;
    use bevy_render::pipelined_rendering::PipelinedRenderingPlugin;
    use bevy_render::renderer::{RenderAdapter, RenderAdapterInfo, RenderInstance, RenderQueue, WgpuWrapper};
    use bevy_render::settings::RenderCreation;
    use bevy_render::sync_world::{RenderEntity, SyncToRenderWorld};
    use bevy_tasks::block_on;
    use bevy_winit::{RawWinitWindowEvent, WinitMonitors, WinitPlugin, WinitSettings};

    /// Stands in for `WinitPlugin`, with those of its resources that need no window.
    fn no_window(app: &mut App) {
        app.init_resource::<WinitSettings>().init_resource::<WinitMonitors>().add_message::<RawWinitWindowEvent>();
    }

    /// A GPU that accepts everything, and reads the compressed images that a desktop's does.
    fn idle_gpu() -> Option<RenderCreation> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
            backends: wgpu::Backends::NOOP,
            backend_options: wgpu::BackendOptions {
                noop: wgpu::NoopBackendOptions { enable: true },
                ..wgpu::BackendOptions::default()
            },
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        });
        let adapter = block_on(instance.request_adapter(&wgpu::RequestAdapterOptions::default())).ok()?;
        let wanted = wgpu::DeviceDescriptor {
            required_features: wgpu::Features::TEXTURE_COMPRESSION_BC,
            ..wgpu::DeviceDescriptor::default()
        };
        let (device, queue) = block_on(adapter.request_device(&wanted)).ok()?;
        Some(RenderCreation::manual(
            device.into(),
            RenderQueue(Arc::new(WgpuWrapper::new(queue))),
            RenderAdapterInfo(WgpuWrapper::new(adapter.get_info())),
            RenderAdapter(Arc::new(WgpuWrapper::new(adapter))),
            RenderInstance(Arc::new(WgpuWrapper::new(instance))),
        ))
    }

    /// The entities that have become drawable in this frame, in the order in which the renderer would take them.
    #[derive(Resource, Default)]
    struct NewlyDrawn(Vec<Entity>);

    fn note_what_is_drawn(app: &mut App) {
        let note = |added: On<Add, SyncToRenderWorld>, mut new: ResMut<NewlyDrawn>| new.0.push(added.entity);
        app.init_resource::<NewlyDrawn>().add_observer(note);
    }

    pub fn strip(mut group: PluginGroupBuilder, renderer: Option<&super::Renderer>) -> PluginGroupBuilder {
        if group.enabled::<WinitPlugin>() {
            group = group.disable::<WinitPlugin>().add_after::<WinitPlugin>(no_window);
        }
        if let Some(renderer) = renderer {
            group = renderer.install(group);
        } else if group.enabled::<RenderPlugin>()
            && let Some(render_creation) = idle_gpu()
        {
            // A replay never returns from its first update, so the render app is built and never runs.
            group = super::without::<PipelinedRenderingPlugin>(group)
                .set(RenderPlugin { render_creation, ..RenderPlugin::default() })
                .add_after::<RenderPlugin>(note_what_is_drawn);
        }
        group
    }

    /// Adds `RenderEntity` to what is drawn, as the renderer does. That moves entities to other archetypes, and so
    /// affects the order in which queries find them.
    pub fn sync_entities(world: &mut World) {
        let new = world.get_resource_mut::<NewlyDrawn>().map(|mut new| std::mem::take(&mut new.0));
        for entity in new.into_iter().flatten() {
            if let Ok(mut entity) = world.get_entity_mut(entity) {
                entity.insert(RenderEntity::from(Entity::PLACEHOLDER));
            }
        }
    }
}
