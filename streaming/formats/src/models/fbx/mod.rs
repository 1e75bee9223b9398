//! Reads FBX, and OBJ with its materials, through `ufbx`. Both come out with +Y up, the nose along +Z, and metres.

mod animations;
mod materials;
mod meshes;
mod obj;

use std::path::{Path, PathBuf};

use eyepoint_scenegraph::{Intake, ModelData, ModelKind, ModelNode, Pose};
use glam::{DAffine3, DQuat, DVec3};
use materials::Materials;
use rustc_hash::FxHashMap;
use serde_json::Value;
use ufbx::{FileFormat, LoadOpts};

use super::{Library, MOST_DEPTH, MOST_NODES, too_many};
use crate::warnings::Warnings;
use crate::{extension_of, folder_of, read_plain_file, without_bom};

/// Of what `ufbx` keeps of a file, and again of what it needs while it reads.
const MOST_BYTES: usize = if cfg!(fuzzing) { 1 << 27 } else { 4 << 30 };

fn vector(it: ufbx::Vec3) -> DVec3 {
    DVec3::new(it.x, it.y, it.z)
}

fn affine(it: &ufbx::Matrix) -> DAffine3 {
    DAffine3::from_cols_array(&[
        it.m00, it.m10, it.m20, it.m01, it.m11, it.m21, it.m02, it.m12, it.m22, it.m03, it.m13, it.m23,
    ])
}

fn pose(it: &ufbx::Transform) -> Pose {
    let ufbx::Quat { x, y, z, w } = it.rotation;
    let mut pose = Pose::at(vector(it.translation)).with_rotation(DQuat::from_xyzw(x, y, z, w));
    pose.scale = vector(it.scale);
    pose
}

fn allocator() -> ufbx::AllocatorOpts {
    ufbx::AllocatorOpts { memory_limit: MOST_BYTES, ..Default::default() }
}

/// With any material files.
fn open(
    path: &Path,
    library: &Library,
    warnings: &Warnings,
) -> Result<(ufbx::SceneRoot, Vec<PathBuf>), String> {
    let (bytes, is_obj) = (read_plain_file(path)?, extension_of(path) == "obj");
    let bytes = if is_obj { obj::mended(&bytes) } else { bytes };
    let bytes = without_bom(&bytes);
    let files = if is_obj { obj::material_files(path, bytes, library, warnings) } else { Vec::new() };
    let mut materials = Vec::new();
    for file in &files {
        match read_plain_file(file) {
            Ok(text) => materials.extend(obj::mended(&text)),
            Err(why) => warnings.warn(format!("the material file {} is left out: {why}", file.display())),
        }
    }
    let options = |target_unit_meters| LoadOpts {
        file_format: if is_obj { FileFormat::Obj } else { FileFormat::Fbx },
        obj_mtl_data: materials.clone().into(),
        target_axes: ufbx::CoordinateAxes::right_handed_y_up(),
        target_unit_meters,
        space_conversion: ufbx::SpaceConversion::ModifyGeometry,
        handedness_conversion_axis: ufbx::MirrorAxis::X,
        // These leave each node a plain pose, with its origin at the pivot that it turns about.
        geometry_transform_handling: ufbx::GeometryTransformHandling::HelperNodes,
        inherit_mode_handling: ufbx::InheritModeHandling::HelperNodes,
        pivot_handling: ufbx::PivotHandling::AdjustToPivot,
        generate_missing_normals: true,
        use_blender_pbr_material: true,
        index_error_handling: ufbx::IndexErrorHandling::Clamp,
        node_depth_limit: MOST_DEPTH as u32,
        temp_allocator: allocator(),
        result_allocator: allocator(),
        ..LoadOpts::default()
    };
    let mut scene = ufbx::load_memory(bytes, options(1.0));
    // Blender's text exporter wrote metres, and called them centimetres.
    if scene.as_ref().is_ok_and(|it| it.metadata.exporter == ufbx::Exporter::BlenderAscii) {
        scene = ufbx::load_memory(bytes, options(0.01));
    }
    let scene = scene.map_err(|fault| {
        let (format, info) = (if is_obj { "OBJ" } else { "FBX" }, fault.info());
        let said = format!("{} {info}", &*fault.description).trim().to_lowercase();
        let limit = format!("it is not a sound {format} file of up to {} MiB", MOST_BYTES >> 20);
        is_obj
            .then(|| obj::first_fault(bytes))
            .flatten()
            .unwrap_or(format!("{limit}: {said}; export it again"))
    })?;
    for warning in scene.metadata.warnings.iter() {
        use ufbx::WarningType::{IndexClamped, MissingGeometryData, TruncatedArray};
        if matches!(warning.type_, IndexClamped | TruncatedArray | MissingGeometryData) {
            warnings.warn(format!("it is damaged: {}; export it again", warning.description.to_lowercase()));
        }
    }
    Ok((scene, files))
}

pub(crate) fn read(path: &Path, intake: &mut Intake) -> Result<(ModelData, Value), String> {
    let (library, warnings) = (Library::new(path, &intake.source().kind), Warnings::default());
    let (scene, _) = open(path, &library, &warnings)?;
    if scene.meshes.is_empty() && scene.metadata.file_format == FileFormat::Obj {
        return Err("it has no faces or lines, or its text is UTF-16; export it again".into());
    }
    // `ufbx` lists parents before their children, and a node's id is its place.
    let node = |it: &ufbx::Node| ModelNode {
        name: Some(it.element.name.to_string()).filter(|it| !it.is_empty()),
        parent: it.parent.as_ref().map(|it| it.element.typed_id as usize),
        pose: pose(&it.local_transform),
        ..ModelNode::default()
    };
    let (mut nodes, mut deformers): (Vec<_>, _) =
        (scene.nodes.iter().map(|it| node(it)).collect(), Vec::new());
    let mut materials = Materials::new(folder_of(path), &library, &warnings);
    let (mut read, mut vertices) = (FxHashMap::default(), 0);
    for (place, node) in scene.nodes.iter().enumerate() {
        let Some(mesh) = &node.mesh else { continue };
        intake.progress(place as f32 / scene.nodes.len() as f32)?;
        if let std::collections::hash_map::Entry::Vacant(entry) = read.entry(mesh.element.typed_id) {
            entry.insert(meshes::read(mesh, &mut vertices, intake)?);
        }
        nodes[place].weights = meshes::channels(mesh).map(|it| it.0.weight as f32).collect();
        for part in &read[&mesh.element.typed_id] {
            let material =
                materials.get(node.materials.as_ref().get(part.material).map(|it| &**it), mesh, intake);
            deformers.extend(part.deformer(mesh, nodes.len(), place));
            // Visibility is not inherited in FBX, so it is the mesh that is hidden.
            let (drawable, is_hidden) = (Some((part.mesh.clone(), material)), !node.visible);
            nodes.push(ModelNode { parent: Some(place), drawable, is_hidden, ..ModelNode::default() });
        }
        if nodes.len() > MOST_NODES {
            return Err(too_many("nodes", MOST_NODES));
        }
    }
    let others = [
        (scene.lights.len(), "lights"),
        (scene.cameras.len(), "cameras"),
        (scene.nurbs_surfaces.len(), "NURBS"),
    ];
    others.into_iter().filter(|it| it.0 > 0).for_each(|it| warnings.ignore(it.1));
    let mut model = ModelData::new(nodes, animations::read(&scene)?, deformers);
    drop(materials);
    library.remark(path, warnings, &mut model, intake);
    Ok(super::with_facts(model, intake))
}

pub(crate) fn named_files(path: &Path) -> Result<Vec<PathBuf>, String> {
    let library = Library::new(path, &ModelKind::ByExtension);
    let (scene, mut files) = open(path, &library, &Warnings::default())?;
    files.extend(scene.textures.iter().filter_map(|it| materials::file_of(it, folder_of(path), &library)));
    Ok(files)
}
