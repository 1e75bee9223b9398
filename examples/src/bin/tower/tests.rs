//! The tower, judged by its pictures. The main view draws only layer 1, on black.

use eyepoint::Readback;
use eyepoint::math::DVec2;

use super::*;

const SIZE: [usize; 2] = [640, 360];

fn tower() -> (App, Readback) {
    let rig =
        Rig::parse(&format!("version = 1\nwindow.main.size = {SIZE:?}\nview.main.layers = [1]")).unwrap();
    let mut app = App::with_options(rig, Options::offline()).unwrap();
    build(&mut app).unwrap();
    app.insert_resource(Environment::plain(Color::BLACK));
    let pictures = app.read_back(Source::window("main"), WhenSlow::Hold).unwrap();
    (app, pictures)
}

fn named(app: &mut App, call_sign: &str) -> Entity {
    let mut labels = app.world_mut().query::<(Entity, &Label)>();
    labels.iter(app.world()).find(|it| it.1.text == call_sign).unwrap().0
}

fn input(app: &mut App) -> Mut<'_, Input> {
    app.world_mut().resource_mut()
}

/// Makes a frame. For pure red and pure green: the middle of the light in it, and how many pixels' worth that is.
fn step(app: &mut App, pictures: &Readback, is_counted: impl Fn(DVec2) -> bool) -> [(DVec2, f64); 2] {
    assert!(app.step().unwrap());
    app.flush().unwrap();
    let (picture, mut sums) = (pictures.take().unwrap(), [(DVec2::ZERO, 0.0); 2]);
    for (at, pixel) in picture.bytes().chunks(4).enumerate() {
        let channel = match pixel {
            [1..=255, 0, 0, _] => 0,
            [0, 1..=255, 0, _] => 1,
            _ => continue,
        };
        let place = DVec2::new((at % SIZE[0]) as f64, (at / SIZE[0]) as f64) + 0.5;
        let light =
            f64::from(Color::srgb(pixel[channel], 0, 0).to_linear()[0]) * f64::from(is_counted(place));
        sums[channel] = (sums[channel].0 + place * light, sums[channel].1 + light);
    }
    sums.map(|(sum, light)| (sum / light, light))
}

#[test]
fn labels_sit_within_a_pixel_of_their_aircraft_while_panning() {
    let (mut app, pictures) = tower();
    let (red, green) = (Color::srgb(255, 0, 0), Color::srgb(0, 255, 0));
    // A red ball round an aircraft shows where its origin is drawn, and a green plate where its label is.
    let ball = (
        app.assets().add_mesh(MeshData::sphere(7.0, 32)).unwrap(),
        app.assets().add_material(MaterialData::unlit(red)),
    );
    input(&mut app).simulate_key(Key::B, true);
    input(&mut app).simulate_key(Key::Right, true);
    step(&mut app, &pictures, |_| true);
    for call_sign in ["G-EYEA", "G-EYEB", "G-EYEC"] {
        let aircraft = named(&mut app, call_sign);
        app.spawn((ball.clone(), ChildOf(aircraft)));
        let mut entity = app.world_mut().entity_mut(aircraft);
        let mut label = entity.insert(Layers::only(1)).get_mut::<Label>().unwrap();
        (label.color, label.background) = (green, Some(green));
        let (offset, mut places) = (label.offset_px.as_dvec2(), Vec::new());
        for _ in 0..6 {
            let [(ball, _), (label, _)] = step(&mut app, &pictures, |_| true);
            assert!(
                (label - offset).distance(ball) < 1.0,
                "{call_sign} is at {ball}, and its label at {label}"
            );
            places.push(ball.x);
        }
        // A label that lagged by a frame would be off by this much.
        assert!((places[0] - places[5]) / 5.0 > 1.5, "{places:?}");
        app.world_mut().entity_mut(aircraft).insert(Layers::NONE);
    }
    let mut head = app.world_mut().query::<&Head>();
    let turned_deg = head.single(app.world()).unwrap().rotation.angle_between(DQuat::IDENTITY).to_degrees();
    assert!((turned_deg / app.world().resource::<Frame>().time_s - 20.0).abs() < 1e-3);
}

#[test]
fn a_click_near_an_aircraft_brings_it_into_the_binoculars_and_the_wheel_zooms_them() {
    let (mut app, pictures) = tower();
    let is_in_the_inset = |it: DVec2| it.x > 0.64 * 640.0 && it.y > 0.7 * 360.0;
    step(&mut app, &pictures, |_| true);
    let (first, wanted) = (named(&mut app, "G-EYEA"), named(&mut app, "G-EYEB"));
    let red = app.assets().add_material(MaterialData::unlit(Color::srgb(255, 0, 0)));
    let mut parts = vec![wanted];
    while let Some(part) = parts.pop() {
        parts.extend(app.world().get::<Children>(part).into_iter().flatten());
        app.world_mut().entity_mut(part).insert((red.clone(), Layers::only(0).with(1)));
    }
    let [(place, size_px), _] = step(&mut app, &pictures, |it| !is_in_the_inset(it));
    let click = |app: &mut App, place: DVec2| {
        input(app).simulate_cursor("main", place.as_vec2()).unwrap();
        [true, false]
            .into_iter()
            .for_each(|is_down| input(app).simulate_mouse_button(MouseButton::Left, is_down));
        (0..3).map(|_| step(app, &pictures, is_in_the_inset)[0]).last().unwrap()
    };

    assert_eq!(click(&mut app, place + DVec2::Y * 30.0).1, 0.0);
    assert_eq!(app.world().resource::<Selected>().0, first);

    let (middle, magnified_px) = click(&mut app, place + DVec2::Y * 8.0);
    assert_eq!(app.world().resource::<Selected>().0, wanted);
    assert!(
        middle.distance(DVec2::new(0.81 * 640.0, 0.84 * 360.0)) < 6.0 && magnified_px > 5.0 * size_px,
        "{middle}"
    );

    input(&mut app).simulate_scroll(4.0);
    let [(_, zoomed_px), _] = step(&mut app, &pictures, is_in_the_inset);
    assert!(
        (zoomed_px / magnified_px / 1.2_f64.powi(8) - 1.0).abs() < 0.2,
        "{magnified_px} became {zoomed_px}"
    );
}
