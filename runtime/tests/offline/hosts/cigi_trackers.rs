//! Sensors' trackers, and head trackers.

use eyepoint::LinkStatuses;

use super::*;

#[test]
fn a_tracker_holds_a_crossing_target_within_a_pixel_until_it_is_lost() {
    in_each_dialect(
        |it| it,
        &format!("{RIG}\nview.main.sensor = 'tv'"),
        "",
        |it| {
            let target = |east_m: f64| {
                format!(
                    "{CARD} entity_id=8 attach_state=0 lat_xoff=44.5002 alt_zoff=3002 lon_yoff={}",
                    -71.5 + east_m / 79_561.0
                )
            };
            let sensor = "sensor_control view_id=1 sensor_id=3 sensor_on_off auto_gain";
            let told = it.answers(&format!("{OWNSHIP}; {}; {sensor} track_mode=3", target(-15.0)));
            assert_has(
                &told,
                "sensor_response view_id=1 sensor_id=3 sensor_status=0 gate_x_size=25 gate_x_pos=0",
                0.0,
            );
            it.frame(&format!("{sensor} track_mode=3 response_type"));
            let mut gates = Vec::new();
            for east_m in (-4..20).map(f64::from) {
                let told = it.answers(&target(east_m));
                assert_has(
                    &told,
                    "sensor_ext_response view_id=1 sensor_status=1 entity_id_valid=1 entity_id=8 track_lat=44.5002 track_alt=3002.5",
                    0.01,
                );
                let [across, up] = ["gate_x_pos", "gate_y_pos"].map(|it| told[0].fields[it].to_radians());
                gates.push((
                    it.studio.app.world().resource::<Frame>().number,
                    [50.0 + 50.0 * across.tan(), 50.0 - 50.0 * up.tan() / across.cos()],
                ));
            }
            assert_has(&it.answers(&target(60.0)), "sensor_ext_response view_id=1 sensor_status=2", 0.0);
            assert_has(
                &it.answers("entity_control entity_id=8 entity_state=2"),
                "sensor_ext_response view_id=1 sensor_status=3",
                0.0,
            );
            for (frame, [x, y]) in gates {
                // The middle of its box is half a metre above its centre.
                let centre = centroid(&it.studio.picture(frame), 0);
                assert!(
                    centre.distance([x, y + 25.0 / 22.23].into()) < 1.0,
                    "it is at {centre}, and the gate at {x}, {y}"
                );
            }
        },
    );
}

#[test]
fn a_point_tracker_stays_on_the_ground_that_was_in_the_middle() {
    in_each_dialect(with_slope, RIG, TERRAIN, |it| {
        it.ask(&format!("{OWNSHIP} pitch=-90; hat_hot_request lat_xoff=44.5 lon_yoff=-71.5"), 1);
        it.answers("sensor_control view_id=1 sensor_on_off auto_gain track_mode=1 response_type");
        // 0.001° north is 111 m, and the ground is 1,900 m below.
        let told = it.answers(&format!("{OWNSHIP} pitch=-90 lat_xoff=44.501"));
        assert_has(
            &told,
            "sensor_ext_response view_id=1 sensor_status=1 entity_id_valid=0 track_lat=44.5 track_alt=1100 gate_x_pos=0 gate_y_pos=-3.35",
            0.02,
        );
    });
}

/// Left, up and back in centimetres, and yaw, pitch and roll.
fn move_head(it: &mut Session, values: [f64; 6]) {
    let address = it.studio.app.world().resource::<LinkStatuses>().get("tracker 4").unwrap().listen;
    it.host.socket.send_to(&values.map(f64::to_le_bytes).concat(), address).unwrap();
    drained(address);
}

#[test]
fn opentrack_moves_the_head_and_the_host_can_limit_centre_and_read_it() {
    in_each_dialect(
        |it| it,
        RIG,
        "[[tracker]]\nlisten = 0\nid = 4",
        |it| {
            let (control, mut frames) =
                ("motion_tracker_control tracker_id=4 tracker_enable yaw_enable", Vec::new());
            for (values, packets) in [
                ([200.0, 100.0, 0.0, 0.0, 0.0, 0.0], format!("{OWNSHIP}; {CARD} entity_id=1 lat_xoff=10")),
                ([200.0, 0.0, 0.0, 21.8, 0.0, 0.0], control.into()),
                ([0.0, 0.0, 0.0, 30.0, 0.0, 0.0], format!("{control} boresight_enable")),
                ([0.0, 0.0, 0.0, 8.2, 0.0, 0.0], control.into()),
                ([f64::NAN; 6], String::new()),
            ] {
                move_head(it, values);
                it.frame(&packets);
                frames.push(it.studio.app.world().resource::<Frame>().number);
            }
            assert_has(
                &it.ask("pos_request object_id=4 object_class=4 coord_system=1", 1),
                "pos_response object_id=4 object_class=4 yaw=338.2",
                0.01,
            );
            for (frame, [x, y]) in
                frames.into_iter().zip([[60.0, 55.0], [30.0, 50.0], [50.0, 50.0], [70.0, 50.0], [70.0, 50.0]])
            {
                assert_red_at(&it.studio.picture(frame), x, y);
            }
        },
    );
}

#[test]
fn a_pose_that_comes_while_the_apps_systems_run_shows_in_that_frame() {
    let mut it = Session::new(RIG, "[[tracker]]\nlisten = 0");
    let address = it.studio.app.world().resource::<LinkStatuses>().get("tracker 0").unwrap().listen;
    it.studio.app.add_systems(PreCull, move || {
        std::net::UdpSocket::bind("127.0.0.1:0")
            .unwrap()
            .send_to(&[200.0, 0.0, 0.0, 0.0, 0.0, 0.0].map(f64::to_le_bytes).concat(), address)
            .unwrap();
        drained(address);
    });
    let [picture] = it.pictures([&format!("{OWNSHIP}; {CARD} entity_id=1 lat_xoff=10")]);
    assert_red_at(&picture, 60.0, 50.0);
}

#[test]
fn a_check_counts_a_scenes_trackers() {
    let desk = Desk::new();
    desk.write("scene.toml", "version = 1\ntracker = [{ listen = 4242 }, { listen = 4243 }]");
    assert_mentions(&desk.run("check scene.toml").succeeded().stdout, &["trackers 2"]);
}
