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
