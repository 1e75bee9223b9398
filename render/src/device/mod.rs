//! A GL context, what it can do, and fences.

mod dialect;
mod features;
mod limits;
mod sync;

pub(crate) use limits::depth_format;
use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::marker::PhantomData;
use std::sync::{Mutex, MutexGuard, PoisonError};

use eyepoint_scenegraph::Compression;
use glow::HasContext;

pub use self::features::Feature;
pub use self::sync::Fence;
pub(crate) use dialect::Dialect;

/// Makes a software renderer take a GPU's defaults and ways, so that those can be tried with no GPU.
const AS_GPU: &str = "EYEPOINT_AS_GPU";

/// A fault of the driver or the GPU.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct RenderError(pub(crate) String);

const UNEXPLAINED: &str = "and the driver does not say why";

impl RenderError {
    fn lost(whose: &str) -> Self {
        Self(format!("the GL context was lost: the GPU was reset, {whose}; see the system log"))
    }
}

impl From<String> for RenderError {
    fn from(message: String) -> Self {
        Self(message)
    }
}

impl From<RenderError> for eyepoint_scenegraph::Error {
    fn from(error: RenderError) -> Self {
        eyepoint_scenegraph::ErrorKind::Graphics.error(error)
    }
}

impl From<RenderError> for String {
    fn from(error: RenderError) -> Self {
        error.0
    }
}

/// What the driver offers beyond GL 3.3 and GLES 3.0.
#[derive(Clone, Debug)]
pub struct Capabilities {
    /// The driver's name for the GPU.
    pub renderer: String,
    /// The GL version string.
    pub version: String,
    /// Whether this is GLES.
    pub is_embedded: bool,
    /// Whether the CPU rasterises.
    pub is_software: bool,
    /// Depth is reversed float with this, and logarithmic without.
    pub supports_clip_control: bool,
    /// With it, all runs of one material are one call.
    pub supports_multi_draw: bool,
    /// The compressed textures that it takes, if any.
    pub compression: Option<Compression>,
    /// The longest side of a 2D texture.
    pub max_texture_px: u32,
    /// The longest side of a 3D texture.
    pub max_3d_px: u32,
    pub(crate) supports_float_filter: bool,
    pub(crate) supports_invalidate: bool,
    pub(crate) reports_resets: bool,
    /// Whether this is the driver that `GALLIUM_NOOP` chooses, which draws nothing.
    pub(crate) is_null: bool,
    pub(crate) max_anisotropy: f32,
    /// The counts of samples that a scene can have, one bit each: in bytes, and in floats.
    sample_counts: [u64; 2],
    /// The GPU's own memory, if the driver says.
    pub memory_bytes: Option<u64>,
    /// How far from its true place a vertex may be drawn.
    pub snap_px: f32,
    pub(crate) has_timers: bool,
    /// Whether it keeps a core busy while it waits for a fence.
    spins: bool,
    pub(crate) dialect: Dialect,
    /// Whether it can draw into 16-bit floats.
    pub supports_hdr: bool,
    /// Whether it resolves samples as it stores a tile.
    pub supports_in_tile_resolve: bool,
    pub(crate) uniform_alignment: usize,
}

type ResetStatus = unsafe extern "system" fn() -> u32;
type ClipControl = unsafe extern "system" fn(origin: u32, depth: u32);
type MultiDrawElementsIndirect = unsafe extern "system" fn(u32, u32, *const c_void, i32, i32);

type StorageInTile =
    unsafe extern "system" fn(target: u32, samples: i32, format: u32, width: i32, height: i32);
type AttachInTile =
    unsafe extern "system" fn(target: u32, point: u32, kind: u32, texture: u32, level: i32, samples: i32);

/// A context that is current on this thread.
pub struct Device {
    pub(crate) gl: glow::Context,
    /// What it can do.
    pub capabilities: Capabilities,
    // The entry points that glow lacks.
    pub(crate) clip_control: Option<ClipControl>,
    pub(crate) multi_draw_elements_indirect: Option<MultiDrawElementsIndirect>,
    pub(crate) in_tile: Option<(StorageInTile, AttachInTile)>,
    reset_status: Option<ResetStatus>,
    /// Set it if the driver may go on after its display server has gone. It tells whether that has happened.
    pub display_is_lost: Option<fn() -> bool>,
    /// How often its share group had been made again, after a loss, when it joined.
    pub generation: u64,
    /// A driver reports a reset only for a while.
    was_lost: Cell<bool>,
    bound_to_thread: PhantomData<*const ()>,
}

impl Device {
    /// In these releases of llvmpipe, one context searches another's list of textures while that one
    /// extends it with no lock, which can crash. Zink notes a shared texture's layout as each context records, and so
    /// needs them to submit in that order. On those drivers, windows take turns to issue and flush their frames.
    pub(crate) fn take_turn(&self) -> Option<MutexGuard<'static, ()>> {
        static TURN: Mutex<()> = Mutex::new(());
        let Capabilities { renderer, version, .. } = &self.capabilities;
        let races = renderer.starts_with("llvmpipe")
            && ["Mesa 22.", "Mesa 23."].iter().any(|it| version.contains(it));
        (races || renderer.starts_with("zink")).then(|| TURN.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Wraps the current context.
    ///
    /// # Safety
    /// A GL 3.3 core or GLES 3.0 context must be current on this thread now and whenever the device
    /// is used, and `load` must give its entry points.
    pub unsafe fn new(load: impl Fn(&CStr) -> *const c_void) -> Self {
        // SAFETY: the caller's promise. Loaders answer for any name, so each extra entry point is
        // taken only if its extension is listed, and has the signature that the extension gives it.
        unsafe {
            let gl = glow::Context::from_loader_function_cstr(&load);
            let has = |name: &str| {
                debug_assert!(features::lists(name), "say in features.rs what {name} is for");
                gl.supported_extensions().contains(name)
            };
            let entry =
                |extension: &str, name: &CStr| Some(load(name)).filter(|at| has(extension) && !at.is_null());
            let clip_control = entry("GL_ARB_clip_control", c"glClipControl")
                .or_else(|| entry("GL_EXT_clip_control", c"glClipControlEXT"))
                .map(|address| std::mem::transmute::<*const c_void, ClipControl>(address));
            let multi_draw_elements_indirect =
                entry("GL_ARB_multi_draw_indirect", c"glMultiDrawElementsIndirect")
                    .filter(|_| has("GL_ARB_base_instance"))
                    .map(|address| std::mem::transmute::<*const c_void, MultiDrawElementsIndirect>(address));
            let [storage, attach] =
                [c"glRenderbufferStorageMultisampleEXT", c"glFramebufferTexture2DMultisampleEXT"]
                    .map(|name| entry("GL_EXT_multisampled_render_to_texture", name));
            let in_tile = storage.zip(attach).map(|(storage, attach)| {
                (
                    std::mem::transmute::<*const c_void, StorageInTile>(storage),
                    std::mem::transmute::<*const c_void, AttachInTile>(attach),
                )
            });
            let renderer = gl.get_parameter_string(glow::RENDERER);
            let is_null = renderer == "NOOP";
            // Mesa's null driver lists the extension, and crashes in its function.
            let reset_status = entry("GL_ARB_robustness", c"glGetGraphicsResetStatusARB")
                .or_else(|| entry("GL_EXT_robustness", c"glGetGraphicsResetStatusEXT"))
                .filter(|_| {
                    !is_null
                        && gl.get_parameter_i32(glow::RESET_NOTIFICATION_STRATEGY) as u32
                            == glow::LOSE_CONTEXT_ON_RESET
                })
                .map(|address| std::mem::transmute::<*const c_void, ResetStatus>(address));
            let is_embedded = gl.version().is_embedded;
            let is_software = ["llvmpipe", "softpipe"].iter().any(|name| renderer.contains(name))
                && std::env::var_os(AS_GPU).is_none();
            let supports_hdr =
                !is_embedded || has("GL_EXT_color_buffer_float") || has("GL_EXT_color_buffer_half_float");
            let capabilities = Capabilities {
                sample_counts: limits::sample_counts(&gl, supports_hdr, clip_control.is_some()),
                memory_bytes: limits::memory_bytes(&gl, has).filter(|_| !is_software && !is_null),
                snap_px: 0.5_f32.powi(gl.get_parameter_i32(glow::SUBPIXEL_BITS).max(4)),
                has_timers: !is_software && !is_null && (!is_embedded || has("GL_EXT_disjoint_timer_query")),
                spins: gl.get_parameter_string(glow::VENDOR).contains("NVIDIA"),
                dialect: Dialect {
                    is_embedded,
                    has_log_depth: clip_control.is_none(),
                    has_sample_mask: has(if is_embedded {
                        "GL_OES_sample_variables"
                    } else {
                        "GL_ARB_sample_shading"
                    }),
                    // Every desktop driver has eight draw buffers. GLES promises four, and tilers are short of room for more.
                    cloud_slices: if is_embedded { 4 } else { 8 },
                },
                reports_resets: reset_status.is_some(),
                is_null,
                is_software,
                renderer,
                version: gl.get_parameter_string(glow::VERSION),
                is_embedded,
                supports_clip_control: clip_control.is_some(),
                supports_multi_draw: multi_draw_elements_indirect.is_some(),
                compression: match is_embedded {
                    true => Some(Compression::Etc2),
                    false => (has("GL_ARB_texture_compression_bptc") && has("GL_ARB_texture_storage"))
                        .then_some(Compression::Bc7),
                },
                max_3d_px: gl.get_parameter_i32(glow::MAX_3D_TEXTURE_SIZE) as u32,
                supports_hdr,
                supports_in_tile_resolve: in_tile.is_some(),
                supports_float_filter: !is_embedded || has("GL_OES_texture_float_linear"),
                supports_invalidate: is_embedded || has("GL_ARB_invalidate_subdata"),
                max_anisotropy: match has("GL_EXT_texture_filter_anisotropic") {
                    true => gl.get_parameter_f32(glow::MAX_TEXTURE_MAX_ANISOTROPY),
                    false => 1.0,
                },
                max_texture_px: gl.get_parameter_i32(glow::MAX_TEXTURE_SIZE) as u32,
                uniform_alignment: gl.get_parameter_i32(glow::UNIFORM_BUFFER_OFFSET_ALIGNMENT).max(1)
                    as usize,
            };
            gl.pixel_store_i32(glow::UNPACK_ALIGNMENT, 1);
            gl.pixel_store_i32(glow::PACK_ALIGNMENT, 1);
            gl.disable(glow::DITHER);
            Self {
                gl,
                capabilities,
                clip_control,
                multi_draw_elements_indirect,
                in_tile,
                reset_status,
                display_is_lost: None,
                generation: 0,
                was_lost: Cell::new(false),
                bound_to_thread: PhantomData,
            }
        }
    }

    /// Whether the window can be drawn in. It must be the framebuffer that is bound for drawing.
    pub(crate) fn window_is_there(&self) -> bool {
        self.display_is_lost.is_none_or(|is_lost| {
            // Mesa's software GLX asks the server for the window's size at its first use in a frame. With no answer
            // it takes uninitialised memory for that. An empty clear makes it ask, and draws nothing.
            // SAFETY: takes no pointers.
            unsafe { self.gl.clear(0) };
            !is_lost()
        })
    }

    /// Writes into the buffer that is bound to `target`.
    pub(crate) fn write_buffer(&self, target: u32, offset: usize, bytes: &[u8]) {
        if bytes.is_empty() {
            return;
        }
        // SAFETY: GL checks the range. The slice is copied before the call returns, and a mapping is as long as it.
        unsafe {
            if !self.capabilities.is_null {
                return self.gl.buffer_sub_data_u8_slice(target, offset as i32, bytes);
            }
            // Mesa stages a write to a buffer that it counts as busy, and 22.3's null driver gives the record of
            // that too little memory. Nothing there reads buffers, so all can be written as Mesa writes idle ones.
            let access = glow::MAP_WRITE_BIT | glow::MAP_UNSYNCHRONIZED_BIT;
            let mapped = self.gl.map_buffer_range(target, offset as i32, bytes.len() as i32, access);
            if !mapped.is_null() {
                mapped.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
                self.gl.unmap_buffer(target);
            }
        }
    }

    /// A sampler with no mipmaps that clamps at the edges.
    pub(crate) fn clamped_sampler(
        &self,
        filter: u32,
        more: &[(u32, u32)],
    ) -> Result<glow::Sampler, RenderError> {
        let filters = [glow::TEXTURE_MIN_FILTER, glow::TEXTURE_MAG_FILTER].map(|name| (name, filter));
        let wraps = [glow::TEXTURE_WRAP_S, glow::TEXTURE_WRAP_T].map(|name| (name, glow::CLAMP_TO_EDGE));
        // SAFETY: takes no pointers.
        unsafe {
            let sampler = self.gl.create_sampler()?;
            filters
                .iter()
                .chain(&wraps)
                .chain(more)
                .for_each(|&(name, value)| self.gl.sampler_parameter_i32(sampler, name, value as i32));
            Ok(sampler)
        }
    }

    fn check_alive(&self) -> Result<(), RenderError> {
        // SAFETY: takes no pointers.
        let whose = match self.reset_status.map_or(glow::NO_ERROR, |status| unsafe { status() }) {
            glow::NO_ERROR => return Ok(()),
            glow::GUILTY_CONTEXT_RESET => "for this program's work, perhaps a shader that never ends",
            glow::INNOCENT_CONTEXT_RESET => "for another program's work",
            _ => UNEXPLAINED,
        };
        self.was_lost.set(true);
        Err(RenderError::lost(whose))
    }

    /// Whether a GPU reset has ended it. That explains any error that it has given.
    pub fn is_lost(&self) -> bool {
        self.check_alive().and_then(|()| self.check("looking for a reset")).ok();
        self.was_lost.get()
    }

    pub(crate) fn check(&self, doing: &str) -> Result<(), RenderError> {
        // SAFETY: takes no pointers.
        let code = unsafe { self.gl.get_error() };
        if code != glow::NO_ERROR {
            self.check_alive()?;
        }
        match code {
            glow::NO_ERROR => Ok(()),
            glow::CONTEXT_LOST => {
                self.was_lost.set(true);
                Err(RenderError::lost(UNEXPLAINED))
            }
            glow::OUT_OF_MEMORY => {
                Err(format!("the GPU ran out of memory while {doing}; use smaller windows or assets").into())
            }
            code => {
                Err(format!("GL error {code:#06x} while {doing}, on {}", self.capabilities.renderer).into())
            }
        }
    }
}
