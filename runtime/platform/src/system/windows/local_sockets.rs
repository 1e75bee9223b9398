//! Sockets for this process alone. Zenoh has no local kind on Windows, so they are loopback ports, and each end looks at who has the other.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use windows_sys::Win32::NetworkManagement::IpHelper::{GetExtendedTcpTable, TCP_TABLE_OWNER_PID_CONNECTIONS};

const IPV4: u32 = 2;
/// The state of an earlier connection between the same ports.
const TIME_WAIT: u32 = 11;

/// Addresses for a [`LocalListener`] each.
pub struct LocalSockets {
    /// Each is an address and a port, as text.
    pub paths: Arc<[PathBuf]>,
}

impl LocalSockets {
    /// Whether another library's listener at one admits only this user.
    pub const GUARD_ANY_LISTENER: bool = false;

    /// Nothing listens at them yet.
    pub fn reserve(count: usize) -> Result<Self, String> {
        let ports = (0..count)
            .map(|_| std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))
            .collect::<io::Result<Vec<_>>>();
        let paths =
            ports.and_then(|all| all.iter().map(|it| Ok(it.local_addr()?.to_string().into())).collect());
        paths.map(|paths| Self { paths }).map_err(Self::reword)
    }

    /// What Zenoh calls one.
    pub fn endpoint(path: &Path) -> String {
        format!("tcp/{}", path.display())
    }

    /// Words a failure to make one, with its remedy.
    pub fn reword(cause: io::Error) -> String {
        format!("cannot open a port on loopback: {cause}; let Eyepoint through the firewall")
    }
}

/// The process that has the end of a loopback connection that is at one port, and leads to another.
fn owner(from: u16, to: u16) -> Option<u32> {
    // A count, and then rows of a state, two addresses each with its port, and a process.
    let mut table = vec![0_u32; 1 << 20];
    // SAFETY: the size is the buffer's.
    let status = unsafe {
        GetExtendedTcpTable(
            table.as_mut_ptr().cast(),
            &mut (size_of_val(&table[..]) as u32),
            0,
            IPV4,
            TCP_TABLE_OWNER_PID_CONNECTIONS,
            0,
        )
    };
    let wanted = [u32::from_ne_bytes(Ipv4Addr::LOCALHOST.octets()), from.to_be().into(), to.to_be().into()];
    let mut rows = table[1..].as_chunks::<6>().0.iter().take(if status == 0 { table[0] as usize } else { 0 });
    rows.find(|it| it[0] != TIME_WAIT && [it[1], it[2] & 0xffff, it[4] & 0xffff] == wanted).map(|it| it[5])
}

/// It admits only this process.
pub struct LocalListener(TcpListener);

impl LocalListener {
    /// Call it within a tokio runtime.
    pub fn bind(path: &Path) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind(&*path.to_string_lossy())?;
        listener.set_nonblocking(true).and_then(|()| listener.try_into()).map(Self)
    }

    /// Waits for the next connection.
    pub async fn accept(&self) -> io::Result<(LocalStream, SocketAddr)> {
        let (stream, peer) = self.0.accept().await?;
        if peer.ip() != Ipv4Addr::LOCALHOST
            || owner(peer.port(), self.0.local_addr()?.port()) != Some(std::process::id())
        {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        stream.set_nodelay(true).map(|()| (LocalStream(stream), peer))
    }
}

/// One end of a connection.
pub struct LocalStream(TcpStream);

impl LocalStream {
    /// To a listener of this process. Another's may have taken the port, since Zenoh lets its ports be shared.
    pub async fn connect(path: &Path) -> io::Result<Self> {
        let stream = TcpStream::connect(&*path.to_string_lossy()).await?;
        // Wine gives 0 for an end that has not yet been read from.
        match owner(stream.peer_addr()?.port(), stream.local_addr()?.port()) {
            Some(id) if id == std::process::id() || id == 0 => {
                stream.set_nodelay(true).map(|()| Self(stream))
            }
            _ => Err(io::Error::other("another process listens at the port")),
        }
    }

    /// Its two directions.
    pub fn split(&mut self) -> (ReadHalf<'_>, WriteHalf<'_>) {
        self.0.split()
    }
}
