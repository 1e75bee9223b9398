//! A link with no socket, window or clock, for tests and fuzzing.

use eyepoint_frame::prelude::*;
use eyepoint_profiling::HostRecord;
use eyepoint_scenegraph::{PreCullStage, asset_store};

use super::reception::{Reception, Times};
use super::{Link, Protocol};

pub struct DryRun {
    pub stage: PreCullStage,
    pub ownship: Entity,
    reception: Reception,
}

impl DryRun {
    pub fn new<P: Protocol>(link: &Link, protocol: impl FnOnce(Entity, &mut World) -> P) -> Self {
        let rig = eyepoint_frame::rig::Rig::default();
        let views = rig.views.iter().map(|it| it.setup(glam::UVec2::splat(64))).collect();
        let mut stage = PreCullStage::new(asset_store().0, views);
        stage.world.insert_resource(rig);
        stage.world.insert_resource(eyepoint_frame::Stepping::of(&Options::offline()));
        let ownship = stage.world.spawn((Pose::IDENTITY, Eye)).id();
        let protocol = Box::new(protocol(ownship, &mut stage.world));
        Self { reception: Reception::new(link, protocol, &mut stage.world), stage, ownship }
    }

    /// Each datagram comes with its arrival, and is due `lead_s` later. Also returns the message to the host.
    pub fn frame<'a>(
        &mut self,
        time_s: f64,
        lead_s: f64,
        datagrams: impl Iterator<Item = (f64, &'a [u8])>,
    ) -> (HostRecord, Vec<u8>) {
        for (arrival_s, bytes) in datagrams {
            let times = Times {
                arrival_s,
                due_s: arrival_s + lead_s,
                is_synchronous: lead_s == 0.0,
                ends_silence: false,
            };
            self.reception.take(&mut self.stage.world, bytes, times, "the test");
        }
        self.stage.begin_systems(time_s);
        let (record, mut message) = (self.reception.pose(&mut self.stage.world), Vec::new());
        self.stage.run_own_systems();
        self.reception.protocol.finish_frame(&mut self.stage.world);
        self.reception.protocol.write_message(&mut message);
        (record, message)
    }

    pub fn pose(&self) -> Pose {
        *self.stage.world.get(self.ownship).expect("the ownship is never despawned")
    }
}
