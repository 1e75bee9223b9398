//! Replicas against their master, on the same changing scenes.

#[path = "../../../../scenegraph/tests/cull/scenes.rs"]
mod scenes;

use std::sync::Arc;

use eyepoint_scenegraph::*;
use fastrand::Rng;
use glam::{DAffine3, DQuat, DVec3, Vec3};
use scenes::*;

use super::*;

struct Follower {
    rig: Rig,
    replica: Replica,
    mirror: Mirror,
    backlog: Backlog,
    sets: SetWriter,
}

impl Follower {
    fn join(master: &mut Rig, journal: &mut Journal, news: &[News]) -> Self {
        let rig = Rig::new();
        let mut mirror = Mirror::new(rig.stage.world.resource(), Arc::new(|_| None));
        news.iter().for_each(|news| mirror.hear(news.clone()).unwrap());
        let backlog = journal.everything(&master.stage.world);
        Self {
            rig,
            replica: Replica::default(),
            mirror,
            backlog,
            sets: SetWriter::new(&mut master.stage.world),
        }
    }
}

fn added(change: AssetChange) -> Option<News> {
    let AssetChange::Add(new) = change else { return None };
    Some(News::Add(new.id, Listing::of(&new.content)))
}

/// Each object's state and exact transform, in drawing order.
fn drawn(rig: &Rig, view: ViewFrame) -> Vec<(AssetId, AssetId, DAffine3)> {
    let mut list = DisplayList::default();
    (list.view, list.is_repeatable) = (view, true);
    Culler::new(Simd::best(), None).cull(&rig.index, &mut list);
    let of_run = |run: &Run| {
        list.references()[run.first as usize..][..run.count as usize]
            .iter()
            .map(|&it| (run.mesh, run.material, list.instance(it).world_from_local()))
            .collect::<Vec<_>>()
    };
    list.runs.iter().flat_map(of_run).collect()
}

#[test]
fn a_replica_draws_the_same_list_whenever_it_has_caught_up() {
    let (random, origin, mut master) = (&mut Rng::with_seed(8), DVec3::new(4.0e6, -3.0e6, 4.0e6), Rig::new());
    let mut journal = Journal::start(&mut master.stage);
    let plain = MaterialData::default();
    let looks = [plain.clone().with_alpha_mode(AlphaMode::Blend), plain]
        .map(|data| (master.cube(Vec3::X), master.material(data)));
    let news: Vec<_> = master.changes.drain().filter_map(added).collect();
    let mut objects: Vec<_> = (0..500)
        .map(|at| master.stage.world.spawn((random_pose(random, origin, 700.0), looks[at % 2].clone())).id())
        .collect();
    let (mut followers, mut compared) = (Vec::new(), [0; 3]);
    for frame in 0..300 {
        let world = &mut master.stage.world;
        (0..random.usize(..30)).for_each(|_| change_something(world, &mut objects, &looks, origin, random));
        for _ in 0..20 {
            let mut pose = world.get_mut::<Pose>(objects[random.usize(..objects.len())]).unwrap();
            pose.position.y += 1.0;
            // Some are far from unit length, and so cannot go the short way.
            pose.rotation =
                DQuat::from_rotation_x(random.f64()) * if random.u8(..9) == 0 { 3.0 } else { 1.0 };
        }
        let mut changed = world.entity_mut(objects[random.usize(..objects.len().min(40))]);
        match random.usize(..150) {
            count @ ..100 => changed
                .insert(InstanceSet::from_iter((0..count).map(|_| random_pose(random, DVec3::ZERO, 90.0)))),
            100..120 => changed.insert(Billboard::Facing).remove::<Mesh>(),
            _ => changed.remove::<(InstanceSet, Billboard)>(),
        };
        objects.push(world.spawn((random_pose(random, origin, 700.0), looks[0].0.clone())).id());
        *world.get_mut::<Pose>(master.eye).unwrap() = random_pose(random, origin, 300.0);
        let view = master.frame(true).view;
        followers
            .extend([0, 1, 100].contains(&frame).then(|| Follower::join(&mut master, &mut journal, &news)));
        let wanted = drawn(&master, view);
        let world = &master.stage.world;
        journal.note(world);
        // The first is always in step, and the others miss most frames and take their snapshots in slices.
        for (place, Follower { rig, replica, mirror, backlog, sets }) in followers.iter_mut().enumerate() {
            let mut bytes = if place == 0 && backlog.is_empty() {
                journal.write_fresh(world)
            } else {
                journal.add_fresh_to(backlog);
                if place > 0 && random.u8(..3) > 0 {
                    continue;
                }
                journal.write_backlog(world, backlog, 50)
            };
            sets.write(world, 0, &mut bytes);
            replica.apply(&bytes, mirror, &mut rig.stage.world, &mut rig.index).unwrap();
            rig.frame(true);
            if backlog.is_empty() {
                assert!(drawn(rig, view) == wanted, "replica {place}, frame {frame}");
                compared[place] += wanted.len();
            }
        }
        journal.end_frame();
    }
    assert!(compared.iter().all(|&objects| objects > 300), "{compared:?}");
}

#[test]
fn a_large_set_goes_in_slices_and_once() {
    let mut master = Rig::new();
    let mut journal = Journal::start(&mut master.stage);
    let mesh = master.cube(Vec3::ZERO);
    let news: Vec<_> = master.changes.drain().filter_map(added).collect();
    let heap = |count: usize| InstanceSet::new(vec![Pose::xyz(0.0, 0.0, -50.0); count]);
    let set = master.stage.world.spawn((mesh, Pose::xyz(0.0, 0.0, -50.0), heap(20_000))).id();
    let Follower { mut rig, mut replica, mut mirror, mut backlog, mut sets } =
        Follower::join(&mut master, &mut journal, &news);
    let mut frame = |frame: usize| {
        // It is replaced before it has all gone.
        if frame == 1 {
            master.stage.world.entity_mut(set).insert(heap(17_000));
        }
        let world = &master.stage.world;
        journal.note(world);
        let mut bytes = journal.write_backlog(world, &mut backlog, 50);
        sets.write(world, 8000, &mut bytes);
        replica.apply(&bytes, &mut mirror, &mut rig.stage.world, &mut rig.index).unwrap();
        (bytes.len() / 80_000, rig.frame(true).references().len())
    };
    let sent_and_drawn: Vec<_> = (0..7).map(&mut frame).collect();
    assert_eq!(sent_and_drawn, [(8, 0), (8, 0), (4, 0), (8, 20_000), (8, 20_000), (1, 20_000), (0, 17_000)]);
}
