//! The overlay pass: 2D drawing, and its font.

use ab_glyph::{Font, FontRef, ScaleFont};
use eyepoint_scenegraph::{DrawClass, Features, GLYPH_CELLS, OverlayList, OverlayVertex, TextureData};
use glam::UVec2;
use glow::HasContext;

use super::per_frame_buffer::PerFrameBuffer;
use super::state::StateCache;
use super::stock::Stock;
use crate::program::unit;
use crate::{Device, RenderError};

const CELL_PX: UVec2 = UVec2::new(32, 64);
const CELLS: UVec2 = UVec2::splat(GLYPH_CELLS);

pub(crate) fn glyph_atlas() -> TextureData {
    let font = FontRef::try_from_slice(epaint_default_fonts::HACK_REGULAR).expect("the font is built in");
    // The margin keeps neighbours out of the smaller mipmaps.
    let font = font.as_scaled(CELL_PX.y as f32 - 5.0);
    let size = CELL_PX * CELLS;
    let mut rgba = vec![0; (size.element_product() * 4) as usize];
    for code in (0..=u8::MAX).filter(|&code| !char::from(code).is_control()) {
        let mut glyph = font.scaled_glyph(char::from(code));
        let cell = cell_of(code) * CELL_PX;
        glyph.position = ab_glyph::point(cell.x as f32 + 0.7, cell.y as f32 + font.ascent() + 2.5);
        let Some(outline) = font.outline_glyph(glyph) else { continue };
        let corner = outline.px_bounds().min;
        outline.draw(|x, y, cover| {
            let at = (UVec2::new(corner.x as u32 + x, corner.y as u32 + y)).min(size - 1);
            rgba[((at.y * size.x + at.x) * 4 + 3) as usize] = (cover * 255.0) as u8;
        });
    }
    TextureData::linear(size.x, size.y, rgba)
}

fn cell_of(code: u8) -> UVec2 {
    UVec2::new(u32::from(code) % CELLS.x, u32::from(code) / CELLS.x)
}

pub(super) struct OverlayPass {
    vertex_array: glow::VertexArray,
    buffer: PerFrameBuffer,
}

impl OverlayPass {
    pub fn new(device: &Device) -> Result<Self, RenderError> {
        let gl = &device.gl;
        // SAFETY: the attributes point into the buffer bound just before them.
        unsafe {
            let (vertex_array, buffer) = (gl.create_vertex_array()?, PerFrameBuffer::new(gl)?);
            gl.bind_vertex_array(Some(vertex_array));
            gl.bind_buffer(glow::ARRAY_BUFFER, Some(buffer.buffer));
            for location in 0..4 {
                gl.enable_vertex_attrib_array(location);
                gl.vertex_attrib_pointer_f32(
                    location,
                    4,
                    glow::FLOAT,
                    false,
                    size_of::<OverlayVertex>() as i32,
                    location as i32 * 16,
                );
            }
            Ok(Self { vertex_array, buffer })
        }
    }

    /// Draws into the bound framebuffer, and returns how many GL draw calls it made.
    pub fn draw(&mut self, device: &Device, drawing: &OverlayList, stock: Stock) -> u32 {
        if drawing.vertices.is_empty() {
            return 0;
        }
        let (gl, glyphs, mut state) =
            (&device.gl, stock.resident.built_in.glyphs, StateCache::new(&device.gl, false, false));
        state.class(DrawClass::Blended, Features::default());
        state.depth_test(false);
        state.faces(true, false);
        state.program(stock.resident.built_in.overlay);
        glyphs.bind(gl, unit::GLYPHS);
        self.buffer.fill(device, glow::ARRAY_BUFFER, bytemuck::cast_slice(&drawing.vertices));
        let ends = drawing.batches.iter().skip(1).map(|batch| batch.first).chain([drawing.vertices.len()]);
        for (batch, end) in drawing.batches.iter().zip(ends) {
            let image =
                batch.image.and_then(|id| stock.texture(id)).filter(|it| it.target == glow::TEXTURE_2D);
            image.unwrap_or(stock.resident.built_in.clear).bind(gl, unit::SOURCE);
            // SAFETY: a batch lies within the vertices that were just copied.
            unsafe {
                gl.bind_vertex_array(Some(self.vertex_array));
                gl.draw_arrays(glow::TRIANGLES, batch.first as i32, (end - batch.first) as i32);
            }
        }
        drawing.batches.len() as u32
    }
}
