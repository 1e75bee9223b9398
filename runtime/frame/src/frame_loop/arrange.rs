//! Follows the views that systems add, remove, hide and move, in the windows' layouts, the passes and the records.

use std::sync::Arc;

use eyepoint_scenegraph::{FrameSet, Views};

use super::FrameLoop;
use crate::FrameLog;
use crate::actors::{Halt, guarded};

impl FrameLoop {
    /// The set, and then all that must agree with the views as it leaves them.
    pub(super) fn run_views(&mut self) -> Result<(), Halt> {
        self.run(FrameSet::Views)?;
        guarded("placing views and labels", || self.stage.finish_views())?;
        self.arrange_views();
        Ok(())
    }

    /// It allocates only if something has changed.
    pub(super) fn arrange_views(&mut self) {
        let views = self.stage.world.resource::<Views>();
        let has_moved = self.layouts.follow(&self.rig, views);
        // A view can also be added hidden.
        if has_moved || !views.places().map(|it| it.0).eq(&self.frame_stats.setup.views) {
            self.name_views();
        }
    }

    /// Tells all that knows views by their places.
    pub(super) fn name_views(&mut self) {
        let (views, rig, layouts) = (self.stage.world.resource::<Views>(), &self.rig, &self.layouts.windows);
        let mut setup = (*self.frame_stats.setup).clone();
        setup.views = views.places().map(|it| it.0.clone()).collect();
        setup.on_nodes = super::start::labels_on_nodes(rig, views.places());
        for (role, layout) in setup.roles.iter_mut().zip(layouts) {
            role.views = layout.placements.iter().map(|it| it.view).collect();
        }
        let drawn = rig.windows.iter().zip(layouts).map(|(window, layout)| {
            // What is asked of a divided view is asked of the window that shows it.
            layout.placements.iter().map(|it| match window.part_of == Some(it.view) {
                true => window.name.as_str().into(),
                false => it.name.clone(),
            })
        });
        self.passes.set_views(&setup.views, drawn);
        self.pacer.view_windows = views.places().map(|it| it.1.unwrap_or(0)).collect();
        if setup != *self.frame_stats.setup {
            let setup = Arc::new(setup);
            self.in_flight.set_view_count(setup.views.len());
            self.frame_stats.follow(setup.clone());
            self.stage.world.resource_mut::<FrameLog>().follow(setup);
        }
    }
}
