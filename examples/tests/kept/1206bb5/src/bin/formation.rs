//! A formation flight with its own systems: a hierarchy, levels of detail, a switch, smoke that is
//! spawned and despawned, keys, a moving head and an overlay.
//!
//! Left and right bank the formation. Space changes its shape, and S turns the smoke on and off.

use eyepoint::math::Affine3A;
use eyepoint::prelude::*;

const SPEED_M_PER_S: f64 = 120.0;
const SMOKE_LIFE_S: f64 = 1.2;

/// The origin of the formation, to which the aircraft and the eye are attached.
#[derive(Component)]
struct Leader;

/// An aircraft's number in the formation, from −2 on the left to 2 on the right.
#[derive(Component)]
struct Station(f64);

#[derive(Component)]
struct Puff {
    born_s: f64,
}

#[derive(Resource)]
struct Display {
    is_echelon: bool,
    is_smoking: bool,
    puff: (Mesh, Material),
}

pub fn main() -> Result<(), eyepoint::Error> {
    let mut app = App::from_args()?;
    add_fields(&mut app)?;
    let leader = app.spawn((Leader, Pose::xyz(0.0, 400.0, 0.0)));
    app.spawn((
        Eye,
        Head::default(),
        Pose::xyz(0.0, 11.0, 75.0).with_attitude_deg(0.0, -7.0, 0.0),
        ChildOf(leader),
    ));

    let assets = app.assets();
    let [fine, coarse] = [assets.add_mesh(jet(20))?, assets.add_mesh(jet(4))?];
    let paint = assets.add_material(MaterialData::matt(Color::srgb(20, 60, 170)).with_finish(0.0, 0.3));
    let lamp = assets.add_mesh(MeshData::sphere(0.22, 8).translated(Vec3::new(0.0, 0.8, 1.0)))?;
    let red = assets.add_material(MaterialData::unlit(Color::srgb(255, 40, 20)));
    let soft = assets.add_texture(TextureData::from_fn(32, 32, |x, y| {
        Color::WHITE.with_alpha((1.0 - (x as f32 - 15.5).hypot(y as f32 - 15.5) / 15.5).max(0.0) * 0.35)
    }))?;
    let smoke = MaterialData::unlit(Color::WHITE).with_texture(soft).with_alpha_mode(AlphaMode::Blend);
    let puff = (assets.add_mesh(MeshData::card(1.0, 1.0))?, assets.add_material(smoke));
    for number in -2..=2 {
        app.spawn((
            Station(number.into()),
            Pose::at(station_m(number.into(), false)),
            ChildOf(leader),
            children![
                (fine.clone(), paint.clone(), LodRange::new(0.0, 300.0)),
                (coarse.clone(), paint.clone(), LodRange::new(300.0, 8000.0)),
                (Switch::showing(0), children![(lamp.clone(), red.clone())]),
            ],
        ));
    }
    app.insert_resource(Display { is_echelon: false, is_smoking: true, puff });
    app.add_systems(
        PreCull,
        (read_keys, lead, keep_station, flash_beacons, trail_smoke, thin_smoke, label).chain(),
    );
    app.run()
}

fn add_fields(app: &mut App) -> Result<(), eyepoint::Error> {
    let crop = |x: u32, y: u32| ((x * 7919 + y * 104_729 + x * y * 31) % 13) as f32 / 12.0;
    let fields = TextureData::from_fn(64, 64, |x, y| {
        Color::srgb(70, 112, 48).mix(Color::srgb(176, 164, 92), crop(x, y).powi(3))
    });
    let mut map = eyepoint::TextureMap::from(app.assets().add_texture(fields)?);
    (map.nearest, map.transform) = (true, eyepoint::math::Affine2::from_scale(Vec2::splat(30.0)));
    let look = app.assets().add_material(MaterialData::default().with_texture(map));
    let ground = app.assets().add_mesh(MeshData::plane(400_000.0, 400_000.0))?;
    app.spawn((ground, look));
    Ok(())
}

fn jet(sides: u32) -> MeshData {
    let profile = [(0.0, -5.0), (0.5, -5.0), (0.75, -2.0), (0.7, 2.0), (0.0, 6.5)].map(Vec2::from);
    let nose_forward = Affine3A::from_rotation_x(-std::f32::consts::FRAC_PI_2);
    let mut jet = MeshData::lathe(&profile, sides).transformed(nose_forward);
    // A flattened cone is a delta.
    let delta =
        MeshData::lathe(&[Vec2::new(0.0, -4.0), Vec2::new(1.0, -4.0), Vec2::new(0.0, 3.0)], 4).faceted();
    jet.append(delta.clone().transformed(Affine3A::from_scale(Vec3::new(4.6, 0.2, 1.0)) * nose_forward));
    let fin =
        Affine3A::from_translation(Vec3::new(0.0, 0.9, 2.8)) * Affine3A::from_scale(Vec3::new(0.1, 1.5, 0.5));
    jet.append(delta.transformed(fin * nose_forward));
    jet
}

fn station_m(number: f64, is_echelon: bool) -> DVec3 {
    DVec3::new(number * 10.0, 0.0, if is_echelon { number + 2.0 } else { number.abs() * 1.6 } * 6.0)
}

fn read_keys(input: Res<Input>, mut display: ResMut<Display>) {
    display.is_echelon ^= input.pressed(Key::Space);
    display.is_smoking ^= input.pressed(Key::S);
}

fn lead(
    frame: Res<Frame>,
    input: Res<Input>,
    mut pose: Single<&mut Pose, With<Leader>>,
    mut head: Single<&mut Head>,
) {
    let mut attitude = pose.attitude();
    let wanted_deg = 15.0 * (frame.time_s * 0.3).sin() + 45.0 * input.key_axis(Key::Left, Key::Right);
    attitude.roll_deg += (wanted_deg - attitude.roll_deg) * (1.0 - (-2.0 * frame.delta_s).exp());
    attitude.heading_deg +=
        (9.81 * attitude.roll_deg.to_radians().tan() / SPEED_M_PER_S).to_degrees() * frame.delta_s;
    pose.rotation = attitude.rotation();
    let step = pose.forward() * SPEED_M_PER_S * frame.delta_s;
    pose.position += step;
    // The viewer leans into the turn, while the screens stay fixed to the cab.
    head.offset_m.x = attitude.roll_deg / 400.0;
}

fn keep_station(frame: Res<Frame>, display: Res<Display>, mut aircraft: Query<(&Station, &mut Pose)>) {
    for (Station(number), mut pose) in &mut aircraft {
        let bob = DVec3::Y * 0.5 * (frame.time_s + number * 2.0).sin();
        pose.position =
            pose.position.lerp(station_m(*number, display.is_echelon) + bob, 1.0 - (-frame.delta_s).exp());
    }
}

fn flash_beacons(frame: Res<Frame>, mut beacons: Query<&mut Switch>) {
    for mut beacon in &mut beacons {
        beacon.set_if_neq(if frame.time_s.fract() < 0.2 { Switch::showing(0) } else { Switch::default() });
    }
}

fn trail_smoke(
    mut commands: Commands,
    frame: Res<Frame>,
    display: Res<Display>,
    aircraft: Query<Entity, With<Station>>,
    poses: WorldPoses,
) {
    for pose in aircraft.iter().filter(|_| display.is_smoking).filter_map(|entity| poses.get(entity)) {
        let tail = Pose::at(pose.position - pose.forward() * 6.0);
        commands.spawn((Puff { born_s: frame.time_s }, tail, display.puff.clone(), Billboard::Facing));
    }
}

fn thin_smoke(mut commands: Commands, frame: Res<Frame>, mut puffs: Query<(Entity, &Puff, &mut Pose)>) {
    for (entity, puff, mut pose) in &mut puffs {
        let age_s = frame.time_s - puff.born_s;
        pose.scale = DVec3::splat(1.5 + 8.0 * age_s);
        if age_s > SMOKE_LIFE_S {
            commands.entity(entity).despawn();
        }
    }
}

fn label(views: Res<Views>, mut overlay: ResMut<Overlay>, leader: Single<&Pose, With<Leader>>) {
    let heading_deg = leader.attitude().heading_deg;
    let text = format_args!("heading {heading_deg:03.0}°\nleft, right: bank   space: shape   S: smoke");
    overlay.on(views.front()).text(Vec2::splat(10.0), 18.0, Color::WHITE, text);
}
