//! Keyboard, mouse and controllers, sampled at the start of each Pre-Cull.

use bevy_ecs::prelude::*;
use eyepoint_scenegraph::{Error, ErrorKind, suggest};
use glam::Vec2;

use crate::Controller;
use crate::switches::Switches;

/// Calls a macro with every key. The names are those of the W3C's `KeyboardEvent.code`.
macro_rules! with_keys {
    ($then:ident) => {
        $then! {
            A = KeyA, B = KeyB, C = KeyC, D = KeyD, E = KeyE, F = KeyF, G = KeyG, H = KeyH, I = KeyI, J = KeyJ,
            K = KeyK, L = KeyL, M = KeyM, N = KeyN, O = KeyO, P = KeyP, Q = KeyQ, R = KeyR, S = KeyS, T = KeyT,
            U = KeyU, V = KeyV, W = KeyW, X = KeyX, Y = KeyY, Z = KeyZ,
            Digit0 = Digit0, Digit1 = Digit1, Digit2 = Digit2, Digit3 = Digit3, Digit4 = Digit4,
            Digit5 = Digit5, Digit6 = Digit6, Digit7 = Digit7, Digit8 = Digit8, Digit9 = Digit9,
            Numpad0 = Numpad0, Numpad1 = Numpad1, Numpad2 = Numpad2, Numpad3 = Numpad3, Numpad4 = Numpad4,
            Numpad5 = Numpad5, Numpad6 = Numpad6, Numpad7 = Numpad7, Numpad8 = Numpad8, Numpad9 = Numpad9,
            NumpadAdd = NumpadAdd, NumpadSubtract = NumpadSubtract, NumpadEnter = NumpadEnter,
            F1 = F1, F2 = F2, F3 = F3, F4 = F4, F5 = F5, F6 = F6,
            F7 = F7, F8 = F8, F9 = F9, F10 = F10, F11 = F11, F12 = F12,
            Up = ArrowUp, Down = ArrowDown, Left = ArrowLeft, Right = ArrowRight,
            PageUp = PageUp, PageDown = PageDown, Home = Home, End = End, Insert = Insert, Delete = Delete,
            Space = Space, Enter = Enter, Escape = Escape, Tab = Tab, Backspace = Backspace,
            ShiftLeft = ShiftLeft, ShiftRight = ShiftRight, ControlLeft = ControlLeft, ControlRight = ControlRight,
            AltLeft = AltLeft, AltRight = AltRight,
            Minus = Minus, Equal = Equal, BracketLeft = BracketLeft, BracketRight = BracketRight,
            Comma = Comma, Period = Period, Slash = Slash, Backslash = Backslash,
            Semicolon = Semicolon, Quote = Quote, Backquote = Backquote,
        }
    };
}
pub(crate) use with_keys;

macro_rules! declare_keys {
    ($($key:ident = $code:ident,)*) => {
        /// A key by its place on a US keyboard, whatever the layout.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Key {
            $(#[doc = concat!("`", stringify!($code), "`.")] $key,)*
        }
        const _: () = assert!([$(Key::$key),*].len() <= u128::BITS as usize);
    };
}
with_keys!(declare_keys);

/// A mouse button.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MouseButton {
    /// The primary button.
    Left,
    /// The wheel.
    Middle,
    /// The secondary button.
    Right,
}

/// The controllers in this frame, and the keyboard and mouse over all of the app's windows.
#[derive(Resource, Debug, Default)]
pub struct Input {
    pub(crate) keys: Switches,
    pub(crate) buttons: Switches,
    pub(crate) cursor: Option<(usize, Vec2)>,
    pub(crate) motion_px: Vec2,
    pub(crate) scroll: f32,
    pub(crate) controllers: Vec<Controller>,
    pub(crate) simulated: Vec<Controller>,
    pub(crate) window_names: Vec<std::sync::Arc<str>>,
}

impl Input {
    /// With nothing pressed, for windows of these names.
    pub fn new(window_names: Vec<std::sync::Arc<str>>) -> Self {
        Self { window_names, ..Self::default() }
    }

    /// Whether the key is down, or was tapped since the last frame.
    pub fn held(&self, key: Key) -> bool {
        self.keys.held(key as u32)
    }

    /// Whether the key went down since the last frame. Auto-repeat does not count.
    pub fn pressed(&self, key: Key) -> bool {
        self.keys.pressed(key as u32)
    }

    /// Whether the key came up since the last frame.
    pub fn released(&self, key: Key) -> bool {
        self.keys.released >> key as u32 & 1 != 0
    }

    /// −1, 0 or 1, from two opposed keys.
    pub fn key_axis(&self, negative: Key, positive: Key) -> f64 {
        f64::from(i8::from(self.held(positive)) - i8::from(self.held(negative)))
    }

    /// Whether the button is down, or was clicked since the last frame.
    pub fn mouse_held(&self, button: MouseButton) -> bool {
        self.buttons.held(button as u32)
    }

    /// Whether the button went down since the last frame.
    pub fn mouse_pressed(&self, button: MouseButton) -> bool {
        self.buttons.pressed(button as u32)
    }

    /// Whether the button came up since the last frame.
    pub fn mouse_released(&self, button: MouseButton) -> bool {
        self.buttons.released >> button as u32 & 1 != 0
    }

    /// The window under the pointer, and the pointer's place in pixels from its top left corner.
    /// [`Views::under`](eyepoint_scenegraph::Views::under) finds the view there.
    pub fn cursor(&self) -> Option<(&str, Vec2)> {
        self.cursor.map(|(window, place)| (&*self.window_names[window], place))
    }

    /// How far the pointer moved since the last frame, right and down.
    pub fn motion_px(&self) -> Vec2 {
        self.motion_px
    }

    /// How many notches the mouse's wheel turned away from the user since the last frame.
    pub fn scroll(&self) -> f32 {
        self.scroll
    }

    /// The sticks, wheels and pedals that are plugged in, in the order in which they were found. A run with a
    /// fixed step has only those of [`simulate_axis`](Self::simulate_axis).
    pub fn controllers(&self) -> impl Iterator<Item = &Controller> + Clone {
        self.controllers.iter().chain(&self.simulated)
    }

    /// Presses or releases a key as a user would, for a test or a script.
    pub fn simulate_key(&mut self, key: Key, is_down: bool) {
        self.keys.set(key as u32, is_down);
    }

    /// Moves the pointer to a pixel of a window as a user would, for a test or a script.
    ///
    /// # Errors
    /// If the rig has no such window, or the pixel is not finite.
    pub fn simulate_cursor(&mut self, window: &str, pixel: Vec2) -> Result<(), Error> {
        let names = self.window_names.iter().map(|name| &**name);
        let Some(place) = names.clone().position(|name| name == window) else {
            return Err(ErrorKind::Display
                .error(format!("the rig has no window `{window}`; {}", suggest(window, names))));
        };
        if !pixel.is_finite() {
            return Err(
                ErrorKind::Display.error(format!("the pointer cannot be at {pixel}; give finite numbers"))
            );
        }
        self.move_cursor(place, pixel);
        Ok(())
    }

    pub(crate) fn move_cursor(&mut self, window: usize, pixel: Vec2) {
        if let Some((_, before)) = self.cursor.replace((window, pixel)).filter(|before| before.0 == window) {
            self.motion_px += pixel - before;
        }
    }

    /// Presses or releases a mouse button. Doing both between two frames is a click.
    pub fn simulate_mouse_button(&mut self, button: MouseButton, is_down: bool) {
        self.buttons.set(button as u32, is_down);
    }

    /// Turns the mouse's wheel by some notches away from the user.
    pub fn simulate_scroll(&mut self, notches: f32) {
        self.scroll += notches;
    }

    /// Moves an axis, from −1 to 1, of a controller that exists only in this app. Each is added when it is first named.
    pub fn simulate_axis(&mut self, controller: &str, axis: &str, value: f64) {
        let place = self.simulated.iter().position(|it| it.name() == controller).unwrap_or_else(|| {
            self.simulated.push(Controller::new(controller, "simulated", std::iter::empty(), Vec::new()));
            self.simulated.len() - 1
        });
        self.simulated[place].simulate_axis(axis, value);
    }

    /// Forgets what was pressed, released and moved. The frame loop calls it once a frame's systems have run.
    pub fn begin_frame(&mut self) {
        for switches in
            self.controllers.iter_mut().map(|it| &mut it.buttons).chain([&mut self.keys, &mut self.buttons])
        {
            (switches.pressed, switches.released) = (0, 0);
        }
        (self.motion_px, self.scroll) = (Vec2::ZERO, 0.0);
    }
}
