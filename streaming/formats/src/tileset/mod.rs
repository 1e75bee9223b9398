//! 3D Tiles 1.0 and 1.1, from disk.

#[path = "../../../../runtime/world/src/tileset/cache.rs"]
mod cache;
mod content;
mod implicit;
mod named_files;
mod points;
#[path = "../../../../runtime/world/src/tileset/rays.rs"]
mod rays;
mod source;
mod table;
mod tree;
mod volume;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bevy_ecs::entity::Entity;
use cache::Cache;
use content::Reader;
use eyepoint_scenegraph::{
    Assets, BoundingSphere, Compression, Intake, Material, Mesh, ModelKind, ModelSource, Pose, Tile,
    TileSource,
};
use glam::{DAffine3, DVec3};
use parking_lot::Mutex;
use source::Source;
use tree::{Family, Node};

use crate::files::survive;

/// `check` stops at so many tiles, since an implicit tileset can claim any number.
const MOST_CHECKED_TILES: u64 = if cfg!(fuzzing) { 200 } else { 20_000_000 };

/// A tileset file, with its root read.
#[derive(Clone)]
pub struct Tileset {
    root: Arc<Node>,
    /// The geometric error allowed on screen.
    pub error_px: f64,
}

/// What a tileset holds.
#[derive(Clone, Debug, Default, serde::Serialize)]
#[expect(missing_docs, reason = "these are the keys of `check --json`")]
pub struct TilesetFacts {
    pub tiles: u64,
    pub depth: u32,
    pub contents: u64,
    pub triangles: u64,
    pub points: u64,
    pub instances: u64,
    pub missing: Vec<PathBuf>,
}

impl Tileset {
    /// The tileset file that a path is or holds, by its name.
    pub fn at(path: &Path) -> Option<PathBuf> {
        match path.is_dir() {
            true => {
                ["tileset.json", "tileset.json.gz"].into_iter().map(|it| path.join(it)).find(|it| it.exists())
            }
            false => {
                let name = path.file_name()?.to_string_lossy().to_lowercase();
                [".json", ".json.gz"].iter().any(|it| name.ends_with(it)).then(|| path.to_owned())
            }
        }
    }

    /// Reads the top file alone. An error names it.
    pub fn open(path: &Path) -> Result<Self, String> {
        let source = Source::file(&Self::at(path).unwrap_or_else(|| path.to_owned()));
        let root = Node::read(&source, None)?
            .ok_or_else(|| format!("{source}: it is a glTF model, and not a tileset; name it .gltf"))?;
        Ok(Self { root, error_px: 16.0 })
    }

    /// Whether it is the one that has been placed.
    pub fn is(&self, placed: Option<&PlacedTileset>) -> bool {
        placed.is_some_and(|it| {
            Arc::ptr_eq(&self.root, &it.tileset.root) && self.error_px == it.tileset.error_px
        })
    }

    /// It holds all of it, in its own coordinates.
    pub fn sphere(&self) -> BoundingSphere {
        self.root.sphere
    }

    /// Whether its coordinates are Earth-centred.
    pub fn is_on_the_earth(&self) -> bool {
        self.sphere().centre.length() + self.sphere().radius_m > 6e6
    }

    /// Reads every file. One that is not there is listed, and any other fault is an error.
    pub fn facts(&self) -> Result<TilesetFacts, String> {
        let (mut facts, mut stack) = (TilesetFacts::default(), vec![(self.root.clone(), 1)]);
        while let Some((node, depth)) = stack.pop() {
            (facts.tiles, facts.depth) = (facts.tiles + 1, facts.depth.max(depth));
            if facts.tiles > MOST_CHECKED_TILES {
                return Err(format!(
                    "{}: it has over {MOST_CHECKED_TILES} tiles, too many to check",
                    self.root.inherited.home.path.display()
                ));
            }
            let family = node.find_family()?;
            for content in &family.contents {
                facts.contents += 1;
                if content.is_missing() {
                    facts.missing.push(content.path.clone());
                    continue;
                }
                let (mut intake, _) = Intake::apart(ModelSource::alone(&content.path, ModelKind::Tile), None);
                let read = survive(|| {
                    Reader::read(content, &mut intake, None).map(|it| [it.triangles, it.points, it.instances])
                });
                let [triangles, points, instances] = read.map_err(|why| format!("{content}: {why}"))?;
                (facts.triangles, facts.points, facts.instances) =
                    (facts.triangles + triangles, facts.points + points, facts.instances + instances);
            }
            stack.extend(family.children.iter().map(|it| (it.clone(), depth + 1)));
        }
        Ok(facts)
    }
}

/// Reads a tile's content again, for its assets.
pub(crate) fn read_again(
    source: &ModelSource,
    intake: &mut Intake,
    compression: Option<Compression>,
) -> Result<(), String> {
    Reader::read(&Source::of(source), intake, compression).map(drop)
}

/// A tileset in the world.
pub struct PlacedTileset {
    tileset: Tileset,
    entity: Entity,
    world_from_tileset: DAffine3,
    tileset_from_world: DAffine3,
    cache: Mutex<Cache>,
    faults: Mutex<Vec<(String, bool)>>,
}

impl PlacedTileset {
    /// Queries name it by `entity`.
    pub fn new(tileset: Tileset, entity: Entity, world_from_tileset: DAffine3) -> Self {
        Self {
            tileset,
            entity,
            world_from_tileset,
            tileset_from_world: world_from_tileset.inverse(),
            cache: Mutex::default(),
            faults: Mutex::default(),
        }
    }

    /// Whether its coordinates are Earth-centred.
    pub fn is_on_the_earth(&self) -> bool {
        self.tileset.is_on_the_earth()
    }

    /// The tileset's top file.
    pub fn path(&self) -> &Path {
        self.tileset.path()
    }

    /// Why tiles could not be read, each with whether its file is merely not there.
    pub fn take_faults(&self) -> Vec<(String, bool)> {
        std::mem::take(&mut self.faults.lock())
    }

    fn report(&self, why: String, is_missing: bool) {
        self.faults.lock().push((why, is_missing));
    }

    /// Its meshes, placed in the tileset's coordinates.
    fn read_content(
        &self,
        node: &Node,
        content: &Source,
        intake: &mut Intake,
        compression: Option<Compression>,
    ) -> Option<impl Iterator<Item = (DAffine3, (Mesh, Material))> + use<>> {
        puffin::profile_scope!("read tile", content.path.to_string_lossy());
        let read = survive(|| Reader::read(content, intake, compression).map(|it| it.pieces));
        let pieces = read
            .inspect_err(|why| {
                self.report(
                    format!("{content}: {why}; coarser tiles are shown in its place"),
                    content.is_missing(),
                )
            })
            .ok()?;
        let (placed, turn) = (node.inherited.tileset_from_tile, node.inherited.home.tile_from_gltf);
        Some(pieces.into_iter().map(move |piece| (piece.placed(placed, turn), piece.look)))
    }
}

/// Names a tile for the pager.
#[derive(Clone)]
pub struct TileKey {
    node: Arc<Node>,
    /// While this is held, the cache keeps it, so queries meet the same tiles.
    _siblings: Option<Arc<Family>>,
}

impl TileSource for PlacedTileset {
    type Key = TileKey;

    fn root(&self) -> TileKey {
        TileKey { node: self.tileset.root.clone(), _siblings: None }
    }

    #[inline]
    fn is_for(&self, key: &TileKey, eye: DVec3) -> bool {
        key.node
            .request_volume
            .as_ref()
            .is_none_or(|it| it.contains(self.tileset_from_world.transform_point3(eye)))
    }

    fn error_px(&self) -> f64 {
        self.tileset.error_px
    }

    fn load(
        &self,
        TileKey { node, .. }: &TileKey,
        mut assets: Assets,
        compression: Option<Compression>,
    ) -> Option<Tile<TileKey>> {
        let family = self.read_family(node).inspect_err(|why| self.report(why.clone(), false)).ok()?;
        let (placed, scale) = (self.world_from_tileset, volume::largest_scale(self.world_from_tileset));
        let sphere = |node: &Node| BoundingSphere {
            centre: placed.transform_point3(node.sphere.centre),
            radius_m: node.sphere.radius_m * scale,
        };
        let (mut parts, mut bytes) = (Vec::new(), 0);
        for content in &family.contents {
            let mut intake =
                Intake::for_tile(&mut assets, &content.path, content.model_kind(), family.contents.len());
            match self.read_content(node, content, &mut intake, compression) {
                Some(pieces) => parts.extend(
                    pieces.map(|(own, (mesh, material))| (Pose::from_affine(placed * own), mesh, material)),
                ),
                // With no parent to keep, what is below it is all that can be shown.
                None if Arc::ptr_eq(node, &self.tileset.root) || node.inherited.adds => {}
                None => return None,
            }
            bytes += intake.bytes;
        }
        // A tile that only leads to others has no error of its own to stop at.
        let error_m = if parts.is_empty() && (node.error_m == 0.0 || Arc::ptr_eq(node, &self.tileset.root)) {
            f64::INFINITY
        } else {
            node.error_m * scale
        };
        let key = |it: &Arc<Node>| TileKey { node: it.clone(), _siblings: Some(family.clone()) };
        let children = family.children.iter().map(|it| (key(it), sphere(it))).collect();
        Some(Tile {
            sphere: sphere(node),
            adds: node.inherited.adds || parts.is_empty(),
            parts,
            bytes,
            error_m,
            children,
        })
    }
}
