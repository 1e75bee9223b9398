//! Writes coloured meshes as a GLB file.

use eyepoint::prelude::*;
use serde_json::json;

/// A node's name, its origin, and its mesh about that. The mesh needs normals and colours.
pub type Node = (&'static str, Vec3, MeshData);

/// The file's bytes.
pub fn glb(nodes: &[Node]) -> Vec<u8> {
    let (mut data, mut accessors, mut meshes) = (Vec::<u8>::new(), Vec::new(), Vec::new());
    for (_, _, mesh) in nodes {
        let first = accessors.len();
        let colors: Vec<_> = mesh.colors.iter().map(|it| Vec3::from_slice(&it.to_linear())).collect();
        for vectors in [&mesh.positions, &mesh.normals, &colors] {
            let [low, high] = [Vec3::min, Vec3::max]
                .map(|pick| vectors.iter().copied().reduce(pick).unwrap_or_default().to_array());
            accessors.push(json!({ "bufferView": 0, "byteOffset": data.len(), "componentType": 5126, "count": vectors.len(), "type": "VEC3", "min": low, "max": high }));
            data.extend(vectors.iter().flat_map(Vec3::to_array).flat_map(f32::to_le_bytes));
        }
        accessors.push(json!({ "bufferView": 1, "byteOffset": data.len(), "componentType": 5125, "count": mesh.indices.len(), "type": "SCALAR" }));
        data.extend(mesh.indices.iter().flat_map(|it| it.to_le_bytes()));
        meshes.push(json!({ "primitives": [{ "attributes": { "POSITION": first, "NORMAL": first + 1, "COLOR_0": first + 2 }, "indices": first + 3, "material": 0 }] }));
    }
    let node = |(place, (name, origin, _)): (usize, &Node)| json!({ "name": name, "translation": origin.to_array(), "mesh": place });
    let document = json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": (0..nodes.len()).collect::<Vec<_>>() }],
        "nodes": nodes.iter().enumerate().map(node).collect::<Vec<_>>(),
        "meshes": meshes,
        "materials": [{ "pbrMetallicRoughness": { "metallicFactor": 0, "roughnessFactor": 0.6 } }],
        "accessors": accessors,
        "bufferViews": [{ "buffer": 0, "byteLength": data.len(), "byteStride": 12 }, { "buffer": 0, "byteLength": data.len() }],
        "buffers": [{ "byteLength": data.len() }],
    });
    let mut text = document.to_string().into_bytes();
    text.resize(text.len().next_multiple_of(4), b' ');
    let word = |number: usize| (number as u32).to_le_bytes();
    [
        b"glTF",
        &word(2),
        &word(28 + text.len() + data.len()),
        &word(text.len()),
        b"JSON",
        &text[..],
        &word(data.len()),
        b"BIN\0",
        &data,
    ]
    .concat()
}
