//! Which sender is the host, and where messages to it go.

use std::net::SocketAddr;

use super::Link;

/// Another sender can become the host only after this long a silence.
const LEAST_SILENCE_S: f64 = 1.0;

pub(super) struct Peer {
    listen: SocketAddr,
    reply: Option<SocketAddr>,
    has_one_host: bool,
    silence_s: f64,
    /// The last sender that was heeded, and when.
    host: Option<(SocketAddr, f64)>,
}

impl Peer {
    pub fn new(link: &Link) -> Self {
        let Link { listen, reply, has_one_host, .. } = *link;
        Self {
            listen,
            reply,
            has_one_host,
            silence_s: link.prediction_limit_s.max(LEAST_SILENCE_S),
            host: None,
        }
    }

    /// # Errors
    /// With the reason, if the sender is not the host.
    pub fn check(&self, sender: SocketAddr, arrival_s: f64) -> Result<(), impl std::fmt::Display + use<>> {
        let named = self
            .reply
            .map(|it| it.ip().to_canonical())
            .filter(|it| !it.is_loopback() && !it.is_unspecified());
        let stranger = named.filter(|&it| it != sender.ip().to_canonical());
        let rival = self.host.filter(|it| it.0 != sender && arrival_s - it.1 < self.silence_s);
        if !self.has_one_host || stranger.is_none() && rival.is_none() {
            return Ok(());
        }
        Err(std::fmt::from_fn(move |out| match (stranger, rival) {
            (None, Some((host, _))) => write!(out, "the host is {host}; stop one of the two"),
            _ => write!(
                out,
                "the host is on the machine that `reply` names; correct that, or stop this sender"
            ),
        }))
    }

    pub fn heed(&mut self, sender: SocketAddr, arrival_s: f64) {
        self.host = Some((sender, arrival_s));
    }

    /// A `reply` with no address goes to the host's machine, and to this one until the host is heard.
    pub fn reply(&self) -> Option<SocketAddr> {
        let reply = self.reply?;
        if !reply.ip().is_unspecified() {
            return Some(reply);
        }
        let here = match self.listen {
            SocketAddr::V4(_) => SocketAddr::from((std::net::Ipv4Addr::LOCALHOST, 0)),
            SocketAddr::V6(_) => SocketAddr::from((std::net::Ipv6Addr::LOCALHOST, 0)),
        };
        let mut address = self.host.map_or(here, |it| it.0);
        address.set_port(reply.port());
        let is_here = address.ip().is_loopback() || address.ip() == self.listen.ip();
        (!is_here || address.port() != self.listen.port()).then_some(address)
    }
}
