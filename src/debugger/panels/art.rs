//! Sends the editor the *art* (images and meshes) that its viewport needs. Art is large and rarely changes, so
//! snapshots refer to it by key, and each piece is sent only once. A Bevy game's `Picture` brings its own art, whereas
//! a game on tickscope's own loop draws images by file name, and those files are read here.

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::debugger::protocol::news::Outbox;
use crate::debugger::protocol::snapshot::ViewportContents;
use crate::debugger::{Event, News};
use crate::engine::{Art, ArtKey};
use crate::error::{Error, Result};
use crate::files;
use crate::scene::Scene;
use crate::sim::Shape;

/// Once the editor holds this much, it is told to drop it all. A game may make a new mesh in every frame.
const MOST_BYTES: usize = 512 << 20;

#[derive(Default)]
pub struct ArtSender {
    /// The art that the editor has, and the files that could not be read, so that each is warned of only once.
    sent: FxHashSet<ArtKey>,
    bytes: usize,
}

/// Reads an image that the game has drawn by name, from the working folder or from beside the scene's file.
fn read_image(file: &str, scene: &Scene) -> Result<Art> {
    const LARGEST_FILE: u64 = 64 << 20;
    let beside_the_scene = scene.source.as_ref().and_then(|source| Path::new(&*source.file).parent());
    let path = files::find_source(file, beside_the_scene)
        .ok_or_else(|| Error::input(format!("there is no image `{file}` in the working folder or beside the scene")))?;
    if path.metadata().is_ok_and(|metadata| metadata.len() > LARGEST_FILE) {
        return Err(Error::io("read", &path, format_args!("it is larger than {} MB", LARGEST_FILE >> 20)));
    }
    Ok(Art::ImageFile(file.into(), std::fs::read(&path).map_err(|cause| Error::io("read", &path, cause))?))
}

impl ArtSender {
    /// Sends what `viewport` uses and the editor lacks.
    pub fn send(&mut self, viewport: &ViewportContents, scene: &Scene, outbox: &Outbox) {
        if self.bytes > MOST_BYTES {
            *self = Self::default();
            outbox.post(News::ForgetArt);
        }
        let ghost = viewport.ghost.as_ref();
        let pictures = viewport.picture.iter().chain(ghost.and_then(|ghost| ghost.picture.as_ref()));
        let new = pictures.flat_map(|picture| &picture.art).filter(|(key, _)| self.sent.insert(**key));
        let mut new: Vec<(ArtKey, Arc<Art>)> = new.map(|(key, art)| (*key, art.clone())).collect();
        for (_, shape) in viewport.drawing.iter().chain(ghost.iter().flat_map(|ghost| &ghost.drawing)) {
            if let Shape::Image { image, .. } = shape
                && self.sent.insert(image.key())
            {
                match read_image(&image.file, scene) {
                    Ok(art) => new.push((image.key(), Arc::new(art))),
                    Err(error) => outbox.tell(Event::Warning(format!("An image is not shown: {error}."))),
                }
            }
        }
        for (key, art) in new {
            self.bytes += art.bytes();
            outbox.post(News::Art(key, art));
        }
    }
}
