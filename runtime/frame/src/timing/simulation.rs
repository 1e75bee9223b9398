//! The scheduler on a simulated clock, with simulated stages.

use eyepoint_platform::Tick;
use eyepoint_profiling::TimingSource;
use fastrand::Rng;

use super::{Outcome, RetraceClock, Scheduler};
use crate::rig::Rig;
use crate::{Phase, Threads};

const MS: f64 = 0.001;

/// A display whose ticks are noisy, and now and then lost.
struct Display {
    period_s: f64,
    /// The next retrace to be reported.
    next: (u64, f64),
    random: Rng,
}

impl Display {
    fn new(rate_hz: f64) -> Self {
        Self {
            period_s: 1.0 / rate_hz,
            next: (7_000_000, 5000.003),
            random: Rng::with_seed(rate_hz.to_bits()),
        }
    }

    fn report_until(&mut self, now_s: f64, clock: &mut RetraceClock) {
        while self.next.1 <= now_s {
            let outlier_s = if self.random.u32(..300) == 0 { 9.0 * MS } else { 0.0 };
            let time_s = self.next.1 + (self.random.f64() - 0.5) * 0.6 * MS + outlier_s;
            if self.random.u32(..50) != 0 {
                clock.tick(Tick { time_s, count: Some(self.next.0), source: TimingSource::Reported });
            }
            self.next = (self.next.0 + 1, self.next.1 + self.period_s);
            // The oscillator wanders as it warms up.
            self.period_s *= 1.0 + 1e-8 * (self.next.0 as f64 / 9000.0).sin();
        }
    }

    fn retrace_after(&self, time_s: f64) -> f64 {
        self.next.1 + ((time_s - self.next.1) / self.period_s).ceil() * self.period_s
    }
}

#[derive(Clone, Copy)]
struct Shown {
    missed: u32,
    latency_s: f64,
    /// From the wake-up to the retrace that it was timed against.
    lead_s: f64,
    /// From the time that it was posed for to the time that it was shown.
    error_s: f64,
    prepare_s: f64,
    whole_s: f64,
}

struct Machine {
    display: Display,
    clock: RetraceClock,
    scheduler: Scheduler,
    threads: Threads,
    /// When the app, cull and draw are next free.
    free_s: [f64; 3],
    /// Outcomes that the frame loop has not yet seen, each with the time from which it can.
    unseen: std::collections::VecDeque<(f64, Outcome)>,
    last_shown_s: Option<f64>,
    random: Rng,
}

impl Machine {
    fn new(timing: &str, rate_hz: f64) -> Self {
        let timing = Rig::parse(&format!("version = 1\n[timing]\n{timing}")).unwrap().timing;
        // Whatever its true rate, it claims 60 Hz.
        let (mut display, mut clock) = (Display::new(rate_hz), RetraceClock::new(1.0 / 60.0, 5000.0));
        display.report_until(5000.5, &mut clock);
        let (scheduler, threads, unseen) = (Scheduler::new(&timing), timing.threads, Default::default());
        Self {
            display,
            clock,
            scheduler,
            threads,
            free_s: [5000.5; 3],
            unseen,
            last_shown_s: None,
            random: Rng::with_seed(1),
        }
    }

    /// Runs frames whose Pre-Cull, cull and draw cost about these many milliseconds.
    fn run(&mut self, frames: usize, costs_ms: [f64; 3]) -> Vec<Shown> {
        (0..frames).map(|_| self.frame(costs_ms)).collect()
    }

    fn frame(&mut self, costs_ms: [f64; 3]) -> Shown {
        let mut now_s = self.free_s[0];
        let plan = loop {
            self.display.report_until(now_s, &mut self.clock);
            let plan = self.scheduler.plan(&self.clock, now_s);
            let lacks_lists = self.unseen.len() >= if self.threads == Threads::Pipelined { 3 } else { 2 };
            let Some((at_s, outcome)) =
                self.unseen.pop_front_if(|(at_s, _)| lacks_lists || *at_s < plan.wake_s)
            else {
                break plan;
            };
            now_s = now_s.max(at_s);
            self.scheduler.observe(outcome);
        };
        self.scheduler.begin(&self.clock, &plan);
        // Each cost has a bell of jitter and an exponential tail, and each wake-up is a little late.
        let [pre_cull_s, cull_s, draw_s] = costs_ms.map(|ms| {
            let bell = self.random.f64() + self.random.f64() - 1.0;
            (ms * (1.0 + 0.05 * bell) + 0.06 - 0.05 * (1.0 - self.random.f64()).ln()) * MS
        });
        let committed_s = (plan.wake_s + pre_cull_s).max(self.free_s[1]);
        let shares_thread = matches!(self.threads, Threads::Serial | Threads::Paired);
        let culled_s =
            committed_s.max(plan.cull_s).max(if shares_thread { self.free_s[2] } else { 0.0 }) + cull_s;
        let drawn_s = culled_s.max(plan.dispatch_s).max(self.free_s[2]) + draw_s;
        self.free_s =
            [if self.threads == Threads::Serial { drawn_s } else { committed_s }, culled_s, drawn_s];
        self.unseen.push_back((drawn_s, Outcome { pre_cull_s, cull_s, draw_s }));
        let shown_s = self.display.retrace_after(drawn_s.max(plan.swap_s));
        let gap_s = self.last_shown_s.replace(shown_s).map_or(0.0, |last_s| shown_s - last_s);
        Shown {
            missed: self.scheduler.missed_in(&self.clock, gap_s),
            latency_s: shown_s - plan.wake_s,
            lead_s: plan.retrace_s - plan.wake_s,
            error_s: shown_s - plan.display_s,
            prepare_s: pre_cull_s + cull_s,
            whole_s: pre_cull_s + cull_s + draw_s,
        }
    }
}

fn missed(frames: &[Shown]) -> u32 {
    frames.iter().map(|frame| frame.missed).sum()
}

fn percentile(frames: &[Shown], share: f64, of: fn(&Shown) -> f64) -> f64 {
    let mut values: Vec<_> = frames.iter().map(of).collect();
    *values.select_nth_unstable_by((frames.len() as f64 * share) as usize, f64::total_cmp).1
}

#[test]
fn over_100_000_frames_misses_are_rare_steps_are_cheap_and_the_lead_is_tight() {
    let loads_ms = [[1.0, 0.5, 3.0], [5.0, 2.0, 3.0], [2.0, 1.0, 10.0], [0.3, 0.2, 1.0], [4.0, 3.0, 7.0]];
    for (phase, rate_hz) in [("staggered", 59.94), ("late", 59.94), ("staggered", 120.0), ("late", 144.0)] {
        let mut machine = Machine::new(&format!("phase = '{phase}'"), rate_hz);
        let mut steady_misses = 0;
        for load_ms in loads_ms.iter().cycle().take(20) {
            let frames = machine.run(5000, load_ms.map(|ms| ms * 55.0 / rate_hz));
            assert!(
                missed(&frames[..20]) <= 2,
                "{phase} at {rate_hz} Hz: a step to {load_ms:?} cost {}",
                missed(&frames[..20])
            );
            steady_misses += missed(&frames[20..]);
            // By now, a lead from a heavier load has sunk.
            let settled = &frames[400..];
            let cost_s = percentile(
                settled,
                0.99,
                if phase == "late" { |frame| frame.whole_s } else { |frame| frame.prepare_s },
            );
            let [least_s, most_s] =
                [0.0, 0.9999].map(|share| percentile(settled, share, |frame| frame.lead_s) - cost_s);
            assert!(
                least_s > 0.0 && most_s < 1.5 * MS,
                "{phase} at {rate_hz} Hz: the lead is {least_s} to {most_s} s over the cost"
            );
        }
        assert!(steady_misses < 100, "{phase} at {rate_hz} Hz missed {steady_misses}");
    }
}

#[test]
fn latencies_are_those_of_the_design() {
    for ((threads_word, threads), (phase_word, phase)) in
        Threads::WORDS.into_iter().flat_map(|it| Phase::WORDS.map(|other| (it, other)))
    {
        let frames = Machine::new(&format!("threads = '{threads_word}'\nphase = '{phase_word}'"), 60.0)
            .run(3000, [1.5, 1.0, 4.0]);
        let allowed = match phase {
            Phase::Aligned => 0.99..1.01,
            Phase::Staggered => 1.1..1.4,
            Phase::Late => 0.2..0.6,
        };
        let extra = if threads == Threads::Pipelined { 2.0 } else { 0.0 };
        let latencies = [0.01, 0.99]
            .map(|share| percentile(&frames[50..], share, |frame| frame.latency_s) * 60.0 - extra);
        assert!(
            latencies.iter().all(|frames| allowed.contains(frames)),
            "{threads_word} + {phase_word}: {latencies:?}"
        );
        assert_eq!(missed(&frames[50..]), 0, "{threads_word} + {phase_word}");
    }
}

#[test]
fn only_a_pipeline_holds_the_rate_when_each_stage_needs_most_of_a_frame() {
    let misses = |threads: &str| {
        missed(&Machine::new(&format!("threads = '{threads}'"), 60.0).run(1100, [12.0; 3])[100..])
    };
    assert_eq!(["pipelined", "split", "serial"].map(misses), [0, 1000, 2000]);
}

#[test]
fn an_overload_runs_steadily_at_a_lower_rate_with_no_queue_and_then_recovers() {
    let mut machine = Machine::new("", 60.0);
    let frames = machine.run(500, [1.0, 0.5, 25.0]);
    assert!(frames[20..].iter().all(|frame| frame.missed == 1 && frame.latency_s < 2.3 / 60.0));
    assert_eq!(missed(&machine.run(500, [1.0, 0.5, 3.0])[5..]), 0);
    // One stall costs its own frames, and leaves nothing behind.
    let stalled = [machine.run(1, [30.0, 0.5, 3.0]), machine.run(500, [1.0, 0.5, 3.0])].concat();
    assert!((1..=2).contains(&missed(&stalled)), "{}", missed(&stalled));
}

#[test]
fn a_fixed_lead_and_a_divisor_are_obeyed() {
    let frames = Machine::new("lead_ms = 6\nrate_hz = 30", 59.94).run(500, [1.0, 0.5, 22.0]);
    assert!(frames[5..].iter().all(|frame| (frame.lead_s - 6.0 * MS).abs() < 1e-6 && frame.missed == 0));
    assert!((percentile(&frames, 0.5, |frame| frame.latency_s) - (6.0 * MS + 2.0 / 59.94)).abs() < 0.2 * MS);
}

#[test]
fn under_overload_each_frame_is_posed_for_the_time_that_shows_it() {
    for costs_ms in [[25.0, 0.5, 1.0], [1.0, 0.5, 25.0]] {
        let frames = Machine::new("", 60.0).run(300, costs_ms);
        assert!(
            frames[20..].iter().all(|frame| frame.missed == 1 && frame.error_s.abs() < MS),
            "{costs_ms:?}"
        );
    }
}

#[test]
fn the_true_rate_is_followed_and_divided_whatever_the_monitor_claims() {
    let mut machine = Machine::new("rate_hz = 25", 50.0);
    let frames = machine.run(300, [1.0, 0.5, 3.0]);
    assert!((machine.clock.period_s() - 20.0 * MS).abs() < 0.01 * MS);
    let latency_ms = percentile(&frames, 0.5, |frame| frame.latency_s) / MS;
    assert!((40.0..60.0).contains(&latency_ms), "{latency_ms}");
    assert_eq!(missed(&frames[30..]), 0);
}

#[test]
fn the_lock_returns_after_a_change_of_rate_or_a_suspend() {
    let mut machine = Machine::new("phase = 'late'", 60.0);
    let changes: [fn(&mut Machine); 4] = [
        |machine| machine.display.period_s = 1.0 / 144.0,
        |machine| machine.display.period_s = 1.0 / 50.0,
        |machine| machine.display.period_s = 1.0 / 50.05,
        |machine| {
            // The count stands still while an hour passes, and the phase is lost.
            machine.display.next.1 += 3600.007;
            machine.free_s[0] += 3600.0;
        },
    ];
    for (number, change) in changes.into_iter().enumerate() {
        machine.run(300, [0.5, 0.5, 2.0]);
        change(&mut machine);
        let frames = machine.run(1000, [0.5, 0.5, 2.0]);
        assert!(missed(&frames[30..]) <= 2, "change {number} missed {}", missed(&frames[30..]));
        assert!((machine.clock.period_s() / machine.display.period_s - 1.0).abs() < 1e-4, "change {number}");
    }
}

#[test]
fn heads_at_59_95_and_60_hz_drift_and_two_at_60_do_not() {
    let clock_at = |rate_hz: f64, phase_s: f64| {
        let (mut display, mut clock) = (Display::new(rate_hz), RetraceClock::new(1.0 / 60.0, 5000.0));
        display.next.1 += phase_s;
        display.report_until(5006.0, &mut clock);
        clock
    };
    let pacing = clock_at(60.0, 0.0);
    let (slow, behind) = (
        clock_at(59.95, 0.0).against(&pacing, 5006.0),
        clock_at(60.000_001, 4.0 * MS).against(&pacing, 5006.0),
    );
    // It falls behind by 0.05 of a period each second.
    assert!(
        slow.is_drifting
            && (slow.drift_s_per_s - 0.05 / 60.0).abs() < 0.05 * MS
            && (slow.phase_s - 5.0 * MS).abs() < 0.2 * MS
    );
    assert!(!behind.is_drifting && (behind.phase_s - 4.0 * MS).abs() < 0.2 * MS);
}

#[test]
fn a_frame_that_is_held_is_not_brought_forward_when_work_gets_cheaper() {
    for (is_held, retraces_sooner) in [(false, 1.0), (true, 0.0)] {
        let mut machine = Machine::new("threads = 'split'\nphase = 'late'", 60.0);
        machine.run(20, [1.0, 1.0, 25.0]);
        let Machine { scheduler, clock, free_s: [now_s, ..], .. } = &mut machine;
        let plan = scheduler.plan(clock, *now_s);
        if is_held {
            scheduler.hold(&plan);
        }
        (0..5).for_each(|_| scheduler.observe(Outcome { pre_cull_s: MS, cull_s: MS, draw_s: MS }));
        let sooner_s = plan.display_s - scheduler.plan(clock, *now_s).display_s;
        assert_eq!((sooner_s * 60.0).round(), retraces_sooner);
    }
}
