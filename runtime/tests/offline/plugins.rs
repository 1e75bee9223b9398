//! Plugins, the sets of systems, and outputs, as an app's own code meets them.

use std::sync::{Arc, Mutex};

use eyepoint::Error;
use eyepoint::extend::{FrameNotes, NextFrame, Output, OutputContext, Packet};
use eyepoint::prelude::*;

use crate::support::*;

#[test]
fn the_sets_run_in_their_order_and_a_fixed_step_pages_until_nothing_is_loading() {
    use FrameSet::*;
    let (mut studio, seen) = (Studio::new("window.main.size = [8, 8]"), Arc::new(Mutex::new(Vec::new())));
    let note = |name: String| {
        let seen = seen.clone();
        move |frame: Res<Frame>| seen.lock().unwrap().push(format!("{name} {}", frame.number))
    };
    let plugin = |app: &mut AppBuilder| {
        // In the reverse of their order, which must not matter.
        for set in [End, AfterFrame, Page, Views, Pose, Receive, Ground, Wake, Start] {
            app.add_systems(set, note(format!("{set:?}")));
        }
        app.add_systems(PreCull, note("PreCull".into())).add_systems(
            Page,
            |mut notes: ResMut<FrameNotes>, mut runs: Local<u32>| {
                *runs += 1;
                notes.is_loading |= *runs < 3;
            },
        );
        Ok(())
    };
    studio.app.add_plugin(plugin).unwrap().spawn(Eye);
    studio.step(2);
    studio.app.finish().unwrap();
    assert_eq!(
        seen.lock().unwrap().join(", "),
        "Start 0, Wake 0, Ground 0, Receive 0, Pose 0, PreCull 0, Ground 0, Views 0, Page 0, Page 0, Page 0, AfterFrame 0, \
         Wake 0, Ground 0, Receive 0, Pose 1, PreCull 1, Ground 1, Views 1, Page 1, AfterFrame 1, End 1"
    );
}

#[test]
fn receive_knows_the_time_of_the_frame_that_it_is_for() {
    #[derive(Resource, Default)]
    struct Times(Vec<[f64; 2]>);
    let mut studio = Studio::new("timing.rate_hz = 4\nwindow.main.size = [8, 8]");
    studio.app.insert_resource(Times::default()).spawn(Eye);
    studio.app.add_systems(
        FrameSet::Receive,
        |last: Res<Frame>, next: Res<NextFrame>, mut times: ResMut<Times>| {
            times.0.push([last.time_s, next.time_s])
        },
    );
    studio.step(3);
    assert_eq!(studio.app.world().resource::<Times>().0, [[0.0, 0.0], [0.0, 0.25], [0.25, 0.5]]);
}

#[test]
fn an_apps_own_output_can_change_what_a_window_draws() {
    /// It draws no window itself.
    struct Blackout;
    impl Output for Blackout {
        fn windows(&self) -> u64 {
            0
        }

        fn submit(&mut self, _: &mut Vec<Packet>, _: OutputContext) -> Result<(), Error> {
            Err(Error::new("it was given another output's packets"))
        }

        fn amend(&mut self, frame: u64, _: f64, packets: &mut [Packet]) {
            let lists = packets.iter_mut().flat_map(|packet| &mut packet.lists);
            lists.filter(|_| frame == 1).for_each(|list| list.background = Some(Color::BLACK));
        }
    }
    let mut studio = Studio::new("window.main.size = [8, 8]");
    studio.app.insert_resource(Environment::plain(Color::srgb(0, 0, 200))).spawn(Eye);
    studio.app.add_output(|_| Ok(Blackout)).unwrap();
    studio.step(3);
    assert_eq!([0, 1, 2].map(|frame| middle(&studio.picture(frame))), [[0, 0, 200], [0; 3], [0, 0, 200]]);
}
