//! GL displays, share groups, contexts and surfaces.

use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use eyepoint_render::Device;
use glam::UVec2;
use glutin::api::egl;
use glutin::config::{Api as ConfigApi, ColorBufferType, Config, ConfigSurfaceTypes, ConfigTemplateBuilder};
use glutin::context::{
    ContextApi, ContextAttributesBuilder, GlProfile, NotCurrentContext, PossiblyCurrentContext, Robustness,
    Version,
};
use glutin::display::{Display, DisplayApiPreference};
use glutin::platform::x11::X11GlConfigExt;
use glutin::prelude::*;
use glutin::surface::{
    AsRawSurface, RawSurface, Surface, SurfaceAttributesBuilder, SwapInterval, WindowSurface,
};
use raw_window_handle::{HasWindowHandle, RawDisplayHandle, RawWindowHandle};
use winit::window::Window;

use super::glx::Screen;
use super::wayland::FeedbackRequester;
use super::xlib;
use crate::Api;

const INSTALL: &str =
    "install the GPU's driver, or Mesa (libegl1, libegl-mesa0 and libgl1-mesa-dri on Debian)";

/// How long a driver may take to come back from a reset, and how often it is tried meanwhile.
const RESET_PATIENCE: Duration = Duration::from_secs(10);
const RETRY_INTERVAL: Duration = Duration::from_millis(100);

/// One GPU or X screen. All its contexts share their objects.
#[derive(Clone)]
pub(super) struct ShareGroup {
    display: Display,
    /// If the display is GLX's.
    screen: Option<Screen>,
    config: Config,
    api: ContextApi,
    /// All contexts of a group must agree on it.
    robustness: Robustness,
    /// It is never made current, and only gives the others something to share with. With it is how often it has
    /// been made again.
    first: Arc<Mutex<(NotCurrentContext, u64)>>,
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
        let screen = Screen::of(handle);
        let display = match api {
            Some(Api::Glx) => glx()?,
            None if screen.is_some_and(|it| it.has_group_and_barrier()[0]) => {
                glx().or_else(|_| open(DisplayApiPreference::Egl))?
            }
            _ => open(DisplayApiPreference::Egl)?,
        };
        let screen = screen.filter(|_| matches!(display, Display::Glx(_)));
        Ok(Self { screen, ..Self::on(display, ConfigSurfaceTypes::WINDOW, api)? })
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
            let first = Arc::new(Mutex::new((first, 0)));
            Ok::<_, String>(Self { display: display.clone(), screen: None, config, api, robustness, first })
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
        let first = self.first.lock().unwrap_or_else(PoisonError::into_inner);
        let context = new_context(&self.display, &self.config, self.api, self.robustness, Some(&first.0))?;
        Ok(PendingContext { group: self.clone(), generation: first.1, context, output: None })
    }

    /// Begins a new group, which later contexts join.
    fn restart(&self) -> Result<(), String> {
        let context = new_context(&self.display, &self.config, self.api, self.robustness, None)?;
        let mut first = self.first.lock().unwrap_or_else(PoisonError::into_inner);
        *first = (context, first.1 + 1);
        Ok(())
    }

    pub fn window_seat(
        &self,
        window: Arc<Window>,
        size_px: UVec2,
        feedback: Option<FeedbackRequester>,
    ) -> Result<PendingContext, String> {
        let handle = window.window_handle().map_err(|cause| cause.to_string())?.as_raw();
        // SAFETY: `Output` keeps the window alive until the surface has been dropped.
        unsafe { self.seat(handle, size_px, feedback, Some(window)) }
    }

    /// A context on a window that is never shown.
    ///
    /// # Safety
    /// The window must outlive the context.
    pub unsafe fn unseen_seat(&self, handle: RawWindowHandle) -> Result<PendingContext, String> {
        // SAFETY: the caller's promise.
        unsafe { self.seat(handle, UVec2::ONE, None, None) }
    }

    /// # Safety
    /// The window must outlive the context.
    unsafe fn seat(
        &self,
        handle: RawWindowHandle,
        size_px: UVec2,
        feedback: Option<FeedbackRequester>,
        window: Option<Arc<Window>>,
    ) -> Result<PendingContext, String> {
        // GLES decodes sRGB whenever it copies, and so needs a window that encodes it again.
        let encodes = matches!(self.api, ContextApi::Gles(_)).then_some(true);
        let [width, height] = non_zero(size_px);
        let attributes =
            SurfaceAttributesBuilder::<WindowSurface>::new().with_srgb(encodes).build(handle, width, height);
        // SAFETY: the caller's promise.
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

/// Its fields drop in order, the window last.
struct Output {
    surface: Surface<WindowSurface>,
    feedback: Option<FeedbackRequester>,
    _window: Option<Arc<Window>>,
    size_px: UVec2,
}

/// A context on its way to the thread that will use it.
pub struct PendingContext {
    group: ShareGroup,
    generation: u64,
    context: NotCurrentContext,
    output: Option<Output>,
}

impl PendingContext {
    /// Makes it current. Use the device only while the first value lives and is resumed.
    pub fn enter(self) -> Result<(Current, Device), String> {
        let (generation, current) = (self.generation, self.enter_bare()?);
        let device = current.device(generation);
        Ok((current, device))
    }

    pub(super) fn enter_bare(self) -> Result<Current, String> {
        let current = Current {
            group: self.group,
            context: self.context.treat_as_possibly_current(),
            output: self.output,
        };
        current.resume().map(|()| current)
    }
}

/// A context on its thread.
pub struct Current {
    group: ShareGroup,
    context: PossiblyCurrentContext,
    output: Option<Output>,
}

/// A driver refuses contexts until it has come back from a reset.
fn retry<T>(mut attempt: impl FnMut() -> Result<T, String>) -> Result<T, String> {
    let start = Instant::now();
    loop {
        match attempt() {
            Err(_) if start.elapsed() < RESET_PATIENCE => std::thread::sleep(RETRY_INTERVAL),
            outcome => {
                return outcome
                    .map_err(|why| format!("the GL context was lost, and cannot be made again: {why}"));
            }
        }
    }
}

impl Current {
    fn device(&self, generation: u64) -> Device {
        // SAFETY: the context has just been made current, and callers keep it so, as `enter` says.
        let mut device = unsafe { Device::new(|name| self.group.display.get_proc_address(name)) };
        device.display_is_lost = self.group.screen.and(Some(xlib::is_lost));
        device.generation = generation;
        device
    }

    /// After a loss: begins a new share group, and joins it.
    pub fn restart_group(&mut self) -> Result<Device, String> {
        retry(|| self.group.restart())?;
        self.rejoin()
    }

    /// Replaces the context by one in the latest share group. The old one's device must not be used again.
    pub fn rejoin(&mut self) -> Result<Device, String> {
        retry(|| {
            let PendingContext { context, generation, .. } = self.group.pending_context()?;
            let _ = self.context.make_not_current_in_place();
            self.context = context.treat_as_possibly_current();
            self.resume().map(|()| self.device(generation))
        })
    }

    fn glx_drawable(&self) -> Option<(Screen, std::ffi::c_ulong)> {
        let RawSurface::Glx(drawable) = self.output.as_ref()?.surface.raw_surface() else { return None };
        Some((self.group.screen?, drawable as _))
    }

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
        let in_reach = self.glx_drawable().filter(|(screen, _)| screen.has_group_and_barrier()[0]);
        // SAFETY: the screen has a group, and the surface keeps the drawable alive.
        in_reach.is_some_and(|(screen, drawable)| unsafe { screen.set_group(drawable, joins) })
    }

    /// Makes that group wait for other machines' through a sync card, or no longer. False if there is no such card.
    pub fn set_swap_barrier(&self, binds: bool) -> bool {
        self.group.screen.filter(|_| !xlib::is_lost()).is_some_and(|screen| screen.set_barrier(binds))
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
        let Some((screen, drawable)) = self.glx_drawable() else {
            return output
                .surface
                .swap_buffers(&self.context)
                .map_err(|cause| format!("the swap failed: {cause}"));
        };
        // SAFETY: the surface keeps the drawable alive.
        unsafe { screen.swap(drawable) };
        Ok(())
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        // A context that is still current is not destroyed. Nothing more can be done on failure.
        let _ = self.context.make_not_current_in_place();
    }
}
