//! The container: the JSON, the buffers, the files beside it, and the limits on them all.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use glam::DVec3;
use gltf::json::{Index, Root, buffer};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::extensions::MESHOPT;
use super::{Fault, each, extensions, pick, respelling};
use crate::warnings::Warnings;
use crate::{open_plain_file, read_plain_file, without_bom};

/// Bytes read plus bytes decoded. Counting both stops a small file from expanding without bound.
pub(crate) const MOST_BYTES: u64 = if cfg!(fuzzing) { 16 << 20 } else { 4 << 30 };
const MOST_JSON_BYTES: usize = 512 << 20;

/// JSON takes about this many times its size as a tree of values.
const TREE_BYTES_PER_BYTE: u64 = 16;

/// Read first, since a file that needs an extension may lack parts that plain glTF requires.
#[derive(serde::Deserialize)]
#[serde(rename_all = "camelCase")]
struct Preamble {
    asset: Version,
    #[serde(default)]
    extensions_required: Vec<String>,
    #[serde(default)]
    nodes: Vec<ExactPlace>,
    #[serde(default)]
    meshes: Vec<MeshTargets>,
}

#[derive(serde::Deserialize)]
struct Version {
    version: String,
}

/// The `gltf` crate drops the attributes of morph targets that it does not know.
#[derive(serde::Deserialize)]
struct MeshTargets {
    #[serde(default)]
    primitives: Vec<PrimitiveTargets>,
}

#[derive(serde::Deserialize)]
struct PrimitiveTargets {
    targets: Option<Vec<BTreeMap<String, IgnoredAny>>>,
}

/// The `gltf` crate reads f32, which is half a metre off on the Earth's surface.
#[derive(serde::Deserialize)]
struct ExactPlace {
    translation: Option<[f64; 3]>,
    matrix: Option<[f64; 16]>,
}

pub(super) struct Document {
    pub root: Root,
    /// Each node's position.
    pub places: Vec<DVec3>,
    pub warnings: Warnings,
    buffers: Vec<Vec<u8>>,
    folder: PathBuf,
    bytes_left: Cell<u64>,
}

impl Document {
    /// From a whole glTF or GLB file, whose URIs start at `folder`.
    pub fn open(bytes: impl AsRef<[u8]>, folder: &Path) -> Result<Self, Fault> {
        let (file, bytes_left) =
            (bytes.as_ref(), MOST_BYTES.saturating_sub(bytes.as_ref().len() as u64).into());
        let ((json, binary), warnings) = (split(file)?, Warnings::default());
        let (root, places) = parse(json, &warnings)?;
        let mut binary = binary.map(<[u8]>::to_vec);
        let mut document =
            Self { root, places, warnings, buffers: Vec::new(), folder: folder.to_owned(), bytes_left };
        drop(bytes);
        let has_meshopt = document.root.extensions_used.iter().any(|name| MESHOPT.contains(&name.as_str()));
        document.buffers = each(&document.root.buffers, "buffer", |buffer| {
            let extensions = buffer.extensions.as_ref().map(|all| &all.others);
            let is_fallback = MESHOPT.iter().any(|name| {
                extensions.and_then(|all| all.get(*name)).is_some_and(|it| it["fallback"] == true)
            });
            // A buffer that only stands for what meshopt unpacks need not be marked so.
            if is_fallback || has_meshopt && buffer.uri.is_none() && binary.is_none() {
                return Ok(Vec::new());
            }
            let data = match &buffer.uri {
                Some(uri) => document.read_uri(uri)?,
                None => binary.take().ok_or("it has no `uri`, and there is no GLB binary chunk for it")?,
            };
            match buffer.byte_length.0 {
                wanted if wanted <= data.len() as u64 => Ok(data),
                wanted => {
                    Err(format!("it is cut off: {} of {wanted} bytes; copy or export it again", data.len()))
                }
            }
        })?;
        Ok(document)
    }

    /// Accounts for memory before it is taken.
    pub fn spend(&self, count: u64, bytes_each: usize) -> Result<(), Fault> {
        self.left_after(count, bytes_each).map(|left| self.bytes_left.set(left))
    }

    /// What would be left after spending so much.
    pub fn left_after(&self, count: u64, bytes_each: usize) -> Result<u64, Fault> {
        let left = self.bytes_left.get().checked_sub(count.saturating_mul(bytes_each as u64));
        let too_big =
            || format!("the model needs over {} GiB to read, which is the limit; split it", MOST_BYTES >> 30);
        left.ok_or_else(too_big)
    }

    fn read_file(&self, path: &Path) -> Result<Vec<u8>, Fault> {
        let stored_bytes = open_plain_file(path)?.1;
        self.spend(stored_bytes, 1)?;
        // Tools that gzip a tileset gzip its models' buffers and images too.
        let bytes = crate::gzip::expand_buffer(read_plain_file(path)?, 0)?;
        self.spend((bytes.len() as u64).saturating_sub(stored_bytes), 1).map(|()| bytes)
    }

    pub fn read_uri(&self, uri: &str) -> Result<Vec<u8>, Fault> {
        if let Ok(data) = data_url::DataUrl::process(uri) {
            let (bytes, _) =
                data.decode_to_vec().map_err(|cause| format!("its data URI is damaged: {cause}"))?;
            return Ok(bytes);
        }
        let path = crate::uri::beside(&self.folder, uri).and_then(crate::uri::in_any_case)?;
        self.read_file(&path)
            .map_err(|cause| format!("{}: {cause}; put it there, or correct its `uri`", path.display()))
    }

    pub fn buffer(&self, index: usize) -> Result<&[u8], Fault> {
        pick(&self.buffers, index, "buffer").map(Vec::as_slice)
    }

    /// Gives a buffer view these bytes in place of its own.
    pub fn replace_view(&mut self, index: usize, bytes: Vec<u8>) {
        let view = &mut self.root.buffer_views[index];
        (view.buffer, view.byte_offset, view.byte_length) =
            (Index::new(self.buffers.len() as u32), None, bytes.len().into());
        self.buffers.push(bytes);
    }

    pub fn add_view(&mut self, bytes: Vec<u8>) -> Index<buffer::View> {
        let blank = serde_json::from_str(r#"{"buffer": 0, "byteLength": 0}"#).expect("it is a sound view");
        let index = self.root.push::<buffer::View>(blank);
        self.replace_view(index.value(), bytes);
        index
    }

    /// A buffer view's bytes and stride.
    pub fn view(&self, index: Index<buffer::View>) -> Result<(&[u8], Option<usize>), Fault> {
        let view = pick(&self.root.buffer_views, index.value(), "buffer view")?;
        let buffer = self.buffer(view.buffer.value())?;
        let start = view.byte_offset.map_or(0, |offset| offset.0 as usize);
        let bytes = buffer.get(start..).and_then(|rest| rest.get(..view.byte_length.0 as usize));
        let bytes = bytes
            .ok_or_else(|| format!("buffer view {index} runs past the end of buffer {}", view.buffer))?;
        Ok((bytes, view.byte_stride.map(|stride| stride.0)))
    }
}

/// The JSON of a glTF or GLB file, and a GLB's binary chunk. Chunks of other types are skipped.
fn split(bytes: &[u8]) -> Result<(&[u8], Option<&[u8]>), Fault> {
    const HEADER_BYTES: usize = 12;
    fn word(bytes: &[u8], at: usize) -> Option<usize> {
        bytes.get(at..).and_then(<[u8]>::first_chunk).map(|word| u32::from_le_bytes(*word) as usize)
    }
    fn chunk<'a>(rest: &mut &'a [u8], kind: &[u8]) -> Option<&'a [u8]> {
        let whole = rest.split_off(..8 + word(rest, 0)?)?;
        (whole[4..8] == *kind).then(|| &whole[8..])
    }
    if !bytes.starts_with(b"glTF") {
        return Ok((bytes, None));
    }
    let length = word(bytes, 8);
    match length {
        Some(length) if length < HEADER_BYTES => Err("its GLB header is damaged; export it again".into()),
        Some(_) if let Some(version) = word(bytes, 4).filter(|&it| it != 2) => {
            Err(format!("it is a GLB of version {version}; export it as glTF 2.0"))
        }
        Some(length) if length <= bytes.len() => {
            let mut rest = &bytes[HEADER_BYTES..length];
            let json = chunk(&mut rest, b"JSON").ok_or("its JSON chunk is damaged; export it again")?;
            Ok((json, chunk(&mut rest, b"BIN\0")))
        }
        _ => Err(format!(
            "it is cut off: {} of {} bytes; copy or export it again",
            bytes.len(),
            length.unwrap_or(HEADER_BYTES)
        )),
    }
}

/// A glTF or GLB file, unless its length or its header shows it to be over a limit.
pub(super) fn read_whole(path: &Path) -> Result<Vec<u8>, Fault> {
    let ((mut file, length), mut header) = (open_plain_file(path)?, [[0; 4]; 4]);
    if length <= MOST_BYTES && file.read_exact(header.as_flattened_mut()).is_ok() {
        let json_bytes =
            if &header[0] == b"glTF" { length.min(u32::from_le_bytes(header[3]).into()) } else { length };
        admit_json(json_bytes as usize)?;
    }
    read_plain_file(path)
}

/// The files of a model's buffers and images. Of a GLB, only the JSON is read.
pub(crate) fn files_beside(path: &Path) -> Result<Vec<PathBuf>, Fault> {
    let ((mut file, length), mut header) = (open_plain_file(path)?, [[0; 4]; 5]);
    let unreadable = |cause| format!("cannot read it: {cause}");
    file.read_exact(header.as_flattened_mut()).map_err(unreadable)?;
    let (mut json, rest) = match &header[0] {
        b"glTF" => (Vec::new(), length.min(u32::from_le_bytes(header[3]).into())),
        _ => (header.as_flattened().to_vec(), length),
    };
    admit_json(rest as usize)?;
    file.take(rest).read_to_end(&mut json).map_err(unreadable)?;
    named_in(&json, crate::folder_of(path))
}

/// As `files_beside`, from a whole glTF or GLB file whose URIs start at `folder`.
pub(crate) fn named_in(bytes: &[u8], folder: &Path) -> Result<Vec<PathBuf>, Fault> {
    #[derive(serde::Deserialize)]
    struct Located {
        uri: Option<String>,
    }
    #[derive(Default, serde::Deserialize)]
    #[serde(default)]
    struct Lists {
        buffers: Vec<Located>,
        images: Vec<Located>,
    }
    let json = split(bytes)?.0;
    let lists: Lists = serde_json::from_slice(without_bom(json)).map_err(|cause| cause.to_string())?;
    let uris = lists.buffers.into_iter().chain(lists.images).filter_map(|it| it.uri);
    let of_files = uris.filter(|uri| data_url::DataUrl::process(uri).is_err());
    Ok(of_files
        .filter_map(|uri| crate::uri::beside(folder, &uri).and_then(crate::uri::in_any_case).ok())
        .collect())
}

fn admit_json(bytes: usize) -> Result<(), Fault> {
    match bytes <= MOST_JSON_BYTES {
        true => Ok(()),
        false => {
            Err(format!("its JSON is over the limit of {} MiB; export it as GLB", MOST_JSON_BYTES >> 20))
        }
    }
}

fn parse(json: &[u8], warnings: &Warnings) -> Result<(Root, Vec<DVec3>), Fault> {
    admit_json(json.len())?;
    let json = without_bom(json);
    let not_gltf = |cause: serde_json::Error| match cause.is_eof() {
        true => format!("it is cut off: {cause}; copy or export it again"),
        false => format!("it is not valid glTF: {cause}"),
    };
    let preamble: Preamble = serde_json::from_slice(json).map_err(not_gltf)?;
    if preamble.asset.version.split('.').next() != Some("2") {
        return Err(format!("it is glTF {}; export it as glTF 2.0", preamble.asset.version));
    }
    extensions::admit(&preamble.extensions_required)?;
    let place = |it: &ExactPlace| {
        it.matrix.map_or(it.translation.unwrap_or_default().into(), |it| DVec3::from_slice(&it[12..]))
    };
    let root = match serde_json::from_slice(json) {
        Ok(root) => root,
        // Few files need respelling, which takes much more time and memory.
        Err(cause) if json.len() as u64 * TREE_BYTES_PER_BYTE <= MOST_BYTES => {
            let mut tree = serde_json::from_slice(json).map_err(not_gltf)?;
            match respelling::respell(&mut tree, warnings) {
                true => Root::deserialize(tree).map_err(not_gltf)?,
                false => return Err(not_gltf(cause)),
            }
        }
        Err(cause) => return Err(not_gltf(cause)),
    };
    note_unread(&root, &preamble, warnings);
    Ok((root, preamble.nodes.iter().map(place).collect()))
}

/// Names what no other part of the reader looks at.
fn note_unread(root: &Root, preamble: &Preamble, warnings: &Warnings) {
    let named = root.extensions_used.iter().chain(&root.extensions_required);
    named.filter(|name| !extensions::is_read(name)).for_each(|name| warnings.ignore(name));
    if !root.cameras.is_empty() {
        warnings.ignore("cameras");
    }
    if root.scenes.len() > 1 {
        warnings.ignore("the scenes other than its default one");
    }
    let primitives = preamble.meshes.iter().flat_map(|mesh| &mesh.primitives);
    for name in primitives.flat_map(|it| it.targets.iter().flatten()).flat_map(BTreeMap::keys) {
        if !["POSITION", "NORMAL"].contains(&name.as_str()) {
            warnings.ignore(format!("the morphing of {name}"));
        }
    }
}
