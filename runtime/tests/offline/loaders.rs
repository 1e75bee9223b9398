//! An app's own loaders and tile sources.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};

use eyepoint::prelude::*;
use eyepoint::{
    Axis, BoundingSphere, Intake, LoadError, Loader, ModelData, Tile, TileSource, Tiles, check_with,
    default_loaders,
};

use crate::support::*;

/// 48 pixels across 90°, so a metre at a range of 4 m spans 6 pixels.
const SMALL: &str = "window.main.size = [48, 48]\nview.main.fov_deg = 90\ngraphics.msaa = 1";

/// Reads `CARD SIDE_M`, and counts its readings.
#[derive(Clone)]
struct Cards {
    extensions: &'static [&'static str],
    color: [u8; 3],
    loads: Arc<AtomicUsize>,
}

fn cards(extensions: &'static [&'static str], color: [u8; 3]) -> Cards {
    Cards { extensions, color, loads: Arc::default() }
}

impl Loader for Cards {
    fn extensions(&self) -> &[&str] {
        self.extensions
    }

    fn recognises(&self, start: &[u8]) -> bool {
        start.starts_with(b"CARD ")
    }

    fn load(&self, path: &Path, intake: &mut Intake) -> Result<ModelData, LoadError> {
        self.loads.fetch_add(1, Ordering::Relaxed);
        let side_m = std::fs::read_to_string(path)?["CARD ".len()..].parse()?;
        let mesh = intake.add_mesh(MeshData::card(side_m, side_m))?;
        Ok(ModelData::single(Pose::IDENTITY, (mesh, intake.add_material(flat(self.color)))))
    }

    fn named_files(&self, path: &Path) -> Vec<std::path::PathBuf> {
        vec![path.with_extension("y4m")]
    }
}

fn show_card(app: &mut App, path: &Path, x_m: f64) {
    let model = app.load_model(path).with_forward(Axis::NegZ);
    app.spawn((model, Pose::xyz(x_m, 0.0, -4.0)));
}

/// Looks away, fills the budget until something is evicted, and looks back.
fn evict(studio: &mut Studio, eye: Entity) {
    studio.edit(eye).insert(Pose::IDENTITY.turned_deg(180.0, 0.0, 0.0));
    studio.step(2);
    let ballast = studio.app.assets().add_texture(TextureData::srgb(1024, 1024, vec![255; 4 << 20])).unwrap();
    let pin = ballast.pin();
    studio.step(3);
    assert!(studio.app.world().resource::<Streaming>().evictions > 0);
    drop((pin, ballast));
    studio.step(4);
    studio.edit(eye).insert(Pose::IDENTITY);
    studio.step(2);
}

/// How many frames `evict` makes.
const EVICTION_FRAMES: u64 = 11;

#[test]
fn a_file_goes_to_the_last_loader_with_its_extension_or_else_its_content() {
    let desk = Desk::new();
    desk.write("a.CARD", "CARD 1").write("b.glb", "CARD 2").write("nameless", "CARD 3");
    let mut studio = Studio::new(SMALL);
    studio.app.add_loader(cards(&["card", "glb"], RED)).add_loader(cards(&["Card"], GREEN));
    studio.app.add_loader(cards(&[], BLUE)).spawn(Eye);
    for (name, x_m) in [("a.CARD", -3.0), ("b.glb", -1.0), ("nameless", 2.0)] {
        show_card(&mut studio.app, &desk.path(name), x_m);
    }
    studio.step(2);
    let picture = studio.picture(1);
    assert_eq!([GREEN, RED, BLUE].map(|color| count(&picture, color)), [6 * 6, 12 * 12, 18 * 18]);
}

#[test]
fn an_evicted_model_is_read_again_by_the_loader_that_first_read_it() {
    let (desk, first, later) = (Desk::new(), cards(&["card"], RED), cards(&["card"], GREEN));
    desk.write("a.card", "CARD 2");
    let mut studio = Studio::new(&format!("{SMALL}\ntransfer.gpu_budget_mb = 2"));
    let eye = studio.app.add_loader(first.clone()).spawn(Eye);
    show_card(&mut studio.app, &desk.path("a.card"), 0.0);
    studio.step(2);
    studio.app.add_loader(later.clone());
    evict(&mut studio, eye);
    assert_eq!(count(&studio.picture(1 + EVICTION_FRAMES), RED), 12 * 12);
    assert_eq!([first, later].map(|it| it.loads.load(Ordering::Relaxed)), [2, 0]);
}

/// Reads one altitude a second.
struct Climbs;

impl Loader<Track> for Climbs {
    fn extensions(&self) -> &[&str] {
        &["climb"]
    }

    fn load(&self, path: &Path, (): &mut ()) -> Result<Track, LoadError> {
        let text = std::fs::read_to_string(path)?;
        let rows: String = (0..).zip(text.split(' ')).map(|(at, it)| format!("{at},44,-72,{it}\n")).collect();
        Ok(Track::parse(format!("time_s,latitude_deg,longitude_deg,altitude_m\n{rows}").as_bytes())?)
    }
}

#[test]
fn checks_and_scene_files_use_the_loaders_that_they_are_given() {
    let (desk, loaders) = (Desk::new(), default_loaders());
    loaders.add(cards(&["card"], RED)).add(Climbs);
    desk.write("a.card", "CARD 2")
        .write("bad.card", "CARD two")
        .write("short.card", "C")
        .write("a.climb", "100 110 120");
    desk.write(
        "scene.toml",
        "version = 1\nmodel.a.file = 'a.card'\n[[entity]]\nmodel = 'a'\ntrack = 'a.climb'",
    );
    let said = |name: &str| check_with(desk.path(name), &loaders).to_string();
    assert_mentions(&said("a.card"), &["a valid model", "triangles stored 2"]);
    assert_mentions(&said("scene.toml"), &["a valid scene", "triangles stored 2"]);
    assert_mentions(&said("a.climb"), &["a valid track"]);
    assert_mentions(&said("bad.card"), &["bad.card: invalid float"]);
    assert_mentions(&said("short.card"), &["short.card: ", "panic"]);
    assert_mentions(&eyepoint::check(desk.path("a.card")).to_string(), &["not known"]);

    let mut studio = Studio::new(SMALL);
    studio.app.add_loader(cards(&["card"], RED)).add_loader(Climbs);
    let scene = Scene::load_with(desk.path("scene.toml"), studio.app.loaders()).unwrap();
    studio.app.add_scene(scene);
    studio.step(2);
    let world = studio.app.world_mut();
    let (model, track) = world.query::<(&Model, &Track)>().single(world).unwrap();
    assert_eq!((model.bounds().unwrap().half_size.y, track.duration_s()), (1.0, 2.0));
}

#[test]
fn no_output_replaces_a_file_that_a_loader_names() {
    let desk = Desk::new();
    desk.write("a.card", "CARD 2").write("a.y4m", "YUV4MPEG2 W2 H2 F30:1\n");
    let mut studio = Studio::new(SMALL);
    show_card(studio.app.add_loader(cards(&["card"], RED)), &desk.path("a.card"), 0.0);
    let refusal = studio.app.save_video(Source::window("main"), desk.path("a.y4m"), None, WhenSlow::Hold);
    assert_mentions(&refusal.unwrap_err().to_string(), &["a.y4m", "it is an input"]);
}

/// A wall 4 m ahead: one red tile, and below it two green halves. Each has a mesh and two textures.
#[derive(Clone, Default)]
struct Wall {
    /// Of the top tile.
    error_m: f64,
    /// The key and the mesh of each load.
    loads: Arc<Mutex<Vec<(i8, Mesh)>>>,
    /// If there is one, a load waits for it.
    gate: Option<Arc<Mutex<mpsc::Receiver<()>>>>,
}

impl Wall {
    fn keys(&self) -> Vec<i8> {
        let mut keys: Vec<_> = self.loads.lock().unwrap().iter().map(|it| it.0).collect();
        keys.sort_unstable();
        keys
    }
}

impl TileSource for Wall {
    /// The middle's x, in metres.
    type Key = i8;

    fn root(&self) -> i8 {
        0
    }

    fn load(&self, &key: &i8, intake: &mut Intake) -> Result<Option<Tile<i8>>, LoadError> {
        if let Some(gate) = &self.gate {
            gate.lock().unwrap().recv()?;
        }
        let sphere = |key: i8| BoundingSphere { centre: DVec3::new(key.into(), 0.0, -4.0), radius_m: 2.3 };
        let [red, green, blue] = if key == 0 { RED } else { GREEN };
        let mesh = intake.add_mesh(MeshData::card(if key == 0 { 4.0 } else { 2.0 }, 1.0))?;
        let mut parts = Vec::new();
        for up_m in [-0.5, 0.5] {
            let texture =
                intake.add_texture(TextureData::srgb(256, 256, [red, green, blue, 255].repeat(256 * 256)))?;
            let look = intake.add_material(flat(WHITE).with_texture(texture));
            parts.push((Pose::at(sphere(key).centre + DVec3::Y * up_m), mesh.clone(), look));
        }
        self.loads.lock().unwrap().push((key, mesh));
        Ok(Some(Tile {
            sphere: sphere(key),
            parts,
            error_m: if key == 0 { self.error_m } else { 0.0 },
            adds: false,
            children: [-1, 1].into_iter().filter(|_| key == 0).map(|it| (it, sphere(it))).collect(),
        }))
    }
}

#[test]
fn an_apps_tiles_are_refined_by_their_error_on_screen_and_go_with_their_entity() {
    let (wall, mut studio) = (Wall { error_m: 0.5, ..Wall::default() }, Studio::new(SMALL));
    // From 24 m its error is half a pixel, and from 4 m several.
    let eye = studio.app.spawn((Eye, Pose::xyz(0.0, 0.0, 20.0)));
    let entity = studio.app.spawn(Tiles::new(wall.clone()));
    let pictures = studio.app.read_back(Source::window("main"), WhenSlow::Hold).unwrap();
    let next = |studio: &mut Studio| {
        studio.step(1);
        studio.app.flush().unwrap();
        let picture = pictures.take().unwrap();
        [RED, GREEN].map(|color| picture.bytes().chunks(4).filter(|it| it[..3] == color).count())
    };
    assert_eq!((next(&mut studio), wall.keys()), ([4 * 2, 0], vec![0]));
    studio.edit(eye).insert(Pose::IDENTITY);
    assert_eq!((next(&mut studio), wall.keys()), ([0, 24 * 12], vec![-1, 0, 1]));
    studio.edit(entity).despawn();
    assert_eq!(next(&mut studio), [0, 0]);
}

#[test]
fn an_evicted_tile_is_made_once_more_for_its_mesh_and_both_textures() {
    let (wall, mut studio) = (Wall::default(), Studio::new(&format!("{SMALL}\ntransfer.gpu_budget_mb = 2")));
    let eye = studio.app.spawn(Eye);
    studio.app.spawn(Tiles::new(wall.clone()));
    studio.step(1);
    evict(&mut studio, eye);
    let streaming = *studio.app.world().resource::<Streaming>();
    assert!(streaming.evictions >= 3 && streaming.gpu_bytes > 2 * 4 * 256 * 256, "{streaming:?}");
    assert_eq!(count(&studio.picture(EVICTION_FRAMES), RED), 24 * 12);
    assert_eq!(wall.keys(), [0, 0]);
}

#[test]
fn a_loaded_tile_reaches_the_gpu_with_no_further_frame() {
    let (open, gate) = mpsc::channel();
    let wall = Wall { gate: Some(Arc::new(gate.into())), ..Wall::default() };
    let mut studio = Studio::with_options(SMALL, real_time());
    studio.app.spawn((Eye, Tiles::new(wall.clone())));
    studio.step(1);
    open.send(()).unwrap();
    eventually("the tile's upload", || wall.loads.lock().unwrap().first()?.1.is_drawable().then_some(()));
}

#[test]
fn tiles_get_the_part_of_the_budget_that_other_assets_leave() {
    // The three tiles take 2 MB, which is over 60% of the budget.
    let green_pixels = |ballast_px: u32| {
        let mut studio = Studio::new(&format!("{SMALL}\ntransfer.gpu_budget_mb = 3"));
        let shape = TextureShape::new_2d(ballast_px, ballast_px, PixelFormat::Rgba8);
        let _target = studio.app.assets().add_target(shape).unwrap();
        studio.app.spawn((Eye, Tiles::new(Wall { error_m: 0.5, ..Wall::default() })));
        studio.step(2);
        count(&studio.picture(1), GREEN)
    };
    assert_eq!([1, 400].map(green_pixels), [24 * 12, 0]);
}

#[test]
fn a_tile_that_fails_ends_a_headless_run_with_its_reason() {
    let wall = Wall { gate: Some(Arc::new(mpsc::channel().1.into())), ..Wall::default() };
    let mut studio = Studio::new(SMALL);
    studio.app.spawn((Eye, Tiles::new(wall)));
    assert_mentions(&studio.app.step().unwrap_err().to_string(), &["a tile: ", "closed channel"]);
}

#[cfg(feature = "cluster")]
#[test]
fn stock_nodes_show_an_apps_own_models_and_tiles() {
    let desk = Desk::new();
    let start = |name: &str| format!("{EYEPOINT} node {name} --rig {}", desk.path("rig.toml").display());
    let rig = format!(
        "version = 1\ngraphics.msaa = 1\ncluster.listen = '{}'
        node.copy.start = '{}'\nnode.thin = {{ mode = 'remote-draw', start = '{}' }}
        window.copy = {{ size = [48, 48], node = 'copy' }}\nwindow.thin = {{ size = [48, 48], node = 'thin' }}
        view.copy.fov_deg = 90\nview.thin.fov_deg = 90",
        free_address(),
        start("copy"),
        start("thin")
    );
    desk.write("a.card", "CARD 1").write("rig.toml", rig);
    let mut options = Options::offline();
    options.capture = Some(desk.path("out"));
    let mut app = App::with_options(Rig::load(desk.path("rig.toml")).unwrap(), options).unwrap();
    app.add_loader(cards(&["card"], BLUE)).insert_resource(Environment::plain(Color::BLACK));
    show_card(&mut app, &desk.path("a.card"), 3.0);
    app.spawn((Eye, Tiles::new(Wall { error_m: 0.5, ..Wall::default() })));
    (0..2).for_each(|_| assert!(app.step().unwrap()));
    app.finish().unwrap();
    for window in ["copy", "thin"] {
        let picture = open(&desk.path(&format!("out/{window}-000001.png")));
        assert_eq!([BLUE, GREEN].map(|color| count(&picture, color)), [6 * 6, 24 * 12], "{window}");
    }
}
