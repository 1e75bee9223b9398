//! Nodes as they join, fall behind, fall silent, leave and come back.

use eyepoint_frame::rig::{Mode, Rig, Start};
use eyepoint_frame::{Layouts, Packet, Stepping, WindowQueues, WindowState, each_window, patience_s};
use eyepoint_profiling::{Stage, now_s, span_between, stall};
use eyepoint_scenegraph::{Error, ErrorKind, PreCullStage, TextureData};

use super::{Joined, Master, RemoteNode};
use crate::connection::Session;
use crate::manifest::AssetManifest;
use crate::replica::SetWriter;
use crate::wire::{NodeLayout, printable};

/// A few heartbeats. The lock's own deadline usually comes first, but needs a partner that waits.
const SILENT_AFTER_S: f64 = 0.15;
/// So much later, its session ends, and it must join again.
const GIVEN_UP_AFTER_S: f64 = 2.0;
const MISSED_AFTER_S: f64 = 5.0;
const SLOW_FOR_GOOD: u32 = 10;

impl Master {
    /// Takes in what the nodes have said, and what their silence says. With a fixed step, losing one is an error.
    pub fn look(
        &mut self,
        queues: &mut WindowQueues,
        rig: &Rig,
        layouts: &mut Layouts,
        stage: &mut PreCullStage,
    ) -> Result<(), Error> {
        if self.admission.identity.lock().rig != rig.cluster.fingerprint {
            self.rig_text.lock().clone_from(&rig.cluster.text);
            self.admission.identity.lock().rig.clone_from(&rig.cluster.fingerprint);
        }
        for remote in &mut self.nodes {
            let layout = remote.look(queues, &mut self.manifest, rig, self.stepping)?;
            let (connection, name) = (remote.connection.clone(), remote.rig.name.clone());
            if !remote.is_accounted_for && now_s() - self.started_s > MISSED_AFTER_S {
                log::warn!(
                    "node `{name}` has not joined yet; it must run, reach {}, and have this rig's keys if it names any",
                    self.address
                );
                remote.is_accounted_for = true;
            }
            let Some((session, machine, layout)) = layout else { continue };
            if self.compression.is_some_and(|family| Some(family) != layout.compression) {
                return Err(ErrorKind::Graphics.error(format!(
                    "node `{name}` cannot take the master's compressed textures; set `compressed_textures = false` in the rig's [graphics]"
                )));
            }
            follow_layout(&layout, connection.windows, rig, layouts, stage);
            if remote.joined.is_none() {
                log::info!(
                    "node `{name}` has joined from {machine}, and draws with {}",
                    printable(&layout.renderer)
                );
                let backlog = self
                    .journal
                    .as_mut()
                    .filter(|_| remote.rig.mode == Mode::Replica)
                    .map(|it| it.everything(&stage.world));
                let sets = backlog.is_some().then(|| SetWriter::new(&mut stage.world));
                // A live node must first show that it keeps up.
                let is_member = self.stepping.waits_for_data();
                remote.joined = Some(Joined { session, backlog, sets, is_member, ..Joined::default() });
                remote.is_accounted_for = true;
                queues.set_members(connection.windows, is_member);
                self.manifest.join(connection.node);
            }
        }
        Ok(())
    }

    /// Takes a node into the lock once it has drawn a frame outside it in good time.
    pub fn note(&mut self, packet: &Packet, queues: &mut WindowQueues) {
        let Some((node, record)) = packet.node.filter(|_| packet.record.drawn) else { return };
        let RemoteNode { joined: Some(joined), connection, rig, .. } = &mut self.nodes[node] else { return };
        joined.last_drawn = Some(packet.frame);
        let took_s = packet.record.gpu_done_s - record.network.start_s.max(packet.plan.dispatch_s);
        let is_its_last = connection.windows >> packet.window == 1;
        if !rig.locked || joined.is_member || joined.is_silent || record.locked || !is_its_last {
            return;
        }
        joined.slow_frames = if queues.would_keep_up(took_s) { 0 } else { joined.slow_frames + 1 };
        if joined.slow_frames == SLOW_FOR_GOOD {
            log::warn!(
                "node `{}` takes {:.0} ms a frame, so it stays out of the frame lock; lighten its views, or raise `lock_deadline_ms` in the rig's [timing]",
                rig.name,
                took_s * 1e3
            );
        } else if joined.slow_frames == 0 {
            log::info!("node `{}` is in the frame lock, from frame {}", rig.name, packet.frame + 1);
            joined.is_member = true;
            queues.set_members(connection.windows, true);
        }
    }

    /// The windows of the nodes that have not joined, or are silent.
    pub fn absent_windows(&self) -> u64 {
        let absent = self.nodes.iter().filter(|it| it.joined.as_ref().is_none_or(|it| it.is_silent));
        absent.map(|it| it.connection.windows).sum()
    }

    /// All the windows of the nodes that are present and have any of `windows`.
    pub fn present_with(&self, windows: u64) -> u64 {
        let all: u64 =
            self.nodes.iter().map(|it| it.connection.windows).filter(|own| own & windows != 0).sum();
        all & !self.absent_windows()
    }

    /// How a node's window stands, given what the master is doing for it `here`. `None` for the master's own.
    pub fn state_of(&self, window: usize, here: WindowState) -> Option<WindowState> {
        let remote = self.nodes.iter().find(|it| it.connection.windows >> window & 1 != 0)?;
        let since = |frame, stage, start_s| Some(stall(frame, stage, 0, span_between(start_s, now_s())));
        let (session, is_present) =
            (remote.connection.session.lock(), remote.joined.as_ref().is_some_and(|it| !it.is_silent));
        let Some(session) = session.as_ref().filter(|_| is_present) else {
            return Some(WindowState { stall: since(0, Stage::Absence, remote.present_s), is_hidden: false });
        };
        let theirs =
            session.states.iter().find(|it| it.0 == window).map_or(WindowState::default(), |it| it.1);
        // A frame that the node is not held up in has yet to reach it, or to come back.
        let oldest = session.flights.front().filter(|_| session.states.is_empty());
        let unanswered = oldest.map(|it| (it.packets[0].frame, it.record.network.start_s));
        let on_its_way = unanswered
            .filter(|it| now_s() - it.1 > SILENT_AFTER_S)
            .and_then(|it| since(it.0, Stage::Network, it.1));
        Some(WindowState { stall: here.stall.or(theirs.stall).or(on_its_way), ..theirs })
    }

    /// Lets the master show what every locked node holds.
    pub(super) fn release_assets(&mut self) {
        let is_heeded = |it: &&RemoteNode| {
            it.rig.locked && it.joined.as_ref().is_some_and(|it| it.last_drawn.is_some() && !it.is_silent)
        };
        self.manifest.heeded = self
            .nodes
            .iter()
            .filter(|_| self.stepping.follows_clock())
            .filter(is_heeded)
            .map(|it| 1 << it.connection.node)
            .sum();
        for node in each_window(self.manifest.settle()) {
            let RemoteNode { joined, rig, .. } = &mut self.nodes[node];
            if joined.as_mut().is_some_and(|it| !std::mem::replace(&mut it.has_kept_assets_waiting, true)) {
                log::warn!(
                    "node `{}` is so slow to get its assets that the others show them without it; check its link and its disk",
                    rig.name
                );
            }
        }
    }

    /// Whether the nodes that draw any of `windows` have joined, but for the optional ones.
    pub fn have_joined(&self, windows: u64, waited_s: f64) -> Result<bool, Error> {
        let is_awaited = |it: &&RemoteNode| {
            it.joined.is_none() && !it.rig.is_optional && it.connection.windows & windows != 0
        };
        let mut have_joined = true;
        for RemoteNode { rig, failure, .. } in self.nodes.iter().filter(is_awaited) {
            // A local process may be compiling shaders, and its own watchdog ends it if it hangs.
            let limit_s =
                if rig.start == Start::Local { patience_s(self.watchdog_s) } else { self.watchdog_s };
            let how = (waited_s > limit_s).then(|| format!("has not joined at {}", self.address));
            match failure.get().cloned().or(how) {
                Some(how) => self.stepping.tolerate(|| needed(&rig.name, &how))?,
                None => have_joined = false,
            }
        }
        Ok(have_joined)
    }
}

fn needed(node: &str, how: &str) -> Error {
    ErrorKind::Network.error(format!(
        "node `{node}` {how}, and a run with a fixed step needs its pictures; mend that, or give the node `optional = true`"
    ))
}

impl RemoteNode {
    /// Returns a new layout, with its session and machine.
    fn look(
        &mut self,
        queues: &mut WindowQueues,
        manifest: &mut AssetManifest,
        rig: &Rig,
        stepping: Stepping,
    ) -> Result<Option<(u32, String, NodeLayout)>, Error> {
        let (connection, name, now_s) = (&self.connection, &self.rig.name, now_s());
        let silent_after_s = SILENT_AFTER_S.max(rig.timing.lock_deadline_s);
        let is_hopeless = |session: &&Session| {
            let is_stuck = session.flights.front().is_some_and(|it| {
                now_s - it.record.network.start_s > stepping.patience_s(rig.timing.watchdog_s)
            });
            // Its own watchdog times those stages, and knows whether it is compiling shaders.
            let mut stalls = session.states.iter().flat_map(|it| it.1.stall);
            let is_stuck =
                is_stuck && !stalls.any(|it| matches!(it.stage, Stage::Cull | Stage::Dispatch | Stage::Gpu));
            now_s - session.heard_s > silent_after_s + GIVEN_UP_AFTER_S || is_stuck
        };
        let hopeless = connection.session.lock().as_ref().filter(is_hopeless).map(|it| it.id);
        hopeless.inspect(|&session| connection.end(session));
        let mut session = connection.session.lock();
        if self.joined.take_if(|joined| session.as_ref().is_none_or(|it| it.id != joined.session)).is_some() {
            queues.set_members(connection.windows, false);
            manifest.leave(connection.node);
            if !self.rig.is_optional {
                stepping.tolerate(|| needed(name, "has been lost"))?;
            }
            log::warn!("node `{name}` has been lost; the rest go on until it joins again");
        }
        let Some(session) = session.as_mut() else { return Ok(None) };
        session.holds.drain(..).for_each(|id| manifest.note_held(connection.node, id));
        if let Some(joined) = self.joined.as_mut().filter(|_| stepping.follows_clock()) {
            let was_silent =
                std::mem::replace(&mut joined.is_silent, now_s - session.heard_s > silent_after_s);
            if joined.is_member
                && (joined.is_silent || queues.members() & connection.windows != connection.windows)
            {
                log::warn!("node `{name}` is late or silent, and leaves the frame lock until it keeps up");
                joined.is_member = false;
                queues.set_members(connection.windows, false);
            }
            self.present_s = session.heard_s;
            if joined.is_silent && !was_silent {
                log::warn!("node `{name}` is silent: it has died or frozen, or its link is down");
            }
            if joined.is_silent {
                // Compositors and readbacks wait for these.
                session.tickets.clear();
            }
        }
        Ok(session.layout.take().map(|layout| (session.id, session.machine.clone(), layout)))
    }
}

/// Lays a node's windows out as it does.
fn follow_layout(
    layout: &NodeLayout,
    windows: u64,
    rig: &Rig,
    layouts: &mut Layouts,
    stage: &mut PreCullStage,
) {
    for (window, size_px) in each_window(windows).zip(&layout.sizes_px) {
        layouts.set_shadows(window, layout.shadows);
        match rig.windows[window].part_of {
            Some(_) => layouts.resize(rig, window, layouts.windows[window].size_px),
            None => {
                layouts.resize(rig, window, size_px.map(|side| side.clamp(1, TextureData::MAX_SIDE_PX)));
                layouts.reshape_views(window, stage);
            }
        }
    }
}
