//! Instance sets against the same copies spawned as entities, and billboards against geometry on paper.

use super::*;

/// An object's mesh, material and winding, and the bits of its transform.
type Drawn = (AssetId, AssetId, bool, [u64; 12]);

/// Each with its slot.
fn drawn(list: &DisplayList) -> Vec<(Drawn, u32)> {
    let of_run = |run: Run| {
        list.references()[run.first as usize..][..run.count as usize].iter().map(move |&reference| {
            let instance = list.instance(reference);
            let bits = instance.world_from_local().to_cols_array().map(f64::to_bits);
            ((run.mesh, run.material, run.mirrored, bits), instance.slot())
        })
    };
    list.runs.iter().copied().flat_map(of_run).collect()
}

fn random_set(random: &mut Rng, count: usize) -> InstanceSet {
    let mut poses: Vec<_> = (0..count).map(|_| random_pose(random, DVec3::ZERO, 400.0)).collect();
    poses.iter_mut().step_by(97).for_each(|pose| pose.position.x = f64::NAN);
    InstanceSet::new(poses)
}

/// So many copies, all in view.
fn heap(count: usize) -> InstanceSet {
    (0..count).map(|at| Pose::xyz((at % 100) as f64, 0.0, -300.0 - (at / 100) as f64)).collect()
}

#[test]
fn a_changing_set_draws_what_its_copies_would_as_entities_and_all_that_brute_force_keeps() {
    let (random, origin) = (&mut Rng::with_seed(2), DVec3::new(4.0e6, -3.0e6, 4.0e6));
    let [mut rig, mut twin] = [Rig::new(), Rig::new()];
    let plain = MaterialData::default();
    let looks = [&mut rig, &mut twin].map(|rig| {
        [(Vec3::ZERO, plain.clone()), (Vec3::Y * 9.0, plain.clone().with_alpha_mode(AlphaMode::Blend))]
            .map(|(offset, look)| (rig.cube(offset), rig.material(look)))
    });
    // In each world: a carrier, and on it the set or the group that stands for it.
    let [[carrier, set], [twin_carrier, group]] = [&mut rig, &mut twin].map(|rig| {
        let carrier = rig.stage.world.spawn(Pose::at(origin)).id();
        [carrier, rig.stage.world.spawn((Pose::IDENTITY, ChildOf(carrier))).id()]
    });
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    let mut chunked = Culler::new(Simd::best(), Some(pool.into())).with_tiny_chunks();
    let (mut copies, mut objects, mut look, mut range) = (InstanceSet::default(), Vec::new(), 0, None);
    let (mut kept, mut paged, mut extra) = (0, 0, 0);
    for frame in 0..120 {
        let sizes = [(0, 3000), (45, 40), (55, 17_000), (63, 2000), (115, 0)];
        let size = sizes.into_iter().find_map(|(from, size)| (from == frame).then_some(size));
        let change = if size.is_some() { 0 } else { random.u8(1..20) };
        let (pose, near_m) = (random_pose(random, DVec3::ZERO, 100.0), random.f64() * 300.0);
        match change {
            0 => copies = random_set(random, size.unwrap()),
            1 => look = 1 - look,
            2 | 3 => range = (change == 2).then(|| LodRange::new(near_m, near_m + 300.0)),
            _ => {}
        }
        for (rig, carrier, owner) in [(&mut rig, carrier, set), (&mut twin, twin_carrier, group)] {
            let world = &mut rig.stage.world;
            match change {
                4 => _ = world.entity_mut(owner).insert(pose),
                5 => world.get_mut::<Pose>(carrier).unwrap().position = origin + pose.position,
                6 => _ = world.entity_mut(carrier).insert(LodRange::new(0.0, 200.0 + near_m)),
                7 => _ = world.entity_mut(owner).insert(Hidden),
                8 => _ = world.entity_mut(owner).insert(Layers::only(1)),
                9..14 => _ = world.entity_mut(owner).remove::<(Hidden, Layers)>(),
                _ => _ = world.entity_mut(carrier).remove::<LodRange>(),
            }
            *world.get_mut::<Pose>(rig.eye).unwrap() = random_pose(&mut Rng::with_seed(frame), origin, 300.0);
        }
        if change < 4 {
            let mut owner = rig.stage.world.entity_mut(set);
            owner.insert((copies.clone(), looks[0][look].clone())).remove::<LodRange>();
            range.inspect(|&range| _ = owner.insert(range));
            objects.drain(..).for_each(|object| _ = twin.stage.world.despawn(object));
            objects.extend(copies.poses().iter().map(|&pose| {
                let mut object = twin.stage.world.spawn((pose, looks[1][look].clone(), ChildOf(group)));
                range.inspect(|&range| _ = object.insert(range));
                object.id()
            }));
        }
        let mut list = rig.frame(random.bool());
        // A large set is behind until its job is back.
        if copies.poses().len() > InstanceSet::AT_ONCE {
            rig.frame(true);
            list = rig.frame(true);
        }
        let (own, wanted) = (drawn(&list), drawn(&twin.frame(true)));
        let own_set: BTreeSet<_> = own.iter().map(|it| it.0).collect();
        assert_eq!(own.len(), own_set.len(), "frame {frame}: drawn twice");
        let must = brute_force(&twin.stage.world, &objects, twin.eye).0;
        let found = wanted.iter().filter(|(object, slot)| must.contains(slot) && own_set.contains(object));
        assert_eq!(found.count(), must.len(), "frame {frame}: lost");
        // Spheres within rounding of the frustum may go either way.
        extra += own_set.symmetric_difference(&wanted.iter().map(|it| it.0).collect()).count();
        for other in Simd::available().map(|simd| rig.cull(&mut Culler::new(simd, None))) {
            assert!(drawn(&other) == own, "frame {frame}");
        }
        assert!(drawn(&rig.cull(&mut chunked)) == own, "frame {frame}");
        (kept, paged) = (kept + must.len(), paged + own.len() - list.movers().len());
    }
    assert!(kept > 5000 && (1000..kept - 500).contains(&paged) && extra < 5, "{kept}, {paged}, {extra}");
}

#[test]
fn a_large_set_is_sorted_outside_the_frame_and_then_costs_no_work() {
    let mut rig = Rig::new();
    let mesh = rig.cube(Vec3::ZERO);
    let set = rig.stage.world.spawn((mesh, heap(20_000))).id();
    let counts = |list: DisplayList| (list.references().len(), list.movers().len());
    assert_eq!(counts(rig.frame(false)), (20_000, 0), "the first frame sorts its own");
    rig.stage.world.entity_mut(set).insert(heap(30_000));
    assert_eq!([false, false, true].map(|job_ends| counts(rig.frame(job_ends)).0), [20_000, 20_000, 30_000]);

    let page_ids = |list: DisplayList| list.pages.iter().map(|page| page.id).collect::<Vec<_>>();
    let pages = page_ids(rig.frame(true));
    rig.stage.world.entity_mut(set).insert(Hidden);
    assert_eq!(counts(rig.frame(true)), (0, 0));
    rig.stage.world.entity_mut(set).remove::<Hidden>();
    for _ in 0..8 {
        assert_eq!(page_ids(rig.frame(true)), pages);
        assert!(rig.job.is_none());
    }

    // Half of it is beyond the far plane after this, in the very frame.
    rig.stage.world.get_mut::<Pose>(set).unwrap().position.z = -450.0;
    let (seen, movers) = counts(rig.frame(true));
    assert!(seen == movers && (15_000..15_500).contains(&seen), "{seen}, {movers}");
    (0..3).for_each(|_| drop(rig.frame(true)));
    let list = rig.frame(true);
    assert!(list.pages.len() < pages.len() * 2 / 3, "pages out of view are not listed");
    assert_eq!(counts(list), (seen, 0));

    // Its job comes back to a slot that another set has taken.
    rig.stage.world.entity_mut(set).insert((Pose::IDENTITY, heap(20_000)));
    rig.frame(true);
    rig.stage.world.entity_mut(set).remove::<InstanceSet>().insert(Pose::xyz(0.0, 0.0, -9.0));
    assert_eq!(counts(rig.frame(false)).0, 1);
    rig.stage.world.entity_mut(set).insert(heap(7));
    assert_eq!([false, true, true].map(|job_ends| counts(rig.frame(job_ends)).0), [7; 3]);
}

#[test]
fn levels_below_a_set_hand_over_copy_by_copy() {
    let mut rig = Rig::new();
    let meshes = [Vec3::ZERO; 2].map(|offset| rig.cube(offset));
    let set = rig.stage.world.spawn(heap(5000)).id();
    let levels = [(0.0, 0.0, 330.0), (8.0, 330.0, 350.0)];
    for (mesh, (height_m, near_m, far_m)) in meshes.into_iter().zip(levels) {
        let parts = (mesh, Pose::xyz(0.0, height_m, 0.0), LodRange::new(near_m, far_m), ChildOf(set));
        rig.stage.world.spawn(parts);
    }
    let list = rig.frame(true);
    let mut seen: Vec<_> =
        list.references().iter().map(|&it| list.instance(it).world_from_local().translation).collect();
    let mut wanted = Vec::new();
    for (height_m, near_m, far_m) in levels {
        let origins = heap(5000).poses().iter().map(|pose| pose.position).collect::<Vec<_>>();
        let in_range = origins.into_iter().filter(|origin| (near_m..far_m).contains(&origin.length()));
        wanted.extend(in_range.map(|origin| origin + DVec3::Y * height_m));
    }
    for places in [&mut seen, &mut wanted] {
        places.sort_by_key(|place| place.as_ivec3().to_array());
    }
    assert!((3000..4900).contains(&seen.len()) && seen == wanted, "{} {}", seen.len(), wanted.len());
}

#[test]
fn a_billboard_group_turns_its_meshes_about_itself_and_one_with_a_mesh_does_not() {
    let mut rig = Rig::new();
    let mesh = rig.cube(Vec3::ZERO);
    // The group faces +X at first. Its child is 100 m to its right, so behind the eye, until it is turned.
    let pose = Pose::xyz(0.0, 0.0, -50.0).with_rotation(DQuat::from_rotation_y(-1.5)).with_scale(2.0);
    let group = rig.stage.world.spawn((pose, Billboard::Upright)).id();
    let arm = rig.stage.world.spawn((Pose::xyz(20.0, 0.0, 0.0), ChildOf(group))).id();
    let child = rig.stage.world.spawn((Pose::xyz(10.0, 1.0, 0.0), mesh.clone(), ChildOf(arm))).id();
    let place = |rig: &mut Rig| {
        let list = rig.frame(true);
        let mut instances = list.references().iter().map(|&it| list.instance(it));
        instances.find(|it| it.slot() == child.index_u32()).map(Instance::world_from_local)
    };
    let assert_at = |found: Option<DAffine3>, position: DVec3, rotation: DQuat| {
        let wanted = DAffine3::from_scale_rotation_translation(DVec3::splat(2.0), rotation, position);
        assert!(found.unwrap().abs_diff_eq(wanted, 1e-4), "{found:?}");
    };
    assert_at(place(&mut rig), DVec3::new(60.0, 2.0, -50.0), DQuat::IDENTITY);

    // From here the eye lies along (0.6, 0, 0.8), and the group's right is (0.8, 0, −0.6).
    rig.stage.world.get_mut::<Pose>(group).unwrap().position = DVec3::new(-30.0, 0.0, -40.0);
    assert_at(place(&mut rig), DVec3::new(18.0, 2.0, -76.0), DQuat::from_rotation_y(0.6_f64.asin()));

    // From here it lies along (0, 0.6, 0.8), and the group's up is (0, 0.8, −0.6).
    let below = Pose::xyz(0.0, -300.0, -400.0).with_scale(2.0);
    rig.stage.world.entity_mut(group).insert((below, Billboard::Facing));
    rig.stage.world.entity_mut(rig.eye).insert(Pose::IDENTITY.looking_at(below.position));
    let (position, rotation) = (DVec3::new(60.0, -298.4, -401.2), DQuat::from_rotation_x(-0.6_f64.asin()));
    assert_at(place(&mut rig), position, rotation);

    // Each copy of a set turns about its own origin.
    rig.stage.world.entity_mut(group).insert((Pose::IDENTITY, InstanceSet::new(vec![below])));
    assert_at(place(&mut rig), position, rotation);

    rig.stage.world.entity_mut(group).remove::<InstanceSet>().insert((below, mesh));
    assert_at(place(&mut rig), DVec3::new(60.0, -298.0, -400.0), DQuat::IDENTITY);
}
