//! Registers each format as a loader.

use std::path::{Path, PathBuf};

use eyepoint_scenegraph::{Image, ModelData, ModelKind, ProjectorMask, Site};
use eyepoint_streaming::calibration::{Frustum, Region, Warp};
use eyepoint_streaming::video::{self, OpenVideo};
use eyepoint_streaming::{Facts, LoadError, Loadable, Loader, Loaders};
use serde_json::Value;

use crate::IMAGE_EXTENSIONS;

/// What to do with a model that is in no format that can be read.
pub const OSGCONV_REMEDY: &str =
    "convert it with `OSG_OPTIMIZER=OFF osgconv MODEL model.flt`, as docs/migrating.md shows";
/// Of the images that are mostly found on models.
const TEXTURE_EXTENSIONS: [&str; 9] = ["rgb", "rgba", "int", "inta", "bw", "sgi", "tga", "dds", "bmp"];

type Read<A> = fn(&Path, &mut <A as Loadable>::Context) -> Result<(A, Value), String>;

struct Format<A: Loadable> {
    kind: &'static str,
    extensions: Vec<&'static str>,
    /// What its files start with.
    marks: &'static [&'static [u8]],
    read: Read<A>,
    named_files: fn(&Path) -> Result<Vec<PathBuf>, String>,
    site: fn(&Path) -> Result<Option<Site>, String>,
}

impl<A: Loadable> Format<A> {
    fn new(extensions: &[&'static str], read: Read<A>) -> Self {
        Self {
            kind: A::NOUN,
            extensions: extensions.into(),
            marks: &[],
            read,
            named_files: |_| Ok(Vec::new()),
            site: |_| Ok(None),
        }
    }
}

impl<A: Loadable> Loader<A> for Format<A> {
    fn extensions(&self) -> &[&str] {
        &self.extensions
    }

    fn recognises(&self, start: &[u8]) -> bool {
        self.marks.iter().any(|mark| start.starts_with(mark))
    }

    fn load(&self, path: &Path, context: &mut A::Context) -> Result<A, LoadError> {
        Ok((self.read)(path, context)?.0)
    }

    fn check(&self, path: &Path, context: &mut A::Context) -> Result<(A, Facts), LoadError> {
        let (asset, facts) = (self.read)(path, context)?;
        Ok((asset, facts.as_object().cloned().unwrap_or_default()))
    }

    fn named_files(&self, path: &Path) -> Vec<PathBuf> {
        (self.named_files)(path).unwrap_or_default()
    }

    fn site(&self, path: &Path) -> Option<Site> {
        (self.site)(path).ok()?
    }

    fn kind(&self) -> &'static str {
        self.kind
    }
}

fn no_facts<A>(asset: A) -> (A, Value) {
    (asset, Value::Null)
}

/// Adds a loader for each format of models, textures, videos and calibrations.
pub fn add_loaders(loaders: &Loaders) {
    add_model_loaders(loaders);
    loaders
        .add(Format::<Image>::new(&["*"], |path, it| {
            with_feature!("images", crate::image_file::read_texture(path, *it).map(no_facts))
        }))
        .add(Format::<OpenVideo>::new(&["*"], |path, loops| {
            with_feature!("video", crate::video::open(path, *loops).map(no_facts))
        }))
        .add(Format::<Vec<Region>>::new(&["mpcdi", "xml", "*"], |path, tried| {
            with_feature!("calibration", crate::calibration::read_mpcdi(path, tried).map(no_facts))
        }))
        .add(Format::<Warp>::new(&["pfm", "data", "mesh", "*"], |path, &mut (maps, eye)| {
            with_feature!("calibration", crate::calibration::read_warp(path, maps, eye).map(no_facts))
        }))
        .add(Format::<Frustum>::new(&["csv", "*"], |path, ()| {
            with_feature!("calibration", crate::calibration::read_frustum(path).map(no_facts))
        }))
        .add(Format::<ProjectorMask>::new(&["*"], |path, ()| {
            with_feature!("calibration", crate::calibration::read_mask(path).map(no_facts))
        }));
}

#[allow(clippy::redundant_closure, reason = "with a feature off, there is no function to name")]
fn add_model_loaders(loaders: &Loaders) {
    let model = Format::<ModelData>::new;
    loaders.add(Format {
        marks: &[b"glTF"],
        named_files: |path| with_feature!("gltf", crate::gltf::files_beside(path)),
        ..model(&["gltf", "glb", "*"], |path, intake| with_feature!("gltf", crate::gltf::read(path, intake)))
    });
    loaders.add(Format {
        named_files: |path| with_feature!("openflight", crate::models::openflight::named_files(path)),
        site: |path| with_feature!("openflight", crate::models::openflight::site(path)),
        ..model(&["flt"], |path, intake| {
            with_feature!("openflight", crate::models::openflight::read(path, intake))
        })
    });
    loaders.add(Format {
        marks: &[b"Kaydara FBX Binary"],
        named_files: |path| with_feature!("fbx", crate::models::fbx::named_files(path)),
        ..model(&["fbx", "obj"], |path, intake| with_feature!("fbx", crate::models::fbx::read(path, intake)))
    });
    loaders.add(Format {
        marks: &[b"AC3D"],
        named_files: |path| with_feature!("ac3d", crate::models::ac3d::named_files(path)),
        ..model(&["ac"], |path, intake| with_feature!("ac3d", crate::models::ac3d::read(path, intake)))
    });
    loaders.add(model(&["osg", "osgb", "osgt", "osgx", "ive"], |_, _| {
        Err(format!("it is in a format of OpenSceneGraph's own; {OSGCONV_REMEDY}"))
    }));
    loaders.add(Format {
        kind: "volume",
        marks: &[b"NRRD000"],
        named_files: |path| with_feature!("volumes", crate::volume::data_files(path)),
        ..model(&["nrrd", "nhdr"], |path, intake| {
            let options = match &intake.source().kind {
                ModelKind::Volume(options) => options.clone(),
                _ => Default::default(),
            };
            with_feature!("volumes", crate::volume::read(path, &options, intake))
        })
    });
    loaders.add(Format {
        kind: "image",
        marks: &[b"\x89PNG", b"\xff\xd8\xff"],
        ..model(&[&IMAGE_EXTENSIONS[..], &TEXTURE_EXTENSIONS].concat(), |path, intake| {
            with_feature!("images", crate::large_image::read(path, intake))
        })
    });
    loaders.add(Format {
        kind: "video",
        named_files: |path| with_feature!("video", crate::video::pictures_in(path)),
        ..model(&[&video::EXTENSIONS[..], &["/"]].concat(), |path, intake| {
            with_feature!("video", crate::video::read_as_model(path, intake))
        })
    });
}
