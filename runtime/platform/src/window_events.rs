//! Turns a window's events into the state of the keyboard and mouse.

use glam::Vec2;
use winit::event::{KeyEvent, MouseScrollDelta, WindowEvent};
use winit::keyboard::{self, KeyCode, KeyLocation, NamedKey, PhysicalKey};

use crate::input::with_keys;
use crate::{Input, Key, MouseButton};

const WHEEL_NOTCH_PX: f32 = 40.0;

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
            input.move_cursor(window, Vec2::new(position.x as f32, position.y as f32))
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
