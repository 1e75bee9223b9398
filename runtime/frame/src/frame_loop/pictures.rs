//! What an app asks about the pictures: readbacks, views as textures, and the passes that drew them.

use eyepoint_scenegraph::{Assets, Error, ErrorKind, PixelFormat, Source, Texture, TextureShape, Views};
use eyepoint_streaming::{Readback, WhenSlow};

use super::FrameLoop;
use crate::PassPlan;
use crate::actors::Actors;
use crate::output_files::Sink;
use crate::readbacks::Readbacks;

impl FrameLoop {
    fn readbacks_for(&mut self, source: &Source) -> Result<(&mut Readbacks, &mut Actors), Error> {
        self.arrange_views();
        self.passes.check_readable(source).map_err(|why| ErrorKind::InvalidArgument.error(why))?;
        let handles = self.handles.as_mut().ok_or_else(|| {
            ErrorKind::InvalidArgument.error("nothing can be read back, since the run has ended")
        })?;
        Ok((&mut handles.readbacks, &mut self.actors))
    }

    pub fn read_back(&mut self, source: Source, when_slow: WhenSlow) -> Result<Readback, Error> {
        let (readbacks, actors) = self.readbacks_for(&source)?;
        readbacks.open(source, when_slow, actors)
    }

    pub fn save(&mut self, source: Source, sink: Sink, when_slow: WhenSlow) -> Result<(), Error> {
        let display_hz = 1.0 / self.pacer.period_s();
        let (readbacks, actors) = self.readbacks_for(&source)?;
        readbacks.save(source, sink, when_slow, display_hz, actors)
    }

    pub fn view_texture(&mut self, view: &str) -> Result<Texture, Error> {
        self.arrange_views();
        let size_px =
            self.stage.world.resource::<Views>().get(view).map(|it| it.size_px()).unwrap_or(glam::UVec2::ONE);
        let (mut assets, shape) = (
            self.stage.world.resource_mut::<Assets>(),
            TextureShape::new_2d(size_px.x, size_px.y, PixelFormat::Srgba8),
        );
        self.passes
            .view_texture(view, || assets.add_target(shape).map_err(|why| why.to_string()))
            .map_err(|why| ErrorKind::InvalidArgument.error(why))
    }

    pub fn has_shadows(&self) -> bool {
        self.layouts.windows.iter().all(|window| window.effects.shadows.is_some())
    }

    pub fn pass_plan(&self) -> PassPlan {
        let drawn = self.rig.windows.iter().zip(&self.layouts.plan_inputs_by_window);
        let windows = drawn
            .filter_map(|(window, plan_inputs)| Some((window.name.clone(), plan_inputs.as_ref()?.traffic())));
        PassPlan { windows: windows.collect(), rate_hz: 1.0 / self.pacer.period_s() }
    }
}
