use eyepoint::prelude::*;

pub fn main() -> Result<(), eyepoint::Error> {
    let mut app = App::new(Rig::load("rig.toml")?)?;
    let model = app.load_model("c172.glb"); // returns at once; streams in
    app.spawn((Pose::xyz(0.0, 300.0, 0.0), Eye));
    app.spawn((Pose::xyz(20.0, 300.0, -60.0), model));
    app.add_systems(PreCull, fly);
    app.run()
}

fn fly(frame: Res<Frame>, mut aircraft: Query<&mut Pose, Without<ChildOf>>) {
    for mut pose in &mut aircraft {
        let step = pose.forward() * 60.0 * frame.delta_s;
        pose.position += step;
    }
}
