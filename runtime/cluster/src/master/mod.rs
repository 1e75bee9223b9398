//! The master's side of a cluster, on its app thread. It never waits for a node.

mod membership;
mod shipping;

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use eyepoint_frame::rig::{Admission, Mode, NodeRig, Rig, Start};
use eyepoint_frame::{
    Actors, OutputContext, OutputSetup, RemoteWindows, Stepping, WindowQueues, each_window,
};
use eyepoint_platform::Placement;
use eyepoint_profiling::now_s;
use eyepoint_render::Ring;
use eyepoint_scenegraph::{AssetChange, AssetId, Compression, Content, Error, ErrorKind, OverlayList};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::admission::AdmissionActor;
use super::asset_server::AssetServer;
use super::connection::NodeConnection;
use super::manifest::AssetManifest;
use super::net::{Lane, Listener};
use super::pack::{Packer, PendingOrder};
use super::supervisor::{NodeSupervisor, TIME_TO_END};
use super::wire::Down;
use crate::replica::{Backlog, Journal, SetWriter};

/// What the frame loop knows of a node that has joined and said how it draws.
#[derive(Default)]
struct Joined {
    session: u32,
    /// For a replica.
    backlog: Option<Backlog>,
    sets: Option<SetWriter>,
    /// Whether it has been sent this frame's entities.
    is_current: bool,
    /// By stream: the last of its frames that it was sent.
    sequences: FxHashMap<AssetId, u64>,
    last_drawn: Option<u64>,
    next_due_s: f64,
    is_member: bool,
    is_silent: bool,
    has_kept_assets_waiting: bool,
    /// In a row, outside the lock.
    slow_frames: u32,
}

struct RemoteNode {
    rig: NodeRig,
    connection: Arc<NodeConnection>,
    pending_orders: flume::Sender<PendingOrder>,
    joined: Option<Joined>,
    /// Whether it has joined at any time, or the log has said that it has not.
    is_accounted_for: bool,
    /// When it was last heard, or else when the run started.
    present_s: f64,
    failure: Arc<OnceLock<String>>,
}

pub(crate) struct Master {
    net: Listener,
    admission: Arc<AdmissionActor>,
    /// As it is in force, for the local nodes that are started again.
    rig_text: Arc<Mutex<String>>,
    nodes: Vec<RemoteNode>,
    manifest: AssetManifest,
    /// By target: the frame that last drew on it and that drawing, for nodes that missed it.
    panels: FxHashMap<AssetId, (u64, OverlayList)>,
    /// If any node is a replica.
    journal: Option<Journal>,
    /// This frame's changes, as the replicas that are in step all get them.
    fresh: Option<Vec<u8>>,
    compression: Option<Compression>,
    stepping: Stepping,
    watchdog_s: f64,
    address: String,
    started_s: f64,
    /// Dropping the first stops the nodes that were started, and the second closes when they have ended.
    supervisors: (Option<flume::Sender<()>>, flume::Receiver<()>),
}

impl Master {
    pub fn start(setup: &mut OutputSetup) -> Result<Self, Error> {
        let OutputSetup { context: OutputContext { rig, stage, queues, .. }, options, actors, remote: parts } =
            setup;
        let assets = parts
            .assets
            .take()
            .ok_or_else(|| ErrorKind::InvalidArgument.error("a run can have only one master of its nodes"))?;
        let asset_server = AssetServer::start(assets, actors)?;
        let mut cluster = rig.cluster.clone();
        let (net, (supervisors, stop)) =
            (Listener::open(&mut cluster).map_err(|why| ErrorKind::Network.error(why))?, flume::bounded(0));
        let nodes = (0..cluster.nodes.len())
            .map(|node| RemoteNode::start(rig, node, &net, (parts, queues, &asset_server), actors));
        let mut nodes = nodes.collect::<Result<Vec<_>, _>>()?;
        let admission = Arc::new(AdmissionActor::new(
            rig,
            options,
            nodes.iter().map(|it| it.connection.clone()).collect(),
        ));
        let own = Arc::downgrade(&admission);
        net.greet(move |question, names| {
            if let Some(greeting) = own.upgrade().and_then(|it| it.greet(&question.bytes(), names)) {
                question.answer(serde_json::to_vec(&greeting).expect("all keys are strings"));
            }
        })
        .map_err(|why| ErrorKind::Network.error(why))?;
        let how = if cluster.admission == Admission::Anyone { "unencrypted" } else { "with mutual TLS" };
        log::info!(
            "listening for nodes on {}, {how}; they swap together by software, so without genlock their retraces still differ",
            cluster.listen
        );
        let rig_text = Arc::new(Mutex::new(cluster.text));
        let (keeping, kept) = flume::bounded(0);
        for remote in &mut nodes {
            let Some(supervisor) = NodeSupervisor::new(rig, &rig_text, &remote.rig, &net) else {
                continue;
            };
            let (stop, keeping) = (stop.clone(), keeping.clone());
            remote.failure = supervisor.failure.clone();
            actors.spawn(format!("supervisor {}", remote.rig.name), Placement::default(), move |_| {
                supervisor.keep(&stop);
                drop(keeping);
                Ok(())
            })?;
        }
        let journal =
            cluster.nodes.iter().any(|node| node.mode == Mode::Replica).then(|| Journal::start(stage));
        Ok(Self {
            journal,
            net,
            admission,
            rig_text,
            manifest: AssetManifest::new(asset_server, nodes.len()),
            nodes,
            panels: FxHashMap::default(),
            fresh: None,
            compression: parts.compression,
            stepping: Stepping::of(options),
            watchdog_s: rig.timing.watchdog_s,
            address: cluster.connect,
            started_s: now_s(),
            supervisors: (Some(supervisors), kept),
        })
    }

    /// Call before the streaming actors hear of the change.
    pub fn hear(&mut self, change: &AssetChange) {
        self.manifest.hear(change);
        match change {
            AssetChange::Add(new)
                if let Content::Stream(queue) | Content::Video(queue, ..) = &new.content =>
            {
                Ring::of(queue).is_copied.store(true, Ordering::Relaxed)
            }
            AssetChange::Release(id) => {
                self.panels.remove(id);
                self.nodes
                    .iter_mut()
                    .flat_map(|it| &mut it.joined)
                    .for_each(|it| _ = it.sequences.remove(id));
            }
            _ => {}
        }
    }

    /// Whether every picture that was asked of a node has come.
    pub fn is_owed_nothing(&self) -> bool {
        self.nodes
            .iter()
            .all(|it| it.connection.session.lock().as_ref().is_none_or(|session| session.tickets.is_empty()))
    }
}

impl RemoteNode {
    fn start(
        rig: &Rig,
        node: usize,
        net: &Listener,
        (parts, queues, asset_server): (&RemoteWindows, &WindowQueues, &Arc<AssetServer>),
        actors: &mut Actors,
    ) -> Result<Self, Error> {
        let (keys, windows, (returns, lock)) = (
            rig.cluster.nodes[node].clone(),
            rig.windows_on(Some(node)),
            (queues.returns(), queues.lock().cloned()),
        );
        let ticks = parts.retraces_in.iter().filter(|it| windows >> it.0 & 1 != 0).cloned().collect();
        let connection =
            NodeConnection::open(net.link(&keys.name), (node, &keys.name), windows, returns, ticks)
                .map_err(|why| ErrorKind::Network.error(why))?;
        let on_the_frame_path = Placement { cpu: None, realtime: rig.timing.realtime };
        let name = |job: &str| format!("{job} {}", keys.name);
        let culled = each_window(windows).filter(|_| keys.mode == Mode::RemoteDraw);
        let mut packer = Packer::new(culled.map(|window| (window, parts.cull.fresh())).collect());
        let ((pending_orders, to_pack), (packed, to_send), own) =
            (flume::unbounded(), flume::unbounded(), connection.clone());
        actors.spawn(name("pack"), on_the_frame_path, move |heartbeat| {
            to_pack
                .iter()
                .filter_map(|pending_order| packer.pack(pending_order, &own, heartbeat))
                .for_each(|it| _ = packed.send(it));
            Ok(())
        })?;
        let own = connection.clone();
        actors.spawn(name("send"), on_the_frame_path, move |_| {
            for (session, order) in to_send {
                puffin::profile_scope!("send", own.name.as_str());
                own.send_order(session, &order);
            }
            Ok(())
        })?;
        if let (Some(lock), own) = (lock, connection.clone()) {
            actors.spawn(name("barrier"), on_the_frame_path, move |_| {
                own.keep_barrier(&lock);
                Ok(())
            })?;
        }
        let (own, asset_server) = (connection.clone(), asset_server.clone());
        actors.spawn(name("serve"), Placement::default(), move |_| {
            own.do_deferred_work(&asset_server);
            Ok(())
        })?;
        Ok(Self {
            rig: keys,
            connection,
            pending_orders,
            joined: None,
            is_accounted_for: false,
            present_s: now_s(),
            failure: Arc::default(),
        })
    }
}

impl Drop for RemoteNode {
    fn drop(&mut self) {
        self.connection.stop();
    }
}

impl Drop for Master {
    fn drop(&mut self) {
        let mut sessions = Vec::new();
        for RemoteNode { connection, rig, .. } in &self.nodes {
            connection.has_closed.store(true, Ordering::Relaxed);
            let session = connection.session_id().inspect(|&session| connection.end(session));
            // The others are about to be stopped.
            sessions.extend(
                session.filter(|_| rig.start == Start::ByHand).map(|session| (connection.clone(), session)),
            );
        }
        // They go before the link does, or they would report it as cut.
        self.supervisors.0 = None;
        let _ = self.supervisors.1.recv_timeout(TIME_TO_END);
        self.net.close(move || {
            sessions
                .iter()
                .for_each(|(connection, session)| connection.send(*session, Lane::Heartbeat, &Down::Farewell))
        });
    }
}
