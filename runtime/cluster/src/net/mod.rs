//! Zenoh, in peer mode with no scouting: the master listens, and each node connects to it.
//!
//! Every peer of a Zenoh session can hear and send all its keys. So under TLS the master has a session for each node,
//! and the tunnel takes a connection to the one that its certificate names.

use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use eyepoint_frame::rig::{Admission, Cluster};
use eyepoint_platform::LocalSockets;
use parking_lot::Mutex;
use rcgen::KeyPair;
use serde_json::{Value, json};
use zenoh::Wait;
use zenoh::qos::{CongestionControl, Priority};

use super::keys::Keys;
use super::password::Password;
use super::secret;
use super::tunnel::Tunnel;
use super::wire::{HELLO_KEY, QUEUE_PLACES};

/// Tells a local node a port that the rig left open.
pub(super) const PORT_VARIABLE: &str = "EYEPOINT_MASTER_PORT";
/// Gives a local node a secret that lasts for one run. Other users can read a process's arguments, but not this.
const SECRET_VARIABLE: &str = "EYEPOINT_MASTER_SECRET";
/// Longer than a session may be silent, so that a session never outlives its connection unawares.
const LEASE_MS: u32 = 4000;
/// Zenoh drops a longer one.
const MOST_MESSAGE_BYTES: usize = 4 << 20;
const TIME_TO_CLOSE: Duration = Duration::from_millis(100);

/// Messages keep their order within a lane, and an earlier lane overtakes a later one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lane {
    /// Dropped if the link is choked, so sending never waits.
    Heartbeat,
    Barrier,
    Frames,
    Pictures,
}

/// One end of the link between the master and a node.
#[derive(Clone)]
pub(super) struct Net {
    session: zenoh::Session,
    tunnel: Arc<Mutex<Option<Tunnel>>>,
    /// What a node's session gives its master.
    password: Option<Password>,
}

/// The master's port, and its end of every link.
pub(super) struct Listener {
    /// Each with the names that its peers may go by.
    links: Vec<(Net, Vec<String>)>,
    tunnel: Arc<Mutex<Option<Tunnel>>>,
    /// What a local node needs in its environment.
    pub variables: Vec<(&'static str, String)>,
}

/// Dropping it ends the watch.
pub(super) struct Watch {
    _publisher: zenoh::pubsub::Publisher<'static>,
}

pub(super) struct Question(zenoh::query::Query);

impl Question {
    pub fn bytes(&self) -> Vec<u8> {
        self.0.payload().map(|it| it.to_bytes().into_owned()).unwrap_or_default()
    }

    pub fn answer(self, bytes: Vec<u8>) {
        // If it is lost, the node asks again.
        let _ = self.0.reply(self.0.key_expr(), bytes).wait();
    }
}

/// Zenoh ends each of its messages with a place in its source.
fn reword(error: zenoh::Error) -> String {
    let text = error.to_string();
    text.split(" at /").next().unwrap_or_default().to_owned()
}

fn open_session(
    listen: &[String],
    connect: &[String],
    password: Option<Value>,
) -> Result<zenoh::Session, String> {
    let queues = ["interactive_high", "interactive_low", "data_high", "data_low"];
    let queues: Value = queues.into_iter().map(|name| (name, QUEUE_PLACES)).collect();
    let config = json!({
        "mode": "peer",
        "listen": { "endpoints": listen },
        "connect": { "endpoints": connect, "retry": { "period_init_ms": 50, "period_max_ms": 400 } },
        "open": { "return_conditions": { "connect_scouted": false, "declares": false } },
        "scouting": { "delay": 0, "multicast": { "enabled": false }, "gossip": { "enabled": false } },
        "transport": {
            "auth": { "usrpwd": password.unwrap_or(json!({})) },
            "unicast": { "open_timeout": 2000, "accept_timeout": 2000, "max_sessions": 256 },
            "link": {
                "tx": { "lease": LEASE_MS, "queue": { "size": queues } },
                "rx": { "max_message_size": MOST_MESSAGE_BYTES },
            },
        },
    });
    zenoh::Config::from_json5(&config.to_string())
        .and_then(|config| zenoh::open(config).wait())
        .map_err(reword)
}

/// Says the last words and closes the links, but does not wait for a peer that has hung.
fn close(links: Vec<Net>, tunnel: &Mutex<Option<Tunnel>>, last_words: impl FnOnce() + Send + 'static) {
    let (closed, wait) = flume::bounded::<()>(0);
    std::thread::spawn(move || {
        last_words();
        links.iter().for_each(|link| drop(link.session.close().wait()));
        drop(closed);
    });
    let _ = wait.recv_timeout(TIME_TO_CLOSE);
    *tunnel.lock() = None;
}

impl Listener {
    /// If the rig leaves the port open, `cluster` is given the one that was taken.
    pub fn open(cluster: &mut Cluster) -> Result<Self, String> {
        Self::open_with(cluster, !LocalSockets::GUARD_ANY_LISTENER)
    }

    fn open_with(cluster: &mut Cluster, wants_passwords: bool) -> Result<Self, String> {
        let port = TcpListener::bind(cluster.listen).map_err(|cause| cluster.cannot_listen(cause))?;
        let are_all_local = cluster.listen.port() == 0;
        if are_all_local {
            cluster.use_port(port.local_addr().map_err(|cause| cluster.cannot_listen(cause))?.port());
        }
        let mut variables = vec![(PORT_VARIABLE, cluster.listen.port().to_string())];
        let keys = match &cluster.admission {
            Admission::Keys(folder) => Some(Keys::find(folder, None)?),
            Admission::User if are_all_local => {
                let secret = KeyPair::generate().map_err(|cause| format!("cannot make a secret: {cause}"))?;
                variables.push((SECRET_VARIABLE, secret.serialize_pem()));
                Some(Keys::from_secret(secret, cluster, None)?)
            }
            Admission::User => Some(Keys::from_secret(secret::of_user()?, cluster, None)?),
            Admission::Anyone => None,
        };
        let passwords = (0..=cluster.nodes.len()).filter(|_| wants_passwords && keys.is_some());
        let passwords = passwords.map(|_| Password::random()).collect::<Result<Vec<_>, _>>()?;
        // With no tunnel, this frees the port for Zenoh.
        let tunnel = keys.map(|keys| Tunnel::to_nodes(cluster, keys, port, &passwords)).transpose()?;
        let mut names = cluster.nodes.iter().map(|node| node.name.clone());
        let ends: Vec<_> = match &tunnel {
            Some(tunnel) => tunnel
                .sockets
                .paths
                .iter()
                .map(|it| (LocalSockets::endpoint(it), Vec::from_iter(names.next())))
                .collect(),
            None => vec![(format!("tcp/{}", cluster.listen), names.collect())],
        };
        let tunnel = Arc::new(Mutex::new(tunnel));
        let links = ends.into_iter().enumerate().map(|(place, (endpoint, names))| {
            let (wanted, _folder) = passwords.get(place).map(|it| it.to_want()).transpose()?.unzip();
            let session =
                open_session(&[endpoint], &[], wanted).map_err(|cause| cluster.cannot_listen(cause))?;
            Ok((Net { session, tunnel: tunnel.clone(), password: None }, names))
        });
        Ok(Self { links: links.collect::<Result<_, String>>()?, tunnel, variables })
    }

    /// The link to one of the rig's nodes.
    pub fn link(&self, node: &str) -> &Net {
        let link = self.links.iter().find(|(_, names)| names.iter().any(|name| name == node));
        &link.expect("each of the rig's nodes has a link").0
    }

    /// `hear` gets each greeting, with the names that its sender may go by.
    pub fn greet(
        &self,
        hear: impl Fn(Question, &[String]) + Clone + Send + Sync + 'static,
    ) -> Result<(), String> {
        self.links.iter().try_for_each(|(link, names)| {
            let (hear, names) = (hear.clone(), names.clone());
            link.serve(HELLO_KEY.into(), move |question| hear(question, &names))
        })
    }

    pub fn close(&self, last_words: impl FnOnce() + Send + 'static) {
        close(self.links.iter().map(|(link, _)| link.clone()).collect(), &self.tunnel, last_words);
    }
}

impl Net {
    /// As the node of that name, which goes on trying for as long as it lives.
    pub fn connect(cluster: &Cluster, node: &str) -> Result<Self, String> {
        let keys = match &cluster.admission {
            Admission::Keys(folder) => Some(Keys::find(folder, Some(node))?),
            Admission::User => {
                let secret = match std::env::var(SECRET_VARIABLE) {
                    Ok(given) => {
                        KeyPair::from_pem(&given).map_err(|cause| format!("{SECRET_VARIABLE}: {cause}"))
                    }
                    Err(_) => secret::of_user(),
                };
                Some(Keys::from_secret(secret?, cluster, Some(node))?)
            }
            Admission::Anyone => None,
        };
        let tunnel = keys.map(|keys| Tunnel::to_master(cluster, keys)).transpose()?;
        Self::through(Arc::new(Mutex::new(tunnel)), cluster, None)
    }

    fn through(
        tunnel: Arc<Mutex<Option<Tunnel>>>,
        cluster: &Cluster,
        password: Option<Password>,
    ) -> Result<Self, String> {
        let socket = tunnel.lock().as_ref().map(|it| LocalSockets::endpoint(&it.sockets.paths[0]));
        let master = socket.unwrap_or_else(|| format!("tcp/{}", cluster.connect));
        let session = open_session(&[], &[master], password.map(Password::to_give));
        let session = session.map_err(|cause| format!("cannot connect to {}: {cause}", cluster.connect))?;
        Ok(Self { session, tunnel, password })
    }

    /// If a node's master wants another password than this end gives, this end is closed, and a new one returned.
    pub fn renew(&self, cluster: &Cluster) -> Result<Option<Self>, String> {
        let told = self.tunnel.lock().as_ref().and_then(|it| *it.told.lock());
        if told == self.password {
            return Ok(None);
        }
        close(vec![self.clone()], &Mutex::default(), || ());
        Self::through(self.tunnel.clone(), cluster, told).map(Some)
    }

    /// Unless it is a heartbeat, this waits while the link is choked, up to some seconds.
    pub fn send(&self, key: &str, lane: Lane, bytes: Vec<u8>) {
        let priority = match lane {
            Lane::Heartbeat => Priority::RealTime,
            Lane::Barrier => Priority::InteractiveHigh,
            Lane::Frames => Priority::InteractiveLow,
            Lane::Pictures => Priority::DataHigh,
        };
        let when_choked =
            if lane == Lane::Heartbeat { CongestionControl::Drop } else { CongestionControl::Block };
        // The silence of a link that has failed is noticed at both ends.
        let _ = self
            .session
            .put(key, bytes)
            .priority(priority)
            .congestion_control(when_choked)
            .express(true)
            .wait();
    }

    /// `hear` runs on one of Zenoh's threads, and must not wait.
    pub fn listen(&self, key: String, hear: impl Fn(&[u8]) + Send + Sync + 'static) -> Result<(), String> {
        self.session
            .declare_subscriber(key)
            .callback(move |sample| hear(&sample.payload().to_bytes()))
            .background()
            .wait()
            .map_err(reword)
    }

    /// Calls `cut` whenever the last listener to `key` goes. Zenoh may reconnect at once, but what was on its way is lost.
    pub fn watch(&self, key: String, cut: impl Fn() + Send + Sync + 'static) -> Result<Watch, String> {
        let publisher = self.session.declare_publisher(key).wait().map_err(reword)?;
        let hear = move |status: zenoh::matching::MatchingStatus| {
            if !status.matching() {
                cut()
            }
        };
        publisher.matching_listener().callback(hear).background().wait().map_err(reword)?;
        Ok(Watch { _publisher: publisher })
    }

    /// As `listen`, for questions.
    pub fn serve(&self, key: String, hear: impl Fn(Question) + Send + Sync + 'static) -> Result<(), String> {
        self.session
            .declare_queryable(key)
            .callback(move |query| hear(Question(query)))
            .background()
            .wait()
            .map_err(reword)
    }

    /// Waits for an answer, behind every lane, for as long as it `is_wanted`.
    pub fn ask(
        &self,
        key: &str,
        bytes: Vec<u8>,
        patience: Duration,
        is_wanted: impl Fn() -> bool,
    ) -> Option<Vec<u8>> {
        let asked =
            self.session.get(key).payload(bytes).priority(Priority::DataLow).express(true).timeout(patience);
        let replies = asked.consolidation(zenoh::query::ConsolidationMode::None).wait().ok()?;
        while is_wanted() {
            if let Some(reply) = replies.recv_timeout(Duration::from_millis(50)).ok()? {
                return Some(reply.result().ok()?.payload().to_bytes().into_owned());
            }
        }
        None
    }

    pub fn close(&self) {
        close(vec![self.clone()], &self.tunnel, || ());
    }
}

#[cfg(test)]
mod tests;
