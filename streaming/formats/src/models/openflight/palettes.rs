//! The colours, materials, textures and lights that faces choose by index.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::Vec3;
use rustc_hash::FxHashMap;

use super::document::Document;
use super::record::{Record, op};
use crate::models::phong;

const COLORS: usize = 1024;
const INTENSITIES: u32 = 128;
const OLD_MATERIAL_BYTES: usize = 184;

/// One of the palette's materials.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Finish {
    pub diffuse: Vec3,
    pub emissive: Vec3,
    pub roughness: f32,
    pub alpha: f32,
    /// That of an extended material, which takes the place of a face's.
    pub texture: Option<i32>,
}

impl Finish {
    pub const PLAIN: Self =
        Self { diffuse: Vec3::ONE, emissive: Vec3::ZERO, roughness: 1.0, alpha: 1.0, texture: None };

    /// `at` is where its ambient colour starts.
    fn read(record: &Record, at: usize) -> Self {
        Self {
            diffuse: record.vec3(at + 12),
            emissive: record.vec3(at + 36),
            roughness: phong::roughness(record.vec3(at + 24), record.number(at + 48)),
            alpha: record.number(at + 52),
            texture: None,
        }
    }

    fn extend(&mut self, record: &Record) {
        match record.opcode() {
            op::EXTENDED_DIFFUSE => {
                (self.diffuse, self.texture) = (record.vec3(4), record.i32(16).filter(|&it| it >= 0))
            }
            op::EXTENDED_SPECULAR => self.roughness = phong::roughness(record.vec3(8), record.number(4)),
            op::EXTENDED_EMISSIVE => self.emissive = record.vec3(4),
            op::EXTENDED_ALPHA => self.alpha = record.number(4),
            _ => {}
        }
    }
}

/// A texture as its palette names it, with the folder of that palette's file.
pub(super) type TextureName = (String, PathBuf);

struct Palette<T> {
    entries: FxHashMap<i32, T>,
    /// Of all that it was made from, so that files that are given equal palettes can be shared.
    hasher: DefaultHasher,
}

impl<T> Default for Palette<T> {
    fn default() -> Self {
        Self { entries: FxHashMap::default(), hasher: DefaultHasher::new() }
    }
}

impl<T> Palette<T> {
    fn extend(&mut self, source: impl Hash, entries: impl IntoIterator<Item = (i32, T)>) {
        source.hash(&mut self.hasher);
        self.entries.extend(entries);
    }
}

/// The palette that a file is given by the one that refers to it, and then its own.
struct Layers<T>(Vec<Arc<Palette<T>>>);

impl<T> Default for Layers<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Layers<T> {
    #[inline]
    fn get(&self, index: i32) -> Option<&T> {
        self.0.iter().find_map(|it| it.entries.get(&index))
    }

    fn with(&self, own: Palette<T>) -> Self {
        Self(self.0.iter().cloned().chain((!own.entries.is_empty()).then(|| Arc::new(own))).collect())
    }

    fn if_inherited(&self, is_inherited: bool, hasher: &mut DefaultHasher) -> Self {
        let kept = self.0.first().filter(|_| is_inherited);
        kept.map(|it| it.hasher.finish()).hash(hasher);
        Self(kept.cloned().into_iter().collect())
    }
}

#[derive(Default)]
pub(super) struct Palettes {
    colors: Layers<[u8; 4]>,
    materials: Layers<Finish>,
    textures: Layers<TextureName>,
    appearances: Layers<Record<'static>>,
    animations: Layers<Record<'static>>,
}

impl Palettes {
    /// Those that are in force in a file that inherits these. An index that an inherited palette lacks is looked
    /// for in the file's own, since many tools write a reference's flags as zeros.
    pub fn with_own(&self, document: &Document, folder: &Path) -> Self {
        let (mut colors, mut materials, mut textures, mut appearances, mut animations): (
            Palette<_>,
            Palette<_>,
            Palette<_>,
            Palette<_>,
            Palette<_>,
        ) = Default::default();
        let mut extended = None;
        for record in document.header().ancillaries() {
            let (bytes, index) = (&record.bytes, |at| record.i32(at).unwrap_or(-1));
            match record.opcode() {
                op::COLOR_PALETTE => colors
                    .extend(bytes, (0..).zip((0..COLORS).map_while(|it| record.packed_color(132 + 4 * it)))),
                op::MATERIAL_PALETTE => materials.extend(bytes, [(index(4), Finish::read(record, 24))]),
                op::OLD_MATERIAL_PALETTE => {
                    let starts =
                        (0..(bytes.len() - 4) / OLD_MATERIAL_BYTES).map(|it| 4 + it * OLD_MATERIAL_BYTES);
                    materials.extend(bytes, (0..).zip(starts.map(|at| Finish::read(record, at))));
                }
                op::EXTENDED_MATERIAL => {
                    materials.extend(bytes, [(*extended.insert(index(4)), Finish::PLAIN)])
                }
                op::EXTENDED_DIFFUSE..=op::EXTENDED_ALPHA => {
                    materials.extend(bytes, []);
                    extended
                        .and_then(|it| materials.entries.get_mut(&it))
                        .into_iter()
                        .for_each(|it| it.extend(record));
                }
                op::TEXTURE_PALETTE => {
                    textures.extend(
                        (bytes, folder),
                        [(index(204), (record.text(4, 200).into_owned(), folder.to_owned()))],
                    );
                }
                op::LIGHT_APPEARANCE_PALETTE => {
                    appearances.extend(bytes, [(index(264), record.clone().into_owned())])
                }
                op::LIGHT_ANIMATION_PALETTE => {
                    animations.extend(bytes, [(index(264), record.clone().into_owned())])
                }
                _ => {}
            }
        }
        Self {
            colors: self.colors.with(colors),
            materials: self.materials.with(materials),
            textures: self.textures.with(textures),
            appearances: self.appearances.with(appearances),
            animations: self.animations.with(animations),
        }
    }

    /// Those that an external reference hands down, with a number that is the same for equal ones.
    pub fn handed_down(&self, reference: &Record, version: i32) -> (Self, u64) {
        // The flags of version 15.4.1 cannot be trusted, and an older record may have none.
        let inherits = |bit| version != 1541 && reference.u32(208).is_some() && !reference.flag(208, bit);
        let (hasher, lights) = (&mut DefaultHasher::new(), version >= 1580 && inherits(6));
        let palettes = Self {
            colors: self.colors.if_inherited(inherits(0), hasher),
            materials: self.materials.if_inherited(inherits(1), hasher),
            textures: self.textures.if_inherited(inherits(2), hasher),
            appearances: self.appearances.if_inherited(lights, hasher),
            animations: self.animations.if_inherited(lights, hasher),
        };
        (palettes, hasher.finish())
    }

    /// Each of the palette's colours has 128 intensities.
    #[inline]
    pub fn color(&self, index: u32) -> Option<[u8; 4]> {
        let [red, green, blue, _] = self.colors.get((index / INTENSITIES) as i32)?;
        let dimmed = |it: &u8| ((u32::from(*it) * (index % INTENSITIES) + 63) / (INTENSITIES - 1)) as u8;
        Some([dimmed(red), dimmed(green), dimmed(blue), u8::MAX])
    }

    #[inline]
    pub fn material(&self, index: i32) -> Option<&Finish> {
        self.materials.get(index)
    }

    pub fn texture(&self, index: i32) -> Option<&TextureName> {
        self.textures.get(index)
    }

    pub fn light_appearance(&self, index: i32) -> Option<&Record<'static>> {
        self.appearances.get(index)
    }

    pub fn light_animation(&self, index: i32) -> Option<&Record<'static>> {
        self.animations.get(index)
    }
}
