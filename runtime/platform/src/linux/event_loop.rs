//! The process's one event loop, which the frame loop pumps just before Pre-Cull.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::time::Duration;

use eyepoint_scenegraph::Error;
use glam::Vec2;
use raw_window_handle::HasDisplayHandle;
use winit::application::ApplicationHandler;
use winit::error::EventLoopError;
use winit::event::{KeyEvent, MouseScrollDelta, WindowEvent};
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::keyboard::{self, KeyCode, KeyLocation, NamedKey, PhysicalKey};
use winit::platform::pump_events::EventLoopExtPumpEvents;
use winit::platform::x11::EventLoopBuilderExtX11;
use winit::window::WindowId;

use super::xlib;
use crate::input::with_keys;
use crate::{Input, Key, MouseButton};

const WHEEL_NOTCH_PX: f32 = 40.0;
const NO_LIBRARY: &str = "cannot open a display: one of its libraries is missing; install libx11-6, libx11-xcb1, \
    libxcursor1, libxi6, libxrender1, libxkbcommon0 and libxkbcommon-x11-0, as Debian calls them";

thread_local! {
    /// Never dropped: winit cannot make another, and a draw actor stuck in a swap still uses its
    /// connection.
    static EVENT_LOOP: RefCell<Option<ManuallyDrop<EventLoop<()>>>> = const { RefCell::new(None) };
}

struct Handler<Events, Idle>(Events, Option<Idle>);

impl<Events: FnMut(WindowId, WindowEvent), Idle: FnOnce(&ActiveEventLoop)> ApplicationHandler
    for Handler<Events, Idle>
{
    fn resumed(&mut self, _: &ActiveEventLoop) {}

    fn window_event(&mut self, _: &ActiveEventLoop, window: WindowId, event: WindowEvent) {
        self.0(window, event);
    }

    fn about_to_wait(&mut self, display: &ActiveEventLoop) {
        if let Some(idle) = self.1.take() {
            idle(display);
        }
    }
}

/// Delivers the waiting events, then calls `idle`. It does not block.
pub(super) fn pump(
    events: impl FnMut(WindowId, WindowEvent),
    idle: impl FnOnce(&ActiveEventLoop),
) -> Result<(), Error> {
    EVENT_LOOP.with_borrow_mut(|slot| {
        let event_loop = match slot {
            Some(event_loop) => event_loop,
            None => slot.insert(ManuallyDrop::new(open()?)),
        };
        match event_loop.pump_app_events(Some(Duration::ZERO), &mut Handler(events, Some(idle))) {
            winit::platform::pump_events::PumpStatus::Continue if !xlib::is_lost() => Ok(()),
            _ => Err(Error::new("the connection to the display server was lost")),
        }
    })
}

pub(super) fn with_display<T>(work: impl FnOnce(&ActiveEventLoop) -> T) -> Result<T, Error> {
    let mut outcome = None;
    pump(|_, _| {}, |display| outcome = Some(work(display)))?;
    outcome.ok_or_else(|| Error::new("the display server did not answer"))
}

fn open() -> Result<EventLoop<()>, Error> {
    // winit panics if it cannot load libxkbcommon-x11.
    let opened = std::panic::catch_unwind(|| EventLoop::builder().with_any_thread(true).build());
    let event_loop = opened.map_err(|_| Error::new(NO_LIBRARY))?.map_err(no_display)?;
    event_loop.display_handle().into_iter().for_each(|handle| xlib::survive_a_loss(handle.as_raw()));
    Ok(event_loop)
}

fn no_display(error: EventLoopError) -> Error {
    Error::new(match error {
        EventLoopError::RecreationAttempt => {
            "cannot open the display again: use one thread for all windows".to_owned()
        }
        other if other.to_string().contains("shared libraries") => NO_LIBRARY.to_owned(),
        // winit puts its own source line before the cause.
        other => format!(
            "cannot open a display: {}; set DISPLAY or WAYLAND_DISPLAY, or run with --headless",
            other.to_string().rsplit(": ").next().unwrap_or_default().trim_end_matches('.')
        ),
    })
}

macro_rules! translate_keys {
    ($($key:ident = $code:ident,)*) => {
        fn key_of(code: KeyCode) -> Option<Key> {
            match code {
                $(KeyCode::$code => Some(Key::$key),)*
                _ => None,
            }
        }
    };
}
with_keys!(translate_keys);

fn key_in(event: &KeyEvent) -> Option<Key> {
    // winit assumes evdev's key codes. On an X server with the older ones, such as a dummy or a
    // remote desktop, it misplaces the cursor keys, whose meaning is the same in any layout.
    let named = match &event.logical_key {
        keyboard::Key::Named(named) if event.location != KeyLocation::Numpad => Some(named),
        _ => None,
    };
    match (named, event.physical_key) {
        (Some(NamedKey::ArrowUp), _) => Some(Key::Up),
        (Some(NamedKey::ArrowDown), _) => Some(Key::Down),
        (Some(NamedKey::ArrowLeft), _) => Some(Key::Left),
        (Some(NamedKey::ArrowRight), _) => Some(Key::Right),
        (Some(NamedKey::PageUp), _) => Some(Key::PageUp),
        (Some(NamedKey::PageDown), _) => Some(Key::PageDown),
        (Some(NamedKey::Home), _) => Some(Key::Home),
        (Some(NamedKey::End), _) => Some(Key::End),
        (Some(NamedKey::Insert), _) => Some(Key::Insert),
        (Some(NamedKey::Delete), _) => Some(Key::Delete),
        (_, PhysicalKey::Code(code)) => key_of(code),
        _ => None,
    }
}

pub(super) fn note_input(input: &mut Input, window: usize, event: &WindowEvent) {
    match *event {
        WindowEvent::KeyboardInput { ref event, is_synthetic: false, .. } => {
            if let Some(key) = key_in(event) {
                input.keys.set(key as u32, event.state.is_pressed());
            }
        }
        // The releases will go to another window.
        WindowEvent::Focused(false) => input.keys.release_all(),
        WindowEvent::MouseInput { state, button, .. } => {
            let button = match button {
                winit::event::MouseButton::Left => MouseButton::Left,
                winit::event::MouseButton::Middle => MouseButton::Middle,
                winit::event::MouseButton::Right => MouseButton::Right,
                _ => return,
            };
            input.buttons.set(button as u32, state.is_pressed());
        }
        WindowEvent::CursorMoved { position, .. } => {
            let place = Vec2::new(position.x as f32, position.y as f32);
            if let Some((_, before)) =
                input.cursor.replace((window, place)).filter(|before| before.0 == window)
            {
                input.motion_px += place - before;
            }
        }
        WindowEvent::CursorLeft { .. } => input.cursor = input.cursor.filter(|cursor| cursor.0 != window),
        WindowEvent::MouseWheel { delta: MouseScrollDelta::LineDelta(_, notches), .. } => {
            input.scroll += notches
        }
        WindowEvent::MouseWheel { delta: MouseScrollDelta::PixelDelta(step), .. } => {
            input.scroll += step.y as f32 / WHEEL_NOTCH_PX
        }
        _ => {}
    }
}
