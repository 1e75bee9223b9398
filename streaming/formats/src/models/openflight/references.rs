//! External references: those that are read with their model, and those that are paged.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Arc, Weak};

use eyepoint_scenegraph::{Intake, LodFade, ModelData, ModelNode, NodeKind, PagedFile, Pose};
use glam::{DAffine3, DVec3};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::builder::{Builder, File};
use super::document::{Document, Node};
use super::palettes::Palettes;
use super::record::{Record, op};
use super::space::{Space, split};
use super::tree::{PartialTree, Tree};
use crate::models::Library;
use crate::warnings::Warnings;
use crate::{folder_of, read_plain_file};

const MOST_LINEAGE: usize = 64;

/// What a model and its paged files have in common.
pub(super) struct Database {
    pub library: Library,
    pub paged: Mutex<FxHashMap<Key, Weak<PagedFile>>>,
}

/// A vehicle may keep its levels of detail in a few files. Those are read with it, so that its parts can be named.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    files: usize,
    bytes: u64,
}

impl Allowance {
    pub const FULL: Self = Self { files: 8, bytes: 16 << 20 };
}

/// References with equal keys give equal nodes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    path: PathBuf,
    node: Option<String>,
    palettes: u64,
    /// The bits of its transform, origin and fade.
    space: Vec<u64>,
    is_bent: bool,
}

/// All that is needed to read a file that is referred to.
struct Target {
    key: Key,
    palettes: Palettes,
    /// Its transform takes metres.
    space: Space,
    lineage: Vec<PathBuf>,
}

/// The file that a record names, and any one node of it.
pub(super) fn name_of(record: &Record) -> (String, Option<String>) {
    let text = record.text(4, 200);
    let with_node = text.trim_end().strip_suffix('>').and_then(|it| it.split_once('<'));
    let (file, node) = with_node.map_or((&*text, None), |it| (it.0, Some(it.1.to_owned())));
    // `osgconv` leaves the names of a model's references as they were, though those must be converted too.
    match file.trim().rsplit_once('.') {
        Some((stem, "ive" | "osg" | "osgb" | "osgt")) => (format!("{stem}.flt"), node),
        _ => (file.trim().to_owned(), node),
    }
}

impl Target {
    /// `prefix` goes before its warnings.
    fn read(&self, builder: &mut Builder, prefix: String) -> Result<Tree, String> {
        let bytes = read_plain_file(&self.key.path)?;
        let document = Document::parse(&bytes)?;
        let mut file =
            File::new((&document, &self.key.path), (&self.palettes, self.lineage.clone()), prefix, builder)?;
        let is_meant = |it: &Node| self.key.node.as_ref().is_none_or(|name| *name == it.name());
        let top = document.nodes().find(is_meant).ok_or_else(|| {
            format!(
                "it has no node `{}`; correct the reference",
                self.key.node.as_deref().unwrap_or_default()
            )
        })?;
        let space = self.space.through(DAffine3::from_scale(DVec3::splat(file.unit_m)));
        builder.tree(&mut file, top, &space)
    }

    fn read_paged(&self, database: &Arc<Database>, intake: &mut Intake) -> Result<ModelData, String> {
        let (warnings, path) = (Warnings::default(), &self.key.path);
        let read = self.read(&mut Builder::new(database, intake, &warnings, true), String::new());
        let Tree { nodes, clips } = read.map_err(|why| format!("{}: {why}", path.display()))?;
        let mut model = ModelData::new(nodes, clips, Vec::new());
        database.library.remark(path, warnings, &mut model, intake);
        Ok(model)
    }
}

impl Builder<'_> {
    /// Whether a file's references below LODs are paged. It is decided for them all at once.
    fn pages(&mut self, file: &mut File) -> bool {
        fn gather<'a>(node: Node<'a>, is_under_lod: bool, found: &mut Vec<&'a Record<'a>>) {
            found.extend((is_under_lod && node.opcode() == op::EXTERNAL_REFERENCE).then(|| node.record()));
            node.children().for_each(|it| gather(it, is_under_lod || node.opcode() == op::LOD, found));
        }
        *file.pages.get_or_insert_with(|| {
            let mut found = Vec::new();
            gather(file.document.header(), false, &mut found);
            let Some(files) = self.allowance.files.checked_sub(found.len()) else { return true };
            let find = |it: &&Record| self.database.library.finder.find(&name_of(it).0, folder_of(file.path));
            let bytes =
                found.iter().filter_map(find).filter_map(|it| it.metadata().ok()).map(|it| it.len()).sum();
            let left = self.allowance.bytes.checked_sub(bytes).map(|bytes| Allowance { files, bytes });
            left.map(|left| self.allowance = left).is_none()
        })
    }

    /// With the pose of the node that shows it.
    fn target(&self, file: &File, node: Node, path: PathBuf, space: &Space) -> (Target, Pose) {
        let (record, in_metres) = (node.record(), DAffine3::from_scale(DVec3::splat(file.unit_m)));
        let transform = space.transform * in_metres.inverse();
        let is_unturned = transform.matrix3.abs_diff_eq(glam::DMat3::IDENTITY, 1e-9);
        let is_in_place = is_unturned && node.matrix().is_none_or(|it| it.translation == DVec3::ZERO);
        let is_only_use = file.lineage.len() == 1 && file.references.get(&*record.text(4, 200)) == Some(&1);
        // A tile of the map is bent with it. A model that stands on the map is only placed, so that it can be shared.
        let is_bent = space.projection.is_some()
            && is_unturned
            && (transform.translation == DVec3::ZERO || is_only_use);
        let (pose, mut inner) = if is_bent {
            (Pose::IDENTITY, Space { holder: 0, transform, ..space.clone() })
        } else {
            let (pose, rest) = split(space.rigid_at(DVec3::ZERO) * in_metres.inverse());
            let rest = if rest.abs_diff_eq(DAffine3::IDENTITY, 1e-4) { DAffine3::IDENTITY } else { rest };
            let fade = space.within(0, pose, rest).fade.filter(|_| is_in_place);
            (pose, Space { fade, decal_level: space.decal_level, ..Space::new(rest) })
        };
        inner.is_under_lod = false;
        let (palettes, digest) = file.looks.palettes.handed_down(record, file.looks.version);
        let fade = inner
            .fade
            .iter()
            .flat_map(|LodFade { centre, ranges_m }| centre.to_array().into_iter().chain(*ranges_m));
        let numbers = inner
            .transform
            .to_cols_array()
            .into_iter()
            .chain(inner.origin.to_array())
            .chain(fade.map(f64::from));
        let bits = numbers.map(f64::to_bits).chain([inner.decal_level.into()]).collect();
        let lineage = file.lineage.iter().cloned().chain([path.clone()]).collect();
        let key = Key { path, node: name_of(record).1, palettes: digest, space: bits, is_bent };
        (Target { key, palettes, space: inner, lineage }, pose)
    }

    #[inline(never)]
    pub fn reference(
        &mut self,
        file: &mut File,
        partial: &mut PartialTree,
        node: Node,
        space: &Space,
    ) -> Result<(), String> {
        let (record, (name, part)) = (node.record(), name_of(node.record()));
        let Some(path) = self.database.library.finder.find(&name, folder_of(file.path)) else {
            self.warnings.miss("file", &name);
            return Ok(());
        };
        if file.lineage.contains(&path) {
            return Err(record.fault(format!(
                "it refers to {name}, which is itself or a file that holds it; remove this reference"
            )));
        } else if file.lineage.len() >= MOST_LINEAGE {
            return Err(record.fault(format!(
                "its references are nested deeper than the limit of {MOST_LINEAGE}; flatten them"
            )));
        }
        let (target, pose) = self.target(file, node, path, space);
        let name = part.or_else(|| {
            Path::new(&name.replace('\\', "/")).file_name().map(|it| it.to_string_lossy().into_owned())
        });
        // All that a paged file refers to is paged, so that tiles share what they have in common.
        if self.is_paged || space.is_under_lod && self.pages(file) {
            let kind = NodeKind::Reference(self.paged_file(target));
            partial.tree.push(space.holder, ModelNode { name, pose, kind, ..ModelNode::default() });
            return Ok(());
        }
        if !self.read.contains_key(&target.key) {
            let prefix = format!("{}: ", target.key.path.display());
            let read = target.read(self, prefix.clone());
            let read =
                read.inspect_err(|why| self.warnings.warn(format!("{prefix}{why}; the file is left out")));
            self.read.insert(target.key.clone(), read.ok().map(Rc::new));
        }
        if let Some(tree) = &self.read[&target.key] {
            partial.tree.add_copy(space.holder, pose, name, tree);
        }
        Ok(())
    }

    fn paged_file(&self, target: Target) -> Arc<PagedFile> {
        let mut all = self.database.paged.lock();
        if all.len() == all.capacity() {
            all.retain(|_, file| file.strong_count() > 0);
        }
        let known = all.entry(target.key.clone()).or_default();
        known.upgrade().unwrap_or_else(|| {
            let (path, database) = (target.key.path.clone(), self.database.clone());
            let file = Arc::new(PagedFile {
                path,
                read: Box::new(move |intake| target.read_paged(&database, intake)),
            });
            *known = Arc::downgrade(&file);
            file
        })
    }
}
