//! Puts tracks and a host's link into the frame.

use std::sync::Arc;

use bevy_ecs::prelude::*;
use eyepoint_frame::{AppBuilder, Exit, NextFrame, Plugin, guarded};
use eyepoint_platform::Placement;
use eyepoint_scenegraph::{Error, ErrorKind, FrameSet};
use parking_lot::Mutex;

use crate::link::{Link, Protocol, Sessions};
use crate::track::follow_tracks;

/// Moves each entity that has a [`Track`](crate::Track), and refuses to record or replay a run that has no host.
#[derive(Clone, Copy, Debug, Default)]
pub struct HostsPlugin;

impl Plugin for HostsPlugin {
    fn build(self, app: &mut AppBuilder) -> Result<(), Error> {
        if let Some(path) = app.options().replay.iter().chain(&app.options().record_host).next() {
            let error = ErrorKind::InvalidArgument.error(format!(
                "{}: the run has no host to record or replay; give a scene file that has a [host] or a [dis]",
                path.display()
            ));
            app.add_systems(
                FrameSet::Start,
                move |host: Option<Res<SharedSessions>>, mut exit: ResMut<Exit>| {
                    if host.is_none() {
                        exit.fail(error.clone());
                    }
                },
            );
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

#[derive(Resource, Clone, Default)]
struct SharedSessions(Arc<Mutex<Sessions>>);

impl SharedSessions {
    /// A step runs the protocols, which may be the app's and may panic.
    fn system(&self, step: fn(&mut Sessions, &mut World, NextFrame)) -> impl FnMut(&mut World) + use<> {
        let sessions = self.0.clone();
        move |world: &mut World| {
            let next = *world.resource::<NextFrame>();
            if let Err(error) = guarded("the host's protocol", || step(&mut sessions.lock(), world, next)) {
                world.resource_mut::<Exit>().fail(error);
            }
        }
    }

    fn add_systems(self, app: &mut AppBuilder) {
        app.insert_resource(self.clone())
            .add_systems(FrameSet::Start, self.system(Sessions::start))
            .add_systems(FrameSet::Idle, self.system(Sessions::take_early))
            .add_systems(FrameSet::Wake, self.system(Sessions::ask))
            .add_systems(FrameSet::Receive, self.system(Sessions::take))
            .add_systems(FrameSet::Pose, self.system(Sessions::pose).before(follow_tracks))
            .add_systems(FrameSet::AfterFrame, self.system(Sessions::finish_frame))
            // Their actors end when they are dropped.
            .add_systems(FrameSet::End, move || *self.0.lock() = Sessions::default());
    }
}

impl Plugin for HostLink {
    fn build(self, app: &mut AppBuilder) -> Result<(), Error> {
        if app.has_ended() {
            return Err(ErrorKind::InvalidArgument.error("a link must be added before the run ends"));
        }
        let (options, earlier) =
            (app.options().clone(), app.world().get_resource::<SharedSessions>().cloned());
        let sessions = earlier.clone().unwrap_or_default();
        let is_first_late = self.link.is_taken_late && !sessions.0.lock().has_late_link();
        let actors = sessions.0.lock().open(&self.link, self.protocol, &options, app.world_mut())?;
        if is_first_late {
            app.add_systems(FrameSet::Views, sessions.system(Sessions::take_late));
        }
        if earlier.is_none() {
            sessions.add_systems(app);
        }
        let placement = Placement { cpu: None, realtime: app.rig().timing.realtime };
        actors.into_iter().try_for_each(|(name, body)| {
            app.actors()
                .spawn(name.into(), placement, |_| body().map_err(|why| ErrorKind::Network.error(why)))
        })
    }
}
