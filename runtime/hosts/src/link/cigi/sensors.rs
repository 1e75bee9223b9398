//! Sensor Control, as a pass that turns a view's picture grey.

use bevy_ecs::prelude::*;
use eyepoint_frame::rig::Rig;
use eyepoint_scenegraph::{Assets, Pass, Shader, Source};

use super::views::find_view;
use super::wire::Packet;
use super::{Outcome, Shortfall};

/// Gain and level act on the encoded grey, as a monitor's knobs do.
const SHADER: &str = "
uniform sampler2D picture;
uniform float contrast, middle;
vec4 shade(vec2 uv) {
    float grey = pow(max(dot(texture(picture, uv).rgb, vec3(0.2126, 0.7152, 0.0722)), 1e-9), 1.0 / 2.2);
    return vec4(vec3(pow(clamp(middle + (grey - 0.5) * contrast, 1e-9, 1.0), 2.2)), 1.0);
}";

pub(super) struct Sensors {
    shader: Shader,
    /// By view.
    passes: Vec<Option<Entity>>,
}

impl Sensors {
    pub fn new(world: &mut World) -> Self {
        let passes = vec![None; world.resource::<Rig>().views.len()];
        Self { shader: world.resource_mut::<Assets>().add_shader("sensor", SHADER), passes }
    }

    pub fn reset(&mut self, world: &mut World) {
        self.passes.iter_mut().filter_map(Option::take).for_each(|it| _ = world.try_despawn(it));
    }

    pub fn control(&mut self, packet: Packet, world: &mut World) -> Outcome {
        let (place, _) = find_view(packet.u16(2), world)?;
        let (gain, level) = if packet.bit(5, 3) {
            (0.5, 0.5)
        } else {
            (packet.f32(8)?.clamp(0.0, 1.0), packet.f32(12)?.clamp(0.0, 1.0))
        };
        let polarity = if packet.bit(5, 1) { -1.0 } else { 1.0 };
        let (contrast, middle) = if packet.bit(5, 0) {
            (polarity * 4_f64.powf(2.0 * gain - 1.0), 0.25 + level / 2.0)
        } else {
            (0.0, 0.0)
        };
        let entity = *self.passes[place].get_or_insert_with(|| {
            let view = Source::view(&world.resource::<Rig>().views[place].name);
            world.spawn(Pass::new(&self.shader, view.clone()).reading("picture", view)).id()
        });
        if let Some(mut pass) = world.get_mut::<Pass>(entity) {
            pass.set("contrast", contrast);
            pass.set("middle", middle);
        }
        if packet.bits(5, 5, 3) == 0 { Ok(()) } else { Err(Shortfall::Unsupported("tracking")) }
    }
}
