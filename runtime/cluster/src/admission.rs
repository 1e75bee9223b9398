//! The greeting: who may join a run, and what both sides are told if one may not.

use std::sync::Arc;

use eyepoint_frame::Options;
use eyepoint_frame::rig::Rig;
use eyepoint_platform::machine_name;
use eyepoint_profiling::now_s;
use parking_lot::Mutex;

use super::connection::NodeConnection;
use super::wire::{Greeting, Identity, PROTOCOL, Welcome, printable};

/// A node that has been heard within this time is not replaced by another of its name.
const STILL_THERE_S: f64 = 0.3;
const MOST_HELLO_BYTES: usize = 16 << 10;

impl Identity {
    pub fn of(rig: &Rig) -> Self {
        Self {
            protocol: PROTOCOL,
            release: env!("CARGO_PKG_VERSION").into(),
            machine: machine_name(),
            rig_file: rig.files.first().map_or("the app's own rig".into(), |path| path.display().to_string()),
            rig: rig.cluster.fingerprint.clone(),
            node: rig.here.map(|node| rig.cluster.nodes[node].name.clone()).unwrap_or_default(),
        }
    }

    /// Why a master refuses a node, if it does.
    fn objection_to(&self, node: &Self, names: &[String]) -> Option<String> {
        let who = format!("node `{}` on {}", node.node, node.machine);
        if node.protocol != self.protocol {
            Some(format!(
                "{who} is Eyepoint {} with protocol {}, but the master on {} is Eyepoint {} with protocol {}; install one release on both",
                node.release, node.protocol, self.machine, self.release, self.protocol
            ))
        } else if node.rig != self.rig {
            Some(format!(
                "{who} has the rig {} ({}), but the master on {} has {} ({}); give both the same file, and start both again if more than its views have changed",
                node.rig_file, node.rig, self.machine, self.rig_file, self.rig
            ))
        } else if !names.contains(&node.node) {
            Some(format!(
                "{who} has a certificate that was made for another name; give it its own node-{0}.pem and node-{0}.key",
                node.node
            ))
        } else {
            None
        }
    }
}

pub(super) struct AdmissionActor {
    /// Its rig changes when that is reloaded.
    pub identity: Mutex<Identity>,
    connections: Vec<Arc<NodeConnection>>,
    welcome: Welcome,
    /// So that a node that keeps trying is named once.
    last_refusal: Mutex<String>,
}

impl AdmissionActor {
    pub fn new(
        rig: &Rig,
        &Options { headless, fixed_step, .. }: &Options,
        connections: Vec<Arc<NodeConnection>>,
    ) -> Self {
        let welcome = Welcome {
            session: 0,
            machine: machine_name(),
            master_s: 0.0,
            headless,
            fixed_step,
            threads: rig.timing.threads.word().into(),
        };
        Self { identity: Mutex::new(Identity::of(rig)), connections, welcome, last_refusal: Mutex::default() }
    }

    /// `None` for what is no greeting at all. Its sender may go only by one of `names`.
    pub fn greet(&self, hello: &[u8], names: &[String]) -> Option<Greeting> {
        let node: Identity =
            serde_json::from_slice(Some(hello).filter(|it| it.len() <= MOST_HELLO_BYTES)?).ok()?;
        if let Some(why) = self.identity.lock().objection_to(&node, names).map(|why| printable(&why)) {
            if std::mem::replace(&mut *self.last_refusal.lock(), why.clone()) != why {
                log::warn!("a node is refused: {why}");
            }
            return Some(Greeting::Refused(why));
        }
        let connection = self.connections.iter().find(|connection| connection.name == node.node)?;
        let rival = connection
            .session
            .lock()
            .as_ref()
            .filter(|it| now_s() - it.heard_s < STILL_THERE_S)
            .map(|it| it.machine.clone());
        Some(match rival {
            Some(machine) => Greeting::Taken(machine),
            None => Greeting::Welcome(Welcome {
                session: connection.begin(printable(&node.machine)),
                master_s: now_s(),
                ..self.welcome.clone()
            }),
        })
    }
}
