//! 3D Tiles 1.0 and 1.1, from disk.

#[cfg(feature = "tilesets")]
mod content;
mod implicit;
#[cfg(feature = "tilesets")]
mod named_files;
#[cfg(feature = "tilesets")]
mod points;
mod source;
#[cfg(feature = "tilesets")]
mod table;
mod tree;
mod volume;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use eyepoint_scenegraph::{
    AssetId, BoundingSphere, Intake, Material, Mesh, ModelKind, ModelSource, Reload, Shape,
};
use glam::DAffine3;
pub use source::Source;
pub use tree::{Family, Node};
pub use volume::largest_scale;

use crate::survive;

/// `check` stops at so many tiles, since an implicit tileset can claim any number.
const MOST_CHECKED_TILES: u64 = if cfg!(fuzzing) { 200 } else { 20_000_000 };

/// A tileset file, with its root read.
#[derive(Clone)]
pub struct Tileset {
    /// Its top tile.
    pub root: Arc<Node>,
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
        with_feature!("tilesets", Ok::<_, String>(())).map_err(|why| format!("{source}: {why}"))?;
        let root = Node::read(&source, None)?
            .ok_or_else(|| format!("{source}: it is a glTF model, and not a tileset; name it .gltf"))?;
        Ok(Self { root, error_px: 16.0 })
    }

    /// Its top file.
    pub fn path(&self) -> &Path {
        &self.root.inherited.home.path
    }

    /// Its contents and what they name, coarsest first, until `most_bytes` have been read.
    pub fn named_files(&self, most_bytes: u64) -> Vec<PathBuf> {
        cfg_select! {
            feature = "tilesets" => { named_files::below(&self.root, most_bytes) }
            _ => { Vec::new() }
        }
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
                let [triangles, points, instances] =
                    content.count().map_err(|why| format!("{content}: {why}"))?;
                (facts.triangles, facts.points, facts.instances) =
                    (facts.triangles + triangles, facts.points + points, facts.instances + instances);
            }
            stack.extend(family.children.iter().map(|it| (it.clone(), depth + 1)));
        }
        Ok(facts)
    }
}

/// One mesh of a tile, with its place in the tileset's coordinates.
pub type Part = (DAffine3, (Mesh, Material));

impl Node {
    /// Reads one of its contents. A panic is an error too.
    pub fn read_content(&self, content: &Source, intake: &mut Intake) -> Result<Vec<Part>, String> {
        puffin::profile_scope!("read tile", content.path.to_string_lossy());
        let (placed, turn) = (self.inherited.tileset_from_tile, self.inherited.home.tile_from_gltf);
        with_feature!(
            "tilesets",
            survive(|| {
                let pieces = content::Reader::read(content, intake)?.pieces;
                Ok(pieces.into_iter().map(|piece| (piece.placed(placed, turn), piece.look)).collect())
            })
        )
    }

    /// Reads one of its contents for its meshes' shapes alone, each with its place.
    pub fn read_shapes(&self, content: &Source) -> Result<Vec<(DAffine3, Arc<Shape>)>, String> {
        let mut intake = content.intake(Some(Vec::new()));
        intake.keeps_shapes = true;
        let parts = self.read_content(content, &mut intake)?.into_iter();
        Ok(parts.filter_map(|(placed, (mesh, _))| Some((placed, mesh.shape().known()?.clone()))).collect())
    }
}

impl Source {
    /// What reads this content again, after an eviction.
    pub fn reload(&self) -> Reload {
        let own = self.clone();
        Reload(Arc::new(move |intake| {
            with_feature!("tilesets", content::Reader::read(&own, intake).map(drop))
        }))
    }

    /// For a reading whose assets are not shown.
    fn intake(&self, only: Option<Vec<AssetId>>) -> Intake {
        Intake::apart(ModelSource::alone(&self.path, ModelKind::Tile(self.reload())), only).0
    }

    /// Its triangles, points and instances.
    fn count(&self) -> Result<[u64; 3], String> {
        with_feature!(
            "tilesets",
            survive(|| {
                content::Reader::read(self, &mut self.intake(None))
                    .map(|it| [it.triangles, it.points, it.instances])
            })
        )
    }
}
