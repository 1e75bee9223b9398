//! Puts paging into the frame.

use std::sync::Arc;

use bevy_ecs::prelude::*;
use eyepoint_frame::{AppBuilder, Exit, FrameNotes, Plugin, Stepping};
use eyepoint_scenegraph::{Error, ErrorKind, Frame, FrameSet, QuerySources};
use eyepoint_streaming::Streaming;
use parking_lot::Mutex;

use super::Tileset;
use super::paging::Paging;

/// Pages in the [`Terrain`](super::Terrain), each [`Tileset`] and all [`Tiles`](super::Tiles) round the eyes, and answers queries from them.
#[derive(Clone, Copy, Debug, Default)]
pub struct WorldPlugin;

impl Plugin for WorldPlugin {
    fn build(self, app: &mut AppBuilder) -> Result<(), Error> {
        let faults_are_fatal = app.options().headless;
        let waits = app.world().resource::<Stepping>().waits_for_data();
        let paging = Arc::new(Mutex::new(Paging::new(app.world_mut())));
        let own = paging.clone();
        app.add_systems(FrameSet::Ground, move |world: &mut World| {
            let mut paging = own.lock();
            paging.follow(world);
            if waits && world.resource::<QuerySources>().is_waiting() {
                paging.fetch_wanted(world);
            }
        });
        let mut last_frame = None;
        app.add_systems(FrameSet::Page, move |world: &mut World| {
            let (mut paging, frame) = (paging.lock(), world.resource::<Frame>().number);
            if paging.is_in_use() {
                // The eyes' speeds are measured from one frame to the next.
                if last_frame.replace(frame) != Some(frame) {
                    paging.look(world);
                }
                paging.update(world, waits);
                world.resource_mut::<FrameNotes>().is_loading |= paging.progress.is_busy;
                world.resource_mut::<Streaming>().terrain_error_px = paging.progress.worst_error_px;
            }
            if let Err(why) = paging.report_faults(faults_are_fatal) {
                world.resource_mut::<Exit>().fail(ErrorKind::InvalidFile.error(why));
            }
        });
        app.add_input_finder(|world| world.query::<&Tileset>().iter(world).map(Tileset::as_input).collect());
        Ok(())
    }
}
