//! Keeps a machine's other users out of the master's Zenoh sessions, on a system where their sockets cannot.
//!
//! Each session then wants a password that lasts for one run. A node is told it through TLS, once it has proved its name.

use std::io::{self, Write};

use eyepoint_platform::create_private_file;
use serde_json::{Value, json};
use tempfile::TempDir;

/// The ALPN name under which a master sends the password ahead of Zenoh's bytes.
pub(super) const PROTOCOL_WITH_PASSWORD: &[u8] = b"eyepoint-password";
const USER: &str = "node";

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Password(pub [u8; 32]);

impl Password {
    pub fn random() -> Result<Self, String> {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes).map_err(|cause| format!("cannot make a password: {cause}"))?;
        Ok(Self(bytes))
    }

    fn text(self) -> String {
        blake3::Hash::from(self.0).to_string()
    }

    /// Zenoh's settings for a session that gives it.
    pub fn to_give(self) -> Value {
        json!({ "user": USER, "password": self.text() })
    }

    /// Zenoh's settings for a session that wants it. That reads it from a file, so the folder must last until it is open.
    pub fn to_want(self) -> Result<(Value, TempDir), String> {
        let write = || -> io::Result<_> {
            let folder = tempfile::tempdir()?;
            let path = folder.path().join("users");
            write!(create_private_file(&path)?, "{USER}:{}", self.text())?;
            Ok((json!({ "dictionary_file": path.to_string_lossy() }), folder))
        };
        write().map_err(|cause| {
            let folder = std::env::temp_dir();
            format!("{}: cannot write there: {cause}; choose another temporary folder", folder.display())
        })
    }
}
