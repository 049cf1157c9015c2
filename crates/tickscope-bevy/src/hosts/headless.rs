//! Removes the window, the GPU, audio and gamepads from the plugin group of a replay. Resources and asset types that
//! game code may ask for are kept, so that the game's systems still run.

use bevy_app::{Plugin, PluginGroupBuilder};
use bevy_ecs::world::World;

fn without<P: Plugin>(group: PluginGroupBuilder) -> PluginGroupBuilder {
    if group.contains::<P>() { group.disable::<P>() } else { group }
}

/// Returns `group` without the plugins that need a device.
pub fn strip(group: PluginGroupBuilder) -> PluginGroupBuilder {
    // This plugin starts a thread, which would keep the replay from being forked.
    #[cfg(any(unix, windows))]
    let group = without::<bevy_app::TerminalCtrlCHandlerPlugin>(group);
    #[cfg(feature = "gamepads")]
    let group = without::<bevy_gilrs::GilrsPlugin>(group);
    #[cfg(feature = "audio")]
    let group = audio::strip(group);
    #[cfg(feature = "window")]
    let group = window::strip(group);
    group
}

/// If a replay must not have this system, the Cargo feature of this crate that would have removed it.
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
    use bevy_app::{App, PluginGroupBuilder};
    use bevy_ecs::prelude::*;
    use bevy_render::RenderPlugin;
    use bevy_render::settings::WgpuSettings;
    use bevy_render::sync_world::{RenderEntity, SyncToRenderWorld, SyncWorldPlugin};
    use bevy_winit::{WinitPlugin, WinitSettings};

    fn keep_settings(app: &mut App) {
        app.init_resource::<WinitSettings>();
    }

    pub fn strip(mut group: PluginGroupBuilder) -> PluginGroupBuilder {
        if group.enabled::<WinitPlugin>() {
            group = group.disable::<WinitPlugin>().add_after::<WinitPlugin>(keep_settings);
        }
        if group.enabled::<RenderPlugin>() {
            let render_creation = WgpuSettings { backends: None, ..WgpuSettings::default() }.into();
            // Without `SyncWorldPlugin`, despawning anything that is drawn panics.
            group = group
                .set(RenderPlugin { render_creation, ..RenderPlugin::default() })
                .add_after::<RenderPlugin>(SyncWorldPlugin);
        }
        group
    }

    /// Adds `RenderEntity` to what is drawn, as the renderer does. That moves entities to other archetypes, and so
    /// affects the order in which queries find them.
    pub fn sync_entities(world: &mut World) {
        let new: Vec<Entity> =
            world.query_filtered::<Entity, (With<SyncToRenderWorld>, Without<RenderEntity>)>().iter(world).collect();
        for entity in new {
            world.entity_mut(entity).insert(RenderEntity::from(Entity::PLACEHOLDER));
        }
    }
}
