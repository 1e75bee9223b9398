//! Runs the link's steps on the app thread.

use bevy_ecs::world::World;
use eyepoint_profiling::now_s;

use super::actors::guarded;
use super::frame_loop::FrameLoop;
use crate::link::{NextFrame, Session};
use crate::platform::Placement;
use crate::timing::Plan;
use crate::{Error, Link, Protocol};

impl FrameLoop {
    pub fn add_link(&mut self, link: &Link, protocol: Box<dyn Protocol>) -> Result<(), Error> {
        if self.link.is_some() || self.handles.is_none() {
            return Err(Error::new("a run can have one link to a host, added before it ends"));
        }
        let (session, actors) =
            Session::open(link, protocol, &self.options, &mut self.stage.world).map_err(Error::new)?;
        self.link = Some(session);
        let placement = Placement { cpu: None, realtime: self.rig.timing.realtime };
        actors.into_iter().try_for_each(|(name, body)| self.actors.spawn(name.into(), placement, |_| body()))
    }

    /// `None` with no link. A step runs the protocol, which may be the app's and may panic.
    pub(super) fn with_link<T>(
        &mut self,
        step: impl FnOnce(&mut Session, &mut World) -> T,
    ) -> Result<Option<T>, Error> {
        self.link
            .as_mut()
            .map(|link| guarded("the host's protocol", || step(link, &mut self.stage.world)))
            .transpose()
    }

    /// Applies the datagrams of a host on its own clock, so that they cost Pre-Cull nothing. False if there is none.
    pub(super) fn hear_early(&mut self) -> Result<bool, Error> {
        if !self.link.as_ref().is_some_and(Session::hears_early) {
            return Ok(false);
        }
        let plan @ Plan { wake_s, display_s, .. } = self.pacer.plan(now_s());
        if let Some(time_s) = self.pacer.time_s(&plan) {
            self.with_link(|link, world| link.take_early(world, NextFrame { time_s, wake_s, display_s }))?
                .transpose()
                .map_err(Error::new)?;
        }
        Ok(true)
    }

    pub(super) fn hear_the_rest(
        &mut self,
        &Plan { wake_s, display_s, .. }: &Plan,
        time_s: f64,
    ) -> Result<(), Error> {
        self.with_link(|link, world| link.take(world, NextFrame { time_s, wake_s, display_s }))?
            .unwrap_or(Ok(()))
            .map_err(Error::new)
    }
}
