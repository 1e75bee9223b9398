//! The scenes, built and moved as any app would.

use eyepoint::Error;
use eyepoint::prelude::*;

const PARTS: usize = 20;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Kind {
    /// Boxes on a grid, which share 16 meshes.
    City,
    /// The same, but each has a mesh of its own.
    Unique,
    /// Trees of 20 jointed boxes, of which 1% are replaced in each frame.
    Vehicles,
    /// One instance set of still boxes on the same grid.
    Forest,
    /// The city, from 2 m above a crossing of its streets.
    Street,
}

#[derive(Component)]
struct Mover {
    home: DVec3,
    phase: f64,
}

#[derive(Component)]
struct Joint {
    phase: f64,
}

/// What there is to build from, and where each thing goes.
#[derive(Resource)]
struct Plan {
    meshes: Vec<Mesh>,
    materials: Vec<Material>,
    side: u32,
}

#[derive(Resource)]
struct Vehicles(Vec<Entity>);

fn hash(number: u32) -> usize {
    number.wrapping_mul(2_654_435_761) as usize
}

fn height_m(kind: usize) -> f32 {
    5.0 + 3.0 * (kind % 16) as f32
}

fn standing_box(height_m: f32, scale: f32) -> MeshData {
    MeshData::cuboid(Vec3::new(8.0, height_m, 8.0) * scale).translated(Vec3::Y * height_m * scale / 2.0)
}

fn material(assets: &mut Assets, kind: u8) -> Result<Material, Error> {
    let paint = |x: u32, y: u32| Color::srgb(60 + kind * 3, 250 - kind * 3, 90 + 120 * ((x + y) % 2) as u8);
    let mut look =
        MaterialData::default().with_texture(assets.add_texture(TextureData::from_fn(4, 4, paint))?);
    // Four different shaders.
    look.unlit = kind & 1 != 0;
    look.alpha = if kind & 2 != 0 { AlphaMode::Mask(0.5) } else { AlphaMode::Opaque };
    Ok(assets.add_material(look))
}

impl Plan {
    fn new(assets: &mut Assets, roots: u32, scale: f32) -> Result<Self, Error> {
        let meshes = (0..16).map(|kind| assets.add_mesh(standing_box(height_m(kind), scale)));
        let meshes = meshes.collect::<Result<_, _>>()?;
        let materials = (0..64).map(|kind| material(assets, kind)).collect::<Result<_, _>>()?;
        Ok(Self { meshes, materials, side: f64::from(roots).sqrt().ceil() as u32 })
    }

    fn mover(&self, number: u32) -> Mover {
        let along = |place: u32| (f64::from(place) - f64::from(self.side - 1) / 2.0) * 20.0;
        let home = DVec3::new(along(number % self.side), 0.0, -along(number / self.side));
        Mover { home, phase: number.into() }
    }

    fn material(&self, number: u32) -> Material {
        self.materials[(hash(number) >> 16) % 64].clone()
    }

    fn spawn_vehicle(&self, commands: &mut Commands, number: u32) -> Entity {
        let look = |part: usize| (self.meshes[part % 16].clone(), self.material(number));
        let mut parts = [commands.spawn((look(0), self.mover(number))).id(); PARTS];
        for part in 1..PARTS {
            let pose = Pose::xyz(((part - 1) % 3) as f64 * 1.2 - 1.2, 0.5, -0.8);
            let joint = Joint { phase: f64::from(number) + part as f64 };
            parts[part] = commands.spawn((pose, look(part), joint, ChildOf(parts[(part - 1) / 3]))).id();
        }
        parts[0]
    }
}

pub fn build(app: &mut App, kind: Kind, objects: u32, moving: f64) -> Result<(), Error> {
    match kind {
        Kind::Vehicles => build_vehicles(app, objects / PARTS as u32)?,
        Kind::Forest => build_forest(app, objects)?,
        _ => build_boxes(app, objects, moving, kind == Kind::Unique)?,
    }
    // A grid with an odd side has a box in its middle.
    let aside_m = f64::from(f64::from(objects).sqrt().ceil() as u32 % 2) * 10.0;
    let (eye, pitch_deg) = if kind == Kind::Street {
        (Pose::xyz(aside_m, 2.0, -aside_m), 0.0)
    } else {
        (Pose::xyz(0.0, 150.0, 0.0), -10.0)
    };
    app.spawn((Eye, eye));
    let turn_the_eye = move |frame: Res<Frame>, mut eye: Single<&mut Pose, With<Eye>>| {
        eye.rotation = Attitude::deg(-0.5 * frame.number as f64, pitch_deg, 0.0).rotation();
    };
    app.insert_resource(Environment::plain(Color::srgb(140, 170, 210)));
    app.add_systems(PreCull, (circle, turn_the_eye));
    Ok(())
}

fn build_boxes(app: &mut App, objects: u32, moving: f64, are_unique: bool) -> Result<(), Error> {
    let plan = Plan::new(app.assets(), objects, 1.0)?;
    for number in 0..objects {
        let (kind, mover) = (hash(number) >> 8, plan.mover(number));
        let mesh = match are_unique {
            true => app.assets().add_mesh(standing_box(height_m(kind) + 1e-5 * number as f32, 1.0))?,
            false => plan.meshes[kind % 16].clone(),
        };
        let parts = (Pose::at(mover.home), mesh, plan.material(number));
        match ((hash(number) >> 24) as f64) < 256.0 * moving {
            true => app.spawn((parts, mover)),
            false => app.spawn(parts),
        };
    }
    Ok(())
}

fn build_forest(app: &mut App, objects: u32) -> Result<(), Error> {
    let plan = Plan::new(app.assets(), objects, 1.0)?;
    let copies: InstanceSet = (0..objects).map(|number| Pose::at(plan.mover(number).home)).collect();
    app.spawn((copies, plan.meshes[4].clone(), plan.materials[0].clone()));
    Ok(())
}

fn build_vehicles(app: &mut App, count: u32) -> Result<(), Error> {
    let plan = Plan::new(app.assets(), count, 0.1)?;
    let mut commands = app.world_mut().commands();
    let vehicles = (0..count).map(|number| plan.spawn_vehicle(&mut commands, number)).collect();
    app.world_mut().flush();
    app.insert_resource(plan).insert_resource(Vehicles(vehicles));
    app.add_systems(PreCull, (replace_vehicles.before(circle), bend_joints).chain());
    Ok(())
}

fn circle(frame: Res<Frame>, workers: Res<Workers>, mut movers: Query<(&Mover, &mut Pose)>) {
    workers.for_each(&mut movers, |(mover, pose)| {
        // A quaternion wants the half angle, and the whole one follows from it.
        let (sin, cos) = ((0.02 * frame.number as f64 + mover.phase) / 2.0).sin_cos();
        pose.position = mover.home + 5.0 * DVec3::new(cos * cos - sin * sin, 0.0, -2.0 * sin * cos);
        pose.rotation = DQuat::from_xyzw(0.0, sin, 0.0, cos);
    });
}

fn bend_joints(frame: Res<Frame>, workers: Res<Workers>, mut joints: Query<(&Joint, &mut Pose)>) {
    workers.for_each(&mut joints, |(joint, pose)| {
        pose.rotation = DQuat::from_rotation_y(0.03 * frame.number as f64 + joint.phase);
    });
}

fn replace_vehicles(
    frame: Res<Frame>,
    plan: Res<Plan>,
    mut vehicles: ResMut<Vehicles>,
    mut commands: Commands,
) {
    for (number, vehicle) in (0..).zip(&mut vehicles.0).skip(frame.number as usize % 100).step_by(100) {
        commands.entity(*vehicle).despawn();
        *vehicle = plan.spawn_vehicle(&mut commands, number);
    }
}
