//! Implicit tiling: quadtrees and octrees whose tiles are listed as bits in subtree files.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use glam::{U64Vec3, UVec3};
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::source::Source;
use super::tree::{ContentJson, Family, Lead, Node};
use super::volume::Volume;
use crate::{gzip, without_bom};

const MOST_LEVELS: u32 = 40;
const MOST_SUBTREE_BITS: u32 = 30;
/// Of one subtree's bitstreams. Each is copied, and any number may name one view.
const MOST_BITSTREAM_BYTES: usize = 512 << 20;
const HEADER_BYTES: usize = 24;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TilingJson {
    subdivision_scheme: String,
    subtree_levels: u32,
    available_levels: u32,
    subtrees: ContentJson,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SubtreeJson {
    #[serde(default)]
    buffers: Vec<BufferJson>,
    #[serde(default)]
    buffer_views: Vec<ViewJson>,
    tile_availability: BitsJson,
    #[serde(default)]
    content_availability: Vec<BitsJson>,
    child_subtree_availability: BitsJson,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct BufferJson {
    uri: Option<String>,
    #[serde(default)]
    byte_length: usize,
}

impl BufferJson {
    /// `None` if it is the subtree's own binary chunk.
    fn read(&self, subtree: &Source) -> Result<Option<Vec<u8>>, String> {
        let Some(uri) = &self.uri else { return Ok(None) };
        let source = Source::named(&subtree.path, uri)?;
        let bytes = source.read_raw().and_then(|it| gzip::expand_buffer(it.into_owned(), self.byte_length));
        bytes.map(Some).map_err(|why| format!("{source}: {why}"))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ViewJson {
    buffer: usize,
    #[serde(default)]
    byte_offset: usize,
    byte_length: usize,
}

#[derive(Deserialize)]
struct BitsJson {
    bitstream: Option<usize>,
    #[serde(default)]
    constant: u8,
}

enum Bits {
    All(bool),
    Each(Vec<u8>),
}

impl Bits {
    fn has(&self, place: u64) -> bool {
        match self {
            Self::All(all) => *all,
            Self::Each(bytes) => {
                bytes.get((place / 8) as usize).is_some_and(|byte| byte >> (place % 8) & 1 != 0)
            }
        }
    }
}

struct Subtree {
    tiles: Bits,
    contents: Vec<Bits>,
    children: Bits,
}

impl Subtree {
    fn read(source: &Source) -> Result<Self, String> {
        let bytes = source.read()?;
        let cut_off = || "it is cut off; copy it again".to_owned();
        let (text, binary) = match bytes.split_first_chunk::<HEADER_BYTES>() {
            Some((header, body)) if header.starts_with(b"subt") => body
                .split_at_checked(u64::from_le_bytes(header.as_chunks().0[1]) as usize)
                .ok_or_else(cut_off)?,
            _ => (&bytes[..], &[][..]),
        };
        let json: SubtreeJson = serde_json::from_slice(without_bom(text))
            .map_err(|cause| format!("it is not a valid subtree: {cause}"))?;
        let all = json
            .content_availability
            .iter()
            .chain([&json.tile_availability, &json.child_subtree_availability]);
        let lengths = all.filter_map(|it| Some(json.buffer_views.get(it.bitstream?)?.byte_length));
        if lengths.fold(0, usize::saturating_add) > MOST_BITSTREAM_BYTES {
            return Err(format!(
                "its bitstreams are over the limit of {} MiB; lower `subtreeLevels`",
                MOST_BITSTREAM_BYTES >> 20
            ));
        }
        let mut buffers = FxHashMap::default();
        let mut bits = |bits: &BitsJson| {
            let Some(view) = bits.bitstream else { return Ok(Bits::All(bits.constant != 0)) };
            let view =
                json.buffer_views.get(view).ok_or("a bitstream names a buffer view that is not there")?;
            let outside = match buffers.entry(view.buffer) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    new.insert(json.buffers.get(view.buffer).map_or(Ok(None), |it| it.read(source))?)
                }
            };
            let part = outside
                .as_deref()
                .unwrap_or(binary)
                .get(view.byte_offset..)
                .and_then(|it| it.get(..view.byte_length));
            part.map(|it| Bits::Each(it.to_vec())).ok_or_else(cut_off)
        };
        Ok(Self {
            tiles: bits(&json.tile_availability)?,
            contents: json.content_availability.iter().map(&mut bits).collect::<Result<_, _>>()?,
            children: bits(&json.child_subtree_availability)?,
        })
    }
}

struct Tiling {
    json: TilingJson,
    /// 2 for a quadtree, and 3 for an octree.
    axes: u32,
    contents: Vec<String>,
    volume: Volume,
}

/// A tile's place in its tiling.
pub(super) struct Implicit {
    tiling: Arc<Tiling>,
    level: u32,
    at: U64Vec3,
    /// Its subtree and its Morton number within that. The root of a subtree has yet to read it.
    within: Option<(Arc<Subtree>, u64)>,
}

impl Implicit {
    pub fn root(json: TilingJson, contents: Vec<String>, volume: Volume) -> Result<Self, String> {
        let axes = match json.subdivision_scheme.as_str() {
            "QUADTREE" => 2,
            "OCTREE" => 3,
            other => {
                return Err(format!("`subdivisionScheme` is {other:?}; give \"QUADTREE\" or \"OCTREE\""));
            }
        };
        if !(1..=MOST_SUBTREE_BITS / axes).contains(&json.subtree_levels)
            || json.available_levels > MOST_LEVELS
        {
            return Err(format!(
                "`subtreeLevels` must be 1 to {}, and `availableLevels` at most {MOST_LEVELS}",
                MOST_SUBTREE_BITS / axes
            ));
        } else if let Volume::Sphere(_) = volume {
            return Err("an implicit tile cannot have a sphere; give it a box or a region".into());
        }
        Ok(Self {
            tiling: Arc::new(Tiling { json, axes, contents, volume }),
            level: 0,
            at: U64Vec3::ZERO,
            within: None,
        })
    }

    pub fn has_its_subtree(&self) -> bool {
        self.within.is_some()
    }

    pub fn family(&self, node: &Node) -> Result<Family, String> {
        let Tiling { json, axes, contents, volume } = &*self.tiling;
        let file = |template: &str| {
            let fields =
                [("{level}", self.level.into()), ("{x}", self.at.x), ("{y}", self.at.y), ("{z}", self.at.z)];
            node.inherited.home.beside(
                &fields
                    .iter()
                    .fold(template.to_owned(), |uri, (name, value)| uri.replace(name, &value.to_string())),
            )
        };
        let (subtree, morton) = match &self.within {
            Some(within) => within.clone(),
            None => {
                let source = file(&json.subtrees.uri)?;
                (Arc::new(Subtree::read(&source).map_err(|why| format!("{source}: {why}"))?), 0)
            }
        };
        let (depth, branches) = (self.level % json.subtree_levels, 1_u64 << axes);
        let first_of = |depth: u32| (branches.pow(depth) - 1) / (branches - 1);
        let present = contents.iter().zip(&subtree.contents).filter(|it| it.1.has(first_of(depth) + morton));
        let child = |branch: u64| {
            let (morton, starts_a_subtree) = (morton * branches + branch, depth + 1 == json.subtree_levels);
            let is_there = if starts_a_subtree {
                subtree.children.has(morton)
            } else {
                subtree.tiles.has(first_of(depth + 1) + morton)
            };
            let (level, at) =
                (self.level + 1, self.at * 2 + (U64Vec3::splat(branch) >> UVec3::new(0, 1, 2) & 1));
            let parts =
                U64Vec3::new(1 << level, 1 << level, if *axes == 3 { 1 << level } else { 1 }).as_dvec3();
            let own = Self {
                tiling: self.tiling.clone(),
                level,
                at,
                within: (!starts_a_subtree).then(|| (subtree.clone(), morton)),
            };
            let volume = volume.part(at.as_dvec3() / parts, (at + 1).as_dvec3() / parts);
            (is_there && level < json.available_levels).then(|| {
                Node::new(node.inherited.clone(), volume, node.error_m / 2.0, Lead::Implicit(own), None)
            })
        };
        Ok(Family {
            contents: present.map(|it| file(it.0)).collect::<Result<_, _>>()?,
            children: (0..branches).filter_map(child).collect(),
        })
    }
}
