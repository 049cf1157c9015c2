//! What a Bevy game would draw, as plain data. The editor cannot run the game's renderer, so the engine describes its
//! sprites and meshes as *models*, and the images and triangles that they use as *art*. The editor's viewport paints
//! that.
//!
//! A picture can have tens of thousands of models, and it passes between two processes that are usually debug builds.
//! So its lists are `Pod`, and are copied as bytes instead of being serialized item by item.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use crate::subject::Color;
use crate::value::EntityId;

/// Names one version of an image or a mesh. Equal keys mean equal contents, and 0 means none.
pub type ArtKey = u64;

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Picture {
    /// The models in world space. For a 2D camera, they are sorted from back to front.
    #[serde(with = "as_bytes")]
    pub models: Vec<Model>,
    /// The models drawn on top, such as a menu, in screen space: from -1 to 1, with y pointing up.
    #[serde(with = "as_bytes")]
    pub overlay: Vec<Model>,
    /// The positions of the entities that have no model.
    pub origins: Vec<(EntityId, [f32; 3])>,
    pub camera: Option<PictureCamera>,
    /// The images and meshes that the models use. They are sent apart from the picture, and only once.
    #[serde(skip)]
    pub art: BTreeMap<ArtKey, Arc<Art>>,
}

/// The camera through which the player sees the world. Its matrices are column-major, with reversed depth.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct PictureCamera {
    pub owner: EntityId,
    pub world_from_view: [f32; 16],
    pub clip_from_view: [f32; 16],
    pub is_3d: bool,
    pub background: Color,
}

/// One sprite, letter or mesh.
#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Model {
    /// The bits of the entity's id, so that the struct stays `Pod`.
    owner: u64,
    /// If this is 0, the model is a unit square around the origin, with the top of its image towards +y.
    pub mesh: ArtKey,
    pub image: ArtKey,
    /// Its x, y and z axes, and its position.
    pub transform: [f32; 12],
    /// The UV rectangle: the left, top, right and bottom edges, from 0 to 1. Swapping two mirrors the image.
    pub part: [f32; 4],
    /// The tint, in sRGB with straight alpha.
    pub color: [u8; 4],
    /// For 3D, these say whether it is lit and whether its back faces are drawn. They are 0 or 1, as `bool` is not
    /// `Pod`.
    pub is_lit: u16,
    pub is_two_sided: u16,
}

impl Model {
    /// Makes an untextured square.
    pub fn new(owner: EntityId, transform: [f32; 12], color: [u8; 4]) -> Self {
        Self { owner: owner.key, transform, part: [0.0, 0.0, 1.0, 1.0], color, ..Self::zeroed() }
    }

    pub fn owner(&self) -> EntityId {
        EntityId::from_key(self.owner)
    }
}

#[derive(PartialEq, Serialize, Deserialize)]
pub enum Art {
    /// Rows of sRGB pixels with straight alpha, from the top.
    Image {
        size: [usize; 2],
        #[serde(with = "as_bytes")]
        pixels: Vec<[u8; 4]>,
    },
    /// The name and the contents of a PNG or JPEG file.
    ImageFile(String, #[serde(with = "as_bytes")] Vec<u8>),
    Mesh {
        #[serde(with = "as_bytes")]
        vertices: Vec<Vertex>,
        #[serde(with = "as_bytes")]
        triangles: Vec<[u32; 3]>,
    },
}

impl Art {
    pub fn bytes(&self) -> usize {
        match self {
            Self::Image { pixels, .. } => size_of_val(&pixels[..]),
            Self::ImageFile(_, contents) => contents.len(),
            Self::Mesh { vertices, triangles } => size_of_val(&vertices[..]) + size_of_val(&triangles[..]),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Vertex {
    pub position: [f32; 3],
    pub uv: [f32; 2],
    pub color: [u8; 4],
}

/// Serializes a list as its bytes, through `#[serde(with)]`.
mod as_bytes {
    use bytemuck::Pod;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<T: Pod, S: Serializer>(list: &[T], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytemuck::cast_slice(list))
    }

    pub fn deserialize<'de, T: Pod, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
        Ok(bytemuck::pod_collect_to_vec(&serde_bytes::ByteBuf::deserialize(deserializer)?))
    }
}
