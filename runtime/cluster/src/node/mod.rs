//! A node: it finds its master, draws what that orders, and waits for the next when that goes.

mod ack;
mod cache;
pub(crate) mod decoder;
mod session;
mod uplink;

use std::sync::Arc;
use std::time::Duration;

use eyepoint_frame::rig::{Admission, Cluster, Rig};
use eyepoint_frame::toml_file::choose;
use eyepoint_frame::{DrivenLoop, Halt, Options, POLL_INTERVAL, Threads};
use eyepoint_platform::{Interrupt, STATE_FOLDER_VARIABLE};
use eyepoint_profiling::now_s;
use eyepoint_scenegraph::{Error, ErrorKind};

use self::cache::Cache;
use self::session::NodeLoop;
use self::uplink::{SessionRouter, Uplink};
use super::net::{Lane, Net, PORT_VARIABLE};
use super::wire::{Greeting, HELLO_KEY, Identity, Up, Welcome, printable};

const TIME_TO_ANSWER: Duration = Duration::from_secs(1);
const PUZZLED_AFTER_S: f64 = 3.0;

struct Node {
    rig: Rig,
    headless: bool,
    net: Net,
    router: Arc<SessionRouter>,
    cache: Arc<Cache>,
    /// Its windows stay open from one master to the next.
    frame_loop: Option<NodeLoop>,
}

/// Runs the rig's node of that name, as `eyepoint node` does, until a signal comes or a window is closed.
///
/// Its windows open when it has found its master. They are offscreen if it or the master is `headless`.
///
/// # Errors
/// If the rig has no such node, its first master refuses it, or its windows cannot be opened or drawn.
pub fn run_node(mut rig: Rig, name: &str, headless: bool) -> Result<(), Error> {
    let place = rig.cluster.find(name).map_err(|why| ErrorKind::InvalidArgument.error(why))?;
    rig.here = Some(place);
    let mut cluster = rig.cluster.clone();
    if cluster.listen.port() == 0 {
        let port = std::env::var(PORT_VARIABLE).ok().and_then(|it| it.parse().ok());
        cluster.use_port(port.ok_or_else(|| ErrorKind::InvalidArgument.error(format!("the master starts node `{name}` itself; to start it by hand, give it `start = false` in the rig's [node.{name}]")))?);
    }
    let net = Net::connect(&cluster, name).map_err(|why| ErrorKind::Network.error(why))?;
    let router = SessionRouter::open(&net, place).map_err(|why| ErrorKind::Network.error(why))?;
    let mut node = Node {
        cache: Arc::new(Cache::open(&cluster.nodes[place])),
        rig,
        headless,
        net,
        router,
        frame_loop: None,
    };
    let halt = loop {
        if let Err(halt) = node.find_master(&cluster, place).and_then(|uplink| node.serve(&uplink)) {
            break halt;
        }
    };
    let closed = node.frame_loop.map_or(Ok(()), |it| it.driven.close());
    node.net.close();
    if let Halt::Failed(error) = halt { Err(error) } else { closed }
}

impl Node {
    fn find_master(&mut self, cluster: &Cluster, place: usize) -> Result<Arc<Uplink>, Halt> {
        let (address, failed) = (&cluster.connect, |why: String| ErrorKind::Network.error(why));
        log::info!("waiting for the master at {address}");
        let (interrupt, mut puzzled_s) =
            (self.frame_loop.is_none().then(Interrupt::catch), now_s() + PUZZLED_AFTER_S);
        let mut last_refusal = String::new();
        loop {
            if let Some(net) = self.net.renew(cluster).map_err(failed)? {
                (self.router, self.net) = (SessionRouter::open(&net, place).map_err(failed)?, net);
            }
            let identity = Identity::of(self.frame_loop.as_ref().map_or(&self.rig, |it| it.driven.rig()));
            let (hello, asked_s) = (serde_json::to_vec(&identity).expect("all keys are strings"), now_s());
            let answer = self.net.ask(HELLO_KEY, hello, TIME_TO_ANSWER, || true);
            let doubt = match answer.and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
                Some(Greeting::Welcome(welcome)) => {
                    return Ok(self.router.connect(&self.net, welcome, asked_s));
                }
                Some(Greeting::Refused(why)) => {
                    let refusal = format!("the master refuses this node: {}", printable(&why));
                    // One wrong launch must not end every node of a simulator that is in service.
                    if self.frame_loop.is_none() {
                        return Err(ErrorKind::Network.error(refusal).into());
                    } else if std::mem::replace(&mut last_refusal, refusal.clone()) != refusal {
                        log::error!("{refusal}");
                    }
                    None
                }
                Some(Greeting::Taken(machine)) => Some(format!(
                    "another process, on {}, is node `{}` already; stop one of them",
                    printable(&machine),
                    identity.node
                )),
                None => Some(format!(
                    "no master answers at {address}; if one runs there, check the link{}",
                    match self.rig.cluster.admission {
                        Admission::Keys(_) => ", and that both have keys that were made together".into(),
                        Admission::User =>
                            format!(", and that both run as one user, with one {STATE_FOLDER_VARIABLE}"),
                        Admission::Anyone => String::new(),
                    }
                )),
            };
            if let Some(doubt) = doubt.filter(|_| now_s() > puzzled_s) {
                log::warn!("{doubt}");
                puzzled_s = f64::INFINITY;
            }
            match &mut self.frame_loop {
                Some(frame_loop) => frame_loop.driven.idle(POLL_INTERVAL)?,
                None if interrupt.as_ref().is_some_and(Interrupt::came) => return Err(Halt::Asked),
                None => std::thread::sleep(POLL_INTERVAL),
            }
        }
    }

    /// Returns when the session has ended.
    fn serve(&mut self, uplink: &Arc<Uplink>) -> Result<(), Halt> {
        let cache = self.cache.clone();
        let outcome =
            self.frame_loop_for(&uplink.welcome).and_then(|frame_loop| frame_loop.follow(uplink, cache));
        match &outcome {
            Ok(()) => {}
            Err(Halt::Asked) => uplink.send(Lane::Heartbeat, &Up::Leaving("it was asked to end".into())),
            Err(Halt::Failed(error)) => uplink.send(Lane::Heartbeat, &Up::Leaving(error.to_string())),
        }
        uplink.end("this node ends");
        outcome
    }

    /// The windows that are open, unless this master runs in another way than the last.
    fn frame_loop_for(&mut self, welcome: &Welcome) -> Result<&mut NodeLoop, Halt> {
        // One thread could not hold all its windows at the barrier.
        let threads = choose(&welcome.threads, "threads", &Threads::WORDS)
            .ok()
            .map(|it| if it == Threads::Serial { Threads::Paired } else { it });
        let mut options = Options::default();
        (options.headless, options.fixed_step) = (self.headless || welcome.headless, welcome.fixed_step);
        (options.threads, options.escape_quits) = (threads, false);
        if let Some(NodeLoop { driven, .. }) = self.frame_loop.take_if(|it| *it.driven.options() != options) {
            // It may have reloaded them.
            (self.rig.views, self.rig.cluster) = (driven.rig().views.clone(), driven.rig().cluster.clone());
            driven.close()?;
        }
        let start = || DrivenLoop::start(self.rig.clone(), options).map(NodeLoop::new);
        let frame_loop = self.frame_loop.take().map_or_else(start, Ok)?;
        let frame_loop = self.frame_loop.insert(frame_loop);
        frame_loop.driven.catch_signals();
        Ok(frame_loop)
    }
}
