//! The smallest app: a spinning box on a field.

use eyepoint::prelude::*;

#[derive(Component)]
struct Spinning;

pub fn main() -> Result<(), eyepoint::Error> {
    let mut app = App::from_args()?;
    let assets = app.assets();
    let field = assets.add_mesh(MeshData::plane(100_000.0, 100_000.0))?;
    let grass = assets.add_material(MaterialData::matt(Color::srgb(90, 130, 60)));
    let cube = assets.add_mesh(MeshData::cuboid(Vec3::splat(2.0)))?;
    let paint = assets.add_material(MaterialData::matt(Color::srgb(220, 90, 30)));
    app.spawn((field, grass));
    app.spawn((Pose::xyz(0.0, 2.0, -10.0), cube, paint, Spinning));
    app.spawn((Pose::xyz(0.0, 1.7, 0.0), Eye));
    app.add_systems(PreCull, spin);
    app.run()
}

fn spin(frame: Res<Frame>, mut poses: Query<&mut Pose, With<Spinning>>) {
    for mut pose in &mut poses {
        pose.rotation = Attitude::deg(40.0 * frame.time_s, 20.0, 0.0).rotation();
    }
}
