//! Zenoh, in peer mode with no scouting: the master listens, and each node connects to it.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;
use zenoh::Wait;
use zenoh::qos::{CongestionControl, Priority};

use super::keys::Keys;
use super::tunnel::Tunnel;
use super::wire::QUEUE_PLACES;
use crate::rig::Cluster;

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

#[derive(Clone)]
pub(super) struct Net(zenoh::Session, Arc<Mutex<Option<Tunnel>>>);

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

impl Net {
    /// As the master, or as the node of that name. A node goes on trying to connect for as long as it lives.
    pub fn open(cluster: &Cluster, node: Option<&str>) -> Result<Self, String> {
        let keys = cluster.keys.as_ref().map(|folder| Keys::find(folder, node)).transpose()?;
        let tunnel = keys.map(|keys| Tunnel::open(cluster, keys, node.is_none())).transpose()?;
        let endpoint = match (&tunnel, node) {
            (Some(tunnel), _) => format!("unixsock-stream/{}", tunnel.socket.display()),
            (None, None) => format!("tcp/{}", cluster.listen),
            (None, Some(_)) => format!("tcp/{}", cluster.connect),
        };
        let (listen, connect) =
            if node.is_none() { (vec![endpoint], vec![]) } else { (vec![], vec![endpoint]) };
        let queues = ["interactive_high", "interactive_low", "data_high", "data_low"];
        let queues: serde_json::Value = queues.into_iter().map(|name| (name, QUEUE_PLACES)).collect();
        let config = json!({
            "mode": "peer",
            "listen": { "endpoints": listen },
            "connect": { "endpoints": connect, "retry": { "period_init_ms": 50, "period_max_ms": 400 } },
            "open": { "return_conditions": { "connect_scouted": false, "declares": false } },
            "scouting": { "delay": 0, "multicast": { "enabled": false }, "gossip": { "enabled": false } },
            "transport": {
                "unicast": { "open_timeout": 2000, "accept_timeout": 2000, "max_sessions": 256 },
                "link": {
                    "tx": { "lease": LEASE_MS, "queue": { "size": queues } },
                    "rx": { "max_message_size": MOST_MESSAGE_BYTES },
                },
            },
        });
        let session =
            zenoh::Config::from_json5(&config.to_string()).and_then(|config| zenoh::open(config).wait());
        session.map(|session| Self(session, Arc::new(Mutex::new(tunnel)))).map_err(|cause| match node {
            None => cluster.cannot_listen(reword(cause)),
            Some(_) => format!("cannot connect to {}: {}", cluster.connect, reword(cause)),
        })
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
        let _ =
            self.0.put(key, bytes).priority(priority).congestion_control(when_choked).express(true).wait();
    }

    /// `hear` runs on one of Zenoh's threads, and must not wait.
    pub fn listen(&self, key: String, hear: impl Fn(&[u8]) + Send + Sync + 'static) -> Result<(), String> {
        self.0
            .declare_subscriber(key)
            .callback(move |sample| hear(&sample.payload().to_bytes()))
            .background()
            .wait()
            .map_err(reword)
    }

    /// Calls `cut` whenever the last listener to `key` goes. Zenoh may reconnect at once, but what was on its way is lost.
    pub fn watch(&self, key: String, cut: impl Fn() + Send + Sync + 'static) -> Result<Watch, String> {
        let publisher = self.0.declare_publisher(key).wait().map_err(reword)?;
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
        self.0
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
            self.0.get(key).payload(bytes).priority(Priority::DataLow).express(true).timeout(patience);
        let replies = asked.consolidation(zenoh::query::ConsolidationMode::None).wait().ok()?;
        while is_wanted() {
            if let Some(reply) = replies.recv_timeout(Duration::from_millis(50)).ok()? {
                return Some(reply.result().ok()?.payload().to_bytes().into_owned());
            }
        }
        None
    }

    /// Says its last words and closes the link, but does not wait for a peer that has hung.
    pub fn close(&self, last_words: impl FnOnce() + Send + 'static) {
        let (net, (closed, wait)) = (self.clone(), flume::bounded::<()>(0));
        std::thread::spawn(move || {
            last_words();
            drop((net.0.close().wait(), closed));
        });
        let _ = wait.recv_timeout(TIME_TO_CLOSE);
        *self.1.lock() = None;
    }
}
