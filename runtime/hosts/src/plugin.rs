//! Puts tracks and a host's link into the frame.

use std::sync::Arc;

use bevy_ecs::prelude::*;
use eyepoint_frame::{AppBuilder, Exit, FrameNotes, NextFrame, Plugin, guarded};
use eyepoint_platform::Placement;
use eyepoint_scenegraph::{Error, ErrorKind, FrameSet};
use parking_lot::Mutex;

use crate::link::{HostStatus, Link, Protocol, Session};
use crate::track::follow_tracks;

/// Moves each entity that has a [`Track`](crate::Track), and refuses to record or replay a run that has no host.
#[derive(Clone, Copy, Debug, Default)]
pub struct HostsPlugin;

impl Plugin for HostsPlugin {
    fn build(self, app: &mut AppBuilder) -> Result<(), Error> {
        if let Some(path) = app.options().replay.iter().chain(&app.options().record_host).next() {
            let error = ErrorKind::InvalidArgument.error(format!(
                "{}: the run has no host to record or replay; give a scene file that has a [host]",
                path.display()
            ));
            app.add_systems(FrameSet::Start, move |host: Option<Res<HostStatus>>, mut exit: ResMut<Exit>| {
                if host.is_none() {
                    exit.fail(error.clone());
                }
            });
        }
        app.add_systems(FrameSet::Pose, follow_tracks);
        Ok(())
    }
}

/// A plugin that listens for a host, or replays one, and gives its datagrams to a protocol.
pub struct HostLink {
    link: Link,
    protocol: Box<dyn Protocol>,
}

impl HostLink {
    /// Nothing is opened until it is added to an app.
    pub fn new(link: &Link, protocol: impl Protocol) -> Self {
        Self { link: link.clone(), protocol: Box::new(protocol) }
    }
}

impl Plugin for HostLink {
    fn build(self, app: &mut AppBuilder) -> Result<(), Error> {
        if app.world().contains_resource::<HostStatus>() || app.has_ended() {
            return Err(
                ErrorKind::InvalidArgument.error("a run can have one link to a host, added before it ends")
            );
        }
        let options = app.options().clone();
        let (session, actors) = Session::open(&self.link, self.protocol, &options, app.world_mut())?;
        let session = Arc::new(Mutex::new(Some(session)));
        // A step runs the protocol, which may be the app's and may panic.
        let system = |step: fn(&mut Session, &mut World, NextFrame)| {
            let session = session.clone();
            move |world: &mut World| {
                let Some(session) = &mut *session.lock() else { return };
                let next = *world.resource::<NextFrame>();
                if let Err(error) = guarded("the host's protocol", || step(session, world, next)) {
                    world.resource_mut::<Exit>().fail(error);
                }
            }
        };
        let pose = system(|it, world, _| world.resource_mut::<FrameNotes>().host = Some(it.pose(world)));
        app.add_systems(FrameSet::Idle, system(Session::take_early))
            .add_systems(FrameSet::Wake, system(|it, world, next| it.ask(world, next.period_s)))
            .add_systems(FrameSet::Receive, system(Session::take))
            .add_systems(FrameSet::Pose, pose.before(follow_tracks))
            .add_systems(FrameSet::AfterFrame, system(|it, world, _| it.finish_frame(world)))
            // Its actors end when it is dropped.
            .add_systems(FrameSet::End, move || *session.lock() = None);
        let placement = Placement { cpu: None, realtime: app.rig().timing.realtime };
        actors.into_iter().try_for_each(|(name, body)| {
            app.actors()
                .spawn(name.into(), placement, |_| body().map_err(|why| ErrorKind::Network.error(why)))
        })
    }
}
