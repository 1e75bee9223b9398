//! Keyframes, and the values between them.

use glam::{DQuat, DVec4, Vec4};

/// Channels that loop together.
#[derive(Clone, Debug)]
pub struct Clip {
    /// Its name in the file.
    pub name: Option<String>,
    /// The time of its last key.
    pub duration_s: f64,
    /// A playback that loops stops after this many times, if any is given.
    pub most_loops: Option<u32>,
    /// What it moves.
    pub channels: Vec<Channel>,
}

/// What a channel sets: a part of a pose, four morph weights from `first` on, or which child a flip-book shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "described on the type")]
pub enum Property {
    Position,
    Rotation,
    Scale,
    Weights { first: usize },
    Child,
}

/// How a channel passes from key to key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interpolation {
    /// It jumps.
    Step,
    /// At a steady rate.
    Linear,
    /// Along a Hermite curve. Each key has three values: slope in, value and slope out.
    Cubic,
}

/// The keys of one property of one node.
#[derive(Clone, Debug)]
pub struct Channel {
    /// A place in the model's nodes.
    pub node: usize,
    /// What it sets.
    pub property: Property,
    /// How it passes between keys.
    pub interpolation: Interpolation,
    /// Not empty, and in rising order.
    pub times_s: Vec<f32>,
    /// One a key, or three if cubic.
    pub values: Vec<Vec4>,
}

impl Channel {
    pub(crate) fn sample(&self, time_s: f64) -> DVec4 {
        let stored = |place: usize| self.values[place].as_dvec4();
        let cubic = self.interpolation == Interpolation::Cubic;
        let value = |key: usize| stored(if cubic { key * 3 + 1 } else { key });
        let next = self.times_s.partition_point(|&key_s| f64::from(key_s) <= time_s);
        let key = next.saturating_sub(1);
        if next == 0 || next == self.times_s.len() || self.interpolation == Interpolation::Step {
            return value(key);
        }
        let span_s = f64::from(self.times_s[next] - self.times_s[key]);
        let t = (time_s - f64::from(self.times_s[key])) / span_s;
        if cubic {
            let slopes = stored(key * 3 + 2) * (1.0 - t) - stored(next * 3) * t;
            value(key).lerp(value(next), t * t * (3.0 - 2.0 * t)) + slopes * (span_s * t * (1.0 - t))
        } else if self.property == Property::Rotation {
            let [from, to] = [key, next].map(|key| DQuat::from_vec4(value(key).normalize_or(DVec4::W)));
            from.slerp(to, t).into()
        } else {
            value(key).lerp(value(next), t)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn channel(property: Property, interpolation: Interpolation, values: Vec<Vec4>) -> Channel {
        Channel { node: 0, property, interpolation, times_s: vec![1.0, 3.0], values }
    }

    #[test]
    fn keys_are_held_stepped_and_blended() {
        let keys = vec![Vec4::X * 2.0, Vec4::X * 6.0];
        let at = |mode, time_s| channel(Property::Position, mode, keys.clone()).sample(time_s).x;
        assert_eq!([0.0, 1.5, 9.0].map(|time_s| at(Interpolation::Linear, time_s)), [2.0, 3.0, 6.0]);
        assert_eq!([2.9, 3.0].map(|time_s| at(Interpolation::Step, time_s)), [2.0, 6.0]);
    }

    #[test]
    fn a_cubic_reproduces_a_cube() {
        // t³ has value 1 and slope 3 at t = 1, and value 27 and slope 27 at t = 3.
        let keys = [0.0, 1.0, 3.0, 27.0, 27.0, 0.0].map(|x| Vec4::X * x).to_vec();
        assert!((channel(Property::Scale, Interpolation::Cubic, keys).sample(1.5).x - 3.375).abs() < 1e-12);
    }

    #[test]
    fn rotation_is_steady_and_takes_the_short_way() {
        let keys = vec![Vec4::W, -Vec4::from(glam::Quat::from_rotation_y(2.0))];
        let quarter = DQuat::from_vec4(channel(Property::Rotation, Interpolation::Linear, keys).sample(1.5));
        assert!(quarter.angle_between(DQuat::from_rotation_y(0.5)) < 1e-6);
    }
}
