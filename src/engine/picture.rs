//! The picture of a game that is made of sprites and meshes, as plain data. An engine describes what its renderer would
//! draw, and the editor's viewport paints that.
//!
//! A picture can have tens of thousands of models, and it crosses two processes that are usually debug builds. So its
//! lists are of plain bytes, which are copied and not serialized.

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
    /// What stands in the world. For a 2D camera, it is sorted from back to front.
    #[serde(with = "as_bytes")]
    pub models: Vec<Model>,
    /// What is drawn over that, such as a menu. Here the screen reaches from -1 to 1, with y pointing up.
    #[serde(with = "as_bytes")]
    pub overlay: Vec<Model>,
    /// Where the entities are that have no model.
    pub origins: Vec<(EntityId, [f32; 3])>,
    pub camera: Option<PictureCamera>,
    /// The images and meshes that the models use. They are sent apart from the picture, and only once.
    #[serde(skip)]
    pub art: BTreeMap<ArtKey, Arc<Art>>,
}

/// The camera through which the player sees the world. Its matrices are by column, and nearer is a greater depth.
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
    owner: u64,
    /// With none, it is a square of size 1 around the origin, and the top of its image is towards y.
    pub mesh: ArtKey,
    pub image: ArtKey,
    /// Its x, y and z axes, and its position.
    pub transform: [f32; 12],
    /// The part of the image, from 0 to 1: the left, top, right and bottom edges. Swapping two mirrors it.
    pub part: [f32; 4],
    /// The tint, in sRGB with straight alpha.
    pub color: [u8; 4],
    /// In 3D, these are 1 if light shades it, and if its back faces are drawn.
    pub is_lit: u16,
    pub is_two_sided: u16,
}

impl Model {
    /// A plain square.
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
