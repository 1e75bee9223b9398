//! Reads AC3D, as FlightGear's models have it: +Y up, the nose along −X, and metres.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use eyepoint_scenegraph::{
    AlphaMode, Axis, Intake, Material, MaterialData, MeshData, ModelData, ModelKind, ModelNode, Pose,
    Topology,
};
use glam::{DAffine3, DMat3, DVec3, Vec2, Vec3};
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::polygon::{Triangulator, area_normal, outline, strip};
use super::textures::Loaded;
use super::{Library, MOST_DEPTH, MOST_NODES, MOST_VERTICES, phong, too_many};
use crate::warnings::Warnings;
use crate::{folder_of, read_plain_file, without_bom};

const SMOOTH: u32 = 0x10;
const TWO_SIDED: u32 = 0x20;
/// A vertex's normal is the mean of no more surfaces than this.
const MOST_NEIGHBOURS: usize = 64;

/// The lines that are not empty.
struct Lines<'a> {
    rest: &'a [u8],
    number: usize,
}

/// The rest of a line.
struct Words(String);

impl Words {
    /// The next word, or quoted text.
    fn word(&mut self) -> String {
        let text = self.0.trim_start();
        let (word, rest) = match text.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"').unwrap_or((quoted, "")),
            None => text.split_once(char::is_whitespace).unwrap_or((text, "")),
        };
        let word = word.to_owned();
        self.0.drain(..self.0.len() - rest.len());
        word
    }

    fn keyword(&mut self) -> String {
        self.word().to_lowercase()
    }

    fn number<T: FromStr>(&mut self) -> Result<T, String> {
        // An exporter may follow its machine's decimal comma.
        let word = self.word();
        word.replace(',', ".").parse().map_err(|_| format!("a number should stand where `{word}` does"))
    }

    fn numbers<const N: usize>(&mut self) -> Result<[f32; N], String> {
        let mut all = [0.0; N];
        for number in &mut all {
            *number =
                Some(self.number::<f32>()?).filter(|it| it.is_finite()).ok_or("a number is not finite")?;
        }
        Ok(all)
    }
}

impl Lines<'_> {
    fn next(&mut self) -> Option<Words> {
        while !self.rest.is_empty() {
            let end = self.rest.iter().position(|it| b"\r\n".contains(it)).unwrap_or(self.rest.len());
            let line = String::from_utf8_lossy(&self.rest[..end]);
            self.rest = self
                .rest
                .get(end + 1 + usize::from(self.rest[end..].starts_with(b"\r\n"))..)
                .unwrap_or_default();
            self.number += 1;
            if !line.trim().is_empty() {
                return Some(Words(line.into_owned()));
            }
        }
        None
    }

    fn needed(&mut self) -> Result<Words, String> {
        self.next().ok_or_else(|| "it ends within an object".into())
    }

    /// Passes over the text that follows `data`, whose lines may look like anything.
    fn skip(&mut self, mut characters: usize) {
        while characters > 0
            && let Some((&byte, rest)) = self.rest.split_first()
        {
            // A line's end counts once, however it has been saved since.
            characters -= usize::from(byte != b'\r' || !rest.starts_with(b"\n"));
            (self.rest, self.number) = (rest, self.number + usize::from(byte == b'\n'));
        }
    }
}

fn read_material(mut words: Words) -> Result<MaterialData, String> {
    let (mut look, mut specular, mut shininess, mut alpha) = (MaterialData::default(), Vec3::ZERO, 0.0, 1.0);
    words.word();
    loop {
        match words.keyword().as_str() {
            "rgb" => look.base_color = phong::color(phong::bytes(words.numbers()?.into())),
            "emis" => look.emissive = phong::color(phong::bytes(words.numbers()?.into())),
            "spec" => specular = words.numbers()?.into(),
            "shi" => [shininess] = words.numbers()?,
            "trans" => alpha = 1.0 - words.numbers::<1>()?[0].clamp(0.0, 1.0),
            "" => break,
            _ => {}
        }
    }
    (look.base_color, look.roughness) =
        (look.base_color.with_alpha(alpha), phong::roughness(specular, shininess));
    Ok(look.with_alpha_mode(if alpha < 1.0 { AlphaMode::Blend } else { AlphaMode::Opaque }))
}

struct Surface {
    flags: u32,
    material: usize,
    /// Each is a vertex, and its place in the texture.
    corners: Vec<(usize, Vec2)>,
}

#[derive(Default)]
struct Object {
    node: ModelNode,
    texture: Option<String>,
    crease_deg: f32,
    vertices: Vec<Vec3>,
    surfaces: Vec<Surface>,
    children: usize,
}

fn read_surface(lines: &mut Lines, vertices: usize, uv_of: impl Fn(Vec2) -> Vec2) -> Result<Surface, String> {
    let mut surface = Surface { flags: 0, material: 0, corners: Vec::new() };
    loop {
        let mut words = lines.needed()?;
        match words.keyword().as_str() {
            "surf" => {
                let word = words.keyword();
                let flags = word.strip_prefix("0x").map_or(word.parse(), |hex| u32::from_str_radix(hex, 16));
                surface.flags = flags.map_err(|_| format!("`{word}` is not a surface's flags"))?;
            }
            "mat" => surface.material = words.number()?,
            "refs" => {
                for _ in 0..words.number::<usize>()? {
                    let mut words = lines.needed()?;
                    let vertex = words.number()?;
                    if vertex >= vertices {
                        return Err(format!("vertex {vertex} is past the object's {vertices}"));
                    }
                    surface.corners.push((vertex, uv_of(words.numbers().unwrap_or_default().into())));
                }
                return Ok(surface);
            }
            other => return Err(format!("`SURF`, `mat` or `refs` should stand where `{other}` does")),
        }
    }
}

fn read_object(lines: &mut Lines) -> Result<Object, String> {
    let mut object = Object { crease_deg: 61.0, ..Object::default() };
    let (mut placement, mut repeat, mut offset) = (DAffine3::IDENTITY, Vec2::ONE, Vec2::ZERO);
    loop {
        let mut words = lines.needed()?;
        match words.keyword().as_str() {
            "name" => object.node.name = Some(words.word()),
            "data" => lines.skip(words.number()?),
            "texture" => _ = object.texture.get_or_insert(words.word()),
            "texrep" => repeat = words.numbers()?.into(),
            "texoff" => offset = words.numbers()?.into(),
            "crease" => [object.crease_deg] = words.numbers()?,
            "rot" => placement.matrix3 = DMat3::from_cols_array(&words.numbers()?.map(f64::from)),
            "loc" => placement.translation = DVec3::from_array(words.numbers()?.map(f64::from)),
            "numvert" => {
                for _ in 0..words.number::<usize>()? {
                    object.vertices.push(lines.needed()?.numbers()?.into());
                }
            }
            "numsurf" => {
                let uv_of = |uv: Vec2| (uv * repeat + offset) * Vec2::new(1.0, -1.0) + Vec2::Y;
                for _ in 0..words.number::<usize>()? {
                    object.surfaces.push(read_surface(lines, object.vertices.len(), uv_of)?);
                }
            }
            "kids" => {
                (object.node.pose, object.children) = (Pose::from_affine(placement), words.number()?);
                return Ok(object);
            }
            _ => {}
        }
    }
}

impl Object {
    /// By material, whether it is two-sided, and whether it has lines.
    fn meshes(&self, triangulator: &mut Triangulator) -> BTreeMap<(usize, bool, bool), MeshData> {
        let normal_of =
            |it: &Surface| area_normal(it.corners.iter().map(|it| self.vertices[it.0])).normalize_or_zero();
        let normals: Vec<_> = self.surfaces.iter().map(normal_of).collect();
        let mut around = vec![Vec::new(); self.vertices.len()];
        for (surface, &normal) in self.surfaces.iter().zip(&normals).filter(|it| it.0.flags & 0x1f == SMOOTH)
        {
            surface.corners.iter().for_each(|it| around[it.0].push(normal));
        }
        let (mut meshes, least_cosine) =
            (BTreeMap::<_, MeshData>::new(), self.crease_deg.to_radians().cos() - 1e-6);
        let mut places = FxHashMap::default();
        for (surface, &flat) in self.surfaces.iter().zip(&normals) {
            let (kind, is_smooth) = (surface.flags & 0xf, surface.flags & SMOOTH != 0);
            let is_line = kind == 1 || kind == 2;
            let key = (surface.material, surface.flags & TWO_SIDED != 0, is_line);
            let mesh = meshes.entry(key).or_default();
            let place = |&(vertex, uv): &(usize, Vec2)| {
                let near = around[vertex]
                    .iter()
                    .take(MOST_NEIGHBOURS)
                    .filter(|it| is_smooth && it.dot(flat) >= least_cosine);
                let normal = if is_line { Vec3::ZERO } else { near.sum::<Vec3>().normalize_or(flat) };
                let bits = [normal.x, normal.y, normal.z, uv.x, uv.y].map(f32::to_bits);
                *places.entry((key, vertex, bits)).or_insert_with(|| {
                    mesh.positions.push(self.vertices[vertex]);
                    mesh.normals.push(normal);
                    mesh.uvs.push(uv);
                    mesh.positions.len() as u32 - 1
                })
            };
            let corners: Vec<_> = surface.corners.iter().map(place).collect();
            match kind {
                1 | 2 => {
                    mesh.topology = Topology::Lines;
                    mesh.indices.extend(outline(&corners, kind == 1));
                }
                4 => mesh.indices.extend(strip(&corners)),
                _ => triangulator.cut(&mesh.positions, &corners, &mut mesh.indices),
            }
        }
        meshes.retain(|_, mesh| !mesh.indices.is_empty());
        meshes
    }
}

struct Reader<'a> {
    folder: &'a Path,
    library: &'a Library,
    intake: &'a mut Intake,
    warnings: Warnings,
    looks: Vec<MaterialData>,
    textures: FxHashMap<String, Option<Loaded>>,
    materials: FxHashMap<(usize, bool, Option<String>), Material>,
    nodes: Vec<ModelNode>,
    vertices: usize,
}

impl Reader<'_> {
    fn material(&mut self, number: usize, is_two_sided: bool, texture: &Option<String>) -> Material {
        let make = || {
            let mut look = self.looks.get(number).cloned().unwrap_or_else(|| {
                if !self.looks.is_empty() {
                    self.warnings.warn(format!(
                        "material {number} is past the file's {}, so it is white",
                        self.looks.len()
                    ));
                }
                MaterialData::default()
            });
            look.double_sided = is_two_sided;
            let loaded = texture.as_ref().filter(|it| !it.is_empty()).and_then(|name| {
                let load = || self.library.texture(name, self.folder, self.intake, &self.warnings);
                self.textures.entry(name.clone()).or_insert_with(load).clone()
            });
            if let Some((texture, mode)) = loaded {
                look.alpha = if look.alpha == AlphaMode::Opaque { mode } else { look.alpha };
                look.emissive_map =
                    Some(texture.clone().into()).filter(|_| look.emissive.to_linear()[..3] != [0.0; 3]);
                look = look.with_texture(texture);
            }
            self.intake.add_material(look)
        };
        self.materials.entry((number, is_two_sided, texture.clone())).or_insert_with(make).clone()
    }

    fn read(&mut self, lines: &mut Lines) -> Result<(), String> {
        if !lines.next().is_some_and(|mut it| it.keyword().starts_with("ac3d")) {
            return Err("it does not start with `AC3D`".into());
        }
        // Each object above the next, with how many children it has yet to be given.
        let (mut parents, mut triangulator) = (Vec::<(usize, usize)>::new(), Triangulator::default());
        while let Some(mut words) = lines.next() {
            match words.keyword().as_str() {
                "material" => self.looks.push(read_material(words)?),
                "mat" => loop {
                    let mut line = lines.needed()?;
                    match line.keyword().as_str() {
                        "endmat" => break self.looks.push(read_material(words)?),
                        "data" => lines.skip(line.number()?),
                        key => words.0 += &format!(" {key} {}", line.0),
                    }
                },
                "object" => {
                    let (object, place) = (read_object(lines)?, self.nodes.len());
                    let parent = parents.last_mut().map(|it| (it.0, it.1 -= 1).0);
                    self.nodes.push(ModelNode { parent, ..object.node.clone() });
                    self.add_meshes(&object, &mut triangulator)?;
                    parents.push((place, object.children));
                    while parents.pop_if(|it| it.1 == 0).is_some() {}
                    if parents.len() > MOST_DEPTH {
                        return Err(format!("its objects are nested deeper than the limit of {MOST_DEPTH}"));
                    }
                }
                _ => {}
            }
        }
        if let Some((_, lacking)) = parents.last() {
            self.warnings.warn(format!(
                "line {}: it ends {lacking} short of the last `kids`, so it may be cut off",
                lines.number
            ));
        }
        if self.nodes.is_empty() { Err("it has no object".into()) } else { Ok(()) }
    }

    fn add_meshes(&mut self, object: &Object, triangulator: &mut Triangulator) -> Result<(), String> {
        let (place, meshes) = (self.nodes.len() - 1, object.meshes(triangulator));
        let is_alone = meshes.len() == 1;
        for ((material, is_two_sided, _), mesh) in meshes {
            self.vertices += mesh.positions.len();
            if self.vertices > MOST_VERTICES {
                return Err(too_many("vertices", MOST_VERTICES));
            }
            let drawable =
                Some((self.intake.add_mesh(mesh)?, self.material(material, is_two_sided, &object.texture)));
            match is_alone {
                true => self.nodes[place].drawable = drawable,
                false => self.nodes.push(ModelNode { parent: Some(place), drawable, ..ModelNode::default() }),
            }
        }
        if self.nodes.len() > MOST_NODES { Err(too_many("nodes", MOST_NODES)) } else { Ok(()) }
    }
}

fn lines_of(bytes: &[u8]) -> Lines<'_> {
    Lines { rest: without_bom(bytes), number: 0 }
}

pub(crate) fn read(path: &Path, intake: &mut Intake) -> Result<(ModelData, Value), String> {
    let (bytes, library) = (read_plain_file(path)?, Library::new(path, &intake.source().kind));
    let (warnings, looks, textures, materials, nodes) = Default::default();
    let mut reader = Reader {
        folder: folder_of(path),
        library: &library,
        intake,
        warnings,
        looks,
        textures,
        materials,
        nodes,
        vertices: 0,
    };
    let mut lines = lines_of(&bytes);
    reader.read(&mut lines).map_err(|why| format!("line {}: {why}; export it again", lines.number.max(1)))?;
    let Reader { nodes, warnings, .. } = reader;
    let mut model = ModelData::of_nodes(nodes);
    model.forward = Axis::NegX;
    library.remark(path, warnings, &mut model, intake);
    Ok(super::with_facts(model, intake))
}

pub(crate) fn named_files(path: &Path) -> Result<Vec<PathBuf>, String> {
    let (bytes, library) = (read_plain_file(path)?, Library::new(path, &ModelKind::ByExtension));
    let mut lines = lines_of(&bytes);
    let names = std::iter::from_fn(|| lines.next())
        .filter_map(|mut it| (it.keyword() == "texture").then(|| it.word()));
    Ok(names.filter_map(|name| library.finder.find(&name, folder_of(path))).collect())
}
