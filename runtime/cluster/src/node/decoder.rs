//! Decodes a session's orders into a node's world and lists. It needs no GL, so it can be fuzzed.

use eyepoint_frame::{Drawing, each_window};
use eyepoint_scenegraph::{CullIndex, DisplayList, FrameWork, PreCullStage, TextureData, ViewPlacement};
use rustc_hash::FxHashMap;

use crate::replica::{Fetch, ListReader, Mirror, Replica, Sound};
use crate::wire;
use crate::wire::{Delta, Order, WindowOrder};

/// More than a rig and an app can have between them.
const MOST_VIEWS: usize = 1024;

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

    /// `own` are this node's windows.
    pub fn take_drawings(&mut self, order: &Order, mut own: u64) -> Result<Vec<Drawing>, &'static str> {
        let drawing = |given: &WindowOrder| {
            each_window(own).find(|&it| it == given.window).ok_or("an order names another's window")?;
            own &= !(1 << given.window);
            self.drawing(given).ok_or("a window's order is garbled")
        };
        order.windows.iter().map(drawing).collect()
    }

    fn drawing(&mut self, given: &WindowOrder) -> Option<Drawing> {
        let [stamps, objects] = self.deltas.entry(given.window).or_default();
        let (placements, mut lists, mut work, panels): (Vec<ViewPlacement>, Vec<DisplayList>, FrameWork, _) =
            wire::decode(stamps.decode(&given.stamps))?;
        if !given.pages.is_empty() {
            self.lists.read([&given.pages, objects.decode(&given.objects)], &mut lists).ok()?;
        }
        let is_sound = work.set_panels(panels)
            && lists.iter().all(Sound::is_sound)
            && placements.len() <= lists.len().min(MOST_VIEWS)
            && placements.iter().all(|it| it.is_sound() && it.view < MOST_VIEWS)
            && (&work, placements.len()).is_sound()
            && given.reads.iter().all(|&place| work.reads.contains(&(place, true)));
        let size_px = given.size_px.map(|side| side.clamp(1, TextureData::MAX_SIDE_PX));
        is_sound.then(|| Drawing {
            window: given.window,
            size_px,
            placements,
            lists,
            work,
            reads: given.reads.clone(),
        })
    }
}
