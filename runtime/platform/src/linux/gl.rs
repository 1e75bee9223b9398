//! GL displays, share groups, contexts and surfaces.

use std::ffi::c_void;
use std::num::NonZeroU32;
use std::sync::Arc;

use eyepoint_render::Device;
use glam::UVec2;
use glutin::api::egl;
use glutin::config::{Api as ConfigApi, ColorBufferType, Config, ConfigSurfaceTypes, ConfigTemplateBuilder};
use glutin::context::{
    ContextApi, ContextAttributesBuilder, GlProfile, NotCurrentContext, PossiblyCurrentContext, Robustness,
    Version,
};
use glutin::display::{AsRawDisplay, Display, DisplayApiPreference, GetDisplayExtensions, RawDisplay};
use glutin::platform::x11::X11GlConfigExt;
use glutin::prelude::*;
use glutin::surface::{
    AsRawSurface, RawSurface, Surface, SurfaceAttributesBuilder, SwapInterval, WindowSurface,
};
use raw_window_handle::{HasWindowHandle, RawDisplayHandle};
use winit::window::Window;

use super::wayland::FeedbackRequester;
use super::xlib;
use crate::Api;

const INSTALL: &str =
    "install the GPU's driver, or Mesa (libegl1, libegl-mesa0 and libgl1-mesa-dri on Debian)";

/// One GPU or X screen. All its contexts share their objects.
pub(super) struct ShareGroup {
    display: Display,
    config: Config,
    api: ContextApi,
    /// All contexts of a group must agree on it.
    robustness: Robustness,
    /// Never made current; it only gives the others something to share with.
    first: NotCurrentContext,
}

impl ShareGroup {
    pub fn headless(gpu: u8, api: Option<Api>) -> Result<Self, String> {
        let devices = egl::device::Device::query_devices()
            .map_err(|cause| format!("EGL lists no GPU: {cause}; {INSTALL}"))?;
        let devices: Vec<_> = devices.collect();
        let device = devices.get(usize::from(gpu)).ok_or_else(|| {
            format!(
                "there is no GPU {gpu}: EGL lists {}, numbered from 0; change `gpu`, or {INSTALL}",
                devices.len()
            )
        })?;
        // SAFETY: no native display is passed.
        let display = unsafe { egl::display::Display::with_device(device, None) };
        let display = display
            .map_err(|cause| format!("cannot open GPU {gpu}: {cause}; choose another `gpu`, or {INSTALL}"))?;
        Self::on(Display::Egl(display), ConfigSurfaceTypes::empty(), api)
    }

    pub fn windowed(handle: RawDisplayHandle, api: Option<Api>) -> Result<Self, String> {
        let open = |preference| {
            // SAFETY: the handle is the event loop's, which is never dropped.
            unsafe { Display::new(handle, preference) }
                .map_err(|cause| format!("the display has no GL: {cause}; {INSTALL}"))
        };
        let glx =
            || open(DisplayApiPreference::Glx(Box::new(winit::platform::x11::register_xlib_error_hook)));
        let display = match (api, handle) {
            (Some(Api::Glx), _) => glx()?,
            (None, RawDisplayHandle::Xlib(_)) => {
                glx().ok().filter(has_swap_groups).map_or_else(|| open(DisplayApiPreference::Egl), Ok)?
            }
            _ => open(DisplayApiPreference::Egl)?,
        };
        Self::on(display, ConfigSurfaceTypes::WINDOW, api)
    }

    fn on(display: Display, surfaces: ConfigSurfaceTypes, choice: Option<Api>) -> Result<Self, String> {
        let desktop = (ConfigApi::OPENGL, ContextApi::OpenGl(Some(Version::new(3, 3))));
        let embedded = (ConfigApi::GLES3, ContextApi::Gles(Some(Version::new(3, 0))));
        let attempt = |(config_api, api): (ConfigApi, ContextApi)| {
            let template = ConfigTemplateBuilder::new().with_surface_type(surfaces).with_api(config_api);
            let template = template.with_alpha_size(0).with_depth_size(0).with_stencil_size(0).build();
            // SAFETY: the template names no native window.
            let configs = unsafe { display.find_configs(template) }.map_err(|cause| cause.to_string())?;
            // Pictures are only copied into a window, so the plainest 8-bit format is best.
            let plainness = |config: &Config| {
                let is_8_bit = config.color_buffer_type()
                    == Some(ColorBufferType::Rgb { r_size: 8, g_size: 8, b_size: 8 });
                (
                    !is_8_bit,
                    config.num_samples(),
                    config.alpha_size(),
                    config.depth_size(),
                    !config.srgb_capable(),
                )
            };
            let config = configs.min_by_key(plainness).ok_or("it has no pixel format")?;
            // Without robustness, a driver answers a GPU reset by hanging or by ending the program.
            let open =
                |robustness| new_context(&display, &config, api, robustness, None).map(|it| (it, robustness));
            let (first, robustness) =
                open(Robustness::RobustLoseContextOnReset).or_else(|_| open(Robustness::NotRobust))?;
            Ok::<_, String>(Self { display: display.clone(), config, api, robustness, first })
        };
        match choice {
            Some(Api::Gl | Api::Glx) => attempt(desktop),
            Some(Api::Gles) => attempt(embedded),
            None => attempt(desktop).or_else(|_| attempt(embedded)),
        }
        .map_err(|cause| format!("the driver gives no GL 3.3 or GLES 3.0 context: {cause}; {INSTALL}"))
    }

    pub fn x11_visual(&self) -> Option<u32> {
        self.config.x11_visual().map(|visual| visual.visual_id() as u32)
    }

    /// A context with no surface.
    pub fn pending_context(&self) -> Result<PendingContext, String> {
        let context = new_context(&self.display, &self.config, self.api, self.robustness, Some(&self.first))?;
        Ok(PendingContext { display: self.display.clone(), context, output: None })
    }

    pub fn window_seat(
        &self,
        window: Arc<Window>,
        size_px: UVec2,
        feedback: Option<FeedbackRequester>,
    ) -> Result<PendingContext, String> {
        let handle = window.window_handle().map_err(|cause| cause.to_string())?.as_raw();
        // GLES decodes sRGB whenever it copies, and so needs a window that encodes it again.
        let encodes = matches!(self.api, ContextApi::Gles(_)).then_some(true);
        let [width, height] = non_zero(size_px);
        let attributes =
            SurfaceAttributesBuilder::<WindowSurface>::new().with_srgb(encodes).build(handle, width, height);
        // SAFETY: `Output` keeps the window alive until the surface has been dropped.
        let surface = unsafe { self.display.create_window_surface(&self.config, &attributes) };
        let surface = surface.map_err(|cause| format!("cannot draw in it: {cause}"))?;
        Ok(PendingContext {
            output: Some(Output { surface, feedback, _window: window, size_px }),
            ..self.pending_context()?
        })
    }
}

/// How many devices a window's `gpu` can choose from.
pub fn gpu_count() -> usize {
    egl::device::Device::query_devices().map_or(0, Iterator::count)
}

fn new_context(
    display: &Display,
    config: &Config,
    api: ContextApi,
    robustness: Robustness,
    shared: Option<&NotCurrentContext>,
) -> Result<NotCurrentContext, String> {
    let mut attributes = ContextAttributesBuilder::new().with_context_api(api).with_robustness(robustness);
    if let ContextApi::OpenGl(_) = api {
        attributes = attributes.with_profile(GlProfile::Core);
    }
    if let Some(shared) = shared {
        attributes = attributes.with_sharing(shared);
    }
    // SAFETY: no window handle is passed, and the shared context is alive.
    unsafe { display.create_context(config, &attributes.build(None)) }.map_err(|cause| cause.to_string())
}

fn non_zero(size_px: UVec2) -> [NonZeroU32; 2] {
    size_px.to_array().map(|side| NonZeroU32::new(side).unwrap_or(NonZeroU32::MIN))
}

fn has_swap_groups(display: &Display) -> bool {
    matches!(display, Display::Glx(glx) if glx.extensions().contains("GLX_NV_swap_group"))
}

/// Its fields drop in order, the window last.
struct Output {
    surface: Surface<WindowSurface>,
    feedback: Option<FeedbackRequester>,
    _window: Arc<Window>,
    size_px: UVec2,
}

/// A context on its way to the thread that will use it.
pub struct PendingContext {
    display: Display,
    context: NotCurrentContext,
    output: Option<Output>,
}

impl PendingContext {
    /// Makes it current. Use the device only while the first value lives and is resumed.
    pub fn enter(self) -> Result<(Current, Device), String> {
        let current = Current {
            display: self.display,
            context: self.context.treat_as_possibly_current(),
            output: self.output,
        };
        current.resume()?;
        // SAFETY: the context was just made current, and callers keep it so as documented above.
        let mut device = unsafe { Device::new(|name| current.display.get_proc_address(name)) };
        device.display_is_lost = matches!(current.display, Display::Glx(_)).then_some(xlib::is_lost);
        Ok((current, device))
    }
}

/// A context on its thread.
pub struct Current {
    display: Display,
    context: PossiblyCurrentContext,
    output: Option<Output>,
}

impl Current {
    /// Makes it current again, on a thread that has several.
    pub fn resume(&self) -> Result<(), String> {
        match &self.output {
            _ if self.context.is_current() => Ok(()),
            Some(output) => self.context.make_current(&output.surface),
            None => match &self.context {
                PossiblyCurrentContext::Egl(context) => context.make_current_surfaceless(),
                PossiblyCurrentContext::Glx(context) => context.make_current_surfaceless(),
            },
        }
        .map_err(|cause| format!("cannot make the GL context current: {cause}"))
    }

    /// Whether it draws to a screen.
    pub fn has_window(&self) -> bool {
        self.output.is_some()
    }

    /// Sets whether a swap waits for retrace.
    pub fn set_vsync(&self, on: bool) {
        let interval = if on { SwapInterval::Wait(NonZeroU32::MIN) } else { SwapInterval::DontWait };
        if let Some(Err(cause)) =
            self.output.as_ref().map(|output| output.surface.set_swap_interval(&self.context, interval))
        {
            log::info!("the driver does not let swaps be tied to retrace: {cause}");
        }
    }

    /// Joins or leaves the windows that the driver swaps together. False if it has no such group.
    pub fn set_swap_group(&self, joins: bool) -> bool {
        type Join =
            unsafe extern "C" fn(display: *const c_void, drawable: std::ffi::c_ulong, group: u32) -> i32;
        let (RawDisplay::Glx(display), Some(RawSurface::Glx(drawable))) =
            (self.display.raw_display(), self.output.as_ref().map(|output| output.surface.raw_surface()))
        else {
            return false;
        };
        let address = self.display.get_proc_address(c"glXJoinSwapGroupNV");
        if !has_swap_groups(&self.display) || address.is_null() {
            return false;
        }
        // SAFETY: GLX_NV_swap_group is listed and gives this signature. Both handles are alive.
        unsafe {
            std::mem::transmute::<*const c_void, Join>(address)(display, drawable as _, joins.into()) != 0
        }
    }

    /// Follows its window's size.
    pub fn resize(&mut self, size_px: UVec2) {
        if let Some(output) = self.output.as_mut().filter(|output| output.size_px != size_px) {
            let [width, height] = non_zero(size_px);
            output.surface.resize(&self.context, width, height);
            output.size_px = size_px;
        }
    }

    /// On Wayland, this blocks for as long as the window is hidden.
    pub fn swap(&self, frame: u64) -> Result<(), String> {
        // A lost server is reported by the event loop, which ends the run in good order.
        let Some(output) = self.output.as_ref().filter(|_| !xlib::is_lost()) else { return Ok(()) };
        output.feedback.as_ref().inspect(|feedback| feedback.request(frame));
        output.surface.swap_buffers(&self.context).map_err(|cause| format!("the swap failed: {cause}"))
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        // A context that is still current is not destroyed. Nothing more can be done on failure.
        let _ = self.context.make_not_current_in_place();
    }
}
