//! The limits that take more than one question: sample counts, and memory.

use glow::HasContext;

use crate::Capabilities;

const DEDICATED_VIDMEM_NVX: u32 = 0x9047;
const TEXTURE_FREE_MEMORY_ATI: u32 = 0x87fc;

/// Logarithmic depth is evenly spread, and gains nothing from floats.
pub(crate) const fn depth_format(is_reversed: bool) -> u32 {
    if is_reversed { glow::DEPTH_COMPONENT32F } else { glow::DEPTH_COMPONENT24 }
}

/// As [`Capabilities::sample_counts`]. Colour and depth must agree on a count.
pub(super) fn sample_counts(gl: &glow::Context, supports_hdr: bool, is_reversed: bool) -> [u64; 2] {
    let of = |format: u32| {
        let mut counts = [0; 16];
        // SAFETY: GL writes no more than the slice holds.
        unsafe {
            // Desktop GL gives every such format any count up to its most. GLES does not, and must be asked.
            if !gl.version().is_embedded {
                return u64::MAX >> (63 - gl.get_parameter_i32(glow::MAX_SAMPLES).clamp(1, 63));
            }
            gl.get_internal_format_i32_slice(glow::RENDERBUFFER, format, glow::SAMPLES, &mut counts);
        }
        counts.iter().fold(0, |all, &count| all | 1_u64.unbounded_shl(count as u32))
    };
    let depth = of(depth_format(is_reversed));
    [of(glow::SRGB8_ALPHA8) & depth, if supports_hdr { of(glow::RGBA16F) & depth } else { 0 }]
}

pub(super) fn memory_bytes(gl: &glow::Context, has: impl Fn(&str) -> bool) -> Option<u64> {
    let names =
        [("GL_NVX_gpu_memory_info", DEDICATED_VIDMEM_NVX), ("GL_ATI_meminfo", TEXTURE_FREE_MEMORY_ATI)];
    let mut kilobytes = [0; 4];
    // SAFETY: the first gives one number, and the second four.
    unsafe { gl.get_parameter_i32_slice(names.iter().find(|it| has(it.0))?.1, &mut kilobytes) };
    (kilobytes[0] > 0).then(|| (kilobytes[0] as u64) << 10)
}

impl Capabilities {
    /// The most samples a pixel, up to `wanted`, that a scene can have in floats or in bytes.
    pub fn samples_up_to(&self, wanted: u32, is_hdr: bool) -> u32 {
        (2..=wanted.min(63))
            .rfind(|count| self.sample_counts[usize::from(is_hdr)] >> count & 1 != 0)
            .unwrap_or(1)
    }
}
