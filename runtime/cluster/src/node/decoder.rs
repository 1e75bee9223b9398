//! Decodes a session's orders into a node's world and lists. It needs no GL, so it can be fuzzed.

use std::sync::Arc;

use eyepoint_frame::Drawing;
use eyepoint_render::WindowSetup;
use eyepoint_scenegraph::{CullIndex, DisplayList, FrameWork, PreCullStage, TextureData};
use rustc_hash::FxHashMap;

use crate::replica::{Fetch, ListReader, Mirror, Replica, Sound};
use crate::wire;
use crate::wire::{Delta, Order, WindowOrder};

/// What one session has sent so far. An error says what is wrong, and the session cannot go on after it.
pub(crate) struct OrderDecoder {
    pub mirror: Mirror,
    orders: u64,
    lists: ListReader,
    /// By window: its stamps and its objects.
    deltas: FxHashMap<usize, [Delta; 2]>,
}

impl OrderDecoder {
    pub fn new(stage: &PreCullStage, fetch: Fetch) -> Self {
        Self {
            mirror: Mirror::new(stage.world.resource(), fetch),
            orders: 0,
            lists: ListReader::default(),
            deltas: FxHashMap::default(),
        }
    }

    /// Takes an order's assets and entities. A commit must follow.
    pub fn take_scene(
        &mut self,
        order: &mut Order,
        replica: &mut Replica,
        stage: &mut PreCullStage,
        index: &mut CullIndex,
    ) -> Result<(), &'static str> {
        self.orders += 1;
        if order.serial != self.orders {
            return Err("an order was lost");
        }
        order.news.drain(..).try_for_each(|news| self.mirror.hear(news))?;
        replica.apply(&order.entities, &mut self.mirror, &mut stage.world, index)
    }

    /// `layouts` are by window, and `own` are this node's.
    pub fn take_drawings(
        &mut self,
        order: &Order,
        layouts: &[Arc<WindowSetup>],
        mut own: u64,
    ) -> Result<Vec<Drawing>, &'static str> {
        let drawing = |given: &WindowOrder| {
            let layout = layouts
                .get(given.window)
                .filter(|_| own >> given.window & 1 != 0)
                .ok_or("an order names another's window")?;
            own &= !(1 << given.window);
            self.drawing(given, layout).ok_or("a window's order is garbled")
        };
        order.windows.iter().map(drawing).collect()
    }

    fn drawing(&mut self, given: &WindowOrder, layout: &WindowSetup) -> Option<Drawing> {
        let [stamps, objects] = self.deltas.entry(given.window).or_default();
        let (mut lists, mut work, panels): (Vec<DisplayList>, FrameWork, _) =
            wire::decode(stamps.decode(&given.stamps))?;
        if !given.pages.is_empty() {
            self.lists.read([&given.pages, objects.decode(&given.objects)], &mut lists).ok()?;
        }
        let is_sound = work.set_panels(panels)
            && lists.iter().all(Sound::is_sound)
            && (&work, layout.viewports.len()).is_sound()
            && given.reads.iter().all(|&place| work.reads.contains(&(place, true)));
        // The two layouts differ for a moment when a window is resized or the rig reloaded.
        lists.resize_with(layout.sub_views.len(), DisplayList::default);
        let size_px = given.size_px.map(|side| side.clamp(1, TextureData::MAX_SIDE_PX));
        is_sound.then(|| Drawing { window: given.window, size_px, lists, work, reads: given.reads.clone() })
    }
}
