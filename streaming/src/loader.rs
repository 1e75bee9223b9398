//! The registry of loaders, which turn files into assets.

use std::any::Any;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use eyepoint_scenegraph::{AlphaUse, Compression, Image, Intake, ModelData, ModelKind, Site};
use parking_lot::RwLock;

use crate::{open_plain_file, survive};

/// One byte over 64 KiB, so that a loader can tell a file that goes on from one that ends there.
const START_BYTES: u64 = (1 << 16) + 1;

/// Why a loader or a tile source failed. `?` makes one from any error, and `.into()` from text.
pub type LoadError = Box<dyn std::error::Error + Send + Sync>;

/// What `eyepoint check` says of a file, as the keys of a JSON object.
pub type Facts = serde_json::Map<String, serde_json::Value>;

/// A kind of data that a [`Loader`] can make from a file.
pub trait Loadable: Sized + 'static {
    /// What its loaders are given beside the path.
    type Context;
    /// Its name in messages.
    const NOUN: &'static str;
}

impl Loadable for ModelData {
    type Context = Intake;
    const NOUN: &'static str = "model";
}

/// How a texture will be used.
#[derive(Clone, Copy, Debug)]
pub struct TextureSettings {
    /// Whether it holds colours.
    pub is_srgb: bool,
    /// What its mipmaps must keep of its alpha.
    pub alpha: AlphaUse,
    /// The compressed textures that every GPU takes.
    pub compression: Option<Compression>,
}

impl Loadable for Image {
    type Context = TextureSettings;
    const NOUN: &'static str = "texture";
}

/// Reads the files of one format: as models, unless another [`Loadable`] is named.
///
/// Models and textures are loaded on the loader threads, and again after an eviction. A panic costs only the file.
pub trait Loader<A: Loadable = ModelData>: Send + Sync + 'static {
    /// The extensions of its files, without the dot and in any letter case. `"/"` stands for a folder, and `"*"` for
    /// any file that no loader claims.
    fn extensions(&self) -> &[&str];

    /// Whether a file whose extension no loader has is its own, going by about its first 64 KiB.
    fn recognises(&self, _start: &[u8]) -> bool {
        false
    }

    /// Reads a file. The path is put before any error.
    ///
    /// # Errors
    /// If the file cannot be read or is not valid.
    fn load(&self, path: &Path, context: &mut A::Context) -> Result<A, LoadError>;

    /// As [`load`](Self::load), with what `eyepoint check` should say of the file.
    ///
    /// # Errors
    /// As `load`.
    fn check(&self, path: &Path, context: &mut A::Context) -> Result<(A, Facts), LoadError> {
        Ok((self.load(path, context)?, Facts::new()))
    }

    /// The other files that loading this one reads, so that no output of the run replaces them.
    fn named_files(&self, _path: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    /// A model's own place on the Earth, if the start of its file gives one. It must agree with what `load` gives.
    fn site(&self, _path: &Path) -> Option<Site> {
        None
    }

    /// What `eyepoint check` calls its files.
    fn kind(&self) -> &'static str {
        A::NOUN
    }
}

/// Each is an `Arc<dyn Loader<A>>`, for some `A`.
type Entry = Arc<dyn Any + Send + Sync>;
/// A loader, with its place in the registry.
type Placed<A> = (usize, Arc<dyn Loader<A>>);

/// A registry of [`Loader`]s. A file goes to the last that has its extension, or else to the last that recognises its
/// content. Clones are handles to one registry.
#[derive(Clone, Default)]
pub struct Loaders(Arc<RwLock<Vec<Entry>>>);

impl std::fmt::Debug for Loaders {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "Loaders({})", self.0.read().len())
    }
}

/// All are equal, so that two rigs are compared by what they say, and not by what has read them.
impl PartialEq for Loaders {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

fn has_extension<A: Loadable>(loader: &dyn Loader<A>, name: &str) -> bool {
    let ends_in = |it: &&str| name.strip_suffix(&it.to_lowercase()).is_some_and(|stem| stem.ends_with('.'));
    loader.extensions().iter().any(ends_in)
}

/// The first of `all` that has the file's extension, or else that recognises it.
fn claimant<A: Loadable>(all: &[Placed<A>], path: &Path) -> Option<Placed<A>> {
    let name = match path.is_dir() {
        true => "./".into(),
        false => path.file_name().unwrap_or_default().to_string_lossy().to_lowercase(),
    };
    let by_content = || {
        let mut start = Vec::new();
        open_plain_file(path).ok()?.0.take(START_BYTES).read_to_end(&mut start).ok()?;
        all.iter().find(|it| survive(|| Ok(it.1.recognises(&start))) == Ok(true))
    };
    all.iter().find(|it| has_extension(&*it.1, &name)).or_else(by_content).cloned()
}

fn choose<A: Loadable>(all: &[Placed<A>], path: &Path) -> Result<Placed<A>, String> {
    let fallback = || all.iter().find(|it| it.1.extensions().contains(&"*")).cloned();
    claimant(all, path)
        .or_else(fallback)
        .ok_or_else(|| format!("no loader reads it as a {}; add one, or convert it", A::NOUN))
}

fn named<T>(path: &Path, read: impl FnOnce() -> Result<T, LoadError>) -> Result<T, String> {
    survive(|| read().map_err(|why| why.to_string())).map_err(|why| match path.as_os_str().is_empty() {
        true => format!("a tile: {why}"),
        false => format!("{}: {why}", path.display()),
    })
}

impl Loaders {
    /// Adds a loader, which wins over earlier ones.
    pub fn add<A: Loadable>(&self, loader: impl Loader<A>) -> &Self {
        self.0.write().push(Arc::new(Arc::new(loader) as Arc<dyn Loader<A>>));
        self
    }

    /// Another registry that starts with the same loaders.
    pub fn duplicate(&self) -> Self {
        Self(Arc::new(RwLock::new(self.0.read().clone())))
    }

    /// The last comes first.
    fn all<A: Loadable>(&self) -> Vec<Placed<A>> {
        let of_kind =
            |(place, it): (usize, &Entry)| Some((place, it.downcast_ref::<Arc<dyn Loader<A>>>()?.clone()));
        self.0.read().iter().enumerate().rev().filter_map(of_kind).collect()
    }

    /// The loader that claims a file by its extension or its content.
    pub fn find<A: Loadable>(&self, path: &Path) -> Option<Arc<dyn Loader<A>>> {
        claimant(&self.all(), path).map(|it| it.1)
    }

    /// Reads a file on this thread.
    ///
    /// # Errors
    /// If no loader reads it, or that fails. The message names the file.
    pub fn load<A: Loadable>(&self, path: &Path, context: &mut A::Context) -> Result<A, String> {
        named(path, || Ok(self.load_unnamed(path, context)?))
    }

    /// As `load`, for a caller that names the file in its errors and catches panics.
    pub(crate) fn load_unnamed<A: Loadable>(
        &self,
        path: &Path,
        context: &mut A::Context,
    ) -> Result<A, String> {
        choose::<A>(&self.all(), path)?.1.load(path, context).map_err(|why| why.to_string())
    }

    /// The other files that showing a file reads.
    pub fn named_files(&self, path: &Path) -> Vec<PathBuf> {
        survive(|| Ok(choose::<ModelData>(&self.all(), path)?.1.named_files(path))).unwrap_or_default()
    }

    /// Reads what an intake was made for.
    pub(crate) fn load_model(&self, intake: &mut Intake) -> Result<ModelData, String> {
        let source = intake.source();
        puffin::profile_scope!("decode model", source.path.to_string_lossy());
        named(&source.path, || match &source.kind {
            // It is only read again for its assets.
            ModelKind::Tile(reload) => Ok((reload.0)(intake).map(|()| ModelData::of_nodes(Vec::new()))?),
            _ => self.loader_for(intake)?.load(&source.path, intake),
        })
    }

    /// Reads what an intake was made for, with its facts.
    pub fn check_model(&self, intake: &mut Intake) -> Result<(ModelData, Facts), String> {
        let source = intake.source();
        named(&source.path, || self.loader_for(intake)?.check(&source.path, intake))
    }

    fn loader_for(&self, intake: &Intake) -> Result<Arc<dyn Loader>, String> {
        let (source, mut all) = (intake.source(), self.all::<ModelData>());
        if let Some(first) = all.iter().find(|it| source.loader.get() == Some(&it.0)) {
            return Ok(first.1.clone());
        }
        let mut fallback = None;
        if let ModelKind::Volume(_) = source.kind {
            // A raw volume may have any name.
            all.retain(|it| it.1.kind() == "volume");
            fallback = all.last().cloned();
        }
        let (place, loader) = choose(&all, &source.path).or_else(|why| fallback.ok_or(why))?;
        source.loader.get_or_init(|| place);
        Ok(loader)
    }
}
