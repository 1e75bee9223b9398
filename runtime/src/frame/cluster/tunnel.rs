//! Carries Zenoh's bytes through TLS, from and to a socket that only this user can open.
//!
//! Zenoh's own TLS link reads and writes one rustls connection from two threads without a lock. A write
//! that meets a read fails, so that link drops whenever both ends are busy.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::pin::Pin;
use std::thread::JoinHandle;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::rustls::pki_types::ServerName;
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::keys::Keys;
use crate::rig::Cluster;

const TIME_TO_SHAKE_HANDS: Duration = Duration::from_secs(2);
/// For last words that are still on their way.
const TIME_TO_DRAIN: Duration = Duration::from_millis(50);
/// After an `accept` that failed, as it does while no file handle is free.
const PAUSE: Duration = Duration::from_millis(100);
const MOST_CONNECTIONS: usize = 256;

type Connection = Pin<Box<dyn Future<Output = io::Result<()>> + Send>>;

enum End {
    /// Zenoh listens on the socket.
    Master { nodes: TcpListener, tls: TlsAcceptor, socket: PathBuf },
    /// Zenoh connects to the socket, again and again.
    Node { zenoh: UnixListener, tls: TlsConnector, address: String, name: ServerName<'static> },
}

/// Dropping it closes every connection.
pub(super) struct Tunnel {
    pub socket: PathBuf,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
    _folder: tempfile::TempDir,
}

impl Tunnel {
    pub fn open(cluster: &Cluster, keys: Keys, is_master: bool) -> Result<Self, String> {
        let cannot_start = |cause: io::Error| {
            let parent = std::env::temp_dir();
            format!("{}: cannot make a socket there: {cause}; set TMPDIR to another folder", parent.display())
        };
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("eyepoint-").permissions(private).tempdir();
        let folder = folder.map_err(cannot_start)?;
        let socket = folder.path().join("link");
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|cause| format!("cannot start the network's thread: {cause}"))?;
        let end = if is_master {
            let nodes = runtime.block_on(TcpListener::bind(cluster.listen));
            let nodes = nodes.map_err(|cause| cluster.cannot_listen(cause))?;
            End::Master { nodes, tls: keys.for_master()?.into(), socket: socket.clone() }
        } else {
            let zenoh = runtime.block_on(async { UnixListener::bind(&socket) }).map_err(cannot_start)?;
            let name = ServerName::try_from(cluster.master_host().to_owned());
            let name = name.map_err(|cause| format!("cannot connect to {}: {cause}", cluster.connect))?;
            End::Node { zenoh, tls: keys.for_node()?.into(), address: cluster.connect.clone(), name }
        };
        let (stop, stopped) = oneshot::channel();
        let thread = std::thread::Builder::new().name("tls".into()).spawn(move || {
            runtime.block_on(end.serve(stopped));
            // A name may still be being looked up.
            runtime.shutdown_background();
        });
        let thread = thread.map_err(|cause| format!("cannot start the network's thread: {cause}"))?;
        Ok(Self { socket, running: Some((stop, thread)), _folder: folder })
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
    async fn serve(self, mut stopped: oneshot::Receiver<()>) {
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                _ = &mut stopped => break,
                accepted = self.accept(), if connections.len() < MOST_CONNECTIONS => match accepted {
                    Ok(connection) => drop(connections.spawn(connection)),
                    Err(_) => sleep(PAUSE).await,
                },
                Some(ended) = connections.join_next() => if let Ok(Err(cause)) = ended {
                    log::debug!("a TLS connection has ended: {cause}");
                },
            }
        }
        let _ = timeout(TIME_TO_DRAIN, connections.join_all()).await;
    }

    async fn accept(&self) -> io::Result<Connection> {
        Ok(match self {
            Self::Master { nodes, tls, socket } => {
                let ((node, _), tls, socket) = (nodes.accept().await?, tls.clone(), socket.clone());
                Box::pin(async move {
                    node.set_nodelay(true)?;
                    let node = timeout(TIME_TO_SHAKE_HANDS, tls.accept(node)).await??;
                    carry(UnixStream::connect(socket).await?, node).await
                })
            }
            Self::Node { zenoh, tls, address, name } => {
                let (zenoh, _) = zenoh.accept().await?;
                let (tls, address, name) = (tls.clone(), address.clone(), name.clone());
                let connect = async move {
                    let master = TcpStream::connect(address).await?;
                    master.set_nodelay(true)?;
                    tls.connect(name, master).await
                };
                Box::pin(async { carry(zenoh, timeout(TIME_TO_SHAKE_HANDS, connect).await??).await })
            }
        })
    }
}

/// Until either side closes.
async fn carry(mut near: UnixStream, far: impl AsyncRead + AsyncWrite) -> io::Result<()> {
    let ((mut from_near, mut to_near), (mut from_far, mut to_far)) = (near.split(), tokio::io::split(far));
    tokio::select! {
        sent = tokio::io::copy(&mut from_near, &mut to_far) => sent.map(drop),
        received = tokio::io::copy(&mut from_far, &mut to_near) => received.map(drop),
    }
}
