//! A head-up display, an attitude indicator on a panel, and a mirror.
//!
//! The mirror needs a view named `rear`, as in `rigs/cockpit.toml`.

use eyepoint::prelude::*;
use eyepoint::{Canvas, Texture};

const DIAL_PX: f32 = 256.0;
const DIAL_PX_A_DEGREE: f32 = 3.0;

#[derive(Resource)]
struct Dial(Texture);

pub fn main() -> Result<(), eyepoint::Error> {
    let mut app = App::from_args()?;
    build_town(&mut app)?;
    let eye = app.spawn((Pose::IDENTITY, Eye));
    let dial =
        app.assets().add_target(TextureShape::new_2d(DIAL_PX as u32, DIAL_PX as u32, PixelFormat::Srgba8))?;
    let mut cards = vec![(dial.clone(), Vec2::splat(0.2), Pose::xyz(-0.42, -0.17, -1.0))];
    if let Ok(rear) = app.view_texture("rear") {
        cards.push((rear, Vec2::new(0.36, 0.09), Pose::xyz(0.35, 0.25, -1.0)));
    }
    for (texture, size_m, pose) in cards {
        let look =
            MaterialData::unlit(Color::WHITE).with_texture(texture).with_alpha_mode(AlphaMode::Premultiplied);
        let card =
            (app.assets().add_mesh(MeshData::card(size_m.x, size_m.y))?, app.assets().add_material(look));
        app.spawn((card, pose, ChildOf(eye)));
    }
    app.insert_resource(Dial(dial)).add_systems(PreCull, (circle, draw).chain());
    app.run()
}

fn build_town(app: &mut App) -> Result<(), eyepoint::Error> {
    let assets = app.assets();
    let field = (
        assets.add_mesh(MeshData::plane(1e5, 1e5))?,
        assets.add_material(MaterialData::matt(Color::srgb(100, 135, 70))),
    );
    let (block, plaster) = (
        assets.add_mesh(MeshData::cuboid(Vec3::new(18.0, 80.0, 26.0)))?,
        assets.add_material(MaterialData::matt(Color::srgb(165, 140, 120))),
    );
    app.spawn(field);
    app.world_mut().resource_mut::<Sun>().azimuth_deg = 110.0;
    for place in 0..1600 {
        let [east_m, south_m] = [place % 40, place / 40].map(|step| f64::from(step - 20) * 90.0);
        app.spawn((
            Pose::xyz(east_m, -f64::from(place * place % 31), south_m),
            block.clone(),
            plaster.clone(),
        ));
    }
    Ok(())
}

fn circle(frame: Res<Frame>, mut eye: Single<&mut Pose, With<Eye>>) {
    let heading_deg = 20.0 + 4.0 * frame.time_s;
    let position = Attitude::deg(heading_deg, 0.0, 0.0).rotation() * DVec3::new(-800.0, 110.0, 0.0);
    **eye = Pose::at(position).with_attitude_deg(heading_deg, -3.0, 14.0 + 6.0 * frame.time_s.sin());
}

fn draw(eye: Single<&Pose, With<Eye>>, dial: Res<Dial>, views: Res<Views>, mut overlay: ResMut<Overlay>) {
    let attitude = eye.attitude();
    let (pitch_deg, roll_deg) = (attitude.pitch_deg as f32, attitude.roll_deg as f32);
    attitude_indicator(overlay.on_target(&dial.0), pitch_deg, roll_deg);

    let view = views.front();
    let (size, green) = (view.size_px().as_vec2(), Color::srgb(60, 255, 110));
    let px_a_tangent = size.x / 2.0 / (view.fov_deg().x as f32 / 2.0).to_radians().tan();
    let (mut canvas, unit) = (overlay.on(view), size.y / 40.0);
    let mut glass = canvas.clipped(size / 2.0 - 13.0 * unit, Vec2::splat(26.0 * unit), 2.0 * unit);
    let mut ladder = glass.turned(size / 2.0, -roll_deg);
    for rung_deg in (-30..=30).step_by(5) {
        let y = (pitch_deg - rung_deg as f32).to_radians().tan() * px_a_tangent;
        let (reach, hook) =
            (if rung_deg == 0 { 12.0 } else { 6.0 } * unit, 0.6 * unit * i32::signum(rung_deg) as f32);
        for side in [-1.0, 1.0] {
            let points = [(2.0 * unit, y), (reach, y), (reach, y + hook)];
            ladder.polyline(points.map(|(x, y)| Vec2::new(side * x, y)), 2.0, green);
        }
        ladder.text(Vec2::new(reach + unit / 2.0, y - unit / 2.0), unit, green, rung_deg);
    }
    canvas.arc(size / 2.0, unit / 2.0, 0.0, 360.0, 2.0, green);
}

fn attitude_indicator(mut canvas: Canvas, pitch_deg: f32, roll_deg: f32) {
    let (middle, radius) = (Vec2::splat(DIAL_PX / 2.0), DIAL_PX / 2.0 - 10.0);
    canvas.disc(middle, radius + 9.0, Color::srgb(25, 25, 28));
    let mut face = canvas.clipped(middle - radius, Vec2::splat(2.0 * radius), radius);
    let mut ball = face.turned(middle, -roll_deg);
    let horizon = Vec2::new(-DIAL_PX, pitch_deg * DIAL_PX_A_DEGREE);
    ball.rectangle(Vec2::splat(-DIAL_PX), Vec2::splat(2.0 * DIAL_PX), Color::srgb(50, 130, 220));
    ball.rectangle(horizon, Vec2::splat(2.0 * DIAL_PX), Color::srgb(125, 80, 40));
    for (rung_deg, half) in [(-20.0, 36.0), (-10.0, 20.0), (0.0, DIAL_PX), (10.0, 20.0), (20.0, 36.0)] {
        let y = horizon.y - rung_deg * DIAL_PX_A_DEGREE;
        ball.line(Vec2::new(-half, y), Vec2::new(half, y), 3.0, Color::WHITE);
    }
    ball.polygon(
        [(0.0, 14.0), (9.0, 32.0), (-9.0, 32.0)].map(|(x, y)| Vec2::new(x, y - radius)),
        Color::WHITE,
    );
    canvas.arc(middle, radius - 12.0, -60.0, 60.0, 3.0, Color::WHITE);
    let wings = [(-70.0, 0.0), (-24.0, 0.0), (0.0, 16.0), (24.0, 0.0), (70.0, 0.0)];
    canvas.polyline(wings.map(|(x, y)| middle + Vec2::new(x, y)), 6.0, Color::srgb(255, 200, 30));
}
