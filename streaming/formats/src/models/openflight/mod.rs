//! Reads OpenFlight 14.2 to 16.5. A model keeps the file's axes, with +Z up and the nose along +Y, in metres.

mod batches;
mod behaviour;
mod builder;
mod document;
mod geometry;
mod lights;
mod looks;
mod palettes;
mod projection;
mod record;
mod references;
mod space;
mod tree;
mod vertices;

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use builder::{Builder, File};
use document::{Document, Node, header_of};
use eyepoint_scenegraph::{Axis, Intake, ModelData, ModelKind, Site};
use glam::{DAffine3, DVec2, DVec3};
use palettes::Palettes;
use projection::{Projection, START_BYTES};
use record::op;
use references::{Database, name_of};
use serde_json::Value;
use space::Space;
use tree::Tree;

use super::Library;
use crate::warnings::Warnings;
use crate::{folder_of, open_plain_file, read_plain_file};

/// A model that has a place on the Earth and reaches this far is a piece of the world, and not a vehicle.
const LEAST_GROUND_RADIUS_M: f32 = 200.0;
/// A database can be of any size, so no more of it is searched for the files that it names.
const MOST_SEARCHED_BYTES: usize = 32 << 20;

pub(crate) fn read(path: &Path, intake: &mut Intake) -> Result<(ModelData, Value), String> {
    let bytes = read_plain_file(path)?;
    let (document, warnings) = (Document::parse(&bytes)?, Warnings::default());
    let database =
        Arc::new(Database { library: Library::new(path, &intake.source().kind), paged: Default::default() });
    let projection = Projection::of(document.header().record(), &bytes).inspect_err(|why| warnings.warn(why));
    let projection = projection.ok().flatten().map(Arc::new);
    let mut builder = Builder::new(&database, intake, &warnings, false);
    let lineage = vec![database.library.finder.real(path)];
    let mut file = File::new((&document, path), (&Palettes::default(), lineage), String::new(), &builder)?;
    let space = Space { projection, ..Space::new(DAffine3::from_scale(DVec3::splat(file.unit_m))) };
    let Tree { nodes, clips } = builder.tree(&mut file, document.header(), &space)?;
    let mut model = ModelData::new(nodes, clips, Vec::new());
    (model.forward, model.site) = (Axis::PosY, space.projection.as_ref().map(|it| it.site));
    let is_paged = !model.paged_levels().is_empty();
    model.is_ground = is_paged
        || (builder.has_terrain || model.site.is_some()) && model.bounds().radius > LEAST_GROUND_RADIUS_M;
    if is_paged {
        model.outline =
            grid_outline(&document).unwrap_or_default().into_iter().map(|it| space.point(it)).collect();
    }
    drop((file, builder));
    database.library.remark(path, warnings, &mut model, intake);
    Ok(super::with_facts(model, intake))
}

/// The edge of a database, in its records' coordinates, if the levels that hold its references lie in a full grid.
fn grid_outline(document: &Document) -> Option<Vec<DVec3>> {
    fn gather(node: Node, above: DAffine3, centres: &mut Vec<DVec3>) -> bool {
        let placed = above * node.matrix().unwrap_or_default();
        let mut inner = Vec::new();
        let refers = node
            .children()
            .fold(node.opcode() == op::EXTERNAL_REFERENCE, |any, it| any | gather(it, placed, &mut inner));
        match node.opcode() == op::LOD && refers {
            true => centres.push(placed.transform_point3(node.record().point(40))),
            false => centres.append(&mut inner),
        }
        refers
    }
    let mut centres = Vec::new();
    gather(document.header(), DAffine3::IDENTITY, &mut centres);
    // The first and last of the rows along an axis, and how many there are. A tile's centre may be a little off.
    let rows = |axis: usize| {
        let mut all: Vec<_> = centres.iter().map(|it| it[axis]).collect();
        all.sort_by(f64::total_cmp);
        let gaps = || all.windows(2).map(|it| it[1] - it[0]);
        let widest = gaps().fold(0.0, f64::max);
        Some((*all.first()?, *all.last()?, 1 + gaps().filter(|&it| it > widest / 2.0).count()))
    };
    let ((west, east, columns), (south, north, lines)) = (rows(0)?, rows(1)?);
    let (low, high) = (DVec2::new(west, south), DVec2::new(east, north));
    let step = (high - low) / DVec2::new(columns as f64 - 1.0, lines as f64 - 1.0);
    let cells: BTreeSet<_> =
        centres.iter().map(|it| ((it.truncate() - low) / step).round().as_ivec2().to_array()).collect();
    if columns.min(lines) < 2 || cells.len() < columns * lines {
        return None;
    }
    let (low, high) = (low - step / 2.0, high + step / 2.0);
    let corners = [low, high.with_y(low.y), high, low.with_y(high.y), low];
    // A straight edge of the map is curved on the Earth.
    let edge = |ends: &[DVec2]| {
        let (from, to) = (ends[0], ends[1]);
        (0..16).map(move |it| from.lerp(to, f64::from(it) / 16.0).extend(0.0))
    };
    Some(corners.windows(2).flat_map(edge).collect())
}

pub(crate) fn site(path: &Path) -> Result<Option<Site>, String> {
    let mut start = Vec::new();
    open_plain_file(path)?
        .0
        .take(START_BYTES as u64)
        .read_to_end(&mut start)
        .map_err(|why| why.to_string())?;
    Ok(Projection::of(&header_of(&start)?, &start)?.map(|it| it.site))
}

pub(crate) fn named_files(path: &Path) -> Result<Vec<PathBuf>, String> {
    let library = Library::new(path, &ModelKind::ByExtension);
    let (mut named, mut unread, mut searched_bytes) = (BTreeSet::new(), vec![path.to_owned()], 0);
    while let Some(path) = unread.pop().filter(|_| searched_bytes < MOST_SEARCHED_BYTES) {
        let bytes = read_plain_file(&path).unwrap_or_default();
        searched_bytes += bytes.len();
        let Ok(document) = Document::parse(&bytes) else { continue };
        for texture in document.header().ancillaries().iter().filter(|it| it.opcode() == op::TEXTURE_PALETTE)
        {
            let name = (texture.text(4, 200).into_owned(), folder_of(&path).to_owned());
            named.extend(looks::files_of(&name, &library).into_iter().flatten());
        }
        let references = document.nodes().filter(|it| it.opcode() == op::EXTERNAL_REFERENCE);
        let found =
            references.filter_map(|it| library.finder.find(&name_of(it.record()).0, folder_of(&path)));
        unread.extend(found.filter(|it| named.insert(it.clone())));
    }
    Ok(named.into_iter().collect())
}
