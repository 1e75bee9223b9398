//! Undoes `EXT_meshopt_compression` and `KHR_draco_mesh_compression`, leaving plain buffer views and
//! accessors for the rest of the reader.

use draco_core::{DecodeLimits, DecoderBuffer, MeshDecoder};
use gltf::json::accessor::{ComponentType, GenericComponentType};
use gltf::json::validation::Checked;
use gltf::json::{Accessor, Index};
use meshopt::ffi;

use super::document::Document;
use super::extensions::{DRACO, MESHOPT};
use super::{Fault, pick, valid};
use crate::image_file::zeros;

#[derive(serde::Deserialize)]
#[serde(rename_all = "camelCase")]
struct Packed {
    buffer: usize,
    #[serde(default)]
    byte_offset: usize,
    byte_length: usize,
    byte_stride: usize,
    count: usize,
    mode: String,
    filter: Option<String>,
}

pub(super) fn expand(document: &mut Document) -> Result<(), Fault> {
    for view in 0..document.root.buffer_views.len() {
        let extensions = document.root.buffer_views[view].extensions.as_ref();
        if let Some(packed) = MESHOPT.iter().find_map(|name| extensions?.others.get(*name)) {
            let bytes =
                unpack_view(document, packed).map_err(|fault| format!("buffer view {view}: {fault}"))?;
            document.replace_view(view, bytes);
        }
    }
    for mesh in 0..document.root.meshes.len() {
        for primitive in 0..document.root.meshes[mesh].primitives.len() {
            unpack_primitive(document, mesh, primitive)
                .map_err(|fault| format!("mesh {mesh}: primitive {primitive}: {fault}"))?;
        }
    }
    Ok(())
}

fn unpack_view(document: &Document, extension: &serde_json::Value) -> Result<Vec<u8>, Fault> {
    let packed: Packed = serde_json::from_value(extension.clone())
        .map_err(|cause| format!("its meshopt keys are not valid: {cause}"))?;
    let Packed { byte_stride: stride, count, .. } = packed;
    let source = document
        .buffer(packed.buffer)?
        .get(packed.byte_offset..)
        .and_then(|rest| rest.get(..packed.byte_length));
    let source = source.ok_or("its meshopt data runs past the end of its buffer")?;
    let decode = match packed.mode.as_str() {
        "ATTRIBUTES" if stride % 4 == 0 && (4..=256).contains(&stride) => ffi::meshopt_decodeVertexBuffer,
        "TRIANGLES" if [2, 4].contains(&stride) && count % 3 == 0 => ffi::meshopt_decodeIndexBuffer,
        "INDICES" if [2, 4].contains(&stride) => ffi::meshopt_decodeIndexSequence,
        mode => return Err(format!("meshopt has no mode `{mode}` for {count} elements of {stride} bytes")),
    };
    let filter: Option<unsafe extern "C" fn(_, _, _)> = match packed.filter.as_deref().unwrap_or("NONE") {
        "NONE" => None,
        "OCTAHEDRAL" if [4, 8].contains(&stride) => Some(ffi::meshopt_decodeFilterOct),
        "QUATERNION" if stride == 8 => Some(ffi::meshopt_decodeFilterQuat),
        "EXPONENTIAL" if stride % 4 == 0 => Some(ffi::meshopt_decodeFilterExp),
        "COLOR" if [4, 8].contains(&stride) => Some(ffi::meshopt_decodeFilterColor),
        filter => return Err(format!("meshopt has no filter `{filter}` for elements of {stride} bytes")),
    };
    document.spend(count as u64, stride)?;
    let mut bytes = zeros(count * stride)?;
    let target = bytes.as_mut_ptr();
    // SAFETY: the target is aligned and has room for `count` elements of `stride`, which is one that the
    // function allows. The decoders read only within the source, whatever it holds.
    let is_sound = count == 0
        || target.cast::<u32>().is_aligned()
            && unsafe {
                let status = decode(target.cast(), count, stride, source.as_ptr(), source.len());
                filter.filter(|_| status == 0).inspect(|filter| filter(target.cast(), count, stride));
                status == 0
            };
    if is_sound { Ok(bytes) } else { Err("its meshopt data is damaged; export it again".into()) }
}

/// Points a Draco primitive's attributes and indices at new accessors.
fn unpack_primitive(document: &mut Document, mesh: usize, place: usize) -> Result<(), Fault> {
    let mut primitive = document.root.meshes[mesh].primitives[place].clone();
    let Some(extension) = primitive.extensions.take().and_then(|mut all| all.others.remove(DRACO)) else {
        return Ok(());
    };
    let view = extension["bufferView"]
        .as_u64()
        .and_then(|view| view.try_into().ok())
        .ok_or("its Draco keys have no `bufferView`")?;
    let accessor =
        |index: Index<Accessor>| pick(&document.root.accessors, index.value(), "accessor").cloned();
    // What the accessors declare bounds what the compressed data may claim.
    let declared =
        primitive.attributes.values().chain(&primitive.indices).map(|&index| Ok(accessor(index)?.count.0));
    let most = declared.collect::<Result<Vec<_>, Fault>>()?.into_iter().max().unwrap_or(0);
    document.spend(most, 16 * (primitive.attributes.len() + 1))?;
    let limits = DecodeLimits::default().with_max_points(most * 3).with_max_faces(most * 3);
    let mut decoded = draco_core::Mesh::new();
    (MeshDecoder::new().decode(
        &mut DecoderBuffer::new(document.view(Index::new(view))?.0).with_limits(limits),
        &mut decoded,
    ))
    .map_err(|cause| format!("its Draco data is damaged: {cause}; export it again"))?;

    let mut parts = Vec::new();
    for (semantic, index) in &mut primitive.attributes {
        let Some(id) = extension["attributes"][semantic.to_string()].as_u64() else { continue };
        let attribute = decoded
            .attribute_by_unique_id(id as u32)
            .ok_or_else(|| format!("its Draco data has no attribute {id}"))?;
        let json = accessor(*index)?;
        let width @ ..=4 = valid(&json.type_, "type")?.multiplicity() else {
            return Err(format!("its Draco attribute {id} is a matrix; export it again"));
        };
        let mut values = attribute.read_f32s(decoded.num_points(), width);
        let full_scale = super::accessor::full_scale(valid(&json.component_type, "componentType")?.0) as f32;
        if json.normalized && attribute.data_type() != draco_core::DataType::Float32 {
            values.iter_mut().for_each(|value| *value = (*value / full_scale).max(-1.0));
        }
        parts.push((
            index,
            json,
            ComponentType::F32,
            decoded.num_points(),
            values.iter().flat_map(|it| it.to_le_bytes()).collect(),
        ));
    }
    let corners: Vec<u8> =
        decoded.faces().iter().flatten().flat_map(|corner| corner.0.to_le_bytes()).collect();
    // Draco's triangles are indexed even if the primitive's are not.
    let blank = || {
        serde_json::from_str(r#"{"componentType": 5125, "count": 0, "type": "SCALAR"}"#).expect("it is sound")
    };
    let json = primitive.indices.map(accessor).transpose()?.unwrap_or_else(blank);
    let indices = primitive.indices.get_or_insert(Index::new(0));
    parts.push((indices, json, ComponentType::U32, corners.len() / 4, corners));
    for (index, json, scalar, count, bytes) in parts {
        let (buffer_view, component_type) =
            (Some(document.add_view(bytes)), Checked::Valid(GenericComponentType(scalar)));
        let plain = Accessor {
            buffer_view,
            byte_offset: None,
            component_type,
            count: count.into(),
            normalized: false,
            sparse: None,
            ..json
        };
        *index = document.root.push(plain);
    }
    primitive.mode = Checked::Valid(gltf::json::mesh::Mode::Triangles);
    document.root.meshes[mesh].primitives[place] = primitive;
    Ok(())
}
