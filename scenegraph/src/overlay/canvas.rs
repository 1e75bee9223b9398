use std::fmt::{Display, Write};

use glam::{Affine2, Vec2, Vec4};

use super::list::{GLYPH_CELLS, OverlayList, OverlayVertex};
use crate::{Color, Texture};

/// A curve's straight pieces stay within this of it.
const CURVE_TOLERANCE_PX: f32 = 0.05;

#[derive(Clone, Copy, Debug, Default)]
struct Setting {
    pixel_from_local: Affine2,
    clip_from_pixel: Affine2,
    clip_half: Vec2,
    clip_radius: f32,
}

impl Setting {
    /// Makes the vertices of one paint, given how it finds texture coordinates from pixels.
    fn painter(
        self,
        color: Color,
        paint: f32,
        uv_from_pixel: Affine2,
    ) -> impl Fn(Vec2, f32) -> OverlayVertex {
        move |pixel, opacity| OverlayVertex {
            pixel,
            uv: uv_from_pixel.transform_point2(pixel),
            color: Vec4::from(color.to_linear()) * Vec4::ONE.with_w(opacity),
            in_clip: self.clip_from_pixel.transform_point2(pixel),
            clip_half: self.clip_half,
            clip_radius: self.clip_radius,
            paint,
            spare: Vec2::ZERO,
        }
    }

    fn flat(self, color: Color) -> impl Fn(Vec2, f32) -> OverlayVertex {
        self.painter(color, 0.0, Affine2::ZERO)
    }

    fn scale(self) -> f32 {
        self.pixel_from_local.matrix2.determinant().abs().sqrt()
    }
}

/// Draws on one surface, in pixels from its top left corner. Later items cover earlier ones.
///
/// Angles are clockwise, and start from straight up as a dial's do.
#[derive(Debug)]
pub struct Canvas<'a> {
    list: &'a mut OverlayList,
    setting: Setting,
}

impl<'a> Canvas<'a> {
    pub(super) fn new(list: &'a mut OverlayList) -> Self {
        Self { list, setting: Setting::default() }
    }

    /// The same surface, with `transform` applied to all that is drawn through it.
    pub fn transformed(&mut self, transform: Affine2) -> Canvas<'_> {
        Canvas {
            list: self.list,
            setting: Setting { pixel_from_local: self.setting.pixel_from_local * transform, ..self.setting },
        }
    }

    /// The same surface, with its origin moved to `origin` and its axes turned about that.
    pub fn turned(&mut self, origin: Vec2, angle_deg: f32) -> Canvas<'_> {
        self.transformed(Affine2::from_angle_translation(angle_deg.to_radians(), origin))
    }

    /// The same surface, showing only what falls in a rectangle with rounded corners. A radius of half
    /// the size makes it a circle. It replaces any earlier clip.
    pub fn clipped(&mut self, top_left: Vec2, size: Vec2, corner_radius: f32) -> Canvas<'_> {
        let clip_from_pixel =
            (self.setting.pixel_from_local * Affine2::from_translation(top_left + size / 2.0)).inverse();
        let clip_half = (size.abs() / 2.0).max(Vec2::splat(1e-6));
        let clip_radius = corner_radius.min(clip_half.min_element()).max(0.0);
        Canvas {
            list: self.list,
            setting: Setting { clip_from_pixel, clip_half, clip_radius, ..self.setting },
        }
    }

    fn outline(&mut self, points: impl IntoIterator<Item = Vec2>) -> &mut OverlayList {
        self.list.begin(None);
        self.list.outline.clear();
        self.list
            .outline
            .extend(points.into_iter().map(|point| self.setting.pixel_from_local.transform_point2(point)));
        self.list
    }

    /// A straight line with square-cut ends.
    pub fn line(&mut self, from: Vec2, to: Vec2, width_px: f32, color: Color) {
        self.polyline([from, to], width_px, color);
    }

    /// Lines from point to point, with pointed corners. It is a loop if it ends where it starts.
    pub fn polyline(&mut self, points: impl IntoIterator<Item = Vec2>, width_px: f32, color: Color) {
        let (setting, list) = (self.setting, self.outline(points));
        let is_loop = matches!(list.outline[..], [first, _, .., last] if first.distance(last) < 1e-3);
        list.stroke(width_px * setting.scale(), is_loop, setting.flat(color));
    }

    /// A filled shape, which may be concave but should not cross itself.
    pub fn polygon(&mut self, corners: impl IntoIterator<Item = Vec2>, color: Color) {
        let paint = self.setting.flat(color);
        self.outline(corners).fill(paint);
    }

    /// A filled rectangle.
    pub fn rectangle(&mut self, top_left: Vec2, size: Vec2, color: Color) {
        self.polygon(corners(top_left, size), color);
    }

    fn curve(
        &self,
        centre: Vec2,
        radius: f32,
        from_deg: f32,
        to_deg: f32,
    ) -> impl Iterator<Item = Vec2> + use<> {
        let piece_rad = (8.0 * CURVE_TOLERANCE_PX / (radius * self.setting.scale()).abs()).sqrt().min(0.5);
        let sweep_deg = (to_deg - from_deg).clamp(-360.0, 360.0);
        let pieces = ((sweep_deg.abs().to_radians() / piece_rad).ceil() as u32).clamp(1, 720);
        (0..=pieces).map(move |piece| {
            let turn_deg = (sweep_deg * piece as f32 / pieces as f32) % 360.0;
            centre + Vec2::from_angle((from_deg + turn_deg - 90.0).to_radians()) * radius
        })
    }

    /// A filled circle.
    pub fn disc(&mut self, centre: Vec2, radius: f32, color: Color) {
        self.polygon(self.curve(centre, radius, 0.0, 360.0), color);
    }

    /// A part of a circle's edge, or from 0 to 360 all of it.
    pub fn arc(
        &mut self,
        centre: Vec2,
        radius: f32,
        from_deg: f32,
        to_deg: f32,
        width_px: f32,
        color: Color,
    ) {
        self.polyline(self.curve(centre, radius, from_deg, to_deg), width_px, color);
    }

    /// Any 2D texture, a video or a view's among them, multiplied by `tint`.
    pub fn image(&mut self, texture: &Texture, top_left: Vec2, size: Vec2, tint: Color) {
        texture.put_on_a_material();
        let pixel_from_uv =
            self.setting.pixel_from_local * Affine2::from_scale_angle_translation(size, 0.0, top_left);
        let paint = self.setting.painter(tint, 2.0, pixel_from_uv.inverse());
        self.list.begin(Some(texture.id()));
        self.outline(corners(top_left, size)).fill(paint);
    }

    /// Monospaced text, `height_px` a line and half that a character.
    ///
    /// `\n` starts a line, and characters beyond Latin-1 show as `?`. Pass `format_args!` to draw
    /// numbers without allocating.
    pub fn text(&mut self, top_left: Vec2, height_px: f32, color: Color, text: impl Display) {
        self.list.begin(None);
        let placed =
            Affine2::from_scale_angle_translation(Vec2::new(height_px / 2.0, height_px), 0.0, top_left);
        // It fails only if the caller's `Display` does; what that wrote is shown.
        let _ = write!(TextWriter { canvas: self.transformed(placed), color, cell: Vec2::ZERO }, "{text}");
    }

    /// As [`text`](Self::text), with the middle of its block of lines at `centre`.
    pub fn text_centred(&mut self, centre: Vec2, height_px: f32, color: Color, text: impl Display) {
        self.text(centre - text_size(height_px, &text) / 2.0, height_px, color, text);
    }
}

pub(super) fn text_size(height_px: f32, text: impl Display) -> Vec2 {
    let mut ruler = TextMeasurer::default();
    let _ = write!(ruler, "{text}");
    Vec2::new(ruler.columns as f32 / 2.0, ruler.line as f32 + 1.0) * height_px
}

fn corners(top_left: Vec2, size: Vec2) -> [Vec2; 4] {
    [Vec2::ZERO, Vec2::X, Vec2::ONE, Vec2::Y].map(|share| top_left + size * share)
}

/// Measures text in characters.
#[derive(Default)]
struct TextMeasurer {
    line: u32,
    column: u32,
    columns: u32,
}

impl Write for TextMeasurer {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        for character in text.chars() {
            (self.line, self.column) =
                if character == '\n' { (self.line + 1, 0) } else { (self.line, self.column + 1) };
            self.columns = self.columns.max(self.column);
        }
        Ok(())
    }
}

/// Its canvas has one unit for each character.
struct TextWriter<'a> {
    canvas: Canvas<'a>,
    color: Color,
    cell: Vec2,
}

impl Write for TextWriter<'_> {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        let Canvas { list, setting } = &mut self.canvas;
        let paint = setting.painter(self.color, 1.0, Affine2::ZERO);
        for character in text.chars() {
            if !character.is_whitespace() {
                let code = u32::from(u8::try_from(character).unwrap_or(b'?'));
                let in_atlas = Vec2::new((code % GLYPH_CELLS) as f32, (code / GLYPH_CELLS) as f32);
                list.vertices.extend([Vec2::ZERO, Vec2::X, Vec2::ONE, Vec2::ZERO, Vec2::ONE, Vec2::Y].map(
                    |share| OverlayVertex {
                        uv: (in_atlas + share) / GLYPH_CELLS as f32,
                        ..paint(setting.pixel_from_local.transform_point2(self.cell + share), 1.0)
                    },
                ));
            }
            self.cell =
                if character == '\n' { Vec2::new(0.0, self.cell.y + 1.0) } else { self.cell + Vec2::X };
        }
        Ok(())
    }
}
