//! The variants of the surface shader: which one draws what, and the symbols that select it.

use eyepoint_scenegraph::{AssetId, Features};

/// Names one program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Variant {
    /// The app's shader in it. With none, [`Features::CUSTOM`] means the placeholder.
    pub shader: Option<AssetId>,
    pub features: Features,
}

macro_rules! named {
    ($($flag:ident),*) => { &[$((Features::$flag, stringify!($flag))),*] };
}

/// Each flag, and its preprocessor symbol.
const SYMBOLS: &[(Features, &str)] = named![
    BASE_COLOR_MAP,
    METALLIC_ROUGHNESS_MAP,
    NORMAL_MAP,
    OCCLUSION_MAP,
    EMISSIVE_MAP,
    UNLIT,
    MASK,
    BLEND,
    DECAL,
    GLOSSY,
    VOLUME,
    PAGED,
    PREMULTIPLIED,
    LIGHTS,
    TERRAIN,
    COVERAGE,
    OPTICS,
    GLASS,
    DEFORMED,
    CASTER,
    CLEAR,
    ADDITIVE,
    CUSTOM
];

/// The preprocessor symbols that are defined for these features.
pub(crate) fn symbols(features: Features) -> impl Iterator<Item = &'static str> {
    SYMBOLS.iter().filter(move |it| features.has(it.0)).map(|it| it.1)
}

/// The smaller shader that draws the same where there is no cloud, fog or lamp. Their code costs a GPU
/// registers even when it is skipped, and llvmpipe does not skip it.
pub(crate) fn in_clear_air(features: Features) -> Features {
    if features.has(Features::CASTER) { features } else { features.with(Features::CLEAR) }
}

/// The shader that draws a surface into a shadow map, if it casts a shadow. What is unlit does so only if
/// it is a cut-out, such as a tree, so that a painted sky does not hide the sun.
pub(crate) fn as_caster(features: Features) -> Option<Features> {
    let is_cut_out = features.has(Features::MASK);
    let mut kept = Features::DEFORMED.with(Features::CUSTOM);
    if is_cut_out {
        kept = kept.with(Features::MASK).with(Features::COVERAGE).with(Features::BASE_COLOR_MAP);
    }
    let casts = ![Features::BLEND, Features::DECAL, Features::TERRAIN].iter().any(|&it| features.has(it))
        && (is_cut_out || !features.has(Features::UNLIT));
    casts.then_some(features.within(kept).with(Features::UNLIT).with(Features::CASTER))
}
