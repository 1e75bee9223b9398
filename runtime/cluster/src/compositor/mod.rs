//! Views that show other windows' pictures.
//!
//! The sources are read back, on whichever machine draws them. An actor on the master puts them
//! together and feeds a stream, which a pass copies into the view.

mod assemble;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bevy_ecs::prelude::*;
use eyepoint_frame::rig::{Compositing, Rig};
use eyepoint_frame::{Actors, Layouts, Packet};
use eyepoint_platform::Placement;
use eyepoint_scenegraph::{
    AssetId, Assets, Delivery, Error, Pass, PixelFormat, Place, Portion, Source, SubViewKind, TextureShape,
    TextureStream, Views,
};
use eyepoint_streaming::Ticket;
use glam::UVec2;

use self::assemble::{Order, Part};

const COPY: &str = "uniform sampler2D picture;
vec4 shade(vec2 uv) { return vec4(texelFetch(picture, ivec2(uv * vec2(textureSize(picture, 0))), 0).rgb, 1.0); }";
/// One being put together, and one for each frame that can be in flight.
const MOST_ORDERS: usize = 3;
/// How far a region's size moves in a frame towards what its cost calls for. More would oscillate.
const REBALANCING: f64 = 0.2;
/// A region is kept to at least this share of an even one, so that its cost stays known.
const LEAST_WEIGHT: f64 = 0.1;

struct Contributor {
    window: usize,
    /// Its region's share of the rows, and what it last took to cull and draw them.
    weight: f64,
    cost_s: Option<f64>,
}

struct Composite {
    view: usize,
    window: usize,
    kind: Compositing,
    sources: Vec<Contributor>,
    pass: Entity,
    /// As large as the view.
    stream: Option<(TextureStream, UVec2)>,
    orders: flume::Sender<Order>,
    unfinished: Arc<AtomicUsize>,
    is_dark: bool,
}

pub(super) struct Compositor {
    composites: Vec<Composite>,
    /// By window.
    levels: Vec<usize>,
}

impl Compositor {
    pub fn start(rig: &Rig, world: &mut World, actors: &mut Actors) -> Result<Self, Error> {
        let (mut composites, mut shader) = (Vec::new(), None);
        for (place, view) in rig.views.iter().enumerate().filter(|_| rig.here.is_none()) {
            let Some(composite) = &view.composite else { continue };
            let ((orders, mailbox), unfinished) =
                (flume::bounded::<Order>(MOST_ORDERS), Arc::<AtomicUsize>::default());
            let (kind, count, app_thread) = (composite.kind, unfinished.clone(), std::thread::current());
            actors.spawn(format!("compositor {}", view.name), Placement::default(), move |_| {
                for order in mailbox {
                    order.fill(kind);
                    count.fetch_sub(1, Ordering::Release);
                    app_thread.unpark();
                }
                Ok(())
            })?;
            let shader =
                shader.get_or_insert_with(|| world.resource_mut::<Assets>().add_shader("composite", COPY));
            composites.push(Composite {
                view: place,
                window: view.window,
                kind,
                sources: composite
                    .sources
                    .iter()
                    .map(|&window| Contributor { window, weight: 1.0, cost_s: None })
                    .collect(),
                // Made now, so that it runs before any of the app's.
                pass: world.spawn(Pass::new(shader, Source::view(&view.name))).id(),
                stream: None,
                orders,
                unfinished,
                is_dark: true,
            });
        }
        Ok(Self { composites, levels: rig.composite_levels() })
    }

    /// Gives each view a stream of its present size, and a divided one's parts that size too.
    pub fn follow_sizes(&mut self, rig: &Rig, layouts: &mut Layouts, world: &mut World) -> Result<(), Error> {
        for it in &mut self.composites {
            let view = world.resource::<Views>().get(&rig.views[it.view].name);
            let size_px = view.map_or(UVec2::ONE, |view| view.size_px());
            if it.stream.as_ref().is_some_and(|stream| stream.1 == size_px) {
                continue;
            }
            let shape = TextureShape::new_2d(size_px.x, size_px.y, PixelFormat::Srgba8);
            let stream = world.resource_mut::<Assets>().add_texture_stream(shape, Delivery::LatestWins)?;
            // A pass waits for its stream's first frame.
            stream.try_send_with(|pixels| pixels.fill(0))?;
            if let Ok(mut entity) = world.get_entity_mut(it.pass)
                && let Some(pass) = entity.take::<Pass>()
            {
                entity.insert(pass.reading("picture", stream.texture()));
            }
            it.stream = Some((stream, size_px));
            for source in it.sources.iter().filter(|_| it.kind != Compositing::Mosaic) {
                layouts.resize(rig, source.window, size_px);
            }
        }
        Ok(())
    }

    /// Divides views among the packets that are going out, and asks those for their pictures.
    /// A view whose sources are all `absent` goes dark, since a last picture would pass for a live one.
    pub fn issue(&mut self, frame: u64, time_s: f64, absent: u64, packets: &mut [Packet]) {
        for it in &mut self.composites {
            let Some((stream, size_px)) = it.stream.clone() else { continue };
            it.rebalance();
            let has_room = it.unfinished.load(Ordering::Acquire) < MOST_ORDERS;
            let present: Vec<_> = it
                .sources
                .iter()
                .filter_map(|source| {
                    Some((packets.iter().position(|it| it.window == source.window)?, source.weight))
                })
                .collect();
            let mut parts = Vec::new();
            for ((&(packet, _), rows), part) in
                present.iter().zip(bands(present.iter().map(|it| it.1), size_px.y)).zip(0..)
            {
                let packet = &mut packets[packet];
                // A window that is only shown may have no view left.
                let viewport = packet.layout.viewports.len().saturating_sub(1);
                let mut read = |place: Place| {
                    let (ticket, readback) = has_room.then(|| Ticket::single(frame, time_s)).unzip();
                    packet.read(place, ticket);
                    readback
                };
                let colour = read(Place::Window);
                let depth =
                    (it.kind == Compositing::SortLast).then(|| read(Place::Depth(viewport))).flatten();
                match it.kind {
                    Compositing::Mosaic => {}
                    Compositing::SortFirst => {
                        confine(packet, Portion::Rows { start: rows.start, end: rows.end, of: size_px.y })
                    }
                    Compositing::SortLast => {
                        confine(packet, Portion::Objects { part, of: present.len() as u32 })
                    }
                }
                parts.extend(colour.map(|colour| Part { colour, depth, rows }));
            }
            let is_forsaken = it.sources.iter().all(|source| absent >> source.window & 1 != 0);
            if !parts.is_empty() || is_forsaken && has_room && !it.is_dark {
                it.is_dark = parts.is_empty();
                it.unfinished.fetch_add(1, Ordering::Relaxed);
                // If the actor has failed, it says so itself.
                let _ = it.orders.try_send(Order { stream, size_px, parts });
            }
        }
    }

    /// Learns a region's cost.
    pub fn note(&mut self, packet: &Packet) {
        let sources = self.composites.iter_mut().flat_map(|it| &mut it.sources);
        for source in sources.filter(|it| it.window == packet.window && packet.record.drawn) {
            let cull_s: f64 = packet.views.iter().map(|view| view.cull.duration_s()).sum();
            source.cost_s =
                Some((cull_s + packet.record.gpu_done_s - packet.record.dispatch.start_s).max(1e-6));
        }
    }

    /// Whether the windows up to this level have been sent all their pictures.
    pub fn has_made(&self, level: usize) -> bool {
        self.composites
            .iter()
            .all(|it| self.levels[it.window] > level || it.unfinished.load(Ordering::Acquire) == 0)
    }

    /// For a composite's stream, the only window that needs it.
    pub fn window_that_shows(&self, stream: AssetId) -> Option<usize> {
        let is_its = |it: &&Composite| it.stream.as_ref().is_some_and(|own| own.0.texture().id() == stream);
        self.composites.iter().find(is_its).map(|it| it.window)
    }
}

impl Composite {
    fn rebalance(&mut self) {
        let known = self.sources.iter().filter_map(|it| it.cost_s);
        let mean_s = known.clone().sum::<f64>() / known.clone().count() as f64;
        if self.kind != Compositing::SortFirst || known.count() < 2 {
            return;
        }
        for source in &mut self.sources {
            source.weight *= source
                .cost_s
                .take()
                .map_or(1.0, |cost_s| (mean_s / cost_s).clamp(0.25, 4.0).powf(REBALANCING));
        }
        let mean = self.sources.iter().map(|it| it.weight).sum::<f64>() / self.sources.len() as f64;
        self.sources.iter_mut().for_each(|it| it.weight = (it.weight / mean).max(LEAST_WEIGHT));
    }
}

/// Adjoining ranges that fill `rows`, in proportion to the weights.
fn bands(weights: impl Iterator<Item = f64> + Clone, rows: u32) -> impl Iterator<Item = Range<u32>> {
    let total: f64 = weights.clone().sum();
    let row = move |weight: f64| (weight / total * f64::from(rows)).round() as u32;
    weights.scan(0.0, move |above, weight| Some(row(std::mem::replace(above, *above + weight))..row(*above)))
}

/// The divided view is a part's last. Its shadows need every object, and its overlay is drawn where it is shown.
fn confine(packet: &mut Packet, portion: Portion) {
    let viewport = packet.layout.viewports.len() - 1;
    for (sub_view, list) in packet.layout.sub_views.iter().zip(&mut packet.lists) {
        if sub_view.viewport == viewport && matches!(sub_view.kind, SubViewKind::Face { .. }) {
            list.portion = portion;
            list.overlay.clear();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn regions_settle_where_their_costs_are_equal() {
        let sources = (0..3).map(|window| Contributor { window, weight: 1.0, cost_s: None }).collect();
        let (orders, unfinished) = (flume::bounded(0).0, Arc::default());
        let mut composite = Composite {
            view: 0,
            window: 3,
            kind: Compositing::SortFirst,
            sources,
            pass: Entity::PLACEHOLDER,
            stream: None,
            orders,
            unfinished,
            is_dark: true,
        };
        // The sky's 600 rows cost 1 each and the ground's 300 cost 4, so each third is 600. Costs are heard two frames late.
        let (mut history, cost) = (Vec::<Vec<_>>::new(), |rows: &Range<u32>| {
            rows.clone().map(|row| if row < 600 { 1.0 } else { 4.0 }).sum()
        });
        for frame in 0..60_usize {
            history.push(bands(composite.sources.iter().map(|it| it.weight), 900).collect());
            composite
                .sources
                .iter_mut()
                .zip(&history[frame.saturating_sub(2)])
                .for_each(|(it, rows)| it.cost_s = Some(cost(rows)));
            composite.rebalance();
        }
        assert_eq!(
            (&history[0], &history[59]),
            (&vec![0..300, 300..600, 600..900], &vec![0..600, 600..750, 750..900])
        );
    }
}
