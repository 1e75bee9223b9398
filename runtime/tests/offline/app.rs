//! What an app does besides drawing.

use eyepoint::FrameLog;
use eyepoint::prelude::*;

use crate::support::*;

#[test]
fn messages_pictures_and_records_reach_the_app() {
    #[derive(Message)]
    struct Ping(u64);
    #[derive(Resource)]
    struct Heard(Vec<u64>);

    let (desk, mut studio) = (Desk::new(), Studio::new("window.main.size = [8, 8]\nview.front = {}"));
    let listen = |mut pings: MessageReader<Ping>, mut heard: ResMut<Heard>| {
        heard.0.extend(pings.read().map(|it| it.0))
    };
    let ping = |frame: Res<Frame>, mut pings: MessageWriter<Ping>| _ = pings.write(Ping(frame.number));
    studio
        .app
        .add_message::<Ping>()
        .insert_resource(Heard(Vec::new()))
        .add_systems(PreCull, (listen, ping).chain())
        .spawn(Eye);
    let glow = MaterialData::matt(Color::BLACK).with_emissive(Color::srgb(0, 255, 0)).with_both_sides();
    studio.add(MeshData::card(9.0, 9.0), glow, Pose::xyz(0.0, 0.0, -2.0).with_attitude_deg(180.0, 0.0, 0.0));
    studio.app.save_pictures(Source::view("front"), desk.path("out"), WhenSlow::Hold).unwrap();
    studio.step(3);
    let stats = studio.app.finish().unwrap();

    assert_eq!(studio.app.world().resource::<Heard>().0, [0, 1]);
    assert_eq!(studio.app.world().resource::<FrameLog>().view_names().collect::<Vec<_>>(), ["front"]);
    assert!(stats.stage_ms("cull").is_some() && stats.stage_ms("nothing").is_none());
    let [red, green, _] = middle(&open(&desk.path("out/front-000002.png")));
    assert!(green > 180 && red < 120, "{red} {green}");
}

#[test]
fn workers_visit_each_entity_once_and_what_they_move_is_drawn_there() {
    #[derive(Component)]
    struct Visits {
        number: u64,
        count: u64,
    }
    const COUNT: u64 = 60_000;
    let is_ahead = |number: u64, frame: u64| (number * 7919).is_multiple_of(frame + 2);
    let mut studio = Studio::uncaptured("window.main.size = [8, 8]\ngraphics.msaa = 1");
    let look = studio.look(MeshData::card(0.1, 0.1), flat(RED));
    // Two tables that are large enough to be shared: plain objects, and parents.
    for number in 0..COUNT {
        let entity = studio.app.spawn((look.clone(), Visits { number, count: 0 }));
        (number % 3 == 0).then(|| studio.app.spawn((look.clone(), ChildOf(entity))));
    }
    studio.app.spawn(Eye);
    studio.app.add_systems(
        PreCull,
        move |frame: Res<Frame>, workers: Res<Workers>, mut all: Query<(&mut Visits, &mut Pose)>| {
            workers.for_each(&mut all, |(visits, pose)| {
                visits.count += 1;
                pose.position.z = if is_ahead(visits.number, frame.number) { -50.0 } else { 50.0 };
            });
        },
    );
    studio.step(5);
    studio.app.finish().unwrap();
    let world = studio.app.world_mut();
    assert!(world.query::<&Visits>().iter(world).all(|it| it.count == 5));
    let visible: Vec<_> =
        world.resource::<eyepoint::FrameLog>().iter().map(|it| it.views[0].visible).collect();
    let ahead = |frame| {
        (0..COUNT).filter(|&it| is_ahead(it, frame)).map(|it| 1 + u32::from(it % 3 == 0)).sum::<u32>()
    };
    assert_eq!(visible, [0, 1, 2, 3, 4].map(ahead));
}
