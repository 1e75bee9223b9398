//! Carries Zenoh's bytes through TLS, from and to local sockets that no other user can use.
//!
//! Zenoh's own TLS link reads and writes one rustls connection from two threads without a lock. A write
//! that meets a read fails, so that link drops whenever both ends are busy. It also has a node trust the web's
//! public authorities besides the cluster's own, and so does its QUIC link.

use std::io;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::{Arc, Once};
use std::thread::JoinHandle;
use std::time::Duration;

use eyepoint_frame::rig::Cluster;
use eyepoint_platform::{LocalListener, LocalSockets, LocalStream};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::rustls::pki_types::ServerName;
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::keys::{Keys, node_named_in};
use super::password::{PROTOCOL_WITH_PASSWORD, Password};

const TIME_TO_SHAKE_HANDS: Duration = Duration::from_secs(2);
/// For last words that are still on their way.
const TIME_TO_DRAIN: Duration = Duration::from_millis(50);
/// After an `accept` that failed, as it does while no file handle is free.
const PAUSE: Duration = Duration::from_millis(100);
const MOST_CONNECTIONS: usize = 256;

type Connection = Pin<Box<dyn Future<Output = io::Result<()>> + Send>>;

/// The password that a node's latest master wants, if it wants one.
type Told = Arc<Mutex<Option<Password>>>;

enum End {
    /// Zenoh listens on a socket for each name, and on a last one for the certificates of other names.
    Master {
        nodes: TcpListener,
        tls: TlsAcceptor,
        names: Arc<[String]>,
        sockets: Arc<[PathBuf]>,
        passwords: Arc<[Password]>,
    },
    /// Zenoh connects to the socket, again and again.
    Node { zenoh: LocalListener, tls: TlsConnector, address: String, name: ServerName<'static>, told: Told },
}

/// Dropping it closes every connection.
pub(super) struct Tunnel {
    /// A node has one. The master has one for each node, in the rig's order, and one for nodes of other rigs.
    pub sockets: LocalSockets,
    pub told: Told,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

fn no_thread(cause: io::Error) -> String {
    format!("cannot start the network's thread: {cause}")
}

impl Tunnel {
    /// There are `passwords` for all its sockets, or for none.
    pub fn to_nodes(
        cluster: &Cluster,
        keys: Keys,
        nodes: std::net::TcpListener,
        passwords: &[Password],
    ) -> Result<Self, String> {
        let (tunnel, runtime) = Self::prepare(cluster.nodes.len() + 1)?;
        let nodes = runtime.block_on(async { nodes.set_nonblocking(true).and_then(|()| nodes.try_into()) });
        let mut tls = keys.for_master()?;
        tls.alpn_protocols.extend(passwords.first().map(|_| PROTOCOL_WITH_PASSWORD.into()));
        let end = End::Master {
            nodes: nodes.map_err(|cause| cluster.cannot_listen(cause))?,
            tls: Arc::new(tls).into(),
            names: cluster.nodes.iter().map(|node| node.name.clone()).collect(),
            sockets: tunnel.sockets.paths.clone(),
            passwords: passwords.into(),
        };
        let lack = cluster.admission.proof();
        tunnel.run(runtime, end, format!("a connection is turned away, since it does not have {lack}"))
    }

    pub fn to_master(cluster: &Cluster, keys: Keys) -> Result<Self, String> {
        let ((tunnel, runtime), address) = (Self::prepare(1)?, &cluster.connect);
        let name = ServerName::try_from(cluster.master_host().to_owned());
        let mut tls = keys.for_node()?;
        tls.alpn_protocols.push(PROTOCOL_WITH_PASSWORD.into());
        let end = End::Node {
            zenoh: runtime
                .block_on(async { LocalListener::bind(&tunnel.sockets.paths[0]) })
                .map_err(LocalSockets::reword)?,
            tls: Arc::new(tls).into(),
            told: tunnel.told.clone(),
            address: address.clone(),
            name: name.map_err(|cause| format!("cannot connect to {address}: {cause}"))?,
        };
        let lack = cluster.admission.proof();
        tunnel.run(
            runtime,
            end,
            format!("what listens at {address} is not trusted, since it does not have {lack}"),
        )
    }

    fn prepare(sockets: usize) -> Result<(Self, Runtime), String> {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(no_thread)?;
        Ok((Self { sockets: LocalSockets::reserve(sockets)?, told: Told::default(), running: None }, runtime))
    }

    /// `distrust` is logged for the first peer that fails to prove itself.
    fn run(mut self, runtime: Runtime, end: End, distrust: String) -> Result<Self, String> {
        let (stop, stopped) = oneshot::channel();
        let thread = std::thread::Builder::new().name("tls".into()).spawn(move || {
            runtime.block_on(end.serve(stopped, &distrust));
            // A name may still be being looked up.
            runtime.shutdown_background();
        });
        self.running = Some((stop, thread.map_err(no_thread)?));
        Ok(self)
    }
}

impl Drop for Tunnel {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

impl End {
    async fn serve(self, mut stopped: oneshot::Receiver<()>, distrust: &str) {
        let (mut connections, warning) = (JoinSet::new(), Once::new());
        loop {
            tokio::select! {
                _ = &mut stopped => break,
                accepted = self.accept(), if connections.len() < MOST_CONNECTIONS => match accepted {
                    Ok(connection) => drop(connections.spawn(connection)),
                    Err(_) => sleep(PAUSE).await,
                },
                Some(ended) = connections.join_next() => match ended {
                    Ok(Err(cause)) if cause.kind() == io::ErrorKind::PermissionDenied => {
                        warning.call_once(|| log::warn!("{distrust} ({cause})"));
                    }
                    Ok(Err(cause)) => log::debug!("a TLS connection has ended: {cause}"),
                    _ => {}
                },
            }
        }
        let _ = timeout(TIME_TO_DRAIN, connections.join_all()).await;
    }

    async fn accept(&self) -> io::Result<Connection> {
        Ok(match self {
            Self::Master { nodes, tls, names, sockets, passwords } => {
                let (node, _) = nodes.accept().await?;
                let (tls, names, sockets, passwords) =
                    (tls.clone(), names.clone(), sockets.clone(), passwords.clone());
                Box::pin(async move {
                    node.set_nodelay(true)?;
                    let mut node = timeout(TIME_TO_SHAKE_HANDS, tls.accept(node)).await?.map_err(unproven)?;
                    let name = node.get_ref().1.peer_certificates().and_then(|it| node_named_in(it.first()?));
                    let place = names.iter().position(|it| Some(it) == name.as_ref()).unwrap_or(names.len());
                    if node.get_ref().1.alpn_protocol().is_some() {
                        node.write_all(&passwords[place].0).await?;
                        node.flush().await?;
                    }
                    carry(LocalStream::connect(&sockets[place]).await?, node).await
                })
            }
            Self::Node { zenoh, tls, address, name, told } => {
                let (zenoh, _) = zenoh.accept().await?;
                let (tls, address, name, told) = (tls.clone(), address.clone(), name.clone(), told.clone());
                let connect = async move {
                    let master = TcpStream::connect(address).await?;
                    master.set_nodelay(true)?;
                    let mut master = tls.connect(name, master).await.map_err(unproven)?;
                    let mut password = master.get_ref().1.alpn_protocol().map(|_| Password::default());
                    if let Some(Password(bytes)) = &mut password {
                        master.read_exact(bytes).await.map_err(unproven)?;
                    }
                    *told.lock() = password;
                    io::Result::Ok(master)
                };
                Box::pin(async { carry(zenoh, timeout(TIME_TO_SHAKE_HANDS, connect).await??).await })
            }
        })
    }
}

/// Tells a handshake that TLS has refused from one that was cut short.
fn unproven(cause: io::Error) -> io::Error {
    match cause.kind() {
        io::ErrorKind::InvalidData => io::Error::new(io::ErrorKind::PermissionDenied, cause),
        _ => cause,
    }
}

/// Until either side closes.
async fn carry(mut near: LocalStream, far: impl AsyncRead + AsyncWrite) -> io::Result<()> {
    let ((mut from_near, mut to_near), (mut from_far, mut to_far)) = (near.split(), tokio::io::split(far));
    tokio::select! {
        sent = tokio::io::copy(&mut from_near, &mut to_far) => sent.map(drop),
        received = tokio::io::copy(&mut from_far, &mut to_near) => received.map(drop),
    }
}
