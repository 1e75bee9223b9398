//! What a URI in a tileset stands for: a file or the bytes of a `data:` URI, gzipped or not.

use std::borrow::Cow;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::{extension_of, gzip, open_plain_file, read_plain_file, without_bom};

const CONTENT_EXTENSIONS: [&str; 6] = ["b3dm", "i3dm", "pnts", "cmpt", "glb", "gltf"];
const CONTENT_MAGICS: [&[u8]; 5] = [b"b3dm", b"i3dm", b"pnts", b"cmpt", b"glTF"];
/// Enough to get past a gzip header and its first block's tables.
const HEAD_BYTES: u64 = 4096;

/// A file of a tileset.
#[derive(Clone)]
pub struct Source {
    /// The file, or the one that has the `data:` URI.
    pub path: PathBuf,
    pub(super) embedded: Option<Arc<[u8]>>,
}

impl std::fmt::Display for Source {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let within = if self.embedded.is_some() { ": a data URI in it" } else { "" };
        write!(formatter, "{}{within}", self.path.display())
    }
}

impl Source {
    /// One that is not embedded in another.
    pub fn file(path: &Path) -> Self {
        Self { path: path.to_owned(), embedded: None }
    }

    /// What a URI in the file at `home` names.
    pub(super) fn named(home: &Path, uri: &str) -> Result<Self, String> {
        if let Ok(data) = data_url::DataUrl::process(uri) {
            let (bytes, _) = data
                .decode_to_vec()
                .map_err(|cause| format!("a data URI in it is damaged: {cause}; export it again"))?;
            return Ok(Self { path: home.to_owned(), embedded: Some(bytes.into()) });
        }
        let path =
            crate::uri::beside(home.parent().unwrap_or(Path::new("")), uri.split('?').next().unwrap_or(uri))?;
        Ok(Self { path, embedded: None })
    }

    /// What its own URIs are relative to.
    pub(super) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// Whether its file is not there.
    pub fn is_missing(&self) -> bool {
        self.embedded.is_none() && !self.path.exists()
    }

    /// As it is stored.
    pub(super) fn read_raw(&self) -> Result<Cow<'_, [u8]>, String> {
        match &self.embedded {
            Some(bytes) => Ok(Cow::Borrowed(bytes)),
            None => read_plain_file(&self.path).map(Cow::Owned),
        }
    }

    pub(super) fn read(&self) -> Result<Cow<'_, [u8]>, String> {
        gzip::expand(self.read_raw()?)
    }

    /// Whether its name says that it is no tileset.
    pub(super) fn is_named_as_content(&self) -> bool {
        self.embedded.is_none() && CONTENT_EXTENSIONS.contains(&extension_of(&self.path).as_str())
    }

    /// Whether it is a tileset or a glTF, by its first bytes. If they say nothing, its name decides.
    pub(super) fn is_json(&self) -> bool {
        let head = self.head();
        without_bom(&head).trim_ascii_start().starts_with(b"{")
            || self.embedded.is_none()
                && extension_of(&self.path) == "json"
                && !CONTENT_MAGICS.iter().any(|it| head.starts_with(it))
    }

    /// As much of its start as can be read. Reading the whole reports any fault.
    fn head(&self) -> Vec<u8> {
        let first = |from: &mut dyn Read| {
            let mut bytes = Vec::new();
            let _ = from.take(HEAD_BYTES).read_to_end(&mut bytes);
            bytes
        };
        let raw = match &self.embedded {
            Some(bytes) => first(&mut &bytes[..]),
            None => open_plain_file(&self.path).map(|mut it| first(&mut it.0)).unwrap_or_default(),
        };
        if gzip::is_gzip(&raw) { first(&mut gzip::decoder(&raw[..])) } else { raw }
    }
}
