//! An asset reader that reads files synchronously, which `driver.rs` installs for both live play and replays. Bevy's
//! own reader uses background threads, so a load would finish in an unpredictable frame, and a process with such
//! threads cannot be forked.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use bevy_app::{App, Plugin, PluginGroupBuilder};
use bevy_asset::AssetPlugin;
use bevy_asset::io::file::FileAssetReader;
use bevy_asset::io::{
    AssetReader, AssetReaderError, AssetSourceBuilder, AssetSourceBuilders, AssetSourceId, PathStream, Reader,
    ReaderNotSeekableError, STACK_FUTURE_SIZE, SeekableReader, StackFuture, VecReader,
};
use bevy_tasks::futures_lite::{AsyncRead, stream};

use super::live_tasks::{ASSETS_CLOSED, ASSETS_OPENED};

/// Reads assets from one folder. The folder is filled in later, because the reader must be registered before
/// `AssetPlugin` is built, and that plugin's settings can be read only afterwards.
#[derive(Clone, Default)]
struct FolderReader(Arc<OnceLock<PathBuf>>);

impl FolderReader {
    fn access<T>(&self, path: &Path, read: impl FnOnce(&Path) -> std::io::Result<T>) -> Result<T, AssetReaderError> {
        let path = self.0.get().map_or_else(|| path.into(), |folder| folder.join(path));
        read(&path).map_err(|cause| {
            if cause.kind() == ErrorKind::NotFound { AssetReaderError::NotFound(path) } else { cause.into() }
        })
    }
}

/// An asset file that a loader is working on. It is counted, so that a live game knows to wait for the loader.
struct OpenFile(VecReader);

impl OpenFile {
    fn new(bytes: Vec<u8>) -> Self {
        ASSETS_OPENED.fetch_add(1, Ordering::SeqCst);
        Self(VecReader::new(bytes))
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        ASSETS_CLOSED.fetch_add(1, Ordering::SeqCst);
    }
}

impl AsyncRead for OpenFile {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, into: &mut [u8]) -> Poll<std::io::Result<usize>> {
        Pin::new(&mut self.0).poll_read(context, into)
    }
}

impl Reader for OpenFile {
    fn read_to_end<'a>(
        &'a mut self,
        into: &'a mut Vec<u8>,
    ) -> StackFuture<'a, std::io::Result<usize>, STACK_FUTURE_SIZE> {
        Reader::read_to_end(&mut self.0, into)
    }

    fn seekable(&mut self) -> Result<&mut dyn SeekableReader, ReaderNotSeekableError> {
        self.0.seekable()
    }
}

impl AssetReader for FolderReader {
    async fn read<'a>(&'a self, path: &'a Path) -> Result<impl Reader + 'a, AssetReaderError> {
        self.access(path, |path| std::fs::read(path).map(OpenFile::new))
    }

    async fn read_meta<'a>(&'a self, path: &'a Path) -> Result<impl Reader + 'a, AssetReaderError> {
        self.access(&path.with_added_extension("meta"), |path| std::fs::read(path).map(VecReader::new))
    }

    async fn read_directory<'a>(&'a self, path: &'a Path) -> Result<Box<PathStream>, AssetReaderError> {
        let names = self.access(path, Path::read_dir)?.flatten().map(|entry| PathBuf::from(entry.file_name()));
        let is_an_asset = |name: &PathBuf| {
            !name.to_string_lossy().starts_with('.')
                && !name.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("meta"))
        };
        let mut paths: Vec<PathBuf> = names.filter(is_an_asset).map(|name| path.join(name)).collect();
        paths.sort();
        Ok(Box::new(stream::iter(paths)))
    }

    async fn is_directory<'a>(&'a self, path: &'a Path) -> Result<bool, AssetReaderError> {
        self.access(path, |path| Ok(path.metadata()?.is_dir()))
    }
}

/// Runs before `AssetPlugin`, and registers the readers for plain and for processed assets.
struct GiveReaders([FolderReader; 2]);
/// Runs after `AssetPlugin`, and gives the same two readers their folders.
struct FindFolders([FolderReader; 2]);

impl Plugin for GiveReaders {
    fn build(&self, app: &mut App) {
        let [plain, processed] = self.0.clone();
        let mut sources = app.world_mut().get_resource_or_init::<AssetSourceBuilders>();
        // A game that has a default source of its own keeps it.
        if sources.get_mut(AssetSourceId::Default).is_none() {
            let source = AssetSourceBuilder::new(move || Box::new(plain.clone()));
            sources.insert(AssetSourceId::Default, source.with_processed_reader(move || Box::new(processed.clone())));
        }
    }
}

impl Plugin for FindFolders {
    fn build(&self, app: &mut App) {
        for settings in app.get_added_plugins::<AssetPlugin>() {
            for (reader, folder) in self.0.iter().zip([&settings.file_path, &settings.processed_file_path]) {
                reader.0.get_or_init(|| FileAssetReader::get_base_path().join(folder));
            }
        }
    }
}

/// Makes `group` read its assets synchronously, if it has `AssetPlugin`.
pub fn read_at_once(group: PluginGroupBuilder) -> PluginGroupBuilder {
    if !group.enabled::<AssetPlugin>() {
        return group;
    }
    let readers = <[FolderReader; 2]>::default();
    group.add_before::<AssetPlugin>(GiveReaders(readers.clone())).add_after::<AssetPlugin>(FindFolders(readers))
}
