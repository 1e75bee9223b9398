//! From the materials of fixed-function OpenGL to ours.

use std::sync::LazyLock;

use eyepoint_scenegraph::Color;
use glam::Vec3;

/// The roughness whose highlight is as wide as that of a Phong exponent. With no highlight it is matt.
pub(super) fn roughness(specular: Vec3, shininess: f32) -> f32 {
    match specular.max_element() > 0.05 && shininess > 0.0 {
        true => (2.0 / (shininess + 2.0)).powf(0.25),
        false => 1.0,
    }
}

/// Such colours are multiplied and shown as they are stored, so they are sRGB.
pub(super) fn color([red, green, blue, alpha]: [u8; 4]) -> Color {
    static LINEAR: LazyLock<[f32; 256]> =
        LazyLock::new(|| std::array::from_fn(|byte| Color::srgb(byte as u8, 0, 0).to_linear()[0]));
    let [red, green, blue] = [red, green, blue].map(|it| LINEAR[usize::from(it)]);
    Color::linear(red, green, blue).with_alpha(f32::from(alpha) / 255.0)
}

/// From shares of 1, and opaque.
pub(super) fn bytes(shares: Vec3) -> [u8; 4] {
    (shares.extend(1.0) * 255.0 + 0.5).to_array().map(|it| it as u8)
}
