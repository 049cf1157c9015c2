//! Converts the images and meshes that the game draws, called *art*, into plain pixels and triangles for the editor's
//! viewport. They are large, so each version of one gets a key that is the same in every replay, and is sent only once.
//! The key comes from the *stamp* of the frame that last changed it, which is a hash of that frame and all before it.

use std::hash::BuildHasher;

use bevy_asset::{Asset, AssetEvent, AssetId, Assets, UntypedAssetId};
use bevy_camera::RenderTarget;
use bevy_color::{Color, ColorToPacked, LinearRgba};
use bevy_ecs::message::{MessageCursor, Messages};
use bevy_ecs::prelude::World;
use bevy_image::Image;
use bevy_math::Vec2;
use bevy_mesh::{Mesh, PrimitiveTopology, VertexAttributeValues};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use tickscope::engine_api::{Art, ArtKey, Vertex};

use super::lookup;

/// For each image and mesh, the stamp of the frame in which it last changed.
#[derive(Default)]
pub struct ArtVersions {
    stamps: FxHashMap<UntypedAssetId, u64>,
    images: MessageCursor<AssetEvent<Image>>,
    meshes: MessageCursor<AssetEvent<Mesh>>,
}

fn note_changes<A: Asset>(
    world: &World,
    cursor: &mut MessageCursor<AssetEvent<A>>,
    stamps: &mut FxHashMap<UntypedAssetId, u64>,
    stamp: u64,
) {
    let Some(events) = world.get_resource::<Messages<AssetEvent<A>>>() else { return };
    for event in cursor.read(events) {
        match event {
            AssetEvent::Added { id } | AssetEvent::Modified { id } => _ = stamps.insert(id.untyped(), stamp),
            AssetEvent::Removed { id } => _ = stamps.remove(&id.untyped()),
            _ => {}
        }
    }
}

impl ArtVersions {
    /// Notes what the last frame has changed. `stamp` stands for that frame and all that led up to it.
    pub fn note_frame(&mut self, world: &World, stamp: u64) {
        note_changes(world, &mut self.images, &mut self.stamps, stamp);
        note_changes(world, &mut self.meshes, &mut self.stamps, stamp);
    }

    /// Never 0, which a model uses for "none".
    fn key(&self, id: UntypedAssetId) -> ArtKey {
        FxBuildHasher.hash_one((id, self.stamps.get(&id))).max(1)
    }
}

/// The images and meshes that one picture uses.
pub struct ArtUsed<'w> {
    world: &'w World,
    versions: &'w ArtVersions,
    /// The images that cameras draw into, whose contents only a GPU would have.
    targets: Vec<AssetId<Image>>,
    images: FxHashMap<AssetId<Image>, Option<(ArtKey, &'w Image)>>,
    meshes: FxHashMap<AssetId<Mesh>, Option<(ArtKey, &'w Mesh)>>,
}

impl<'w> ArtUsed<'w> {
    pub fn new(world: &'w World, versions: &'w ArtVersions) -> Self {
        let targets = lookup::entities_with::<RenderTarget>(world)
            .filter_map(|camera| Some(world.get::<RenderTarget>(camera)?.as_image()?.id()));
        Self { world, versions, targets: targets.collect(), images: FxHashMap::default(), meshes: FxHashMap::default() }
    }

    /// The key and the size of an image. `None` if it is not loaded, or is only something for a camera to draw into.
    pub fn image(&mut self, id: AssetId<Image>) -> Option<(ArtKey, Vec2)> {
        let find = || {
            let image = self.world.get_resource::<Assets<Image>>()?.get(id)?;
            let is_a_target = self.targets.contains(&id);
            (!is_a_target).then(|| (self.versions.key(id.untyped()), image))
        };
        self.images.entry(id).or_insert_with(find).map(|(key, image)| (key, image.size_f32()))
    }

    /// `None` if it is not loaded.
    pub fn mesh(&mut self, id: AssetId<Mesh>) -> Option<ArtKey> {
        let find = || Some((self.versions.key(id.untyped()), self.world.get_resource::<Assets<Mesh>>()?.get(id)?));
        self.meshes.entry(id).or_insert_with(find).map(|(key, _)| key)
    }

    /// Each key, with its contents unless it is `known` or cannot be read.
    pub fn contents(self, known: &FxHashSet<ArtKey>) -> Vec<(ArtKey, Option<Art>)> {
        /// The pixels that all of a picture's images share. A game with more has its largest ones shrunk.
        const MOST_PIXELS: usize = 32 << 20;
        let mut images: Vec<(ArtKey, &Image)> = self.images.into_values().flatten().collect();
        images.sort_by_key(|(key, image)| (image.size().element_product(), *key));
        // Smallest first, each image gets an equal share of the pixels that are left, or as many as it has.
        let mut left = MOST_PIXELS;
        let mut all = Vec::new();
        for (index, (key, image)) in images.iter().enumerate() {
            let pixels = image.size().element_product() as usize;
            let share = pixels.min(left / (images.len() - index));
            left -= share;
            let stride = (pixels as f64 / share.max(1) as f64).sqrt().ceil() as usize;
            all.push((*key, (!known.contains(key)).then(|| pixels_of(image, stride.max(1))).flatten()));
        }
        let meshes = self.meshes.into_values().flatten();
        all.extend(meshes.map(|(key, mesh)| (key, (!known.contains(&key)).then(|| triangles_of(mesh)).flatten())));
        all
    }
}

/// Takes every `stride`th pixel of every `stride`th row. `None` for a compressed image.
fn pixels_of(image: &Image, stride: usize) -> Option<Art> {
    let [width, height] = image.size().to_array().map(|side| side as usize);
    let size = [width, height].map(|side| side.div_ceil(stride));
    let is_srgba8 = image.texture_descriptor.format == Image::default().texture_descriptor.format;
    let pixels = if is_srgba8 {
        let all = image.data.as_ref()?.as_chunks::<4>().0.get(..width * height)?;
        let rows = all.chunks(width.max(1)).step_by(stride);
        if stride == 1 { all.to_vec() } else { rows.flat_map(|row| row.iter().step_by(stride)).copied().collect() }
    } else {
        let places =
            (0..height).step_by(stride).flat_map(|y| (0..width).step_by(stride).map(move |x| (x as u32, y as u32)));
        places.map(|(x, y)| Some(image.get_color_at(x, y).ok()?.to_srgba().to_u8_array())).collect::<Option<_>>()?
    };
    Some(Art::Image { size, pixels })
}

/// `None` for a mesh of lines or points.
fn triangles_of(mesh: &Mesh) -> Option<Art> {
    let positions = mesh.try_attribute(Mesh::ATTRIBUTE_POSITION).ok()?.as_float3()?;
    let uvs = match mesh.try_attribute(Mesh::ATTRIBUTE_UV_0) {
        Ok(VertexAttributeValues::Float32x2(uvs)) => &uvs[..],
        _ => &[],
    };
    let colors = match mesh.try_attribute(Mesh::ATTRIBUTE_COLOR) {
        Ok(VertexAttributeValues::Float32x4(colors)) => &colors[..],
        _ => &[],
    };
    let packed = |[red, green, blue, alpha]: &[f32; 4]| {
        Color::from(LinearRgba::new(*red, *green, *blue, *alpha)).to_srgba().to_u8_array()
    };
    let vertex = |(index, position): (usize, &[f32; 3])| Vertex {
        position: *position,
        uv: uvs.get(index).copied().unwrap_or_default(),
        color: colors.get(index).map_or([u8::MAX; 4], packed),
    };
    let order: Vec<u32> = match mesh.try_indices() {
        Ok(indices) => indices.iter().map(|index| index as u32).collect(),
        Err(_) => (0..positions.len() as u32).collect(),
    };
    // Every other triangle of a strip goes round the other way.
    let of_a_strip = |(index, [a, b, c]): (usize, &[u32; 3])| if index % 2 == 0 { [*a, *b, *c] } else { [*b, *a, *c] };
    let triangles = match mesh.primitive_topology() {
        PrimitiveTopology::TriangleList => order.as_chunks().0.to_vec(),
        PrimitiveTopology::TriangleStrip => order.array_windows().enumerate().map(of_a_strip).collect(),
        _ => return None,
    };
    Some(Art::Mesh { vertices: positions.iter().enumerate().map(vertex).collect(), triangles })
}
