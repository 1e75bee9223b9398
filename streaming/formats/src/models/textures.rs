//! The textures of a model and of the files that it names. Each is decoded once, however many use it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use eyepoint_scenegraph::{AlphaMode, AlphaUse, Image, Intake, Texture, TextureData, WeakTexture};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::image_file::decode_pixels;
use crate::warnings::Warnings;
use crate::{read_plain_file, survive};

/// Where an image's bytes are.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Source {
    File(PathBuf),
    Embedded(Arc<[u8]>),
}

/// What an image's texels mean.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Texels {
    /// With opacity in alpha.
    Colors,
    /// Their brightness is the opacity of white.
    Opacities,
    Data,
}

/// A texture, with how its alpha is best drawn.
pub(super) type Loaded = (Texture, AlphaMode);
type Slot = Arc<Mutex<Option<(WeakTexture, AlphaMode)>>>;

#[derive(Default)]
pub(super) struct Textures(Mutex<FxHashMap<(Source, Texels), Slot>>);

/// These formats blend whatever has alpha. Leaves and fences are better cut out, since they then need no sorting and
/// cast shadows, so only what is mostly half clear is blended.
fn alpha_mode(data: &TextureData) -> AlphaMode {
    let alphas = || data.rgba.iter().skip(3).step_by(4);
    let (solid, partial) =
        (alphas().filter(|&&it| it >= 224).count(), alphas().filter(|it| (16..224).contains(*it)).count());
    match partial > solid {
        _ if solid * 4 == data.rgba.len() => AlphaMode::Opaque,
        true => AlphaMode::Blend,
        false => AlphaMode::Mask(0.5),
    }
}

fn decode(source: &Source, texels: Texels) -> Result<(Image, AlphaMode), String> {
    let mut data = survive(|| match source {
        Source::File(path) => decode_pixels(&read_plain_file(path)?, |_| Ok(())),
        Source::Embedded(bytes) => decode_pixels(bytes, |_| Ok(())),
    })?;
    if texels == Texels::Opacities {
        data.rgba.as_chunks_mut().0.iter_mut().for_each(|texel| *texel = [255, 255, 255, texel[0]]);
    }
    data.is_srgb = texels != Texels::Data;
    let mode = if data.is_srgb { alpha_mode(&data) } else { AlphaMode::Opaque };
    let alpha = match mode {
        AlphaMode::Mask(cutoff) => AlphaUse::Cut { cutoff, nearest: false },
        AlphaMode::Blend => AlphaUse::Blended,
        _ => AlphaUse::Ignored,
    };
    Ok((Image::for_alpha(data, alpha), mode))
}

impl Textures {
    /// `None` if it is missing or damaged, which it warns of by `name`. It takes one of `intake`'s ids in any case,
    /// so that a later reading numbers the meshes alike.
    pub fn load(
        &self,
        (name, source): (&str, Option<Source>),
        texels: Texels,
        intake: &mut Intake,
        warnings: &Warnings,
    ) -> Option<Loaded> {
        let Some(source) = source.filter(|_| !intake.is_rereading()) else {
            warnings.miss("texture", name);
            intake.skip_image();
            return None;
        };
        let slot = self.0.lock().entry((source.clone(), texels)).or_default().clone();
        // Another loader that wants it waits here.
        let mut slot = slot.lock();
        if let Some(known) = slot.as_ref().and_then(|(texture, mode)| Some((texture.upgrade()?, *mode))) {
            intake.skip_image();
            return Some(known);
        }
        let (image, mode) = decode(&source, texels)
            .inspect_err(|why| {
                warnings.warn(format!("the texture {name} is left out: {why}"));
                intake.skip_image();
            })
            .ok()?;
        let texture = intake.add_shared_image(image, move || decode(&source, texels).map(|it| it.0));
        *slot = Some((texture.downgrade(), mode));
        Some((texture, mode))
    }
}

impl super::Library {
    /// As [`Textures::load`], for colours in a file that one in `folder` names.
    pub fn texture(
        &self,
        name: &str,
        folder: &Path,
        intake: &mut Intake,
        warnings: &Warnings,
    ) -> Option<Loaded> {
        self.textures.load(
            (name, self.finder.find(name, folder).map(Source::File)),
            Texels::Colors,
            intake,
            warnings,
        )
    }
}
