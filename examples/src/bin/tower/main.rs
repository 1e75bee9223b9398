//! A control tower: labelled aircraft, a click to pick one, and binoculars that follow it in an inset.
//!
//! The arrow keys turn the controller's head. The wheel zooms the binoculars, and B puts them away.

mod airfield;
#[cfg(test)]
mod tests;
mod traffic;

use eyepoint::Error;
use eyepoint::prelude::*;
use traffic::Aircraft;

const CAB: DVec3 = DVec3::new(0.0, 28.0, 0.0);
const PAN_DEG_PER_S: f64 = 20.0;
const BINOCULARS: &str = "binoculars";
/// A distant aircraft spans a few pixels, so a click need only be near it.
const TOLERANCE_PX: f32 = 12.0;
const AMBER: Color = Color::linear(1.0, 0.55, 0.02);

/// The entity that the inset rides on.
#[derive(Component)]
struct Binoculars;

/// The aircraft that the binoculars follow.
#[derive(Resource)]
struct Selected(Entity);

fn main() -> Result<(), Error> {
    let mut app = App::from_args()?;
    build(&mut app)?;
    app.run()
}

fn build(app: &mut App) -> Result<(), Error> {
    airfield::spawn(app)?;
    let first = traffic::spawn(app);
    app.insert_resource(Selected(first));
    app.spawn((Eye, Pose::at(CAB), Head::default()));
    let binoculars = app.spawn((Binoculars, Pose::at(CAB)));

    let mut views = app.world_mut().resource_mut::<Views>();
    let window = views.window_of(views.front()).unwrap_or("main").to_owned();
    let inset = views.add(BINOCULARS, &window, [0.64, 0.7, 0.34, 0.28])?;
    inset.attach(binoculars, Pose::IDENTITY)?;
    inset.set_zoom(12.0)?;

    app.add_systems(
        PreCull,
        (traffic::fly, turn_head, pick, aim_binoculars, highlight, draw_captions).chain(),
    );
    Ok(())
}

fn turn_head(frame: Res<Frame>, input: Res<Input>, mut head: Single<&mut Head>) {
    let Attitude { heading_deg, pitch_deg, .. } = Pose::IDENTITY.with_rotation(head.rotation).attitude();
    let step_deg = PAN_DEG_PER_S * frame.delta_s;
    **head = head.with_attitude_deg(
        heading_deg + step_deg * input.key_axis(Key::Left, Key::Right),
        (pitch_deg + step_deg * input.key_axis(Key::Down, Key::Up)).clamp(-60.0, 60.0),
        0.0,
    );
}

/// The first pick near a mesh is pending while its triangles are fetched, so a click is kept until it is answered.
fn pick(
    (input, views): (Res<Input>, Res<Views>),
    surroundings: Surroundings,
    aircraft: Query<(), With<Aircraft>>,
    mut selected: ResMut<Selected>,
    mut click: Local<Option<(eyepoint::Camera, Vec2)>>,
) {
    if input.mouse_pressed(MouseButton::Left) {
        *click = input.cursor().and_then(|it| views.under(it)).map(|(view, pixel)| (view.camera(), pixel));
    }
    let Some((camera, pixel)) = click.take() else { return };
    match surroundings.pick(&camera, pixel, TOLERANCE_PX) {
        Answer::Pending => *click = Some((camera, pixel)),
        answer => {
            let model = answer.known().flatten().and_then(|hit| hit.model);
            selected.0 = model.filter(|&it| aircraft.contains(it)).unwrap_or(selected.0);
        }
    }
}

fn aim_binoculars(
    (input, selected): (Res<Input>, Res<Selected>),
    mut views: ResMut<Views>,
    aircraft: Query<&Pose, (With<Aircraft>, Without<Binoculars>)>,
    mut binoculars: Single<&mut Pose, With<Binoculars>>,
) -> Result {
    **binoculars = binoculars.looking_at(aircraft.get(selected.0)?.position);
    if let Some(inset) = views.get_mut(BINOCULARS) {
        inset.set_zoom((inset.zoom() * 1.2_f64.powf(input.scroll().into())).clamp(2.0, 80.0))?;
        inset.set_hidden(inset.is_hidden() != input.pressed(Key::B));
    }
    Ok(())
}

fn highlight(selected: Res<Selected>, mut labels: Query<(Entity, &mut Label)>) {
    for (entity, mut label) in labels.iter_mut().filter(|_| selected.is_changed()) {
        label.color = if entity == selected.0 { AMBER } else { Color::WHITE };
    }
}

fn draw_captions(
    views: Res<Views>,
    selected: Res<Selected>,
    poses: Query<&Pose>,
    mut overlay: ResMut<Overlay>,
) {
    let help = "click: pick an aircraft   wheel: zoom   B: binoculars   arrows: look round";
    overlay.on(views.front()).text(Vec2::splat(10.0), 16.0, Color::WHITE, help);
    let (Some(inset), Ok(target)) = (views.get(BINOCULARS), poses.get(selected.0)) else { return };
    let (size, mut canvas) = (inset.size_px().as_vec2(), overlay.on(inset));
    canvas.polyline([Vec2::ZERO, Vec2::X, Vec2::ONE, Vec2::Y, Vec2::ZERO].map(|it| it * size), 4.0, AMBER);
    let caption = format_args!("×{:.0}  {:.0} m", inset.zoom(), target.position.distance(CAB));
    canvas.text(Vec2::new(10.0, size.y - 24.0), 16.0, Color::WHITE, caption);
}
