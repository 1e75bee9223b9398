//! Runs bytes through all that decodes a cluster's messages, and culls what they make.

use std::sync::Arc;

use eyepoint_frame::rig::Rig;
use eyepoint_scenegraph::{CullIndex, Culler, Needs, PixelFormat, PreCullStage, Simd, asset_store};
use glam::UVec2;

use super::node::decoder::OrderDecoder;
use super::wire::{self, Down, Greeting, Identity, Order, PackedPicture, Request, Served, Up};
use crate::replica::{Payload, Replica};

fn decode_as_each_kind(bytes: &[u8]) {
    drop((
        wire::decode::<(u32, Up)>(bytes),
        wire::decode::<(u32, Down)>(bytes),
        wire::decode::<(u32, Request)>(bytes),
        wire::decode::<Served>(bytes),
    ));
    drop((
        serde_json::from_slice::<Identity>(bytes),
        serde_json::from_slice::<Greeting>(bytes),
        Payload::read(bytes),
    ));
    drop(wire::decompress(bytes, wire::MOST_ORDER_BYTES));
    if let Some((size_px, format, compressed)) = wire::decode::<(UVec2, PixelFormat, Vec<u8>)>(bytes) {
        PackedPicture { size_px, format, compressed }.unpack();
    }
}

/// Returns how many objects were drawn, as far as the messages are sound as orders.
pub fn decode(mut input: &[u8]) -> usize {
    thread_local!(static RIG: Rig = Rig::default());
    let (size_px, (assets, _changes)) = (UVec2::splat(64), asset_store());
    let mut stage = PreCullStage::new(assets, vec![RIG.with(|rig| rig.views[0].setup(size_px))]);
    let (mut decoder, mut replica, mut index) =
        (OrderDecoder::new(&stage, Arc::new(|_| None)), Replica::default(), CullIndex::default());
    let (mut culler, mut needs, mut drawn) = (Culler::new(Simd::best(), None), Needs::default(), 0);
    while let Some(&[low, high]) = input.split_off(..2) {
        let bytes = input
            .split_off(..usize::from(u16::from_le_bytes([low, high])).min(input.len()))
            .unwrap_or_default();
        decode_as_each_kind(bytes);
        let Some(mut order) = wire::decode::<Order>(bytes) else { break };
        let Ok(()) = decoder.take_scene(&mut order, &mut replica, &mut stage, &mut index) else { break };
        stage.commit(&mut index, true);
        let Ok(drawings) = decoder.take_drawings(&order, 1) else { break };
        order
            .streams
            .iter()
            .for_each(|(id, layout, bytes, extent)| _ = decoder.mirror.feed(*id, *layout, bytes, *extent));
        for drawing in &drawings {
            RIG.with(|rig| rig.layout(0, size_px, drawing.placements.clone(), Default::default(), |_| None));
        }
        for mut list in drawings.into_iter().flat_map(|drawing| drawing.lists) {
            needs.add(&list);
            drawn += list.references().len();
            culler.cull(&index, &mut list);
            needs.add(&list);
            drawn += list.references().len();
        }
    }
    drawn
}

#[cfg(test)]
mod tests {
    use eyepoint_frame::prelude::*;
    use eyepoint_frame::rig::Rig;
    use eyepoint_scenegraph::{AssetChange, DisplayList, FrameWork};

    use super::super::wire::{Delta, WindowOrder};
    use super::*;
    use crate::replica::{Journal, ListWriter, Listing, News};

    /// Two frames of two boxes, as both kinds of node would get them.
    fn orders() -> Vec<u8> {
        let (rig, (assets, changes)) = (Rig::default(), asset_store());
        let mut stage = PreCullStage::new(assets, vec![rig.views[0].setup(UVec2::splat(64))]);
        let mut journal = Journal::start(&mut stage);
        let mut assets = stage.world.resource_mut::<Assets>();
        let (cube, shape) = (
            assets.add_mesh(MeshData::cuboid(Vec3::ONE)).unwrap(),
            TextureShape::new_2d(1, 1, PixelFormat::R8),
        );
        let stream = assets.add_texture_stream(shape, Delivery::LatestWins).unwrap();
        let glass = assets.add_material(
            MaterialData::default().with_texture(stream.texture()).with_alpha_mode(AlphaMode::Blend),
        );
        let parent = stage.world.spawn((Eye, LodRange::new(0.0, 50.0), Layers::only(1))).id();
        stage.world.spawn((Pose::xyz(0.0, 0.0, -9.0), cube.clone(), glass, ChildOf(parent)));
        let mover = stage.world.spawn((Pose::xyz(1.0, 0.0, -9.0), cube, Billboard::Upright)).id();
        let (mut index, mut writer, mut deltas, mut all) =
            (CullIndex::default(), ListWriter::default(), <[Delta; 2]>::default(), Vec::new());
        for serial in 1..=2 {
            stage.world.get_mut::<Pose>(mover).unwrap().position.x -= 1.0;
            stage.run_systems(0.0);
            stage.commit(&mut index, true);
            journal.note(&stage.world);
            let mut lists = [DisplayList::default()];
            stage.stamp(
                &rig.layout(0, UVec2::splat(64), rig.placements(0), Default::default(), |_| None).sub_views
                    [0],
                &mut lists[0],
            );
            lists[0].overlay.canvas().rectangle(Vec2::ZERO, Vec2::ONE, Color::WHITE);
            lists[0].overlay.vertices.truncate(3);
            Culler::new(Simd::best(), None).cull(&index, &mut lists[0]);
            let ([pages, objects], work) = (writer.write(&lists), FrameWork::default());
            let stamps =
                deltas[0].encode(wire::encode(&(rig.placements(0), &lists[..], &work, work.panels())));
            let news = changes.drain().filter_map(|it| {
                if let AssetChange::Add(new) = it {
                    Some(News::Add(new.id, Listing::of(&new.content)))
                } else {
                    None
                }
            });
            let order = wire::encode(&Order {
                serial,
                news: news.collect(),
                entities: journal.write_fresh(&stage.world).into(),
                streams: vec![(
                    stream.texture().id(),
                    eyepoint_scenegraph::FrameLayout::Texture(shape),
                    vec![9].into(),
                    0,
                )],
                windows: vec![WindowOrder {
                    stamps,
                    pages: pages.into(),
                    objects: deltas[1].encode(objects),
                    ..WindowOrder::default()
                }],
                ..Order::default()
            });
            journal.end_frame();
            all.extend((order.len() as u16).to_le_bytes().into_iter().chain(order));
        }
        all
    }

    #[test]
    fn the_fuzzers_seed_is_two_sound_orders_and_no_damage_to_it_panics() {
        let (seed, mut random) = (include_bytes!("orders.seed"), fastrand::Rng::with_seed(3));
        if std::env::var_os("EYEPOINT_WRITE_SEED").is_some() {
            std::fs::write("../fuzz/seeds/cluster/orders", orders()).unwrap();
        }
        assert_eq!(
            [decode(&orders()), decode(seed)],
            [8; 2],
            "after a change of protocol, set EYEPOINT_WRITE_SEED"
        );
        for _ in 0..500 {
            let mut damaged = seed.to_vec();
            (0..3).for_each(|_| damaged[random.usize(..seed.len())] = random.u8(..));
            decode(&damaged);
        }
    }
}
