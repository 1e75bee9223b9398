//! Chooses the retrace that each frame aims at, and works back from it to the app thread's wake-up.

use super::RetraceClock;
use super::cost::Cost;
use crate::rig::Timing;
use crate::{Phase, Threads};

/// Added to each learnt lead, for the tail beyond the 99th percentile and the clock's error.
const MARGIN_S: f64 = 0.0008;
/// The share of the learnt latch time that is kept from one frame to the next.
const LATCH_KEPT: f64 = 0.9999;
const LATCH_MISSES_WITHIN: u64 = 16;

/// When one frame's stages are due. A time in the past means at once.
#[derive(Clone, Copy, Debug, Default)]
pub struct Plan {
    /// When the app thread wakes.
    pub wake_s: f64,
    /// Cull starts no earlier than this.
    pub cull_s: f64,
    /// Draw starts no earlier than this.
    pub dispatch_s: f64,
    /// An earlier swap would be shown before its time.
    pub swap_s: f64,
    /// The retrace that the phase is measured against.
    pub retrace_s: f64,
    /// The retrace that should show it.
    pub display_s: f64,
}

impl Plan {
    pub(crate) fn at_once(now_s: f64) -> Self {
        Self {
            wake_s: now_s,
            cull_s: now_s,
            dispatch_s: now_s,
            swap_s: now_s,
            retrace_s: now_s,
            display_s: now_s,
        }
    }
}

/// What a frame's stages took in the slowest locked window, each from when it was due, so that
/// late wake-ups count.
#[derive(Clone, Copy, Debug, Default)]
pub struct Outcome {
    /// With the wait for a synchronous host's answer, which goes before it on the same thread.
    pub pre_cull_s: f64,
    pub cull_s: f64,
    pub draw_s: f64,
}

#[derive(Clone, Debug)]
pub struct Scheduler {
    threads: Threads,
    phase: Phase,
    rate_hz: Option<f64>,
    fixed_lead_s: Option<f64>,
    /// The host's answer, Pre-Cull and cull.
    prepare: Cost,
    draw: Cost,
    whole: Cost,
    /// The stages that share the busiest thread, which limits the rate.
    bottleneck: Cost,
    /// How long before a retrace the display system must have a frame to show it then.
    latch_s: f64,
    last_latch_miss: Option<(u64, f64)>,
    last_display_s: Option<f64>,
    /// The latest display that systems have already dated their work by.
    held_display_s: Option<f64>,
}

impl Scheduler {
    pub fn new(timing: &Timing) -> Self {
        let (prepare, draw, whole, bottleneck) = Default::default();
        let Timing { threads, phase, rate_hz, fixed_lead_s, .. } = *timing;
        Self {
            threads,
            phase,
            rate_hz,
            fixed_lead_s,
            prepare,
            draw,
            whole,
            bottleneck,
            latch_s: 0.0,
            last_latch_miss: None,
            last_display_s: None,
            held_display_s: None,
        }
    }

    /// The time between frames when all goes well: a whole number of retraces.
    pub fn frame_period_s(&self, clock: &RetraceClock) -> f64 {
        let divisor =
            self.rate_hz.map_or(1.0, |rate_hz| (1.0 / (rate_hz * clock.period_s())).round().max(1.0));
        divisor * clock.period_s()
    }

    /// How many frames were due, but did not come, in a gap between two that were shown.
    pub fn missed_in(&self, clock: &RetraceClock, gap_s: f64) -> u32 {
        ((gap_s - clock.period_s() / 2.0) / self.frame_period_s(clock)) as u32
    }

    /// The share of a frame that the busiest thread needs.
    pub fn load(&self, clock: &RetraceClock) -> f64 {
        self.bottleneck.typical_s() / self.frame_period_s(clock)
    }

    /// The next frame's plan. It may be asked again as more is learnt, until `begin`.
    pub fn plan(&self, clock: &RetraceClock, now_s: f64) -> Plan {
        let period_s = clock.period_s();
        let retraces_for = |cost_s: f64| (cost_s / period_s).ceil().max(1.0) * period_s;
        // Work that cannot keep up gets a steady lower rate. Nothing queues, and time stays true.
        let step_s = self.frame_period_s(clock).max(retraces_for(self.bottleneck.typical_s()));
        // One stall may not stretch a lead past the retraces that the work usually needs.
        let lead_s = |cost: &Cost, extra_s: f64| {
            let most_s = retraces_for(cost.typical_s() + extra_s + MARGIN_S) - period_s / 50.0;
            self.fixed_lead_s.unwrap_or((cost.high_s() + extra_s + MARGIN_S).min(most_s))
        };
        let is_pipelined = self.threads == Threads::Pipelined;
        // In a pipeline, the frame in which draw runs holds no other stage.
        let last_frame = if is_pipelined { &self.draw } else { &self.whole };
        let frame_for =
            |cost: &Cost| self.frame_period_s(clock).max(retraces_for(cost.typical_s() + self.latch_s));
        // All three are counted back from the display.
        let (retrace_s, start_s, dispatch_s) = match self.phase {
            Phase::Aligned => (frame_for(last_frame), frame_for(last_frame), frame_for(last_frame)),
            Phase::Staggered if is_pipelined => {
                let frame_s = frame_for(&self.draw);
                (frame_s, frame_s + lead_s(&self.prepare, 0.0).min(step_s / 2.0), frame_s)
            }
            Phase::Staggered => {
                let frame_s = frame_for(&self.draw);
                (frame_s, frame_s + lead_s(&self.prepare, 0.0), frame_s)
            }
            Phase::Late => (0.0, lead_s(last_frame, self.latch_s), lead_s(last_frame, self.latch_s)),
        };
        let stage_s = if is_pipelined { step_s } else { 0.0 };
        let wake_s = start_s + 2.0 * stage_s;

        // A frame that is a little behind starts at once, if the frame can still be on time.
        let display_s = match self.last_display_s {
            Some(last_s) => {
                let grace_s = (wake_s - self.whole.typical_s() - MARGIN_S).clamp(0.0, period_s / 2.0);
                clock.nearest_retrace(last_s + step_s).max(clock.retrace_after(now_s + wake_s - grace_s))
            }
            None => clock.retrace_after(now_s + wake_s),
        };
        let display_s = self.held_display_s.map_or(display_s, |it| display_s.max(clock.nearest_retrace(it)));
        Plan {
            wake_s: (display_s - wake_s).max(now_s),
            cull_s: display_s - wake_s + stage_s,
            dispatch_s: display_s - dispatch_s,
            swap_s: if dispatch_s > 1.5 * period_s {
                display_s - period_s - self.latch_s + MARGIN_S
            } else {
                0.0
            },
            retrace_s: display_s - retrace_s - 2.0 * stage_s,
            display_s,
        }
    }

    /// From now on, the next frame may be put off, but not brought forward from this plan.
    pub fn hold(&mut self, plan: &Plan) {
        self.held_display_s = Some(plan.display_s);
    }

    pub fn begin(&mut self, clock: &RetraceClock, plan: &Plan) {
        self.held_display_s = None;
        // If `keep_clear_of` came after the plan was made, this frame joins the back of the queue.
        let queue_ends_s =
            self.last_display_s.filter(|last_s| plan.display_s < last_s + clock.period_s() / 2.0);
        self.last_display_s = Some(queue_ends_s.map_or(plan.display_s, |last_s| last_s + clock.period_s()));
    }

    pub fn observe(&mut self, Outcome { pre_cull_s, cull_s, draw_s }: Outcome) {
        self.prepare.add(pre_cull_s + cull_s);
        self.draw.add(draw_s);
        self.whole.add(pre_cull_s + cull_s + draw_s);
        self.bottleneck.add(match self.threads {
            Threads::Serial => pre_cull_s + cull_s + draw_s,
            Threads::Paired => pre_cull_s.max(draw_s) + cull_s,
            Threads::Split => (pre_cull_s + cull_s).max(draw_s),
            Threads::Pipelined => pre_cull_s.max(cull_s).max(draw_s),
        });
        self.latch_s *= LATCH_KEPT;
    }

    /// The display system reports that a frame which was ready `spare_s` before its retrace, with
    /// none queued ahead of it, still came too late. Once may be a hiccup; twice is a deadline.
    pub fn missed_the_latch(&mut self, clock: &RetraceClock, frame: u64, spare_s: f64) {
        if let Some((before, spare_before_s)) = self.last_latch_miss.replace((frame, spare_s))
            && frame - before <= LATCH_MISSES_WITHIN
        {
            // Each step costs two misses, so the steps are large.
            let wanted_s = spare_s.min(spare_before_s) + clock.period_s() / 4.0;
            self.latch_s = self.latch_s.max(wanted_s).min(clock.period_s());
        }
    }

    /// A display that queues frames showed one at `shown_s`, and `frames_since` have begun after
    /// it. Aiming the next one behind them all lets the queue drain, so that one late frame does
    /// not make every later one late.
    pub fn keep_clear_of(&mut self, clock: &RetraceClock, shown_s: f64, frames_since: u64) {
        let queue_ends_s = shown_s + frames_since as f64 * clock.period_s();
        self.last_display_s = self.last_display_s.map(|last_s| last_s.max(queue_ends_s));
    }
}
