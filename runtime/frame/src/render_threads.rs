//! The output for this machine's own windows. It wires their cull and draw stages to threads.

use std::sync::Arc;

use eyepoint_platform::Placement;
use eyepoint_scenegraph::{Error, ErrorKind};

use super::actors::{ActorThreads, Actors, Halt};
use super::output::{Output, OutputContext};
use super::queues::{Mailboxes, WindowQueues};
use crate::cull_stage::CullStage;
use crate::draw_stage::{DrawSetup, DrawStage};
use crate::packet::Packet;
use crate::rig::Rig;
use crate::{Threads, TransferMethod};

enum Wiring {
    Inline(Box<(CullStage, DrawStage)>),
    /// The mailbox of the window's first actor.
    Actors(flume::Sender<Packet>),
    /// Another output draws it.
    Elsewhere,
}

pub(super) struct RenderThreads {
    /// By window.
    wirings: Vec<Wiring>,
    windows: u64,
    returns: flume::Sender<Packet>,
    pub swap_groups: usize,
    threads: Arc<ActorThreads>,
}

impl RenderThreads {
    pub fn start(
        rig: &Rig,
        stages: Vec<Option<(CullStage, DrawSetup)>>,
        queues: &mut WindowQueues,
        actors: &mut Actors,
    ) -> Result<Self, Halt> {
        let mut own = Self {
            wirings: Vec::new(),
            windows: rig.windows_on(rig.here),
            returns: queues.returns().0,
            swap_groups: 0,
            threads: actors.threads.clone(),
        };
        for (window, stages) in stages.into_iter().enumerate() {
            let Some((cull, draw)) = stages else {
                own.wirings.push(Wiring::Elsewhere);
                continue;
            };
            let runs_transfers =
                draw.inline_transfers.upload.is_some() || rig.transfer.readback == TransferMethod::Pbo;
            let (wiring, mailboxes) = own.wire(rig, window, cull, draw, queues, actors)?;
            queues.attach(window, mailboxes, runs_transfers);
            own.wirings.push(wiring);
        }
        Ok(own)
    }

    /// Also returns the far ends of its cull and draw actors' mailboxes.
    fn wire(
        &mut self,
        rig: &Rig,
        window: usize,
        mut cull: CullStage,
        draw: DrawSetup,
        queues: &WindowQueues,
        actors: &mut Actors,
    ) -> Result<(Wiring, Option<Mailboxes>), Halt> {
        let (name, cpus) = (&rig.windows[window].name, &rig.windows[window].cpus);
        if rig.timing.threads == Threads::Serial {
            let draw = self.threads.own_heartbeat.busy_compiling(true, || DrawStage::new(draw));
            let draw = draw.map_err(|why| ErrorKind::Graphics.error(format!("window `{name}`: {why}")))?;
            self.swap_groups += usize::from(draw.has_swap_group);
            return Ok((Wiring::Inline(Box::new((cull, draw))), None));
        }
        let placement = |cpu: Option<&u16>| Placement { cpu: cpu.copied(), realtime: rig.timing.realtime };
        let mailbox = flume::bounded::<Packet>(queues.packets_a_window);
        let (mut to_draw, mut paired_cull) = (mailbox.1.clone(), None);
        if rig.timing.threads == Threads::Paired {
            paired_cull = Some(cull);
        } else {
            let (culled, next) = flume::bounded(queues.packets_a_window);
            let to_cull = std::mem::replace(&mut to_draw, next);
            actors.spawn(format!("cull {name}"), placement(cpus.first()), move |heartbeat| {
                for mut packet in to_cull {
                    cull.cull(&mut packet, heartbeat);
                    // If the draw actor has failed, it says so itself.
                    let _ = culled.send(packet);
                }
                Ok(())
            })?;
        }
        let undrawn = to_draw.clone();
        let (returns, lock, (started, start)) =
            (queues.returns().0, queues.lock().cloned(), flume::bounded(1));
        actors.spawn(format!("draw {name}"), placement(cpus.last()), move |heartbeat| {
            let failed = |why| ErrorKind::Graphics.error(why);
            let mut draw = heartbeat.busy_compiling(true, || DrawStage::new(draw)).map_err(failed)?;
            let _ = started.send(draw.has_swap_group);
            // What is still queued when the frame loop has gone is stale.
            for mut packet in to_draw.iter().take_while(|_| !returns.is_disconnected()) {
                if let Some(cull) = &mut paired_cull {
                    cull.cull(&mut packet, heartbeat);
                }
                draw.draw(&mut packet, heartbeat).map_err(failed)?;
                let timed = packet.is_held.then_some(heartbeat);
                draw.swap(&mut packet, lock.as_deref(), timed).map_err(failed)?;
                let _ = returns.send(packet);
            }
            Ok(())
        })?;
        self.swap_groups += usize::from(actors.wait(&start)?);
        Ok((Wiring::Actors(mailbox.0), Some([mailbox.1, undrawn])))
    }
}

impl Output for RenderThreads {
    fn windows(&self) -> u64 {
        self.windows
    }

    /// Starts a frame on its way or, with no actors, does it all now. It is the last output, and takes all that is left.
    fn submit(&mut self, packets: &mut Vec<Packet>, context: OutputContext) -> Result<(), Error> {
        let heartbeat = &self.threads.own_heartbeat;
        packets.iter_mut().for_each(|packet| context.queues.note_submitted(packet));
        // Every window is culled before the retrace, and drawn before any is swapped.
        for step in 0..3 {
            if let (2, Some(lock), Some(first)) =
                (step, context.queues.lock(), packets.first().filter(|it| !it.is_transfer_only))
                && let Wiring::Inline(_) = self.wirings[first.window]
            {
                lock.swap_together(
                    packets.iter().map(|it| 1 << it.window).sum(),
                    first.frame,
                    first.partners,
                    drop,
                );
            }
            for packet in packets.iter_mut() {
                let Wiring::Inline(stages) = &mut self.wirings[packet.window] else { continue };
                let ((cull, draw), name) = (&mut **stages, &context.rig.windows[packet.window].name);
                let done = match step {
                    0 => {
                        cull.cull(packet, heartbeat);
                        Ok(())
                    }
                    1 => draw.draw(packet, heartbeat),
                    _ => draw.swap(packet, None, Some(heartbeat)),
                };
                done.map_err(|why| {
                    ErrorKind::Graphics.error(format!("drawing window `{name}` failed: {why}"))
                })?;
            }
        }
        for packet in packets.drain(..) {
            let next = match &self.wirings[packet.window] {
                Wiring::Actors(mailbox) => mailbox,
                Wiring::Inline(_) | Wiring::Elsewhere => &self.returns,
            };
            next.try_send(packet).expect("a mailbox has room for all of a window's packets");
        }
        Ok(())
    }
}
