//! Deliberate stalls and panics, from `EYEPOINT_INJECT`, for rehearsing faults.

use std::ops::RangeInclusive;
use std::time::Duration;

use eyepoint_profiling::now_s;
use eyepoint_scenegraph::{Error, ErrorKind, suggest};

use crate::rig::Rig;
use crate::toml_file::choose;

const VARIABLE: &str = "EYEPOINT_INJECT";
const FORM: &str = "write STAGE[:NAME]=ACTION[@FRAME[..FRAME]], as in draw:left=25ms, cull=0..30ms, pre-cull=busy30ms@100 or upload=panic";

/// Where a fault can be injected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Before the app's systems.
    PreCull,
    /// In a view's cull.
    Cull,
    /// In a window's draw.
    Draw,
    /// In a window's swap.
    Swap,
    /// In the upload actor.
    Upload,
    /// A node's reading of an asset, from its cache or its master.
    Fetch,
}

#[derive(Clone, Debug)]
enum Action {
    Panic,
    Delay { ms: RangeInclusive<u64>, busy: bool },
}

#[derive(Clone, Debug)]
struct Fault {
    stage: Stage,
    /// A view for cull, a window for draw and swap, and a node for fetch.
    name: Option<String>,
    frames: RangeInclusive<u64>,
    action: Action,
}

/// The faults that `EYEPOINT_INJECT` asks for.
#[derive(Clone, Debug, Default)]
pub struct Faults {
    strikes: Vec<Fault>,
    /// From `discard=N`: the place among each plan's stores of one to discard instead.
    pub wrong_discard: Option<usize>,
}

impl Faults {
    pub(crate) fn from_environment(rig: &Rig) -> Result<Self, Error> {
        let text = std::env::var(VARIABLE).unwrap_or_default();
        let parse = |item: &str| {
            parse(item.trim(), rig)
                .map_err(|why| ErrorKind::InvalidArgument.error(format!("{VARIABLE}: `{item}`: {why}")))
        };
        let items = text.split(',').filter(|item| !item.trim().is_empty());
        let discard = |item: &str| item.trim().strip_prefix("discard=")?.parse().ok();
        let strikes =
            items.clone().filter(|item| discard(item).is_none()).map(parse).collect::<Result<Vec<_>, _>>()?;
        if items.clone().next().is_some() {
            log::warn!("{VARIABLE} is set, so this run has deliberate faults: {text}");
        }
        Ok(Self { strikes, wrong_discard: items.filter_map(discard).next_back() })
    }

    /// Makes any fault happen that is due at this stage of the named view, window or node.
    pub fn strike(&self, stage: Stage, name: &str, frame: u64) {
        let applies = |fault: &&Fault| {
            fault.stage == stage
                && fault.frames.contains(&frame)
                && fault.name.as_ref().is_none_or(|only| only == name)
        };
        for fault in self.strikes.iter().filter(applies) {
            let Action::Delay { ms, busy } = &fault.action else { panic!("injected by {VARIABLE}") };
            let delay = Duration::from_millis(fastrand::Rng::with_seed(frame).u64(ms.clone()));
            let end_s = now_s() + delay.as_secs_f64();
            if *busy {
                while now_s() < end_s {}
            } else {
                std::thread::sleep(delay);
            }
        }
    }
}

fn range(text: &str) -> Result<RangeInclusive<u64>, &'static str> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    let range = first.parse().map_err(|_| FORM)?..=last.parse().map_err(|_| FORM)?;
    if range.is_empty() { Err(FORM) } else { Ok(range) }
}

fn parse(item: &str, rig: &Rig) -> Result<Fault, String> {
    use Stage::*;
    let (place, rest) = item.rsplit_once('=').ok_or(FORM)?;
    let (stage, name) = place.split_once(':').map_or((place, None), |(stage, name)| (stage, Some(name)));
    let stage = choose(
        stage,
        "STAGE",
        &[
            ("pre-cull", PreCull),
            ("cull", Cull),
            ("draw", Draw),
            ("swap", Swap),
            ("upload", Upload),
            ("fetch", Fetch),
        ],
    )?;
    let known: Vec<&str> = match stage {
        Cull => rig.views.iter().map(|view| view.name.as_str()).collect(),
        Draw | Swap => rig.windows.iter().map(|window| window.name.as_str()).collect(),
        Fetch => rig.cluster.nodes.iter().map(|node| node.name.as_str()).collect(),
        PreCull | Upload if name.is_some() => return Err("that stage takes no NAME".into()),
        PreCull | Upload => Vec::new(),
    };
    if let Some(name) = name.filter(|name| !known.contains(name)) {
        return Err(format!("the rig has no `{name}`; {}", suggest(name, known.into_iter())));
    }
    let (action, frames) = match rest.split_once('@') {
        Some((action, frames)) => (action, range(frames)?),
        None => (rest, 0..=u64::MAX),
    };
    let action = match action.strip_suffix("ms") {
        Some(delay) => {
            Action::Delay { ms: range(delay.trim_start_matches("busy"))?, busy: delay.starts_with("busy") }
        }
        None if action == "panic" => Action::Panic,
        None => return Err(FORM.into()),
    };
    Ok(Fault { stage, name: name.map(str::to_owned), frames, action })
}

/// Whether an item of the variable is valid.
#[cfg(fuzzing)]
pub fn is_a_fault(item: &str, rig: &Rig) -> bool {
    parse(item, rig).is_ok()
}
