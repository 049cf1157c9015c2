//! The window of the command `play`, which shows a recording. No game runs in this process: on another thread,
//! `drawing.rs` gets each frame's pixels from a replay process, and leaves them in the `Inbox`. This copies the latest
//! to a winit window that has the game's title and size.

use std::sync::Arc;

use parking_lot::Mutex;
use tickscope::engine_api::{self, Error, Playback, Result};
use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::window::{Window, WindowId};

use super::drawing::{self, DrawnFrame, WindowUpdate};
use crate::hosts::startup;
use crate::protocol::Screenshot;

type WindowResult<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// What the drawing thread has to show. Only the latest of each counts.
#[derive(Default)]
struct Inbox {
    drawn: Option<DrawnFrame>,
    awaited_frame: Option<u64>,
    failure: Option<Error>,
}

struct OpenWindow {
    window: Arc<Window>,
    surface: wgpu::Surface<'static>,
    config: wgpu::SurfaceConfiguration,
    device: wgpu::Device,
    queue: wgpu::Queue,
    blitter: wgpu::util::TextureBlitter,
    size: [u32; 2],
    title: String,
}

impl OpenWindow {
    fn new(event_loop: &ActiveEventLoop, [width, height]: [u32; 2]) -> WindowResult<Self> {
        let attributes =
            Window::default_attributes().with_inner_size(PhysicalSize::new(width, height)).with_resizable(false);
        let window = Arc::new(event_loop.create_window(attributes)?);
        let display = Box::new(event_loop.owned_display_handle());
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_with_display_handle_from_env(display));
        let surface = instance.create_surface(window.clone())?;
        let wanted = wgpu::RequestAdapterOptions {
            compatible_surface: Some(&surface),
            ..wgpu::RequestAdapterOptions::default()
        };
        let adapter = bevy_tasks::block_on(instance.request_adapter(&wanted))?;
        let wanted = wgpu::DeviceDescriptor { required_limits: adapter.limits(), ..wgpu::DeviceDescriptor::default() };
        let (device, queue) = bevy_tasks::block_on(adapter.request_device(&wanted))?;
        let mut config = surface.get_default_config(&adapter, width, height).ok_or("the GPU cannot draw to it")?;
        let formats = surface.get_capabilities(&adapter).formats;
        config.format = formats.into_iter().find(wgpu::TextureFormat::is_srgb).unwrap_or(config.format);
        config.present_mode = wgpu::PresentMode::AutoVsync;
        surface.configure(&device, &config);
        let blitter = wgpu::util::TextureBlitter::new(&device, config.format);
        Ok(Self { window, surface, config, device, queue, blitter, size: [width, height], title: String::new() })
    }

    fn draw(&mut self, drawn: &DrawnFrame) {
        if std::mem::replace(&mut self.size, drawn.size) != drawn.size {
            let _ = self.window.request_inner_size(PhysicalSize::<u32>::from(drawn.size));
        }
        let size: [u32; 2] = self.window.inner_size().into();
        if size.contains(&0) {
            return;
        }
        if size != [self.config.width, self.config.height] {
            [self.config.width, self.config.height] = size;
            self.surface.configure(&self.device, &self.config);
        }
        let target = match self.surface.get_current_texture() {
            wgpu::CurrentSurfaceTexture::Success(target) | wgpu::CurrentSurfaceTexture::Suboptimal(target) => target,
            wgpu::CurrentSurfaceTexture::Outdated | wgpu::CurrentSurfaceTexture::Lost => {
                self.surface.configure(&self.device, &self.config);
                return self.window.request_redraw();
            }
            _ => return,
        };
        let usage = wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST;
        let source = self.device.create_texture(&Screenshot::texture(drawn.size, usage));
        let bytes_per_row = Some(Screenshot::row_bytes(drawn.size[0]));
        let layout = wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row, rows_per_image: None };
        self.queue.write_texture(source.as_image_copy(), &drawn.rows.concat(), layout, source.size());
        let mut encoder = self.device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
        let [from, to] =
            [&source, &target.texture].map(|texture| texture.create_view(&wgpu::TextureViewDescriptor::default()));
        self.blitter.copy(&self.device, &mut encoder, &from, &to);
        self.queue.submit([encoder.finish()]);
        target.present();
    }
}

struct Viewer {
    inbox: Arc<Mutex<Inbox>>,
    open: Option<OpenWindow>,
}

impl ApplicationHandler for Viewer {
    /// The window opens with the first frame, which says how large it is.
    fn resumed(&mut self, _: &ActiveEventLoop) {}

    fn user_event(&mut self, event_loop: &ActiveEventLoop, (): ()) {
        let Inbox { drawn, awaited_frame, failure } = &mut *self.inbox.lock();
        if let Some(drawn) = drawn.as_ref().filter(|_| self.open.is_none()) {
            self.open =
                OpenWindow::new(event_loop, drawn.size).map_err(|cause| *failure = Some(no_window(&cause))).ok();
        }
        if let Some((open, drawn)) = self.open.as_mut().zip(drawn.as_ref()) {
            let remark = awaited_frame.map(|frame| format!(", on its way to frame {frame}")).unwrap_or_default();
            let title = format!("{} (replay{remark})", drawn.title);
            if std::mem::replace(&mut open.title, title) != open.title {
                open.window.set_title(&open.title);
            }
            open.window.request_redraw();
        }
        if failure.is_some() {
            event_loop.exit();
        }
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match event {
            WindowEvent::CloseRequested => event_loop.exit(),
            WindowEvent::RedrawRequested => {
                let drawn = self.inbox.lock().drawn.clone();
                if let (Some(open), Some(drawn)) = (&mut self.open, drawn) {
                    open.draw(&drawn);
                }
            }
            _ => {}
        }
    }
}

fn no_window(cause: &dyn std::fmt::Display) -> Error {
    Error::input(format!("`play` cannot open a window: {cause}. The command `edit` needs none"))
}

/// Runs the window on this thread, which must be the main one, until it is closed.
pub fn show(playback: Playback) -> Result<()> {
    engine_api::enter_sandbox_with_a_window()?;
    let event_loop = EventLoop::new().map_err(|cause| no_window(&cause))?;
    let inbox = Arc::<Mutex<Inbox>>::default();
    let (outbox, proxy) = (inbox.clone(), event_loop.create_proxy());
    let draw = move || {
        let outcome = drawing::run(&playback, |update| {
            let mut outbox = outbox.lock();
            match update {
                WindowUpdate::Drawn(drawn) => *outbox = Inbox { drawn: Some(drawn), ..Inbox::default() },
                WindowUpdate::OnTheWayTo(frame) => outbox.awaited_frame = Some(frame),
            }
            let _ = proxy.send_event(());
        });
        outbox.lock().failure = outcome.err();
        let _ = proxy.send_event(());
    };
    // The drawing thread starts replays, so it must be started from outside the sandbox.
    startup::unrestricted(move || drop(std::thread::spawn(draw)));
    event_loop.run_app(&mut Viewer { inbox: inbox.clone(), open: None }).map_err(|cause| no_window(&cause))?;
    inbox.lock().failure.take().map_or(Ok(()), Err)
}
