use crate::switches::Switches;

/// Linux's names, by their codes.
const AXES: [&str; 24] = [
    "x", "y", "z", "rx", "ry", "rz", "throttle", "rudder", "wheel", "gas", "brake", "axis11", "axis12",
    "axis13", "axis14", "axis15", "hat0x", "hat0y", "hat1x", "hat1y", "hat2x", "hat2y", "hat3x", "hat3y",
];

#[derive(Debug)]
struct Axis {
    code: u16,
    name: Box<str>,
    range: [i32; 2],
    raw: i32,
}

/// A stick, wheel, set of pedals or box of buttons, from [`Input::controllers`](crate::Input::controllers).
///
/// It is read at the start of Pre-Cull, with no dead zone, curve or filter of ours.
#[derive(Debug)]
pub struct Controller {
    name: String,
    port: String,
    axes: Vec<Axis>,
    button_codes: Vec<u16>,
    pub(crate) buttons: Switches,
    /// Whether its `x` and `y` rest in the middle, as those of pedals do not.
    is_stick: bool,
}

impl Controller {
    /// Each axis comes with its code, its lowest and highest values, and its value now.
    pub(crate) fn new(
        name: &str,
        port: &str,
        axes: impl Iterator<Item = (u16, [i32; 2], i32)>,
        button_codes: Vec<u16>,
    ) -> Self {
        let name_of = |code: u16| {
            AXES.get(usize::from(code)).map_or_else(|| format!("axis{code}").into(), |&it| it.into())
        };
        let axes = axes.map(|(code, range, raw)| Axis { code, name: name_of(code), range, raw }).collect();
        let mut new = Self {
            name: name.into(),
            port: port.into(),
            axes,
            button_codes,
            buttons: Switches::default(),
            is_stick: false,
        };
        new.is_stick = ["x", "y"].iter().all(|it| new.axis(it).is_some_and(|it| it.abs() < 0.5));
        new
    }

    pub(crate) fn set_axis(&mut self, code: u16, raw: i32) {
        self.axes.iter_mut().filter(|it| it.code == code).for_each(|it| it.raw = raw);
    }

    pub(crate) fn simulate_axis(&mut self, name: &str, value: f64) {
        const STEPS: i32 = 1 << 30;
        if self.axis(name).is_none() {
            self.axes.push(Axis { code: u16::MAX, name: name.into(), range: [-STEPS, STEPS], raw: 0 });
        }
        self.axes
            .iter_mut()
            .filter(|it| *it.name == *name)
            .for_each(|it| it.raw = (value * f64::from(STEPS)) as i32);
    }

    pub(crate) fn set_button(&mut self, code: u16, is_down: bool) {
        if let Some(number) =
            self.button_codes[..self.button_count() as usize].iter().position(|&it| it == code)
        {
            self.buttons.set(number as u32, is_down);
        }
    }

    /// What it calls itself.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where it is plugged in, which tells two of a kind apart.
    pub fn port(&self) -> &str {
        &self.port
    }

    /// Each axis from −1 to 1, in proportion to the device's own range. They have Linux's names: `x`, `y`, `z`,
    /// `rx`, `ry`, `rz`, `throttle`, `rudder`, `wheel`, `gas`, `brake`, `hat0x`, `hat0y` and so on.
    ///
    /// Makers disagree on which is which, and a pedal may rest at either end. An axis has the kernel's last value from
    /// the start, which for some devices is wrong until it first moves. `eyepoint doctor` lists the names and values.
    pub fn axes(&self) -> impl Iterator<Item = (&str, f64)> {
        self.axes.iter().map(|axis| {
            let [low, high] = axis.range.map(f64::from);
            (&*axis.name, ((2.0 * f64::from(axis.raw) - low - high) / (high - low).max(1.0)).clamp(-1.0, 1.0))
        })
    }

    /// The one of its [`axes`](Self::axes) that has this name.
    pub fn axis(&self, name: &str) -> Option<f64> {
        self.axes().find(|it| it.0 == name).map(|it| it.1)
    }

    /// Whether it looks like a stick or a gamepad, and not like pedals or a throttle.
    pub fn is_stick(&self) -> bool {
        self.is_stick
    }

    /// Buttons are numbered from 0. Those past 128 are left out.
    pub fn button_count(&self) -> u32 {
        self.button_codes.len().min(128) as u32
    }

    /// Whether the button is down, or was tapped since the last frame.
    pub fn button_held(&self, number: u32) -> bool {
        self.buttons.held(number)
    }

    /// Whether the button went down since the last frame.
    pub fn button_pressed(&self, number: u32) -> bool {
        self.buttons.pressed(number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Input;

    #[test]
    fn one_count_off_centre_shows_a_tap_lasts_a_frame_and_pedals_are_no_stick() {
        let pedals =
            Controller::new("pedals", "1", [(0, [0, 255], 0), (1, [0, 255], 0)].into_iter(), Vec::new());
        let stick = Controller::new(
            "stick",
            "2",
            [(0, [-512, 512], 0), (1, [0, 1000], 500), (40, [0, 1], 1)].into_iter(),
            vec![288, 290],
        );
        let mut input = Input { controllers: vec![pedals, stick], ..Input::default() };
        input.controllers[1].set_axis(0, 1);
        assert_eq!(
            input.controllers[1].axes().collect::<Vec<_>>(),
            [("x", 1.0 / 512.0), ("y", 0.0), ("axis40", 1.0)]
        );
        assert_eq!(input.controllers().map(Controller::is_stick).collect::<Vec<_>>(), [false, true]);
        [true, false].into_iter().for_each(|is_down| input.controllers[1].set_button(290, is_down));
        assert_eq!([0, 1, 500].map(|it| input.controllers[1].button_held(it)), [false, true, false]);
        input.begin_frame();
        assert!(!input.controllers[1].button_held(1));
    }
}
