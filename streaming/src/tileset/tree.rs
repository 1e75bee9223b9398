//! A tileset's tree of tiles, as far as it has been read.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use eyepoint_scenegraph::{Ball, Geodetic, Segment};
use glam::{DAffine3, DMat3, DMat4, DVec3};
use serde::Deserialize;

use super::implicit::{Implicit, TilingJson};
use crate::{extension_of, read_plain_file};

/// Of tilesets within tilesets.
const MOST_NESTING: usize = 64;
/// Of tiles in one file. It follows from how deep `serde_json` will go.
const MOST_LEVELS: usize = 62;
const SUPPORTED: [&str; 1] = ["3DTILES_content_gltf"];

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
struct VolumeJson {
    r#box: Option<[f64; 12]>,
    region: Option<[f64; 6]>,
    sphere: Option<[f64; 4]>,
}

#[derive(Deserialize)]
pub(super) struct ContentJson {
    #[serde(alias = "url")]
    pub uri: String,
}

/// A bounding volume, in the tileset's own coordinates.
#[derive(Clone, Copy, Debug)]
pub(super) enum Volume {
    /// It takes the cube from −1 to 1 there.
    Box(DAffine3),
    /// Longitude and latitude in radians, and height: the least and the most.
    Region(DVec3, DVec3),
    Sphere(Ball),
}

impl Volume {
    /// The part between two shares of the way along its axes.
    pub fn part(&self, from: DVec3, to: DVec3) -> Self {
        match *self {
            Self::Box(cube) => Self::Box(
                cube * DAffine3::from_mat3_translation(DMat3::from_diagonal(to - from), from + to - 1.0),
            ),
            Self::Region(low, high) => Self::Region(low + (high - low) * from, low + (high - low) * to),
            sphere => sphere,
        }
    }

    pub fn ball(&self) -> Ball {
        let shares = (0..75).map(|at| {
            DVec3::new(f64::from(at % 5) / 4.0, f64::from(at / 5 % 5) / 4.0, f64::from(at / 25) / 2.0)
        });
        match *self {
            Self::Box(cube) => Ball::around(shares.map(|it| cube.transform_point3(it * 2.0 - 1.0))),
            Self::Region(low, high) => {
                let point = |it: DVec3| Geodetic::deg(it.y.to_degrees(), it.x.to_degrees(), it.z).position();
                Ball::around(shares.map(|it| point(low + (high - low) * it)))
            }
            Self::Sphere(ball) => ball,
        }
    }

    /// Whether a segment may meet it, given that it meets its ball.
    pub fn may_meet(&self, segment: &Segment) -> bool {
        let Self::Box(cube) = self else { return true };
        let local = segment.transformed(&cube.inverse());
        !local.from.is_finite() || local.meets_box(DVec3::splat(-1.01), DVec3::splat(1.01), 1.0)
    }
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
    /// A file that it names.
    pub fn beside(&self, uri: &str) -> Result<PathBuf, String> {
        crate::files::beside(
            self.path.parent().unwrap_or(Path::new("")),
            uri.split('?').next().unwrap_or(uri),
        )
        .map_err(|why| format!("{}: {why}", self.path.display()))
    }
}

/// What a tile hands down.
#[derive(Clone)]
pub(super) struct Heritage {
    pub home: Arc<Home>,
    pub tileset_from_tile: DAffine3,
    pub adds: bool,
}

/// Where a tile's content and children are found.
pub(super) enum Lead {
    /// Its contents may be further tilesets.
    Listed(Vec<PathBuf>, Vec<Arc<Node>>),
    Implicit(Implicit),
}

/// A tile's content files and children.
pub(super) struct Family {
    pub contents: Vec<PathBuf>,
    pub children: Vec<Arc<Node>>,
}

/// One tile.
pub struct Node {
    pub(super) heritage: Heritage,
    pub(super) volume: Volume,
    pub(super) ball: Ball,
    pub(super) error_m: f64,
    lead: Lead,
    family: OnceLock<Result<Family, String>>,
}

impl Node {
    pub(super) fn new(heritage: Heritage, volume: Volume, error_m: f64, lead: Lead) -> Arc<Self> {
        Arc::new(Self { heritage, volume, ball: volume.ball(), error_m, lead, family: OnceLock::new() })
    }

    /// The root of a tileset file.
    pub(super) fn read(path: &Path, above: Option<&Heritage>) -> Result<Arc<Self>, String> {
        let name = path.display();
        let outers = || std::iter::successors(above.map(|it| &it.home), |it| it.outer.as_ref());
        let real = std::fs::canonicalize(path).ok();
        if let Some(outer) = above
            .filter(|_| real.is_some() && outers().any(|it| std::fs::canonicalize(&it.path).ok() == real))
        {
            return Err(format!(
                "{name}: it includes itself, by way of {}; remove that content",
                outer.home.path.display()
            ));
        } else if outers().count() >= MOST_NESTING {
            return Err(format!(
                "{name}: it is over {MOST_NESTING} tilesets deep, which is the limit; flatten them"
            ));
        }
        let bytes = read_plain_file(path).map_err(|why| format!("{name}: {why}"))?;
        let json: TilesetJson = serde_json::from_slice(
            bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes),
        )
        .map_err(|cause| {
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
        Self::of(json.root, &Heritage { home, tileset_from_tile, adds })
    }

    fn of(json: TileJson, above: &Heritage) -> Result<Arc<Self>, String> {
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
        let heritage =
            Heritage { home: above.home.clone(), tileset_from_tile: above.tileset_from_tile * own, adds };
        let (placed, scale) = (
            heritage.tileset_from_tile,
            heritage.tileset_from_tile.to_scale_rotation_translation().0.abs().max_element(),
        );
        let volume = match json.bounding_volume {
            VolumeJson { r#box: Some(it), .. } => Volume::Box(
                placed
                    * DAffine3::from_mat3_translation(
                        DMat3::from_cols_slice(&it[3..]),
                        DVec3::from_slice(&it),
                    ),
            ),
            VolumeJson { region: Some([west, south, east, north, low_m, high_m]), .. } => Volume::Region(
                DVec3::new(west, south, low_m),
                DVec3::new(if east < west { east + std::f64::consts::TAU } else { east }, north, high_m),
            ),
            VolumeJson { sphere: Some(it), .. } => Volume::Sphere(Ball {
                centre: placed.transform_point3(DVec3::from_slice(&it)),
                radius_m: it[3].max(0.0) * scale,
            }),
            _ => {
                return Err(fault(
                    "a tile's `boundingVolume` has no `box`, `region` or `sphere`; give it one",
                ));
            }
        };
        let uris = json.content.into_iter().chain(json.contents).map(|it| it.uri);
        let lead = match json.implicit_tiling {
            Some(tiling) => {
                Lead::Implicit(Implicit::root(tiling, uris.collect(), volume).map_err(|why| fault(&why))?)
            }
            None => Lead::Listed(
                uris.map(|uri| above.home.beside(&uri)).collect::<Result<_, _>>()?,
                json.children.into_iter().map(|it| Self::of(it, &heritage)).collect::<Result<_, _>>()?,
            ),
        };
        let node = Self::new(heritage, volume, json.geometric_error.max(0.0) * scale, lead);
        if node.ball.centre.length() + node.ball.radius_m < 1e9 {
            Ok(node)
        } else {
            Err(fault("a tile reaches over 1e9 m from the origin; correct its `transform`"))
        }
    }

    /// It reads external tilesets and subtrees, the first time.
    pub(super) fn family(&self) -> Result<&Family, String> {
        self.family.get_or_init(|| self.find_family()).as_ref().map_err(String::clone)
    }

    /// As `family`, if that needs no file.
    pub(super) fn known_family(&self) -> Option<Result<&Family, &String>> {
        let needs_no_file = match &self.lead {
            Lead::Implicit(implicit) => implicit.has_its_subtree(),
            Lead::Listed(contents, _) => {
                self.family.get().is_none() && contents.iter().all(|it| extension_of(it) != "json")
            }
        };
        if needs_no_file {
            self.family.get_or_init(|| self.find_family());
        }
        self.family.get().map(Result::as_ref)
    }

    pub(super) fn find_family(&self) -> Result<Family, String> {
        match &self.lead {
            Lead::Implicit(implicit) => implicit.family(self),
            Lead::Listed(contents, children) => {
                let (tilesets, contents): (Vec<_>, _) =
                    contents.iter().cloned().partition(|it| extension_of(it) == "json");
                let roots = tilesets.iter().map(|it| Self::read(it, Some(&self.heritage)));
                Ok(Family {
                    contents,
                    children: children.iter().cloned().map(Ok).chain(roots).collect::<Result<_, _>>()?,
                })
            }
        }
    }
}
