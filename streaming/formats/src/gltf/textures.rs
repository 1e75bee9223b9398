//! A model's textures. One that cannot be read is left out, with a warning.

use std::borrow::Cow;

use eyepoint_scenegraph::{AlphaUse, Compression, Image, Intake, Texture, TextureMap, Wrap};
use glam::{Affine2, Vec2};
use gltf::json;
use gltf::json::texture::{Info, MagFilter, WrappingMode};
use rustc_hash::FxHashMap;

use super::document::Document;
use super::{Fault, pick, valid};
use crate::image_file::{admit_header, decode_image};

/// Images take about this share of the time to read a model that has any.
pub(super) const IMAGES_SHARE: f32 = 0.7;
/// Extensions that name an image to use in place of a texture's own.
const OTHER_SOURCES: [&str; 2] = ["KHR_texture_basisu", "EXT_texture_webp"];

/// What a map's texels are.
#[derive(Clone, Copy)]
pub(super) enum Texels<'a> {
    Data,
    Colors,
    /// Colours, with the use of their alpha for a map that is magnified by the nearest texel, or not.
    BaseColors(&'a dyn Fn(bool) -> AlphaUse),
}

/// The images to try in turn, and whether they hold colours.
type Key = (Vec<usize>, bool);

pub(super) struct Textures<'a> {
    document: &'a Document,
    pub intake: &'a mut Intake,
    compression: Option<Compression>,
    read: FxHashMap<Key, Vec<(AlphaUse, Option<Texture>)>>,
}

impl<'a> Textures<'a> {
    pub fn new(document: &'a Document, intake: &'a mut Intake, compression: Option<Compression>) -> Self {
        Self { document, intake, compression, read: FxHashMap::default() }
    }

    /// The number of the texture coordinates that a map reads.
    pub fn uv_set(info: &Info) -> u32 {
        let of_transform = info.extensions.as_ref().and_then(|all| all.texture_transform.as_ref()?.tex_coord);
        of_transform.unwrap_or(info.tex_coord)
    }

    /// `None` if its image is lost.
    pub fn map(&mut self, info: &Info, texels: Texels) -> Result<Option<TextureMap>, Fault> {
        let root = &self.document.root;
        let texture = pick(&root.textures, info.index.value(), "texture")?;
        let (mut wrap, mut nearest) = ([Wrap::Repeat; 2], false);
        if let Some(index) = texture.sampler {
            let sampler = pick(&root.samplers, index.value(), "sampler")?;
            wrap =
                [valid(&sampler.wrap_s, "wrapS")?, valid(&sampler.wrap_t, "wrapT")?].map(|mode| match mode {
                    WrappingMode::ClampToEdge => Wrap::Clamp,
                    WrappingMode::MirroredRepeat => Wrap::Mirror,
                    WrappingMode::Repeat => Wrap::Repeat,
                });
            nearest = sampler.mag_filter == Some(json::validation::Checked::Valid(MagFilter::Nearest));
        }
        let other = |name: &&str| texture.extensions.as_ref()?.others.get(*name)?["source"].as_u64();
        // The `gltf` crate gives a texture that has no source of its own the greatest index.
        let own = Some(texture.source.value()).filter(|&index| index != u32::MAX as usize);
        let images: Vec<_> =
            OTHER_SOURCES.iter().filter_map(other).map(|it| it as usize).chain(own).collect();
        if images.is_empty() {
            self.document.warnings.warn(format!(
                "texture {} has no PNG, JPEG, WebP or KTX2 image, so it is left out; export it as one of those",
                info.index
            ));
            return Ok(None);
        }
        let (is_srgb, alpha) = match texels {
            Texels::Data => (false, AlphaUse::Ignored),
            Texels::Colors => (true, AlphaUse::Ignored),
            Texels::BaseColors(alpha) => (true, alpha(nearest)),
        };
        let Some(texture) = self.texture((images, is_srgb), alpha)? else { return Ok(None) };
        let mut map = TextureMap::from(texture);
        (map.wrap, map.nearest) = (wrap, nearest);
        let transform =
            info.extensions.as_ref().and_then(|all| all.texture_transform.clone()).unwrap_or_default();
        // v points down, so the file's anticlockwise turn is a negative angle.
        let (scale, offset) = (Vec2::from(transform.scale.0), Vec2::from(transform.offset.0));
        map.transform = Affine2::from_scale_angle_translation(scale, -transform.rotation.0, offset);
        Ok(Some(map))
    }

    fn texture(&mut self, key: Key, alpha: AlphaUse) -> Result<Option<Texture>, Fault> {
        if let Some((_, texture)) = self.read.get(&key).and_then(|all| all.iter().find(|it| it.0 == alpha)) {
            return Ok(texture.clone());
        }
        let (document, compression, (images, is_srgb)) = (self.document, self.compression, &key);
        let share = self.read.len() as f32 / document.root.images.len().max(1) as f32;
        self.intake.progress(IMAGES_SHARE * share.min(1.0))?;
        let mut is_lost = false;
        let texture = self.intake.add_image(|| {
            let mut faults = Vec::new();
            for &index in images {
                match read_image(document, index, *is_srgb, alpha, compression)? {
                    Ok(image) => return Ok(image),
                    Err(fault) => faults.push(fault),
                }
            }
            is_lost = true;
            Err(faults.join("; "))
        });
        let texture = match texture {
            Ok(texture) => Some(texture),
            Err(fault) if is_lost && !self.intake.is_rereading() => {
                document.warnings.warn(format!("a texture is left out: {fault}"));
                self.intake.skip_image();
                None
            }
            Err(fault) => return Err(fault),
        };
        self.read.entry(key).or_default().push((alpha, texture.clone()));
        Ok(texture)
    }
}

/// The outer fault is a wrong index or a passed limit, which refuses the model. The inner costs only the image.
fn read_image(
    document: &Document,
    index: usize,
    is_srgb: bool,
    alpha: AlphaUse,
    compression: Option<Compression>,
) -> Result<Result<Image, Fault>, Fault> {
    let image = pick(&document.root.images, index, "image")?;
    let placed = |fault: Fault| format!("texture image {index}: {fault}");
    let bytes = match (&image.uri, image.buffer_view) {
        (_, Some(view)) => document.view(view).map(|view| Cow::Borrowed(view.0)),
        (Some(uri), None) => document.read_uri(uri).map(Cow::Owned).inspect_err(|_| {
            if !uri.starts_with("data:") {
                document.warnings.list_missing(uri);
            }
        }),
        (None, None) => Err("it has neither a `uri` nor a `bufferView`".into()),
    };
    let bytes = match bytes {
        Ok(bytes) => bytes,
        Err(fault) => return Ok(Err(placed(fault))),
    };
    let named = |fault: Fault| match image.uri.as_deref().filter(|uri| !uri.starts_with("data:")) {
        Some(uri) => placed(format!("{uri}: {fault}")),
        None => placed(fault),
    };
    admit_header(&bytes, |bytes| document.spend(bytes, 1)).map_err(named)?;
    Ok(crate::survive(|| decode_image(&bytes, is_srgb, alpha, compression)).map_err(named))
}
