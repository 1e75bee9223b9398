//! Uses each name, method and field that release 1206bb5's manual shows outside its programs, a function for each page.
//! Nothing here runs. If a line stops compiling, mend the product.

#![expect(dead_code)]

use eyepoint::math::{Affine2, DVec2, UVec2};
use eyepoint::prelude::*;
use eyepoint::{
    Controller, Datagram, Error, FrameLog, FrameRecord, Hit, HostEntity, HostState, HostStatus, Link, Moon,
    MorphWeights, Protocol, Span, Struck, TransferFunction,
};

fn component<T: eyepoint::ecs::component::Component>() {}
fn resource<T: Resource>() {}

fn apps(rig: impl Fn() -> Rig) -> Result<(), Error> {
    App::from_args()?.run()?;
    App::from_flags(["--headless"], rig())?.run()?;
    App::new(rig())?.run()?;
    let mut app = App::with_options(rig(), Options::offline())?;
    while app.step()? {}
    app.finish()?;

    component::<Pose>();
    component::<ChildOf>();
    component::<Mesh>();
    component::<Material>();
    component::<Model>();
    component::<ModelNodes>();
    component::<Animation>();
    component::<MorphWeights>();
    component::<Pass>();
    component::<Eye>();
    component::<Head>();
    component::<Hidden>();
    component::<Switch>();
    component::<LodRange>();
    component::<Layers>();
    component::<Billboard>();
    component::<Track>();
    component::<Cab>();
    component::<HostEntity>();
    component::<Tileset>();
    component::<SpotLight>();
    component::<Ground>();
    component::<Footprint>();
    component::<Clamp>();

    resource::<Frame>();
    resource::<Input>();
    resource::<HostStatus>();
    resource::<Assets>();
    resource::<Streaming>();
    resource::<Views>();
    resource::<Exposure>();
    resource::<Overlay>();
    resource::<Sun>();
    resource::<Moon>();
    resource::<Calendar>();
    resource::<Environment>();
    resource::<Earth>();
    resource::<Terrain>();
    resource::<Tasks>();
    resource::<FrameLog>();
    resource::<Exit>();

    let mut playback = Playback::new("gear");
    (playback.time_s, playback.speed, playback.weight) = (0.0_f64, 1.0_f64, 1.0_f64);
    app.spawn((Animation::new([playback]), MorphWeights(vec![0.5]), Hidden, Cab, Head::at(DVec3::X)));
    app.spawn((Switch::showing(0), LodRange::new(0.0, 9.0), Layers::only(1), Billboard::Upright));
    let mut paint = MaterialData::default().with_alpha_mode(AlphaMode::Mask(0.5));
    paint.decal_level = 1;
    app.assets().add_material(paint);
    let _: Option<&str> = app.load_model("c172.glb").error();
    let _: Option<&str> = app.assets().load_texture("grass.png", true).error();

    app.add_systems(PreCull, |poses: WorldPoses, mut models: Query<(&ModelNodes, &mut Pose)>| {
        for (nodes, mut pose) in &mut models {
            let _: Option<Pose> = nodes.find("rudder").and_then(|node| poses.get(node));
            let _: (DVec3, DQuat, DVec3) = (pose.position, pose.rotation, pose.scale);
            pose.set_if_neq(Pose::IDENTITY);
        }
    });
    app.add_systems(PreCull, |frame: Res<Frame>, mut views: ResMut<Views>, mut exit: ResMut<Exit>| {
        let _: (u64, f64) = (frame.number, frame.time_s);
        if let Some(view) = views.get_mut("main") {
            let _: (UVec2, DVec2) = (view.size_px(), view.fov_deg());
            view.aim(DQuat::IDENTITY);
        }
        exit.request();
    });
    let mut input = app.world_mut().resource_mut::<Input>();
    input.simulate_key(Key::Space, true);
    input.simulate_axis("stick", "x", 0.5);
    let _: (bool, bool) = (input.held(Key::Space), input.mouse_held(MouseButton::Left));
    Ok(())
}

fn hosts(app: &mut App, input: &Input, status: &HostStatus) -> Result<(), Error> {
    struct Own(Entity);
    impl Protocol for Own {
        fn name(&self) -> &str {
            "own"
        }
        fn receive(&mut self, datagram: &mut Datagram, world: &mut World) -> Result<(), String> {
            datagram.place(world, self.0, Pose::IDENTITY);
            Ok(())
        }
    }
    let _: (bool, [u64; 4]) =
        (status.state == HostState::Live, [status.datagrams, status.lost, status.refused, status.skipped]);
    let _ = input.controllers().map(|it: &Controller| (it.axis("x"), it.axes().count(), it.button_held(0)));
    let flown = app.spawn(Track::load("flight.csv")?);
    app.add_link(&Link::on_port(5600), Own(flown))
}

fn passes(app: &App, exposure: &mut Exposure, overlay: &mut Overlay, views: &Views, target: &Texture) {
    let _: String = app.passes().to_string();
    exposure.stops = 1.0;
    overlay.on(views.front()).text(Vec2::ZERO, 12.0, Color::WHITE, "text");
    let mut canvas: Canvas = overlay.on_target(target);
    canvas.line(Vec2::ZERO, Vec2::ONE, 1.0, Color::WHITE);
    canvas.arc(Vec2::ZERO, 9.0, 0.0, 90.0, 1.0, Color::WHITE);
    canvas.turned(Vec2::ZERO, 45.0).polygon([Vec2::ZERO, Vec2::X, Vec2::Y], Color::WHITE);
    canvas.transformed(Affine2::IDENTITY).rectangle(Vec2::ZERO, Vec2::ONE, Color::WHITE);
    canvas.clipped(Vec2::ZERO, Vec2::ONE, 0.0).image(target, Vec2::ZERO, Vec2::ONE, Color::WHITE);
}

fn profiling(app: &App, log: Res<FrameLog>) {
    let _: String = app.stats().to_json();
    for record in log.iter() {
        let FrameRecord { wake_s, systems, commit, views, windows, shown_s, unix_time_s, .. } = record;
        let _: [&f64; 4] = [wake_s, shown_s, unix_time_s, &windows[0].gpu_done_s];
        let _: [&Span; 5] = [systems, commit, &views[0].cull, &windows[0].dispatch, &windows[0].swap];
        let _ = (systems.cpu_s, systems.preemptions, systems.waits, systems.major_faults);
        let _ = (record.upload_bytes, record.shader_compiles, &record.host, &record.nodes, &record.blame);
    }
}

fn streaming(app: &mut App, shape: TextureShape, pass: Pass, colors: TransferFunction) -> Result<(), Error> {
    fn asset(asset: &impl Asset) -> bool {
        asset.preload();
        let _pin = asset.pin();
        asset.is_drawable()
    }
    let assets = app.assets();
    let mesh = assets.add_mesh_with(|| MeshData::card(1.0, 1.0))?;
    let texture = assets.add_texture_with(|| TextureData::srgb(1, 1, vec![0; 4]));
    assets.add_texture(TextureData::srgb(1, 1, vec![0; 4]))?;
    let model = assets.load_model("c172.glb");
    mesh.keep_geometry();
    let _ = [asset(&mesh), asset(&texture), asset(&model), asset(&assets.add_material(Default::default()))];
    let _: f32 = model.progress();

    let bounds = eyepoint::Bounds::between(Vec3::ZERO, Vec3::ONE);
    let meshes = assets.add_mesh_stream(eyepoint::Topology::Triangles, 4, 6, bounds, Delivery::EveryFrame)?;
    let _: (bool, Mesh) = (meshes.send(&MeshData::card(1.0, 1.0)).is_ok(), meshes.mesh());
    let voxels =
        assets.add_texture_stream(TextureShape::new_3d(2, 2, 2, PixelFormat::R8), Delivery::LatestWins)?;
    let _: (bool, u64) = (voxels.try_send_with(|bytes| bytes.fill(0)).is_ok(), voxels.dropped());
    let _: (Mesh, Material) = assets.add_volume(voxels.texture(), &colors)?;
    let (mut video, mut volume) = (VideoOptions::default(), eyepoint::VolumeOptions::default());
    (video.rate_hz, volume.rate_hz) = (Some(25.0), Some(25.0));
    let _: Texture = assets.load_video("clip.y4m", video).texture();
    let _: Model = assets.load_volume("head.nrrd", volume);
    let target: Texture = assets.add_target(shape)?;
    app.spawn(pass.on_new_input());
    app.flush()?;

    let pictures = app.read_back(&target, WhenSlow::Drop)?;
    std::thread::spawn(move || pictures.take().map(|picture| (picture.frame(), picture.bytes().len())));
    app.save_pictures(Source::view("main"), "pictures", WhenSlow::Hold)?;
    app.save_video(Source::window("main"), "flight.mp4", None, WhenSlow::Hold)
}

fn world(app: &mut App, earth: &Earth) -> Result<(), Error> {
    let pose: Pose = earth.pose_deg(44.0, -71.0, 900.0).turned_deg(90.0, 0.0, 0.0);
    app.spawn((pose, Clamp::above(1.0), SpotLight::new(1e5, 10.0)));
    app.spawn((Ground, Layers::NONE, Footprint::flatten(vec![DVec2::ZERO]), Clamp::on_wheels(0.0, 2.0, 3.0)));
    app.spawn((Tileset::open("tileset.json")?, Footprint::cut(vec![DVec2::ZERO])));
    app.insert_resource(Terrain::open("N44W072.hgt")?);
    app.add_systems(PreCull, |surroundings: Surroundings| {
        let _: Answer<f64> = surroundings.height_above_ground(DVec3::ZERO, None);
        let _: Answer<Option<Hit>> = surroundings.line_of_sight(DVec3::ZERO, DVec3::ONE, None);
        let _: Option<(DVec3, DVec3, bool)> = match surroundings.ground_at_deg(44.0, -71.0) {
            Answer::Known(hit) => Some((hit.position, hit.normal, hit.struck == Struck::FilledVoid)),
            Answer::Pending | Answer::NoData => None,
        };
    });
    Ok(())
}
