//! How a face looks: its colour, material and textures, and the attribute files of those.

use std::path::PathBuf;

use eyepoint_scenegraph::{
    AlphaMode, Color, Combine, Intake, LodFade, Material, MaterialData, TextureMap, Wrap,
};
use glam::{DVec3, Vec3};
use rustc_hash::FxHashMap;

use super::document::Node;
use super::palettes::{Finish, Palettes, TextureName};
use super::record::{Record, op};
use super::space::Space;
use crate::models::textures::{Source, Texels};
use crate::models::{Library, phong};
use crate::read_plain_file;
use crate::warnings::Warnings;

const WHITE: [u8; 4] = [u8::MAX; 4];

/// All that faces must share to be drawn together. Colours are left to the vertices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Look {
    /// Places among the patterns: the base texture, and one more layer.
    texture: Option<usize>,
    layer: Option<usize>,
    emissive: [u8; 4],
    roughness: u8,
    /// Out of 255.
    transparency: u8,
    pub is_blended: bool,
    pub is_lit: bool,
    is_two_sided: bool,
    decal_level: u8,
    surface_code: u16,
    /// The bits of a centre and four ranges.
    fade: Option<[u32; 7]>,
}

impl Look {
    pub fn has_layer(&self) -> bool {
        self.layer.is_some()
    }

    /// For a mesh whose origin is `offset` from its holder's.
    pub fn with_fade(self, fade: Option<LodFade>, offset: DVec3) -> Self {
        let bits = |LodFade { centre, ranges_m: [a, b, c, d] }| {
            let centre = centre - offset.as_vec3();
            [centre.x, centre.y, centre.z, a, b, c, d].map(f32::to_bits)
        };
        Self { fade: fade.map(bits), ..self }
    }
}

/// What a face or a mesh says of itself.
#[derive(Clone, Copy)]
pub(super) struct Attributes {
    pub look: Look,
    pub draw_type: u8,
    pub template: u8,
    pub is_hidden: bool,
    pub is_terrain: bool,
    pub has_vertex_colors: bool,
    pub color: [u8; 4],
    pub alternate_color: [u8; 4],
    /// The material's, which multiplies the colour.
    pub diffuse: [u8; 4],
    /// Which of the seven further layers is drawn, from 0.
    pub layer: Option<u32>,
}

/// A texture, as its attribute file says that it is applied.
struct Pattern {
    map: Option<(TextureMap, AlphaMode)>,
    environment: i32,
    /// Its file's name says that it has alpha.
    has_alpha: bool,
}

const DECAL: i32 = 2;
const REPLACE: i32 = 3;
const ADD: i32 = 4;

/// The textures and materials of one reading.
pub(super) struct Looks<'a> {
    library: &'a Library,
    warnings: &'a Warnings,
    patterns: Vec<Pattern>,
    by_name: FxHashMap<TextureName, usize>,
    materials: FxHashMap<Look, Material>,
}

/// The texture's file, and its attribute file.
pub(super) fn files_of((name, folder): &TextureName, library: &Library) -> [Option<PathBuf>; 2] {
    let file = library.finder.find(name, folder);
    let beside =
        |it: &PathBuf| library.finder.beside(it, &format!("{}.attr", it.file_name()?.to_string_lossy()));
    let attributes = file.as_ref().and_then(beside);
    [file, attributes]
}

/// One file's palettes, with the patterns that its textures have become.
pub(super) struct FileLooks<'a> {
    pub palettes: Palettes,
    pub version: i32,
    /// Goes before each warning.
    pub prefix: String,
    pub warnings: &'a Warnings,
    pub patterns: FxHashMap<i32, Option<usize>>,
    /// The palettes that an index has been past. A file that has one such face has thousands.
    pub passed: Vec<&'static str>,
}

impl FileLooks<'_> {
    pub fn warn_of_index(&mut self, record: &Record, palette: &'static str, index: i64) {
        if !self.passed.contains(&palette) {
            self.passed.push(palette);
            let why = format!(
                "the {palette} index {index} is past its palette, so it is left out, as are any more; correct it"
            );
            self.warnings.warn(format!("{}{}", self.prefix, record.fault(why)));
        }
    }

    /// `None` if the index is the one for no colour.
    pub fn color(&mut self, record: &Record, index: u32) -> Option<[u8; 4]> {
        let found = self.palettes.color(index);
        if found.is_none() && index != u32::MAX {
            self.warn_of_index(record, "colour", index.into());
        }
        found
    }
}

impl<'a> Looks<'a> {
    pub fn new(library: &'a Library, warnings: &'a Warnings) -> Self {
        let (patterns, by_name, materials) = Default::default();
        Self { library, warnings, patterns, by_name, materials }
    }

    fn load(&self, name: &TextureName, intake: &mut Intake) -> Pattern {
        let [file, attributes] = files_of(name, self.library);
        let bytes = attributes.and_then(|it| read_plain_file(&it).ok()).unwrap_or_default();
        let attributes = Record { offset: 0, bytes: bytes.into() };
        let texels = if attributes.i32(64) == Some(1) { Texels::Opacities } else { Texels::Colors };
        let loaded =
            self.library.textures.load((&name.0, file.map(Source::File)), texels, intake, self.warnings);
        let map = loaded.map(|(texture, mode)| {
            let mut map = TextureMap::from(texture);
            map.wrap =
                [40, 44].map(|at| match attributes.i32(at).filter(|&it| it != 3).or(attributes.i32(36)) {
                    Some(1) => Wrap::Clamp,
                    Some(4) => Wrap::Mirror,
                    _ => Wrap::Repeat,
                });
            map.nearest = attributes.i32(32) == Some(0) && !matches!(mode, AlphaMode::Mask(_));
            (map, mode)
        });
        let has_alpha = [".rgba", ".inta"].iter().any(|it| name.0.to_lowercase().ends_with(it));
        Pattern { map, environment: attributes.i32(60).unwrap_or(0), has_alpha }
    }

    fn pattern(
        &mut self,
        record: &Record,
        index: i32,
        file: &mut FileLooks,
        intake: &mut Intake,
    ) -> Option<usize> {
        if let Some(&known) = file.patterns.get(&index) {
            return known;
        }
        let place = file.palettes.texture(index).map(|name| {
            self.by_name.get(name).copied().unwrap_or_else(|| {
                self.patterns.push(self.load(name, intake));
                *self.by_name.entry(name.clone()).or_insert(self.patterns.len() - 1)
            })
        });
        if place.is_none() {
            file.warn_of_index(record, "texture", index.into());
        }
        *file.patterns.entry(index).or_insert(place)
    }

    /// Of a face or a mesh.
    pub fn attributes(
        &mut self,
        node: Node,
        space: &Space,
        file: &mut FileLooks,
        intake: &mut Intake,
    ) -> Attributes {
        // A mesh has the fields of a face, four bytes further on.
        let (record, at) = (node.record(), if node.opcode() == op::MESH { 4 } else { 0 });
        let byte = |field: usize| record.u8(at + field).unwrap_or(0);
        let finish = record.index(at + 30).and_then(|index| {
            let found = file.palettes.material(index).copied();
            found.is_none().then(|| file.warn_of_index(record, "material", index.into()));
            found
        });
        let finish = finish.unwrap_or(Finish::PLAIN);
        let texture =
            finish.texture.or(record.index(at + 28)).and_then(|it| self.pattern(record, it, file, intake));
        let layers = node
            .ancillary(op::MULTITEXTURE)
            .and_then(|it| Some((it, it.u32(4).filter(|&it| it >> 25 != 0)?)));
        let layer = layers.filter(|it| it.0.u16(10) == Some(0));
        if layers.is_some_and(|it| (it.1 >> 25).count_ones() > 1 || layer.is_none()) {
            self.warnings.ignore("bump maps, and a face's textures past its second");
        }
        if record.index(at + 26).is_some() && texture.is_some() && byte(26) | byte(27) != 0 {
            self.warnings.ignore("SGI detail textures");
        }
        let mut color =
            |no_color_bit, packed_at, index_at, old_index_at| match record.packed_color(at + packed_at) {
                _ if record.flag(at + 44, no_color_bit) => None,
                Some([red, green, blue, _]) if record.flag(at + 44, 3) => Some([red, green, blue, u8::MAX]),
                _ if file.version >= 1510 => record.u32(at + index_at).and_then(|it| file.color(record, it)),
                _ => record
                    .u16(at + old_index_at)
                    .filter(|&it| it != u16::MAX)
                    .and_then(|it| file.color(record, it.into())),
            };
        let (own_color, draw_type) = (color(1, 56, 68, 20), byte(18));
        let alternate_color = (draw_type == 10).then(|| color(2, 60, 72, 22)).flatten();
        let replaces = texture.is_some_and(|it| self.patterns[it].environment == REPLACE);
        let is_lit = byte(48) >= 2 && !space.is_unlit && !replaces;
        let opacity = finish.alpha * (1.0 - f32::from(record.u16(at + 40).unwrap_or(0)) / 65_535.0);
        let look = Look {
            texture,
            layer: layer.and_then(|it| self.pattern(it.0, it.0.index(8)?, file, intake)),
            emissive: phong::bytes(if is_lit { finish.emissive } else { Vec3::ZERO }),
            roughness: (255.0 * if is_lit { finish.roughness } else { 1.0 }).round() as u8,
            transparency: (255.0 * (1.0 - opacity)).round() as u8,
            is_blended: false,
            is_lit,
            is_two_sided: draw_type != 0,
            decal_level: space.decal_level,
            surface_code: record.u16(at + 32).unwrap_or(0),
            fade: None,
        };
        Attributes {
            look,
            draw_type,
            template: byte(25),
            is_hidden: record.flag(at + 44, 5),
            is_terrain: record.flag(at + 44, 0),
            has_vertex_colors: byte(48) % 2 == 1 && !replaces,
            color: own_color.filter(|_| !replaces && (texture.is_none() || byte(19) == 0)).unwrap_or(WHITE),
            alternate_color: alternate_color.or(own_color).unwrap_or(WHITE),
            diffuse: if is_lit { phong::bytes(finish.diffuse) } else { WHITE },
            layer: layer.filter(|_| look.layer.is_some()).map(|it| it.1.leading_zeros()),
        }
    }

    pub fn material(&mut self, look: Look, intake: &mut Intake) -> Material {
        let patterns = &self.patterns;
        self.materials
            .entry(look)
            .or_insert_with(|| intake.add_material(material_data(look, patterns)))
            .clone()
    }
}

fn material_data(look: Look, patterns: &[Pattern]) -> MaterialData {
    let [base, layer] = [look.texture, look.layer].map(|it| it.map(|it| &patterns[it]));
    // Without its texture, a rotor's disc or a fence would be a solid sheet that hides the rest.
    let is_faint = base.is_some_and(|it| it.has_alpha && it.map.is_none());
    let opacity = (1.0 - f32::from(look.transparency) / 255.0) * if is_faint { 0.25 } else { 1.0 };
    let mut data = MaterialData::matt(Color::WHITE.with_alpha(opacity));
    (data.emissive, data.roughness) = (phong::color(look.emissive), f32::from(look.roughness) / 255.0);
    (data.double_sided, data.decal_level) = (look.is_two_sided, look.decal_level);
    data.surface_code = Some(look.surface_code).filter(|&it| it != 0);
    // Without the texture that shaded it, an unlit face would be a blank silhouette.
    data.unlit = !look.is_lit && base.is_none_or(|it| it.map.is_some());
    let combine = |it: &Pattern| match it.environment {
        DECAL | REPLACE => Combine::Decal,
        ADD => Combine::Add,
        _ => Combine::Modulate,
    };
    if let Some((pattern, (map, mode))) = base.and_then(|it| Some((it, it.map.clone()?))) {
        if matches!(pattern.environment, DECAL | ADD) && layer.is_none() {
            data = data.with_layer(map, combine(pattern));
        } else {
            data.emissive_map = Some(map.clone()).filter(|_| look.emissive[..3] != [0; 3]);
            data = data.with_texture(map).with_alpha_mode(mode);
        }
    }
    if let Some((pattern, (mut map, _))) = layer.and_then(|it| Some((it, it.map.clone()?))) {
        map.second_uvs = true;
        data = data.with_layer(map, combine(pattern));
    }
    if look.is_blended || opacity < 1.0 {
        data.alpha = AlphaMode::Blend;
    }
    let fade = look.fade.map(|bits| bits.map(f32::from_bits));
    fade.into_iter().fold(data, |data, [x, y, z, ranges_m @ ..]| {
        data.with_lod_fade(LodFade { centre: Vec3::new(x, y, z), ranges_m })
    })
}
