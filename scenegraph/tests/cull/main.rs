//! Cull against brute force, on seeded random scenes that keep changing.

mod scenes;
mod sets;

use std::collections::BTreeSet;

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use eyepoint_scenegraph::*;
use fastrand::Rng;
use glam::{DAffine3, DQuat, DVec3, Vec3};
use scenes::*;

fn slots(list: &DisplayList) -> Vec<u32> {
    list.references().iter().map(|&reference| list.instance(reference).slot()).collect()
}

fn world_from_local(world: &World, entity: Entity) -> DAffine3 {
    let pose = world.get::<Pose>(entity).unwrap();
    let local = DAffine3::from_scale_rotation_translation(pose.scale, pose.rotation, pose.position);
    world.get::<ChildOf>(entity).map_or(local, |link| world_from_local(world, link.parent()) * local)
}

/// Whether the rules of hiding, switches, ranges and layers let it be drawn.
fn is_allowed(world: &World, entity: Entity, eye: DVec3) -> bool {
    let passes = |node: Entity| {
        let range_m = world_from_local(world, node).translation.distance(eye);
        let is_chosen = world.get::<ChildOf>(node).map(ChildOf::parent).is_none_or(|parent| {
            let place = world.get::<Children>(parent).unwrap().iter().position(|child| child == node);
            world.get::<Switch>(parent).is_none_or(|switch| switch.selected == place)
        });
        is_chosen
            && range_m.is_finite()
            && world.get::<Hidden>(node).is_none()
            && world.get::<Disabled>(node).is_none()
            && world.get::<LodRange>(node).is_none_or(|lod| lod.near_m <= range_m && range_m < lod.far_m)
    };
    let layers = lineage(world, entity).find_map(|node| world.get::<Layers>(node));
    lineage(world, entity).all(passes) && layers != Some(&Layers::only(1))
}

/// The objects with a corner in the frustum, and those that are allowed and anywhere near it.
fn brute_force(world: &World, objects: &[Entity], eye: Entity) -> (BTreeSet<u32>, BTreeSet<u32>) {
    let eye = world.get::<Pose>(eye).unwrap();
    let (mut must, mut may) = (BTreeSet::new(), BTreeSet::new());
    for &entity in objects {
        let Some(mesh) = world.get::<Mesh>(entity).filter(|_| is_allowed(world, entity, eye.position)) else {
            continue;
        };
        let (bounds, transform) = (mesh.bounds(), world_from_local(world, entity));
        let corners = (0..8).map(|corner| {
            let side = Vec3::from_array([1, 2, 4].map(|bit| if corner & bit == 0 { -1.0 } else { 1.0 }));
            let local = (bounds.centre + bounds.half_size * side).as_dvec3();
            eye.rotation.inverse() * (transform.transform_point3(local) - eye.position)
        });
        let is_within = |p: DVec3, margin: f64| {
            let sides = [-p.x, p.x, -p.y, p.y].into_iter().zip(TANGENTS);
            (NEAR_M - margin..FAR_M + margin).contains(&-p.z)
                && sides.into_iter().all(|(side, tangent)| side <= -p.z * tangent + margin)
        };
        let stretch = [DVec3::X, DVec3::Y, DVec3::Z]
            .map(|axis| (transform.matrix3 * axis).length())
            .iter()
            .sum::<f64>();
        if corners.clone().any(|corner| is_within(corner, 0.0)) {
            must.insert(entity.index_u32());
        }
        if corners.clone().any(|corner| is_within(corner, stretch * 15.0)) {
            may.insert(entity.index_u32());
        }
    }
    (must, may)
}

#[test]
fn cull_keeps_all_that_brute_force_keeps_and_every_path_agrees() {
    // Only the large scene has cells of many pages, which cull goes through in order of batch.
    let scenes = [
        (DVec3::ZERO, 4000, 170),
        (DVec3::new(4.0e6, -3.0e6, 4.0e6), 4000, 170),
        (DVec3::X * 1.0e9, 4000, 170),
        (DVec3::ZERO, 40_000, 12),
    ];
    for (seed, (origin, count, frames)) in scenes.into_iter().enumerate() {
        let random = &mut Rng::with_seed(seed as u64);
        let mut rig = Rig::new();
        let meshes = [rig.cube(Vec3::ZERO), rig.cube(Vec3::new(4.0, 9.0, 0.0))];
        let plain = MaterialData::default();
        let materials =
            [plain.clone().with_alpha_mode(AlphaMode::Blend), plain.clone().with_decal_level(1), plain]
                .map(|data| rig.material(data));
        let looks: Vec<_> = (0..6).map(|i| (meshes[i % 2].clone(), materials[i % 3].clone())).collect();
        let spawn =
            |i: usize| rig.stage.world.spawn((random_pose(random, origin, 700.0), looks[i % 6].clone())).id();
        let mut objects: Vec<_> = (0..count).map(spawn).collect();
        let (mut kept, mut paged) = (0, 0);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
        let mut reused = Culler::new(Simd::best(), Some(pool.into())).with_tiny_chunks();
        for frame in 0..frames {
            let world = &mut rig.stage.world;
            // Changes stay within a few hundred objects at first, so that deep trees form.
            for _ in 0..random.usize(..60) {
                let mut tail = objects.split_off(if frame < frames / 3 { objects.len() - 200 } else { 0 });
                change_something(world, &mut tail, &looks, origin, random);
                objects.extend(tail);
            }
            *world.get_mut::<Pose>(rig.eye).unwrap() = random_pose(random, origin, 600.0);
            let list = rig.frame(random.u8(..3) == 0);
            let drawn = slots(&list);
            let drawn_set: BTreeSet<_> = drawn.iter().copied().collect();
            let (must, may) = brute_force(&rig.stage.world, &objects, rig.eye);
            assert_eq!(drawn.len(), drawn_set.len(), "seed {seed}, frame {frame}: drawn twice");
            assert_eq!(must.difference(&drawn_set).next(), None, "seed {seed}, frame {frame}: lost");
            assert_eq!(drawn_set.difference(&may).next(), None, "seed {seed}, frame {frame}: not culled");
            assert_eq!(list.runs.iter().map(|run| run.count as usize).sum::<usize>(), drawn.len());
            assert!(list.runs.is_sorted_by_key(|run| run.class));
            let others =
                Simd::available().map(|simd| rig.cull(&mut Culler::new(simd, None))).collect::<Vec<_>>();
            for other in others.iter().chain([&rig.cull(&mut reused)]) {
                assert_eq!((slots(other), &other.runs), (drawn.clone(), &list.runs));
            }
            kept += must.len();
            paged += drawn.len().saturating_sub(list.movers().len());
        }
        assert!(kept > 10_000 && paged > 5_000, "the scene must exercise both stores: {kept}, {paged}");
    }
}

#[test]
fn trees_that_keep_moving_are_placed_exactly_where_their_poses_say() {
    let (random, mut rig) = (&mut Rng::with_seed(5), Rig::new());
    let looks = [(rig.cube(Vec3::ZERO), rig.material(MaterialData::default()))];
    let spawn = |_| rig.stage.world.spawn((random_pose(random, DVec3::ZERO, 700.0), looks[0].clone())).id();
    let (mut objects, mut linked): (Vec<_>, _) = ((0..150).map(spawn).collect(), 0);
    for frame in 0..1500 {
        let world = &mut rig.stage.world;
        objects.extend(
            (objects.len() < 150)
                .then(|| world.spawn((random_pose(random, DVec3::ZERO, 700.0), looks[0].clone())).id()),
        );
        (0..random.usize(..6))
            .for_each(|_| change_something(world, &mut objects, &looks, DVec3::ZERO, random));
        for &entity in objects.iter().filter(|_| random.u8(..4) == 0).collect::<Vec<_>>() {
            let spread_m = if world.get::<ChildOf>(entity).is_some() { 30.0 } else { 500.0 };
            *world.get_mut::<Pose>(entity).unwrap() = random_pose(random, DVec3::ZERO, spread_m);
        }
        let list = rig.frame(true);
        let (drawn, (must, may)) =
            (BTreeSet::from_iter(slots(&list)), brute_force(&rig.stage.world, &objects, rig.eye));
        assert!(must.is_subset(&drawn) && drawn.is_subset(&may), "frame {frame}");
        for instance in list.references().iter().map(|&it| list.instance(it)) {
            let entity = *objects.iter().find(|it| it.index_u32() == instance.slot()).unwrap();
            assert!(
                instance.world_from_local().abs_diff_eq(world_from_local(&rig.stage.world, entity), 1e-3),
                "frame {frame}"
            );
            linked += usize::from(rig.stage.world.get::<ChildOf>(entity).is_some());
        }
    }
    assert!(linked > 1000, "{linked}");
}

#[test]
fn blended_objects_go_far_to_near_across_materials() {
    let mut rig = Rig::new();
    let mesh = rig.cube(Vec3::ZERO);
    let glass = [(); 2].map(|()| rig.material(MaterialData::default().with_alpha_mode(AlphaMode::Blend)));
    let spawn = |(i, range_m): (usize, f64)| {
        rig.stage
            .world
            .spawn((Pose::xyz(0.0, 0.0, -range_m), mesh.clone(), glass[i % 2].clone()))
            .id()
            .index_u32()
    };
    let [a, b, c, d] = [(0, 20.0), (1, 50.0), (2, 90.0), (3, 20.0)].map(spawn);
    let list = rig.frame(true);
    assert_eq!(slots(&list), [c, b, a.min(d), a.max(d)]);
}

#[test]
fn a_cycle_of_parents_is_hidden_until_it_is_broken() {
    let mut rig = Rig::new();
    let mesh = rig.cube(Vec3::ZERO);
    let [a, b, c] = [(); 3].map(|()| rig.stage.world.spawn((Pose::xyz(0.0, 0.0, -20.0), mesh.clone())).id());
    assert_eq!(rig.frame(true).references().len(), 3);
    for (child, parent) in [(a, b), (b, c), (c, a)] {
        rig.stage.world.entity_mut(child).insert(ChildOf(parent));
    }
    assert_eq!(rig.frame(true).references().len(), 0);
    rig.stage.world.entity_mut(b).remove::<ChildOf>();
    assert_eq!(rig.frame(true).references().len(), 3);
}

#[test]
fn objects_settle_into_tiles_whether_they_come_at_once_or_in_a_trickle() {
    let mut rig = Rig::new();
    let (mesh, random) = (rig.cube(Vec3::ZERO), &mut Rng::with_seed(7));
    for count in [vec![20_000], vec![100; 200], vec![0; 12]].concat() {
        for _ in 0..count {
            rig.stage.world.spawn((random_pose(random, DVec3::ZERO, 5000.0), mesh.clone()));
        }
        rig.frame(true);
    }
    assert!(rig.index.mover_count() < 256, "{} are still tested one by one", rig.index.mover_count());
}

#[test]
fn an_asset_is_released_only_when_nothing_draws_it() {
    let mut rig = Rig::new();
    let mesh = rig.cube(Vec3::ZERO);
    let entity = rig.stage.world.spawn((Pose::xyz(0.0, 0.0, -20.0), mesh)).id();
    let id = rig.frame(true).runs[0].mesh;
    let released =
        |rig: &Rig| rig.changes.drain().any(|change| matches!(change, AssetChange::Release(it) if it == id));
    rig.stage.world.despawn(entity);
    assert!(!released(&rig));
    rig.frame(true);
    assert!(released(&rig));
}

#[test]
fn an_object_keeps_its_look_until_the_next_is_uploaded_even_if_it_changes_in_every_frame() {
    let mut rig = Rig::new();
    let mesh = rig.cube(Vec3::ZERO);
    let entity = rig.stage.world.spawn((Pose::xyz(0.0, 0.0, -20.0), mesh)).id();
    let (mut drawn, mut made) = (vec![rig.frame(true).runs[0].material], Vec::new());
    rig.waits_for_assets = false;
    for frame in 0..9 {
        if frame < 6 {
            let material = rig.material(MaterialData::default());
            rig.stage.world.entity_mut(entity).insert(material);
        }
        // After the default material and the mesh, each upload takes two frames.
        made.extend(
            rig.changes
                .drain()
                .filter_map(|change| if let AssetChange::Add(new) = change { Some(new) } else { None }),
        );
        made.iter().take((frame + 1).max(2)).for_each(|new| new.status.set(Presence::Whole));
        drawn.push(rig.frame(true).runs[0].material);
    }
    made.remove(1);
    assert_eq!(drawn, [0, 0, 0, 1, 1, 3, 3, 5, 6, 6].map(|place| made[place].id));
}
