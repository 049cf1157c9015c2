//! The input of a Bevy game. `Capture` reads it from a live world for the recording, and `Injector` sends it into the
//! world of a replay.

use bevy_ecs::message::{MessageCursor, Messages};
use bevy_ecs::prelude::*;
use bevy_input::ButtonState;
use bevy_input::gamepad::{GamepadConnectionEvent, RawGamepadEvent};
use bevy_input::keyboard::{Key, KeyboardFocusLost, KeyboardInput, NativeKey};
use bevy_input::mouse::{MouseButtonInput, MouseMotion, MouseWheel};
use bevy_input::touch::TouchInput;
use bevy_reflect::enums::Enum;
use bevy_reflect::{PartialReflect, ReflectMut};
use bevy_window::{CursorMoved, Monitor, PrimaryMonitor, PrimaryWindow, Window, WindowEvent};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use tickscope::engine_api::Name;

/// One piece of recorded input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum InputMessage {
    /// An event of the primary window. Its window entity is a placeholder, which a replay replaces with its own.
    Window(WindowEvent),
    Pad(RawGamepadEvent),
    Screen(Screen),
    /// All the monitors that there are now.
    Monitors(Vec<RecordedMonitor>),
    /// The sound of this entity has played to its end. A replay has no audio device to tell it so.
    SoundEnded(Entity),
    /// How many archetypes the world had before the frame, and after it. A replay pads its own to match, since
    /// archetype ids affect the order of queries.
    Archetypes(usize, usize),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecordedMonitor {
    monitor: Monitor,
    is_primary: bool,
}

impl PartialEq for RecordedMonitor {
    fn eq(&self, other: &Self) -> bool {
        self.is_primary == other.is_primary && self.monitor.reflect_partial_eq(&other.monitor) == Some(true)
    }
}

/// The state that the window system sets directly on a `Window`, without a message. Lengths are in physical pixels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Screen {
    size: [u32; 2],
    scale: f32,
    cursor: Option<[f32; 2]>,
    focused: bool,
}

/// What a message says about a key, a button or an axis.
#[derive(Clone, Copy, PartialEq)]
pub enum ControlState {
    Button(bool),
    Axis(f32),
    /// The automatic repeat of a key that is held down.
    Repeat,
}

impl InputMessage {
    /// A message that presses or releases the key or the mouse button of this name, as in `keyboard.Space`.
    pub fn of_button(name: &str, is_down: bool) -> Option<Self> {
        let state = if is_down { ButtonState::Pressed } else { ButtonState::Released };
        let window = Entity::PLACEHOLDER;
        let event = match name.split_once('.')? {
            ("keyboard", key) => {
                let logical_key = Key::Unidentified(NativeKey::Unidentified);
                let key_code = ron::from_str(key).ok()?;
                KeyboardInput { key_code, logical_key, state, text: None, repeat: false, window }.into()
            }
            ("mouse", button) => MouseButtonInput { button: ron::from_str(button).ok()?, state, window }.into(),
            _ => return None,
        };
        Some(Self::Window(event))
    }

    /// The name of the key, button or axis that this message is about, as in `keyboard.Space`, and its new state.
    pub fn control(&self) -> Option<(Name, ControlState)> {
        let (name, state) = match self {
            Self::Window(WindowEvent::KeyboardInput(key)) => {
                let state =
                    if key.repeat { ControlState::Repeat } else { ControlState::Button(key.state.is_pressed()) };
                (format!("keyboard.{:?}", key.key_code), state)
            }
            Self::Window(WindowEvent::MouseButtonInput(it)) => {
                (format!("mouse.{:?}", it.button), ControlState::Button(it.state.is_pressed()))
            }
            Self::Window(WindowEvent::MouseMotion(it)) => {
                ("mouse.motion".into(), ControlState::Axis(it.delta.length()))
            }
            Self::Window(WindowEvent::MouseWheel(it)) => ("mouse.wheel".into(), ControlState::Axis(it.y)),
            Self::Pad(RawGamepadEvent::Button(it)) => {
                (format!("gamepad.{:?}", it.button), ControlState::Button(it.value > 0.5))
            }
            Self::Pad(RawGamepadEvent::Axis(it)) => (format!("gamepad.{:?}", it.axis), ControlState::Axis(it.value)),
            _ => return None,
        };
        Some((name.into(), state))
    }
}

/// The `Entity` in the named field of an event's payload. Reflection finds it, whichever variant the event is.
fn entity_in<'a>(event: &'a mut dyn Enum, field: &str) -> Option<&'a mut Entity> {
    let entity = match event.field_at_mut(0)?.reflect_mut() {
        ReflectMut::Struct(part) => part.field_mut(field),
        ReflectMut::Enum(part) => part.field_mut(field),
        _ => None,
    };
    entity?.try_downcast_mut()
}

fn unread<M: Message + Clone>(cursor: &mut MessageCursor<M>, world: &World) -> Vec<M> {
    world.get_resource::<Messages<M>>().map(|messages| cursor.read(messages).cloned().collect()).unwrap_or_default()
}

/// Reads the input messages of a live world.
///
/// A window sends each event twice: inside a `WindowEvent`, and as a message of its own type. A program without a
/// window may send only the second, so both are read and the duplicates are dropped.
#[derive(Default)]
pub struct Capture {
    events: MessageCursor<WindowEvent>,
    keys: MessageCursor<KeyboardInput>,
    focus: MessageCursor<KeyboardFocusLost>,
    buttons: MessageCursor<MouseButtonInput>,
    motion: MessageCursor<MouseMotion>,
    wheel: MessageCursor<MouseWheel>,
    touches: MessageCursor<TouchInput>,
    pointer: MessageCursor<CursorMoved>,
    pads: MessageCursor<RawGamepadEvent>,
    window: Option<QueryState<&'static Window, With<PrimaryWindow>>>,
    screen: Option<Screen>,
    connections: MessageCursor<GamepadConnectionEvent>,
    monitor_query: Option<QueryState<(Entity, &'static Monitor, Has<PrimaryMonitor>)>>,
    monitors: Vec<Entity>,
}

impl Capture {
    /// The input that has been sent since the last call.
    pub fn messages(&mut self, world: &World) -> Vec<InputMessage> {
        let mut events = unread(&mut self.events, world);
        let mut bare: Vec<WindowEvent> = Vec::new();
        bare.extend(unread(&mut self.keys, world).into_iter().map(Into::into));
        bare.extend(unread(&mut self.focus, world).into_iter().map(Into::into));
        bare.extend(unread(&mut self.buttons, world).into_iter().map(Into::into));
        bare.extend(unread(&mut self.motion, world).into_iter().map(Into::into));
        bare.extend(unread(&mut self.wheel, world).into_iter().map(Into::into));
        bare.extend(unread(&mut self.touches, world).into_iter().map(Into::into));
        bare.extend(unread(&mut self.pointer, world).into_iter().map(Into::into));
        bare.retain(|event| !events.contains(event));
        events.append(&mut bare);
        for window in events.iter_mut().filter_map(|event| entity_in(event, "window")) {
            *window = Entity::PLACEHOLDER;
        }
        // A gamepad that was plugged in before the game started is announced without a raw event.
        let mut pads: Vec<RawGamepadEvent> = unread(&mut self.connections, world).into_iter().map(Into::into).collect();
        let raw = unread(&mut self.pads, world);
        pads.retain(|event| !raw.contains(event));
        events.into_iter().map(InputMessage::Window).chain(pads.into_iter().chain(raw).map(InputMessage::Pad)).collect()
    }

    /// The monitors, if one has come or gone since the last call.
    pub fn monitors(&mut self, world: &mut World) -> Option<InputMessage> {
        let all: Vec<_> = self.monitor_query.get_or_insert_with(|| world.query()).iter(world).collect();
        let entities: Vec<Entity> = all.iter().map(|(entity, ..)| *entity).collect();
        if entities == self.monitors {
            return None;
        }
        self.monitors = entities;
        let recorded =
            all.iter().map(|&(_, monitor, is_primary)| RecordedMonitor { monitor: monitor.clone(), is_primary });
        Some(InputMessage::Monitors(recorded.collect()))
    }

    /// The window's state, if it has changed since the last call.
    pub fn screen(&mut self, world: &mut World) -> Option<InputMessage> {
        let window = self.window.get_or_insert_with(|| world.query_filtered()).single(world).ok()?;
        let screen = Screen {
            size: window.physical_size().into(),
            scale: window.resolution.base_scale_factor(),
            cursor: window.physical_cursor_position().map(Into::into),
            focused: window.focused,
        };
        (self.screen.replace(screen.clone()).as_ref() != Some(&screen)).then_some(InputMessage::Screen(screen))
    }
}

/// Sends recorded input into a replay's world, as the window and the gamepads would have.
#[derive(Default)]
pub struct Injector {
    /// Maps the entity of each recorded gamepad to the entity that stands in for it in this world.
    pads: FxHashMap<Entity, Entity>,
    monitors: Vec<Entity>,
}

fn send<M: Message>(world: &mut World, message: M) {
    if let Some(mut messages) = world.get_resource_mut::<Messages<M>>() {
        messages.write(message);
    }
}

/// Sends the payload of an event enum as a message of its own type.
macro_rules! send_part {
    ($world:expr, $event:expr, $kind:ident: $($variant:ident)*) => {
        match $event.clone() {
            $($kind::$variant(part) => send($world, part),)*
        }
    };
}

impl Injector {
    pub fn inject(&mut self, world: &mut World, input: InputMessage) {
        let primary = world.query_filtered::<Entity, With<PrimaryWindow>>().single(world).ok();
        match input {
            InputMessage::Window(mut event) => {
                if let (Some(window), Some(primary)) = (entity_in(&mut event, "window"), primary) {
                    *window = primary;
                }
                send_part!(world, event, WindowEvent:
                    AppLifecycle CursorEntered CursorLeft CursorMoved FileDragAndDrop Ime RequestRedraw
                    WindowBackendScaleFactorChanged WindowCloseRequested WindowCreated WindowDestroyed WindowFocused
                    WindowMoved WindowOccluded WindowResized WindowScaleFactorChanged WindowThemeChanged
                    MouseButtonInput MouseMotion MouseWheel PinchGesture RotationGesture DoubleTapGesture PanGesture
                    TouchInput KeyboardInput KeyboardFocusLost);
                send(world, event);
            }
            InputMessage::Pad(mut event) => {
                if let Some(pad) = entity_in(&mut event, "gamepad") {
                    *pad = *self.pads.entry(*pad).or_insert_with(|| world.spawn_empty().id());
                }
                send_part!(world, event, RawGamepadEvent: Connection Button Axis);
                send(world, event);
            }
            InputMessage::Screen(Screen { size: [width, height], scale, cursor, focused }) => {
                let Some(mut window) = primary.and_then(|primary| world.get_mut::<Window>(primary)) else { return };
                window.resolution.set_scale_factor(scale);
                window.resolution.set_physical_resolution(width, height);
                window.set_physical_cursor_position(cursor.map(|at| at.map(f64::from).into()));
                window.focused = focused;
            }
            InputMessage::Monitors(monitors) => {
                self.monitors.drain(..).for_each(|old| _ = world.try_despawn(old));
                for RecordedMonitor { monitor, is_primary } in monitors {
                    let mut entity = world.spawn(monitor);
                    if is_primary {
                        entity.insert(PrimaryMonitor);
                    }
                    self.monitors.push(entity.id());
                }
            }
            // These are not Bevy messages, and `hosts/replay.rs` handles them.
            InputMessage::SoundEnded(_) | InputMessage::Archetypes(..) => {}
        }
    }
}
