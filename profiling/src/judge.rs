//! Finds the stage that made a frame late in each window, and tells busy from descheduled.

use std::sync::Arc;

use crate::{Blame, Cause, FrameRecord, GpuPass, GpuTimes, Setup, Span, Stage, Stall, Usual, span_between};

const FRAMES_IN_FLIGHT: u64 = 3;
/// After an overrun that held up several frames, the scheduler can keep to a lower rate for this many.
const FRAMES_OF_MEMORY: u64 = 9;
/// About what one preemption costs, so a few cannot explain a long sleep.
const TIME_SLICE_S: f64 = 0.003;
/// For so long after a stall, a window that is still catching up is not blamed for its ordinary stages.
const RECOVERY_S: f64 = 1.0;
/// The stages that run on the app's thread.
const OWN_STAGES: usize = 6;

/// What the judge needs to know of a frame, beside its record.
#[derive(Clone, Debug, Default)]
pub struct BlameContext {
    /// The Pre-Cull system that stood out.
    pub system: Option<Arc<str>>,
    /// The app's own work since the last frame.
    pub between_frames: Span,
    /// The wait for readbacks' consumers.
    pub readback_wait: Span,
    /// The windows that it waited for even outside the lock, one bit each, since their pictures are kept.
    pub held: u64,
    /// The misses that all windows shared, since the frame itself was late.
    pub shared_misses: u32,
}

#[derive(Clone)]
struct BlameCandidate {
    blame: Blame,
    span: Span,
    /// The part of the time that is work for the frame, and not a wait for retrace.
    load_s: f64,
}

impl BlameCandidate {
    /// `late_s` is how long it was ready before it began. `usual` is its time and its CPU time.
    fn new(stage: Stage, place: Option<&Arc<str>>, span: Span, late_s: f64, usual: [Usual; 2]) -> Self {
        let (took_s, [usual_s, usual_cpu_s]) = (late_s + span.duration_s(), usual.map(Usual::seconds));
        let is_overrun = took_s > usual_s * 1.25;
        let (whole_s, working_s) =
            if is_overrun { (took_s - usual_s, span.cpu_s - usual_cpu_s) } else { (took_s, span.cpu_s) };
        let off_cpu_s = span.duration_s() - span.cpu_s;
        let cause = match stage {
            Stage::Gpu => Cause::Busy,
            Stage::Network | Stage::Absence | Stage::Readback | Stage::FrameLock | Stage::Display => {
                Cause::Blocked
            }
            _ if working_s > whole_s * 0.7 => Cause::Busy,
            _ if span.major_faults > 0 => Cause::Paging,
            _ if late_s > off_cpu_s => Cause::Preempted,
            _ if span.preemptions > span.waits
                && f64::from(span.preemptions) * TIME_SLICE_S > off_cpu_s / 2.0 =>
            {
                Cause::Preempted
            }
            _ if span.waits == 0 => Cause::Preempted,
            _ => Cause::Blocked,
        };
        let blame = Blame {
            stage,
            place: place.cloned(),
            cause,
            took_s,
            usual_s,
            missed: 0,
            is_unlocked: false,
            pass: None,
        };
        Self { blame, span, load_s: if stage == Stage::Swap { span.cpu_s } else { took_s } }
    }

    /// For a delay that no measured stage accounts for.
    fn outside(stage: Stage, place: Option<&Arc<str>>, frame: &FrameRecord) -> Blame {
        Self::new(stage, place, span_between(frame.wake_s, frame.shown_s), 0.0, Default::default()).blame
    }

    /// Names the pass that has overrun most or, in a steady overload, the longest. Passes that are fenced, or
    /// that a driver runs as they are issued, take their time in dispatch.
    fn name_the_pass(&mut self, times: GpuTimes, usual: &PassUsuals) {
        if matches!(self.blame.stage, Stage::Gpu | Stage::Dispatch)
            && times.total_s() > self.span.duration_s() / 2.0
        {
            let is_overrun = self.excess_s() > self.blame.usual_s / 4.0;
            let excess_s = |(pass, took_s): (GpuPass, f64)| {
                took_s - f64::from(is_overrun) * usual[pass as usize].seconds()
            };
            self.blame.pass =
                times.iter().max_by(|&a, &b| excess_s(a).total_cmp(&excess_s(b))).map(|it| it.0);
            // A thread that waits for the GPU is not itself at fault.
            if self.blame.cause == Cause::Blocked {
                self.blame.cause = Cause::Busy;
            }
        }
    }

    fn excess_s(&self) -> f64 {
        self.blame.took_s - self.blame.usual_s
    }

    /// Whether it may only have been waiting for `earlier` to end.
    fn follows_from(&self, earlier: &Self) -> bool {
        self.span.start_s < earlier.span.end_s && self.excess_s() <= earlier.excess_s()
    }
}

type PassUsuals = [Usual; GpuPass::ALL.len()];

/// Sees every frame in order, to know what is usual.
#[derive(Default)]
pub struct BlameAssigner {
    /// For each stage and place, in the order of `slot`: its time, and its CPU time.
    usual: Vec<[Usual; 2]>,
    /// By window.
    usual_passes: Vec<PassUsuals>,
    /// What may have made the whole frame late.
    suspects: Vec<BlameCandidate>,
    /// When stages ended, in the frame before and then in this one.
    ends_s: Vec<f64>,
    /// The worst overrun lately, with its frame: it may also cost the frames behind it their slots.
    recent_worst: Option<(u64, BlameCandidate)>,
    /// By window: why it is behind the others. A node's first window stands for all of them.
    behind: Vec<Option<(Stall, BlameCandidate)>>,
}

/// A stage's place in `BlameAssigner::usual`, after those of the app's thread.
fn slot(setup: &Setup, stage: Stage, place: usize) -> Option<usize> {
    let views = OWN_STAGES + 2 * setup.nodes.len();
    let windows = views + setup.views.len();
    match stage {
        Stage::Network => Some(OWN_STAGES + 2 * place),
        Stage::Apply => Some(OWN_STAGES + 2 * place + 1),
        Stage::Cull => Some(views + place),
        Stage::Dispatch => Some(windows + 3 * place),
        Stage::Gpu => Some(windows + 3 * place + 1),
        Stage::Swap => Some(windows + 3 * place + 2),
        _ => None,
    }
}

/// The first window of those that go together.
fn leader_of(setup: &Setup, window: usize) -> usize {
    let node = setup.roles[window].node;
    setup.roles.iter().position(|role| node.is_some() && role.node == node).unwrap_or(window)
}

/// Adds a blame, or with `merge` adds its misses to those of the same one.
fn charge(blames: &mut Vec<Blame>, blame: Blame, merge: fn(u32, u32) -> u32) {
    match blames.iter_mut().find(|other| other.is_same_as(&blame)) {
        Some(same) => same.missed = merge(same.missed, blame.missed),
        None => blames.push(blame),
    }
}

impl BlameAssigner {
    /// Makes room for the views that a run has gained.
    pub fn follow(&mut self, old: &Setup, new: &Setup) {
        if let Some(windows) = slot(old, Stage::Dispatch, 0).filter(|&it| it <= self.usual.len()) {
            let gained = new.views.len().saturating_sub(old.views.len());
            self.usual.splice(windows..windows, std::iter::repeat_n(Default::default(), gained));
        }
    }

    /// Fills in the blames of a frame whose misses have been counted.
    pub fn judge(&mut self, setup: &Setup, frame: &mut FrameRecord, blame_context: &BlameContext) {
        self.gather(setup, frame, blame_context);
        self.follow_stalls(setup, frame, blame_context.held);
        let of_all = self.blame_for_all(setup, frame);
        let mut blames = std::mem::take(&mut frame.other_blames);
        blames.clear();
        for (place, (window, name)) in frame.windows.iter().zip(setup.window_labels()).enumerate() {
            let missed = window.missed.saturating_sub(blame_context.shared_misses);
            if missed > 0 {
                let known = self.behind[leader_of(setup, place)].as_ref().map(|it| it.1.blame.clone());
                // One that was given up with no stall of its own was waiting for another's.
                let known = known.or_else(|| (window.left_lock || !frame.is_shown()).then(|| of_all.clone()));
                let blame =
                    known.unwrap_or_else(|| BlameCandidate::outside(Stage::FrameLock, Some(name), frame));
                let is_unlocked = setup.roles[place].is_unlocked;
                charge(&mut blames, Blame { missed, is_unlocked, ..blame }, u32::max);
            }
        }
        let is_unlocked = frame.missed == 0;
        let missed = blame_context.shared_misses.min(setup.missed_in(frame, is_unlocked));
        if missed > 0 {
            charge(&mut blames, Blame { missed, is_unlocked, ..of_all }, u32::saturating_add);
        }
        let chief =
            (0..blames.len()).filter(|&at| !blames[at].is_unlocked).max_by_key(|&at| blames[at].missed);
        frame.blame = chief.map(|at| blames.remove(at));
        frame.other_blames = blames;
    }

    /// What made the whole frame late, if it was.
    fn blame_for_all(&mut self, setup: &Setup, frame: &FrameRecord) -> Blame {
        let most = |measure: fn(&BlameCandidate) -> f64| {
            let most = self.suspects.iter().max_by(|a, b| measure(a).total_cmp(&measure(b)));
            most.expect("Pre-Cull is always a suspect")
        };
        let (worst, heaviest) = (most(BlameCandidate::excess_s), most(|suspect| suspect.load_s));
        let still_counts = |(number, recent): &(u64, BlameCandidate)| {
            let is_behind_it = recent.excess_s() > 2.0 * worst.excess_s() || worst.follows_from(recent);
            let has_slowed_the_rate =
                recent.excess_s() > frame.period_s && worst.excess_s() < frame.period_s / 16.0;
            frame.number - number <= FRAMES_IN_FLIGHT && is_behind_it
                || frame.number - number <= FRAMES_OF_MEMORY && has_slowed_the_rate
        };
        // The beat starts after the first two frames, in which the driver sets itself up.
        let recent = self.recent_worst.take().filter(|(number, _)| *number > 1);
        let worst = recent.filter(still_counts).unwrap_or_else(|| (frame.number, worst.clone()));
        let worst = &self.recent_worst.insert(worst).1;
        let unexplained = (0..frame.windows.len())
            .find(|&place| frame.windows[place].left_lock && self.behind[leader_of(setup, place)].is_none());
        let is_overloaded = heaviest.load_s > frame.period_s / 2.0;
        match (worst.excess_s(), unexplained) {
            (excess_s, Some(window)) if excess_s < frame.period_s => {
                BlameCandidate::outside(Stage::FrameLock, setup.window_labels().nth(window), frame)
            }
            (excess_s, _) if is_overloaded && excess_s < heaviest.load_s / 4.0 => heaviest.blame.clone(),
            (excess_s, _) if excess_s < 0.0005 => BlameCandidate::outside(Stage::Display, None, frame),
            _ => worst.blame.clone(),
        }
    }

    /// Brings `behind` up to date, and makes suspects of the stalls that the whole frame waited for.
    fn follow_stalls(&mut self, setup: &Setup, frame: &FrameRecord, held: u64) {
        self.behind.resize(frame.windows.len(), None);
        for (place, window) in frame.windows.iter().enumerate() {
            let behind = &mut self.behind[leader_of(setup, place)];
            if window.locked {
                *behind = None;
            }
            let Some(stall) = window.stall else { continue };
            let usual = slot(setup, stall.stage, stall.place).and_then(|slot| self.usual.get(slot));
            let usual = usual.copied().unwrap_or_default();
            let mut new = BlameCandidate::new(stall.stage, setup.label_of(&stall), stall.span, 0.0, usual);
            if window.hidden > 0 && stall.stage == Stage::Swap {
                new.blame.cause = Cause::Hidden;
            }
            if let Some(usual) = self.usual_passes.get(place).filter(|_| stall.frame == frame.number) {
                new.name_the_pass(window.passes, usual);
            }
            let replaces = behind.as_ref().is_none_or(|(old, _)| {
                let (took_s, since_s) = (stall.span.duration_s(), stall.span.start_s - old.span.end_s);
                stall.is_same_as(old)
                    || stall.stage == Stage::Absence
                    || took_s > old.span.duration_s()
                    || stall.frame > old.frame && since_s >= 0.0 && took_s > frame.period_s / 2.0
                    || since_s > RECOVERY_S
            });
            if replaces {
                *behind = Some((stall, new));
            }
        }
        let is_anyone_locked = frame.windows.iter().any(|window| window.locked);
        for (place, window) in frame.windows.iter().enumerate() {
            let Some((stall, suspect)) = &self.behind[leader_of(setup, place)] else { continue };
            // Every commit waits for all the culls of this machine.
            let holds_the_commit = stall.stage == Stage::Cull && is_culled_here(setup, stall.place);
            let is_awaited = holds_the_commit || held >> place & 1 != 0 || !is_anyone_locked;
            if window.left_lock || is_awaited && stall.span.end_s > frame.wake_s - RECOVERY_S {
                self.suspects.push(suspect.clone());
            }
        }
    }

    fn gather(&mut self, setup: &Setup, frame: &FrameRecord, blame_context: &BlameContext) {
        let ends_s = (frame.views.iter().map(|view| view.cull.end_s))
            .chain(frame.windows.iter().flat_map(|window| [window.gpu_done_s, window.swap.end_s]))
            .chain(frame.nodes.iter().map(|node| node.apply.end_s))
            .chain([frame.commit.end_s]);
        self.ends_s.drain(..self.ends_s.len().saturating_sub(ends_s.clone().count()));
        self.ends_s.extend(ends_s);
        let slots = OWN_STAGES + 2 * setup.nodes.len() + setup.views.len() + 3 * setup.windows.len();
        self.usual.resize(slots, Default::default());
        self.suspects.clear();
        let mut usual = self.usual.iter_mut();
        let mut consider = |stage, place: Option<&Arc<str>>, span: Span, due_s: Option<f64>, counts: bool| {
            let usual = usual.next().expect("there is one for each stage and place");
            if span.end_s == 0.0 && stage != Stage::Systems {
                return;
            }
            // A thread that starts late with nothing left to wait for was not given a CPU.
            let ready_s = due_s.map(|due_s| {
                self.ends_s.iter().copied().filter(|&end_s| end_s <= span.start_s).fold(due_s, f64::max)
            });
            let late_s = ready_s.map_or(0.0, |ready_s| (span.start_s - ready_s).max(0.0));
            self.suspects.extend(counts.then(|| BlameCandidate::new(stage, place, span, late_s, *usual)));
            usual[0].follow(late_s + span.duration_s());
            usual[1].follow(span.cpu_s);
        };
        consider(Stage::Wake, None, blame_context.between_frames, None, true);
        consider(Stage::Readback, None, blame_context.readback_wait, None, true);
        consider(Stage::Wake, None, span_between(frame.wake_s, frame.woke_s()), None, true);
        consider(Stage::Host, None, frame.host.unwrap_or_default().wait, None, true);
        consider(Stage::Systems, blame_context.system.as_ref(), frame.systems, None, true);
        consider(Stage::Commit, None, frame.commit, None, true);
        let is_awaited =
            |window: usize| frame.windows[window].locked || blame_context.held >> window & 1 != 0;
        for (node, name) in frame.nodes.iter().zip(&setup.nodes) {
            consider(Stage::Network, Some(name), node.network, None, node.locked);
            consider(Stage::Apply, Some(name), node.apply, None, node.locked);
        }
        for (place, (view, name)) in frame.views.iter().zip(setup.view_labels()).enumerate() {
            let mut windows = (0..setup.roles.len()).filter(|&it| setup.roles[it].views.contains(&place));
            let counts = is_culled_here(setup, place) || windows.any(is_awaited);
            consider(Stage::Cull, Some(name), view.cull, Some(frame.cull_due_s), counts);
        }
        // The others waited for a window that left the lock until they gave it up, which is no stage's end.
        let swap_due_s = Some(frame.swap_due_s).filter(|_| frame.windows.iter().all(|it| !it.left_lock));
        for (place, (window, name)) in frame.windows.iter().zip(setup.window_labels()).enumerate() {
            let (gpu, counts) = (span_between(window.dispatch.end_s, window.gpu_done_s), is_awaited(place));
            consider(Stage::Dispatch, Some(name), window.dispatch, Some(frame.dispatch_due_s), counts);
            consider(Stage::Gpu, Some(name), gpu, None, counts);
            consider(Stage::Swap, Some(name), window.swap, swap_due_s, counts);
        }
        self.usual_passes.resize(frame.windows.len(), Default::default());
        for ((window, name), usual) in
            frame.windows.iter().zip(setup.window_labels()).zip(&mut self.usual_passes)
        {
            if window.passes != GpuTimes::default() {
                let own = self.suspects.iter_mut().filter(|it| it.blame.place.as_ref() == Some(name));
                own.for_each(|suspect| suspect.name_the_pass(window.passes, usual));
                GpuPass::ALL
                    .into_iter()
                    .for_each(|pass| _ = usual[pass as usize].follow(window.passes.seconds(pass)));
            }
        }
    }
}

fn is_culled_here(setup: &Setup, view: usize) -> bool {
    setup.on_nodes.get(view).is_none_or(Option::is_none)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ViewRecord, WindowRecord, WindowRole};

    /// A frame whose stages take 1 ms each, back to back, but for what `alter` does to one.
    fn frame(number: u32, alter: &dyn Fn(usize, &mut Span)) -> FrameRecord {
        let wake_s = 1.0 + f64::from(number);
        let mut now_s = wake_s;
        let [systems, commit, left, right, dispatch, swap] = std::array::from_fn(|stage| {
            let mut span = Span { start_s: now_s, end_s: now_s + 0.001, cpu_s: 0.001, ..Span::default() };
            alter(stage, &mut span);
            now_s = span.end_s;
            span
        });
        let views = [left, right].map(|cull| ViewRecord { cull, ..ViewRecord::default() }).to_vec();
        let windows = vec![WindowRecord {
            drawn: true,
            locked: true,
            dispatch,
            gpu_done_s: dispatch.end_s,
            swap,
            ..WindowRecord::default()
        }];
        FrameRecord {
            number: number.into(),
            period_s: 0.016,
            wake_s,
            systems,
            commit,
            views,
            windows,
            ..FrameRecord::default()
        }
    }

    fn verdict(usually: &dyn Fn(usize, &mut Span), this_time: &dyn Fn(usize, &mut Span)) -> String {
        let setup = Setup {
            views: vec!["left".into(), "right".into()],
            windows: vec!["main".into()],
            roles: vec![WindowRole { views: vec![0, 1], ..WindowRole::default() }],
            ..Setup::default()
        };
        let mut judge = BlameAssigner::default();
        let mut blame = |mut frame: FrameRecord, missed| {
            (frame.missed, frame.windows[0].missed) = (missed, missed);
            let system = Some("fly".into());
            judge.judge(
                &setup,
                &mut frame,
                &BlameContext { system, shared_misses: missed, ..Default::default() },
            );
            frame.blame
        };
        (0..200).for_each(|number| assert_eq!(blame(frame(number, usually), 0), None));
        blame(frame(200, this_time), 1).unwrap().to_string()
    }

    /// Adds 30 ms to a stage.
    fn stall(place: usize, how: fn(&mut Span)) -> impl Fn(usize, &mut Span) {
        move |stage, span| {
            if stage == place {
                span.end_s += 0.03;
                how(span);
            }
        }
    }

    #[test]
    fn each_kind_of_overrun_is_told_apart() {
        let calm = |_: usize, _: &mut Span| {};
        assert_eq!(verdict(&calm, &stall(0, |span| span.cpu_s += 0.03)), "Pre-Cull of fly, busy");
        assert_eq!(verdict(&calm, &stall(0, |span| span.start_s += 0.03)), "wake-up, preempted");
        assert_eq!(verdict(&calm, &stall(1, |span| span.major_faults = 2)), "commit, paging");
        assert_eq!(verdict(&calm, &stall(3, |span| span.waits = 1)), "cull of right, blocked");
        assert_eq!(verdict(&calm, &stall(4, |span| span.preemptions = 3)), "draw of main, preempted");
        assert_eq!(verdict(&calm, &stall(4, |span| span.start_s += 0.03)), "draw of main, preempted");
        assert_eq!(verdict(&calm, &calm), "display system, blocked");
    }

    #[test]
    fn a_steady_overload_is_blamed_on_the_heaviest_stage() {
        let heavy = stall(2, |span| span.cpu_s += 0.03);
        assert_eq!(verdict(&heavy, &heavy), "cull of left, busy");
    }
}
