//! Reads a model with no app, and follows its paged files, for `eyepoint check` and `eyepoint height`.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use eyepoint_scenegraph::{Intake, ModelKind, ModelSource, NodeKind, PagedFile, Segment};
use eyepoint_streaming::survive;
use glam::DAffine3;

use crate::{Bounds, Earth, Error, ErrorKind, Facts, Geodetic, Loaders, ModelData};

/// Paged files are followed no deeper. Their readers refuse to nest them so deep, unless they form a circle.
const MOST_DEPTH: usize = 64;

/// With the queue dropped, each asset is freed as soon as it has been read.
fn intake(path: &Path, kind: ModelKind, keeps_shapes: bool) -> Intake {
    let (mut intake, _) = Intake::apart(ModelSource::alone(path, kind), None);
    intake.keeps_shapes = keeps_shapes;
    intake
}

fn read_paged(file: &PagedFile, keeps_shapes: bool) -> Result<(ModelData, u64), String> {
    let mut intake = intake(&file.path, ModelKind::ByExtension, keeps_shapes);
    survive(|| (file.read)(&mut intake)).map(|model| (model, intake.triangles()))
}

/// Each node's place in the file's axes.
pub(crate) fn placements(model: &ModelData) -> Vec<DAffine3> {
    let mut all: Vec<DAffine3> = Vec::new();
    for node in model.nodes() {
        all.push(node.parent.map_or(DAffine3::IDENTITY, |it| all[it]) * node.pose.to_affine());
    }
    all
}

/// What a model has, counting each use of a file that it refers to.
#[derive(Clone, Copy, Default)]
struct Totals {
    /// LODs, switches, DOFs and light points.
    counts: [u64; 4],
    bounds: Option<Bounds>,
}

/// What a model's files hold, counting each once.
#[derive(Default)]
struct Survey {
    /// By the address of each paged file, which is kept so that no other takes that.
    seen: HashMap<usize, (Arc<PagedFile>, Option<Totals>)>,
    triangles: u64,
    /// What is ignored, the warnings, and what is missing.
    remarks: [BTreeSet<String>; 3],
}

impl Survey {
    fn paged(&mut self, file: &Arc<PagedFile>, depth: usize) -> Totals {
        let (key, path) = (Arc::as_ptr(file).addr(), file.path.display());
        match self.seen.get(&key) {
            Some(&(_, Some(known))) => return known,
            None if depth < MOST_DEPTH => self.seen.insert(key, (file.clone(), None)),
            _ => {
                self.remarks[1]
                    .insert(format!("{path}: it refers to itself by way of other files; remove a reference"));
                return Totals::default();
            }
        };
        let totals = match read_paged(file, false) {
            Ok((model, triangles)) => {
                self.triangles += triangles;
                self.remarks[1].extend(model.remarks.warnings.iter().map(|it| format!("{path}: {it}")));
                self.model(&model, depth + 1)
            }
            Err(why) => {
                self.remarks[1].insert(format!("{why}; the file is left out"));
                Totals::default()
            }
        };
        self.seen.insert(key, (file.clone(), Some(totals)));
        totals
    }

    fn model(&mut self, model: &ModelData, depth: usize) -> Totals {
        self.remarks[0].extend(model.remarks.ignored.iter().cloned());
        self.remarks[2].extend(model.remarks.missing.iter().cloned());
        let is_paged = !model.paged_levels().is_empty();
        let (mut counts, mut points) = ([0; 4], Vec::new());
        for (node, placed) in model.nodes().iter().zip(placements(model)) {
            counts[0] += u64::from(node.range.is_some());
            match &node.kind {
                NodeKind::Switch(_) => counts[1] += 1,
                NodeKind::Dof(_) => counts[2] += 1,
                &NodeKind::LightPoints(count) => counts[3] += count as u64,
                NodeKind::Reference(file) => {
                    let inner = self.paged(file, depth);
                    counts = std::array::from_fn(|at| counts[at].saturating_add(inner.counts[at]));
                    points.extend(inner.bounds.into_iter().flat_map(|it| it.corners(placed)));
                }
                _ => {}
            }
            points.extend(
                node.drawable.iter().filter(|_| is_paged).flat_map(|it| it.0.bounds().corners(placed)),
            );
        }
        let bounds = match is_paged {
            true => (!points.is_empty()).then(|| Bounds::around(points.iter().map(|it| it.as_vec3()))),
            false => model.nodes().iter().any(|it| it.drawable.is_some()).then(|| model.bounds()),
        };
        Totals { counts, bounds }
    }
}

/// Reads a file as a run would, and all the paged files of a model.
pub(crate) fn read_with_facts(
    path: &Path,
    kind: ModelKind,
    loaders: &Loaders,
) -> Result<(ModelData, Facts), Error> {
    let mut intake = intake(path, kind.clone(), false);
    let (model, mut facts) =
        loaders.check_model(&mut intake).map_err(|why| ErrorKind::InvalidFile.error(why))?;
    if facts.is_empty() {
        facts.insert("triangles_stored".into(), intake.triangles().into());
    }
    if matches!(kind, ModelKind::Volume(_))
        || loaders.find::<ModelData>(path).is_some_and(|it| it.kind() != "model")
    {
        return Ok((model, facts));
    }
    let mut survey = Survey::default();
    survey.remarks[1].extend(model.remarks.warnings.iter().cloned());
    let Totals { counts, bounds } = survey.model(&model, 0);
    if let Some(own) = facts.get("triangles_stored").and_then(serde_json::Value::as_u64) {
        facts["triangles_stored"] = (own + survey.triangles).into();
    }
    let size_m = (model.entity_from_file(None) * bounds.unwrap_or_default().half_size.as_dvec3()).abs() * 2.0;
    facts.entry("size_m").or_insert(size_m.to_array().map(|it| (it * 1e3).round() / 1e3).into());
    for (key, count) in ["lods", "switches", "dofs", "light_points"].into_iter().zip(counts) {
        facts.entry(key).or_insert(count.into());
    }
    if let Some(site) = model.site {
        facts.insert("origin_deg".into(), [site.origin.latitude_deg, site.origin.longitude_deg].into());
    }
    if !survey.seen.is_empty() {
        facts.insert("paged_files".into(), survey.seen.len().into());
    }
    for (key, all) in ["ignored", "warnings", "missing"].into_iter().zip(survey.remarks) {
        if !all.is_empty() || key == "missing" {
            facts.entry(key).or_insert(all.into_iter().collect());
        }
    }
    Ok((model, facts))
}

/// The least share of a segment, in the file's axes, at which it meets what is drawn from close by.
fn first_share(model: &ModelData, segment: &Segment, depth: usize) -> Result<Option<f64>, String> {
    let levels =
        model.paged_levels().iter().filter(|it| segment.distance_squared(it.centre) < it.radius_m.powi(2));
    let near: BTreeSet<_> = levels.flat_map(|it| it.files.iter().map(|it| it.0)).collect();
    let (mut is_drawn, mut shares) = (Vec::<bool>::new(), Vec::new());
    for (place, (node, placed)) in model.nodes().iter().zip(placements(model)).enumerate() {
        let is_solid =
            !node.is_hidden && !matches!(node.kind, NodeKind::Billboard(_) | NodeKind::LightPoints(_));
        is_drawn.push(
            is_solid
                && node.parent.is_none_or(|it| is_drawn[it])
                && node.range.is_none_or(|it| it.near_m == 0.0),
        );
        if let Some(shape) =
            node.drawable.as_ref().filter(|_| is_drawn[place]).and_then(|it| it.0.shape().known())
        {
            shares.extend(shape.cross(segment, &placed.inverse()).map(|it| it.share));
        }
        if let NodeKind::Reference(file) = &node.kind
            && is_drawn[place]
            && near.contains(&place)
            && depth < MOST_DEPTH
        {
            shares.extend(first_share(
                &read_paged(file, true)?.0,
                &segment.transformed(&placed.inverse()),
                depth + 1,
            )?);
        }
    }
    Ok(shares.into_iter().reduce(f64::min))
}

/// The altitude of the top of a database at a place, if it has a site and covers that place.
pub(crate) fn read_altitude_m(
    (path, kind): (&Path, ModelKind),
    loaders: &Loaders,
    earth: &Earth,
    [latitude_deg, longitude_deg]: [f64; 2],
) -> Result<Option<f64>, Error> {
    const HIGHEST_M: f64 = 12_000.0;
    let read = || {
        let (model, _) = loaders.check_model(&mut intake(path, kind, true))?;
        let Some(site) = model.site else { return Ok(None) };
        let file_from_world =
            (site.pose(earth).to_affine() * DAffine3::from_quat(model.entity_from_file(None))).inverse();
        let [from, to] =
            [HIGHEST_M, -HIGHEST_M].map(|it| Geodetic::deg(latitude_deg, longitude_deg, it).position());
        first_share(&model, &Segment { from, to }.transformed(&file_from_world), 0)
    };
    let share = read().map_err(|why: String| ErrorKind::InvalidFile.error(why))?;
    Ok(share.map(|it| HIGHEST_M * (1.0 - 2.0 * it) - earth.sea_level_m(latitude_deg, longitude_deg)))
}
