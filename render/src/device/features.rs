//! What the optional extensions give, and what a driver without them costs.

use glow::HasContext;

use crate::{Capabilities, Device};

/// Something that is used where the driver has it.
pub struct Feature {
    /// A short name.
    pub name: &'static str,
    /// The extensions that bear on it. One API or the other may have it without them.
    pub extensions: &'static [&'static str],
    /// What happens without it.
    pub cost: &'static str,
    /// Whether only GPUs that draw in tiles gain by it.
    pub is_for_tilers: bool,
    /// Whether a driver has it.
    pub is_in: fn(&Capabilities) -> bool,
}

impl Feature {
    /// All of them.
    pub const ALL: &[Self] = &[
        Self {
            name: "clip control",
            extensions: &["GL_ARB_clip_control", "GL_EXT_clip_control"],
            cost: "depth is logarithmic and written by the fragment shader, so hidden pixels are shaded too",
            is_for_tilers: false,
            is_in: |driver| driver.supports_clip_control,
        },
        Self {
            name: "multi-draw",
            extensions: &["GL_ARB_multi_draw_indirect", "GL_ARB_base_instance"],
            cost: "each mesh of a material takes a draw call of its own",
            is_for_tilers: false,
            is_in: |driver| driver.supports_multi_draw,
        },
        Self {
            name: "compressed textures",
            extensions: &["GL_ARB_texture_compression_bptc", "GL_ARB_texture_storage"],
            cost: "KTX2 textures take four times the memory",
            is_for_tilers: false,
            is_in: |driver| driver.compression.is_some(),
        },
        Self {
            name: "float targets",
            extensions: &["GL_EXT_color_buffer_float", "GL_EXT_color_buffer_half_float"],
            cost: "`hdr` is off, and passes cannot write floats",
            is_for_tilers: false,
            is_in: |driver| driver.supports_hdr,
        },
        Self {
            name: "float filtering",
            extensions: &["GL_OES_texture_float_linear"],
            cost: "textures of 32-bit floats are not interpolated",
            is_for_tilers: false,
            is_in: |driver| driver.supports_float_filter,
        },
        Self {
            name: "anisotropy",
            extensions: &["GL_EXT_texture_filter_anisotropic"],
            cost: "textures blur at grazing angles, as on a runway",
            is_for_tilers: false,
            is_in: |driver| driver.max_anisotropy > 1.0,
        },
        Self {
            name: "discards",
            extensions: &["GL_ARB_invalidate_subdata"],
            cost: "attachments that nothing reads are stored all the same",
            is_for_tilers: false,
            is_in: |driver| driver.supports_invalidate,
        },
        Self {
            name: "reset notices",
            extensions: &["GL_ARB_robustness", "GL_EXT_robustness"],
            cost: "the run cannot go on after a GPU reset",
            is_for_tilers: false,
            is_in: |driver| driver.reports_resets,
        },
        Self {
            name: "sample masks",
            extensions: &["GL_ARB_sample_shading", "GL_OES_sample_variables"],
            cost: "MSAA does not smooth cut-outs, so distant trees are dithered",
            is_for_tilers: false,
            is_in: |driver| driver.dialect.has_sample_mask,
        },
        Self {
            name: "timer queries",
            extensions: &["GL_EXT_disjoint_timer_query"],
            cost: "passes have GPU times only with `--pass-times fences`",
            is_for_tilers: false,
            is_in: |driver| driver.has_timers,
        },
        Self {
            name: "memory size",
            extensions: &["GL_NVX_gpu_memory_info", "GL_ATI_meminfo"],
            cost: "`gpu_budget_mb` is 2,048 unless the rig sets it",
            is_for_tilers: false,
            is_in: |driver| driver.memory_bytes.is_some(),
        },
        Self {
            name: "in-tile resolve",
            extensions: &["GL_EXT_multisampled_render_to_texture"],
            cost: "MSAA is resolved by a copy",
            is_for_tilers: true,
            is_in: |driver| driver.supports_in_tile_resolve,
        },
    ];
}

pub(crate) fn lists(extension: &str) -> bool {
    Feature::ALL.iter().any(|feature| feature.extensions.contains(&extension))
}

impl Device {
    /// Whether the driver lists an extension.
    pub fn has_extension(&self, name: &str) -> bool {
        self.gl.supported_extensions().contains(name)
    }

    /// Who made the driver.
    pub fn vendor(&self) -> String {
        // SAFETY: takes no pointers.
        unsafe { self.gl.get_parameter_string(glow::VENDOR) }
    }
}
