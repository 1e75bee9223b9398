//! Works out when each frame was shown, and keeps a display that queues frames from lagging.

use super::{RetraceClock, Scheduler};

/// How a frame left the last of its windows.
pub struct Swap {
    pub number: u64,
    pub aimed_s: f64,
    pub returned_s: f64,
    pub blocked: bool,
    pub reported_s: Option<f64>,
}

pub struct Showing {
    /// Whether the display shows every frame for at least one retrace, as vsync does.
    queues: bool,
    last_s: Option<f64>,
    /// How many frames in a row had a swap that blocked until the very retrace that they aimed at.
    held_to_aim: u32,
}

impl Showing {
    pub fn new(queues: bool) -> Self {
        Self { queues, last_s: None, held_to_aim: 0 }
    }

    pub fn last_s(&self) -> Option<f64> {
        self.last_s
    }

    /// When the frame was shown. Call it for frames in order.
    pub fn conclude(
        &mut self,
        swap: &Swap,
        frames_begun: u64,
        clock: &RetraceClock,
        scheduler: &mut Scheduler,
    ) -> f64 {
        let period_s = clock.period_s();
        // A swap that blocked returned on a retrace, give or take jitter, and is shown on the next.
        let free_s = swap.returned_s + if swap.blocked { period_s / 4.0 } else { 0.0 };
        let behind_last_s = self.last_s.filter(|_| self.queues).map_or(0.0, |last_s| last_s + period_s / 2.0);
        let shown_s = swap.reported_s.unwrap_or(clock.retrace_after(free_s.max(behind_last_s)));
        let previous_s = self.last_s.replace(shown_s);

        // That is either a queue or a driver that returns at its own flip. If draining does not
        // cure it, it is the driver, and draining again would only lose frames.
        let is_held = swap.blocked
            && swap.reported_s.is_none()
            && (swap.returned_s - swap.aimed_s).abs() < period_s / 4.0;
        self.held_to_aim = if is_held { self.held_to_aim.saturating_add(1) } else { 0 };
        if self.queues && shown_s > swap.aimed_s + period_s / 2.0 && self.held_to_aim <= 1 {
            let had_clear_way =
                previous_s.is_some_and(|previous_s| previous_s < swap.aimed_s - period_s / 2.0);
            // Until the clock has locked, the aim itself is wrong.
            let is_sure = swap.reported_s.is_some() && clock.has_settled();
            if is_sure && had_clear_way && swap.returned_s < swap.aimed_s {
                scheduler.missed_the_latch(clock, swap.number, swap.aimed_s - swap.returned_s);
            }
            scheduler.keep_clear_of(clock, shown_s, frames_begun - 1 - swap.number);
        }
        shown_s
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rig::Rig;
    use crate::timing::Outcome;

    const PERIOD_S: f64 = 1.0 / 60.0;

    /// Flies a vsynced display with one stall, and returns how many retraces truly had no new
    /// frame, and how many retraces late the last frame truly was.
    fn fly(returns_at_flip: bool) -> (f64, f64) {
        let clock = RetraceClock::new(PERIOD_S, 0.0);
        let (mut scheduler, mut showing) = (Scheduler::new(&Rig::default().timing), Showing::new(true));
        let (mut now_s, mut free_s, mut flips_s, mut late_s) = (1.0, 0.0_f64, Vec::<f64>::new(), 0.0);
        let mut unseen = None;
        for number in 0..300 {
            let plan = scheduler.plan(&clock, now_s);
            now_s = plan.wake_s + 0.001;
            // The frame loop hears of a frame only after it has planned the next.
            if let Some(swap) = unseen.take() {
                showing.conclude(&swap, number, &clock, &mut scheduler);
                now_s = now_s.max(swap.returned_s);
            }
            scheduler.begin(&clock, &plan);
            let draw_s = if number == 100 { 0.02 } else { 0.003 };
            let drawn_s = now_s.max(plan.dispatch_s).max(free_s) + draw_s;
            let flip_s = clock
                .retrace_after(drawn_s.max(flips_s.last().map_or(0.0, |last_s| last_s + PERIOD_S / 2.0)));
            flips_s.push(flip_s);
            (free_s, late_s) =
                (if returns_at_flip { flip_s + 1e-4 } else { drawn_s }, flip_s - plan.display_s);
            scheduler.observe(Outcome { pre_cull_s: 0.0005, cull_s: 0.0005, draw_s });
            let blocked = free_s - drawn_s > PERIOD_S / 4.0;
            unseen =
                Some(Swap { number, aimed_s: plan.display_s, returned_s: free_s, blocked, reported_s: None });
        }
        (((flips_s[299] - flips_s[10]) / PERIOD_S - 289.0).round(), (late_s / PERIOD_S).round())
    }

    #[test]
    fn one_late_frame_leaves_no_lasting_lag_whether_swaps_queue_or_wait_for_the_flip() {
        assert_eq!(fly(false), (1.0, 0.0));
        let (repeats, lag) = fly(true);
        assert!(repeats <= 3.0 && lag == 0.0, "{repeats} repeats, {lag} retraces late");
    }
}
