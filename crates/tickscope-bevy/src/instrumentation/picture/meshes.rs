//! Adds the 2D and 3D meshes to the *picture*, which is what the editor's viewport draws of a replay. Each becomes a
//! *model*: a mesh with a transform, a colour and an image. The editor cannot run the game's shaders, so the colour and
//! the image are guessed from the material's fields, by reflection.

use bevy_asset::{AssetId, Handle, ReflectAsset, ReflectHandle};
use bevy_color::{Alpha, Color, LinearRgba};
use bevy_ecs::prelude::{AppTypeRegistry, Entity, World};
use bevy_image::Image;
use bevy_mesh::{Mesh2d, Mesh3d};
use bevy_reflect::{PartialReflect, ReflectRef};

use super::PictureBuilder;
use super::lookup::{self, Reflected};

/// What can be shown of a material without running its shader.
struct MaterialLook {
    color: Color,
    image: Option<AssetId<Image>>,
    is_lit: bool,
    is_two_sided: bool,
}

/// Stands for a material without `Reflect`. It is faint, since a shader may leave most of its mesh clear.
const UNKNOWN: MaterialLook =
    MaterialLook { color: Color::srgba(0.6, 0.6, 0.6, 0.3), image: None, is_lit: true, is_two_sided: false };

/// The material that a `MeshMaterial2d` or a `MeshMaterial3d` has a handle to.
fn material_of<'w>(world: &'w World, component: &dyn PartialReflect) -> Option<&'w dyn PartialReflect> {
    let handle = lookup::part(component, "0")?.try_as_reflect()?.as_any();
    let types = world.get_resource::<AppTypeRegistry>()?.read();
    let handle = types.get_type_data::<ReflectHandle>(handle.type_id())?.downcast_handle_untyped(handle)?;
    Some(types.get_type_data::<ReflectAsset>(handle.type_id())?.get(world, &handle)?.as_partial_reflect())
}

/// Reads Bevy's own materials by the names of their fields. Of a game's own, it takes the first colour and image.
fn look_of(material: &dyn PartialReflect) -> Option<MaterialLook> {
    // A material that extends the standard one has that as a field.
    let material = lookup::part(material, "base").unwrap_or(material);
    let ReflectRef::Struct(fields) = material.reflect_ref() else { return None };
    let parts = || fields.iter_fields().map(|(_, part)| part);
    let color = parts().find_map(|part| {
        part.try_downcast_ref().copied().or_else(|| part.try_downcast_ref::<LinearRgba>().map(|it| Color::from(*it)))
    });
    let image = parts().find_map(|part| match part.try_downcast_ref::<Option<Handle<Image>>>() {
        Some(handle) => Some(handle.as_ref()),
        None => part.try_downcast_ref::<Handle<Image>>().map(Some),
    });
    let image = image.flatten().map(Handle::id);
    let mut color = color.or(image.map(|_| Color::WHITE))?;
    if let Some(glow) = lookup::field::<LinearRgba>(material, "emissive").filter(|_| image.is_none()) {
        color = (color.to_linear() + glow.with_alpha(0.0)).into();
    }
    let variant = |name: &str| Some(lookup::part(material, name)?.reflect_ref().as_enum().ok()?.variant_name());
    Some(MaterialLook {
        color: if variant("alpha_mode") == Some("Opaque") { color.with_alpha(1.0) } else { color },
        image,
        is_lit: lookup::field(material, "unlit") != Some(&true),
        is_two_sided: lookup::field(material, "double_sided") == Some(&true),
    })
}

pub fn add(builder: &mut PictureBuilder) {
    for (name, is_3d) in [("MeshMaterial2d", false), ("MeshMaterial3d", true)] {
        for material in Reflected::all(builder.world, name) {
            material.entities().for_each(|entity| _ = add_one(builder, entity, material, is_3d));
        }
    }
}

fn add_one(builder: &mut PictureBuilder, entity: Entity, material: Reflected, is_3d: bool) -> Option<()> {
    let (world, place) = (builder.world, builder.visible_place(entity)?);
    let mesh = if is_3d { world.get::<Mesh3d>(entity)?.id() } else { world.get::<Mesh2d>(entity)?.id() };
    let look = material.of(entity).and_then(|handle| look_of(material_of(world, handle)?)).unwrap_or(UNKNOWN);
    let mut model = builder.model(entity, place, look.color);
    model.mesh = builder.art.mesh(mesh)?;
    model.image = look.image.and_then(|image| builder.art.image(image)).map_or(0, |(key, _)| key);
    model.is_lit = look.is_lit.into();
    model.is_two_sided = look.is_two_sided.into();
    if is_3d { &mut builder.models_3d } else { &mut builder.models_2d }.push((entity, model));
    Some(())
}
