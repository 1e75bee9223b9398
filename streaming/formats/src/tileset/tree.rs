//! A tileset's tree of tiles, as far as it has been read.

use std::path::PathBuf;
use std::sync::Arc;

use eyepoint_scenegraph::{BoundingSphere, Segment};
use glam::{DAffine3, DMat3, DMat4, DVec3};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::implicit::{Implicit, TilingJson};
use super::source::Source;
use super::volume::{Volume, VolumeJson, largest_scale};
use crate::without_bom;

/// Of tilesets within tilesets.
const MOST_NESTING: usize = 64;
/// Of tiles in one file. It follows from how deep `serde_json` will go.
const MOST_LEVELS: usize = 62;
pub(super) const DRACO: &str = "3DTILES_draco_point_compression";
/// The last is metadata, which is not shown.
const SUPPORTED: [&str; 3] = ["3DTILES_content_gltf", DRACO, "3DTILES_batch_table_hierarchy"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TilesetJson {
    asset: AssetJson,
    #[serde(default)]
    extensions_required: Vec<String>,
    root: TileJson,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AssetJson {
    version: String,
    gltf_up_axis: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TileJson {
    bounding_volume: VolumeJson,
    viewer_request_volume: Option<Box<VolumeJson>>,
    geometric_error: f64,
    refine: Option<String>,
    transform: Option<[f64; 16]>,
    content: Option<ContentJson>,
    #[serde(default)]
    contents: Vec<ContentJson>,
    #[serde(default)]
    children: Vec<TileJson>,
    implicit_tiling: Option<TilingJson>,
}

#[derive(Deserialize)]
pub(super) struct ContentJson {
    #[serde(alias = "url")]
    pub uri: String,
}

fn is_gltf(text: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Preamble {
        asset: AssetJson,
        root: Option<IgnoredAny>,
    }
    serde_json::from_slice::<Preamble>(text)
        .is_ok_and(|it| it.root.is_none() && it.asset.version.starts_with('2'))
}

/// The tileset file that a tile is in.
pub(super) struct Home {
    pub path: PathBuf,
    /// The one that refers to it.
    outer: Option<Arc<Home>>,
    /// Turns glTF's up to +Z.
    pub tile_from_gltf: DMat3,
}

impl Home {
    /// What a URI in it names.
    pub fn beside(&self, uri: &str) -> Result<Source, String> {
        Source::named(&self.path, uri).map_err(|why| format!("{}: {why}", self.path.display()))
    }
}

/// What a tile hands down.
#[derive(Clone)]
pub(super) struct InheritedState {
    pub home: Arc<Home>,
    pub tileset_from_tile: DAffine3,
    pub adds: bool,
}

/// Where a tile's content and children are found.
pub(super) enum Lead {
    Listed(Arc<Family>),
    /// As `Listed`, but some of its contents may be further tilesets.
    Unsorted(Family),
    Implicit(Implicit),
}

/// A tile's content and children.
pub struct Family {
    /// The files that it draws.
    pub contents: Vec<Source>,
    /// The tiles below it.
    pub children: Vec<Arc<Node>>,
}

/// One tile. It holds the tiles below it only as far as its own file lists them.
pub struct Node {
    pub(super) inherited: InheritedState,
    pub(super) volume: Volume,
    /// It holds the tile and all below it, in the tileset's coordinates.
    pub sphere: BoundingSphere,
    /// Its geometric error.
    pub error_m: f64,
    /// It is shown only to an eye within this.
    pub(super) request_volume: Option<Box<Volume>>,
    lead: Lead,
}

impl Node {
    pub(super) fn new(
        inherited: InheritedState,
        volume: Volume,
        error_m: f64,
        lead: Lead,
        request_volume: Option<Box<Volume>>,
    ) -> Arc<Self> {
        Arc::new(Self { inherited, volume, sphere: volume.sphere(), error_m, request_volume, lead })
    }

    /// The root of a tileset, or `None` if it is a glTF.
    pub(super) fn read(source: &Source, above: Option<&InheritedState>) -> Result<Option<Arc<Self>>, String> {
        let (name, path) = (source, &source.path);
        let outers = || std::iter::successors(above.map(|it| &it.home), |it| it.outer.as_ref());
        let real = std::fs::canonicalize(path).ok().filter(|_| source.embedded.is_none());
        if let Some(outer) = above
            .filter(|_| real.is_some() && outers().any(|it| std::fs::canonicalize(&it.path).ok() == real))
        {
            return Err(format!(
                "{name}: it includes itself, by way of {}; remove that content",
                outer.home.path.display()
            ));
        }
        let bytes = source.read().map_err(|why| format!("{name}: {why}"))?;
        let parsed = serde_json::from_slice::<TilesetJson>(without_bom(&bytes));
        if parsed.is_err() && is_gltf(without_bom(&bytes)) {
            return Ok(None);
        } else if outers().count() >= MOST_NESTING {
            return Err(format!(
                "{name}: it is over {MOST_NESTING} tilesets deep, which is the limit; flatten them"
            ));
        }
        let json = parsed.map_err(|cause| {
            if cause.is_eof() {
                format!("{name}: it is cut off: {cause}; copy it again")
            } else if cause.to_string().starts_with("recursion limit") {
                format!("{name}: line {} is past the limit of {MOST_LEVELS} levels of tiles; move the deepest to external tilesets", cause.line())
            } else {
                format!("{name}: it is not a valid tileset: {cause}")
            }
        })?;
        if !matches!(json.asset.version.as_str(), "0.0" | "1.0" | "1.1") {
            return Err(format!("{name}: it is 3D Tiles {}; give 1.0 or 1.1", json.asset.version));
        } else if let Some(lacking) =
            json.extensions_required.iter().find(|it| !SUPPORTED.contains(&it.as_str()))
        {
            return Err(format!(
                "{name}: it requires {lacking}, which Eyepoint does not support; upgrade it to 3D Tiles 1.1"
            ));
        }
        let tile_from_gltf = match json.asset.gltf_up_axis.as_deref() {
            Some("Z" | "z") => DMat3::IDENTITY,
            Some("X" | "x") => DMat3::from_cols(DVec3::Z, DVec3::Y, DVec3::NEG_X),
            _ => DMat3::from_cols(DVec3::X, DVec3::Z, DVec3::NEG_Y),
        };
        let home =
            Arc::new(Home { path: path.to_owned(), outer: above.map(|it| it.home.clone()), tile_from_gltf });
        let (tileset_from_tile, adds) =
            above.map_or((DAffine3::IDENTITY, false), |it| (it.tileset_from_tile, it.adds));
        Self::of(json.root, &InheritedState { home, tileset_from_tile, adds }).map(Some)
    }

    fn of(json: TileJson, above: &InheritedState) -> Result<Arc<Self>, String> {
        let fault = |why: &str| format!("{}: {why}", above.home.path.display());
        let own =
            json.transform.map_or(DAffine3::IDENTITY, |it| DAffine3::from_mat4(DMat4::from_cols_array(&it)));
        let adds = match json.refine.map(|it| it.to_uppercase()).as_deref() {
            None => above.adds,
            Some("ADD") => true,
            Some("REPLACE") => false,
            Some(other) => {
                return Err(fault(&format!("a tile's `refine` is {other:?}; give \"ADD\" or \"REPLACE\"")));
            }
        };
        let inherited = InheritedState {
            home: above.home.clone(),
            tileset_from_tile: above.tileset_from_tile * own,
            adds,
        };
        let placed = inherited.tileset_from_tile;
        let volume_of = |json: &VolumeJson, key: &str| {
            Volume::of(json, placed).ok_or_else(|| {
                fault(&format!("a tile's `{key}` has no `box`, `region` or `sphere`; give it one"))
            })
        };
        let volume = volume_of(&json.bounding_volume, "boundingVolume")?;
        let request_volume = json
            .viewer_request_volume
            .map(|it| volume_of(&it, "viewerRequestVolume").map(Box::new))
            .transpose()?;
        let uris = json.content.into_iter().chain(json.contents).map(|it| it.uri);
        let lead = match json.implicit_tiling {
            Some(tiling) => {
                Lead::Implicit(Implicit::root(tiling, uris.collect(), volume).map_err(|why| fault(&why))?)
            }
            None => {
                let family = Family {
                    contents: uris.map(|uri| above.home.beside(&uri)).collect::<Result<_, _>>()?,
                    children: json
                        .children
                        .into_iter()
                        .map(|it| Self::of(it, &inherited))
                        .collect::<Result<_, _>>()?,
                };
                match family.contents.iter().all(Source::is_named_as_content) {
                    true => Lead::Listed(Arc::new(family)),
                    false => Lead::Unsorted(family),
                }
            }
        };
        let error_m = json.geometric_error.max(0.0) * largest_scale(placed);
        let node = Self::new(inherited, volume, error_m, lead, request_volume);
        if node.sphere.centre.length() + node.sphere.radius_m < 1e9 {
            Ok(node)
        } else {
            Err(fault("a tile reaches over 1e9 m from the origin; correct its `transform`"))
        }
    }

    /// Whether its children are drawn with it, and not in its place.
    pub fn adds(&self) -> bool {
        self.inherited.adds
    }

    /// Whether it is shown to an eye at this place in the tileset.
    #[inline]
    pub fn is_for(&self, eye: DVec3) -> bool {
        self.request_volume.as_ref().is_none_or(|it| it.contains(eye))
    }

    /// False if a segment is sure to miss it.
    pub fn may_meet(&self, segment: &Segment) -> bool {
        segment.distance_squared(self.sphere.centre) <= self.sphere.radius_m.powi(2)
            && self.volume.may_meet(segment)
    }

    /// Its family, if its own file tells all of it.
    pub fn listed_family(&self) -> Option<&Arc<Family>> {
        if let Lead::Listed(family) = &self.lead { Some(family) } else { None }
    }

    /// Whether `find_family` waits for one.
    pub fn needs_a_file(&self) -> bool {
        match &self.lead {
            Lead::Listed(_) => false,
            Lead::Unsorted(_) => true,
            Lead::Implicit(implicit) => !implicit.has_its_subtree(),
        }
    }

    /// It reads external tilesets and subtrees, each time.
    pub fn find_family(&self) -> Result<Arc<Family>, String> {
        let unsorted = match &self.lead {
            Lead::Listed(family) => return Ok(family.clone()),
            Lead::Implicit(implicit) => return implicit.family(self).map(Arc::new),
            Lead::Unsorted(family) => family,
        };
        let mut family = Family { contents: Vec::new(), children: unsorted.children.clone() };
        for source in &unsorted.contents {
            let may_be_a_tileset = !source.is_named_as_content() && source.is_json();
            match may_be_a_tileset.then(|| Self::read(source, Some(&self.inherited))).transpose()?.flatten() {
                Some(root) => family.children.push(root),
                None => family.contents.push(source.clone()),
            }
        }
        Ok(Arc::new(family))
    }
}
