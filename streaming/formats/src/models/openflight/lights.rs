//! Light points: their lobes, and how they flash and turn.

use eyepoint_scenegraph::{Color, LightPoint};
use glam::Vec3;

use super::record::Record;
use crate::models::phong;

/// A file's intensity of 1 is taken for a runway's edge light, in its beam and all round.
const DIRECTED_CANDELA: f32 = 5000.0;
const ALL_ROUND_CANDELA: f32 = 500.0;
/// A beam that turns is shown as this many that light in turn.
const SECTORS: u8 = 24;
/// Of one light's sequence or Morse code.
const MOST_FLASHES: usize = 64;
/// A to Z, and then 0 to 9.
const MORSE: &str = ".- -... -.-. -.. . ..-. --. .... .. .--- -.- .-.. -- -. --- .--. --.- .-. ... - ..- ...- .-- -..- -.-- --.. \
    ----- .---- ..--- ...-- ....- ..... -.... --... ---.. ----.";

/// One time in each period that a light is on.
#[derive(Clone, Copy)]
struct Flash {
    start_s: f32,
    length_s: f32,
    color: Option<[u8; 4]>,
}

#[derive(Default)]
pub(super) struct Animation {
    period_s: f32,
    delay_s: f32,
    flashes: Vec<Flash>,
    /// If it turns: whether that is clockwise, seen from above.
    is_clockwise: Option<bool>,
}

impl Animation {
    /// `at` is where its period is, before its delay and its time on.
    fn timed(record: &Record, at: usize, flashes: bool, is_clockwise: Option<bool>) -> Self {
        let flash = Flash { start_s: 0.0, length_s: record.number(at + 8), color: None };
        let flashes = Vec::from_iter(Some(flash).filter(|it| flashes && it.length_s > 0.0));
        Self { period_s: record.number(at), delay_s: record.number(at + 4), flashes, is_clockwise }
    }

    /// Of a light point that has its attributes in its own record.
    pub fn inline(record: &Record) -> Self {
        Self::timed(record, 120, record.flag(140, 9), record.flag(140, 10).then_some(!record.flag(140, 11)))
    }

    /// Of an entry in the animation palette.
    pub fn of_palette(record: &Record) -> Self {
        let kind = record.i32(296).unwrap_or(0);
        let turns = (kind == 1 || record.flag(292, 1)).then_some(!record.flag(292, 2));
        let mut animation = Self::timed(record, 268, kind == 2 || kind == 0 && record.flag(292, 0), turns);
        let step = |at: usize| {
            Some((record.u32(at)? != 1, record.number(at + 4).max(0.0), record.packed_color(at + 8)))
        };
        let steps: Vec<_> = match kind {
            0 => (0..record.u32(1336).unwrap_or(0) as usize).map_while(|it| step(1340 + 12 * it)).collect(),
            3 => morse(&record.text(312, 1024), record.i32(304).filter(|&it| it > 0).unwrap_or(6)),
            _ => Vec::new(),
        };
        if !steps.is_empty() {
            (animation.period_s, animation.flashes) = (0.0, Vec::new());
            for (is_on, length_s, color) in steps {
                let color = color.filter(|it| it[..3] != [0; 3]);
                let flash = Flash { start_s: animation.period_s, length_s, color };
                animation.flashes.extend(Some(flash).filter(|_| is_on));
                animation.period_s += length_s;
            }
            animation.flashes.truncate(MOST_FLASHES);
        }
        animation
    }

    fn apply(&self, light: LightPoint, lights: &mut Vec<LightPoint>) {
        if !(self.period_s > 0.0 && self.period_s.is_finite()) {
            lights.push(light);
        } else if let Some(is_clockwise) = self.is_clockwise.filter(|_| light.width_deg < 360.0) {
            let flash_s = self.period_s * light.width_deg.max(360.0 / f32::from(SECTORS)) / 360.0;
            lights.extend((0..SECTORS).map(|sector| {
                let turns = f32::from(sector) / f32::from(SECTORS);
                let heading_deg = light.heading_deg + turns * if is_clockwise { 360.0 } else { -360.0 };
                let start_s = self.delay_s + turns * self.period_s - flash_s / 2.0;
                light.clone().with_beam_deg(heading_deg, 360.0 / f32::from(SECTORS)).with_flash(
                    self.period_s,
                    flash_s,
                    start_s,
                )
            }));
        } else if self.flashes.is_empty() {
            lights.push(light);
        } else {
            lights.extend(self.flashes.iter().map(|flash| {
                let mut light =
                    light.clone().with_flash(self.period_s, flash.length_s, self.delay_s + flash.start_s);
                light.color = flash.color.map_or(light.color, opaque);
                light
            }));
        }
    }
}

/// Each step is whether the light is on, and for how long.
fn morse(text: &str, words_a_minute: i32) -> Vec<(bool, f32, Option<[u8; 4]>)> {
    // The standard word is 50 dots long.
    let (dot_s, mut steps) = (1.2 / words_a_minute as f32, Vec::new());
    for letter in text.chars().chain([' ']) {
        let code = letter.to_digit(36).and_then(|it| MORSE.split_whitespace().nth((it as usize + 26) % 36));
        for sign in code.unwrap_or_default().chars() {
            steps.extend([(true, dot_s * if sign == '-' { 3.0 } else { 1.0 }, None), (false, dot_s, None)]);
        }
        steps.push((false, dot_s * if code.is_some() { 2.0 } else { 4.0 }, None));
    }
    steps
}

fn opaque(color: [u8; 4]) -> Color {
    phong::color(color).with_alpha(1.0)
}

pub(super) struct Appearance {
    intensity: f32,
    /// Its lobe's whole width and height, if it has one.
    lobe_deg: Option<[f32; 2]>,
    /// If it also shines backwards: that side's own colour, and its intensity.
    back: Option<(Option<[u8; 4]>, f32)>,
}

impl Appearance {
    /// `at` is where the fields that an inline light point has at 0 would be. `color` looks an index up.
    pub fn read(
        record: &Record,
        at: usize,
        flags_at: usize,
        color: impl FnOnce(u32) -> Option<[u8; 4]>,
    ) -> Self {
        let directions = record.i32(at + 96).unwrap_or(0);
        // It is an index, though some tools pack a colour there.
        let back_color = record.u32(at + 16).filter(|_| directions == 2 && !record.flag(flags_at, 1));
        let back_color =
            back_color.and_then(|it| if it < 1 << 17 { color(it) } else { Some(it.to_le_bytes()) });
        let (intensity, back_intensity) = (record.number(at + 24), record.number(at + 28));
        Self {
            intensity,
            lobe_deg: (directions != 0).then(|| {
                [100, 104]
                    .map(|field| Some(record.number(at + field)).filter(|&it| it > 0.0).unwrap_or(180.0))
            }),
            back: (directions == 2)
                .then_some((back_color, if back_intensity > 0.0 { back_intensity } else { intensity })),
        }
    }

    /// Of a face whose draw type makes it lights, as before version 15.2.
    pub fn of_face(draw_type: u8, alternate_color: [u8; 4]) -> Self {
        let (lobe_deg, back) = (
            (draw_type > 8).then_some([180.0; 2]),
            (draw_type == 10).then_some((Some(alternate_color), 1.0)),
        );
        Self { intensity: 1.0, lobe_deg, back }
    }

    /// Adds what one vertex shows. Its position and direction have +Y up.
    pub fn add(
        &self,
        animation: &Animation,
        (position, direction): (Vec3, Vec3),
        color: [u8; 4],
        brightness: f32,
        lights: &mut Vec<LightPoint>,
    ) {
        let Some(([width_deg, height_deg], direction)) = self.lobe_deg.zip(direction.try_normalize()) else {
            return animation.apply(
                LightPoint::new(position, opaque(color), ALL_ROUND_CANDELA * self.intensity * brightness),
                lights,
            );
        };
        let back = self.back.map(|(own, intensity)| (-direction, own.unwrap_or(color), intensity));
        for (direction, color, intensity) in [(direction, color, self.intensity)].into_iter().chain(back) {
            let (elevation_deg, half_deg) =
                (direction.y.clamp(-1.0, 1.0).asin().to_degrees(), height_deg / 2.0);
            // A lobe that points straight up has no heading.
            let width_deg = if elevation_deg.abs() > 89.0 { 360.0 } else { width_deg.min(360.0) };
            let light = LightPoint::new(position, opaque(color), DIRECTED_CANDELA * intensity * brightness)
                .with_beam_deg(direction.x.atan2(-direction.z).to_degrees(), width_deg)
                .with_elevation_deg(elevation_deg - half_deg..=elevation_deg + half_deg);
            animation.apply(light, lights);
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn paris_is_fifty_dots_long() {
        let steps = super::morse("Paris", 12);
        assert_eq!(steps.iter().filter(|it| it.0).count(), 14);
        assert!((steps.iter().map(|it| it.1).sum::<f32>() - 5.0).abs() < 1e-4);
    }
}
