//! The objects of display lists on the wire, for a node that only draws.

use std::borrow::Cow;
use std::sync::{Arc, Weak};

use eyepoint_scenegraph::{DisplayList, INSTANCES_PER_PAGE, Instance, InstancePage, MOVER_BIT, Run};
use glam::Vec4;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Objects<'a> {
    runs: Cow<'a, [Run]>,
    pages: Vec<u64>,
    #[serde(with = "serde_bytes")]
    references: &'a [u8],
    #[serde(with = "serde_bytes")]
    movers: &'a [u8],
    #[serde(with = "serde_bytes")]
    palettes: &'a [u8],
    #[serde(with = "serde_bytes")]
    instance_data: &'a [u8],
}

/// A page that is new to the node or, with no instances, one that it can forget.
#[derive(Serialize, Deserialize)]
struct PageNews(u64, #[serde(with = "eyepoint_scenegraph::serde_pod")] Vec<Instance>);

fn pack(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("plain data packs into memory")
}

/// The master's end. A page of still objects is sent once.
#[derive(Default)]
pub struct ListWriter {
    sent: FxHashMap<u64, Weak<InstancePage>>,
}

impl ListWriter {
    /// The pages that have come or gone, and then the lists' objects.
    pub fn write(&mut self, lists: &[DisplayList]) -> [Vec<u8>; 2] {
        let gone = self.sent.extract_if(|_, page| page.strong_count() == 0);
        let mut news: Vec<_> = gone.map(|(id, _)| PageNews(id, Vec::new())).collect();
        let new = lists
            .iter()
            .flat_map(|list| &list.pages)
            .filter(|page| self.sent.insert(page.id, Arc::downgrade(page)).is_none());
        news.extend(new.map(|page| PageNews(page.id, page.instances.clone())));
        let objects = lists.iter().map(|list| Objects {
            runs: Cow::Borrowed(&list.runs),
            pages: list.pages.iter().map(|page| page.id).collect(),
            references: bytemuck::cast_slice(list.references()),
            movers: bytemuck::cast_slice(list.movers()),
            palettes: bytemuck::cast_slice(&list.palettes),
            instance_data: bytemuck::cast_slice(&list.instance_data),
        });
        [pack(&news), pack(&objects.collect::<Vec<_>>())]
    }
}

/// The node's end.
#[derive(Default)]
pub struct ListReader {
    /// By the master's id. Each has another here, since the next master will use the same ones.
    pages: FxHashMap<u64, Arc<InstancePage>>,
}

impl ListReader {
    /// Fills `lists` from what [`ListWriter::write`] gave.
    pub fn read(
        &mut self,
        [news, objects]: [&[u8]; 2],
        lists: &mut [DisplayList],
    ) -> Result<(), &'static str> {
        const GARBLED: &str = "a display list is garbled";
        for PageNews(id, instances) in postcard::from_bytes::<Vec<_>>(news).map_err(|_| GARBLED)? {
            match instances.len() {
                0 => self.pages.remove(&id),
                1..=INSTANCES_PER_PAGE => self.pages.insert(id, InstancePage::new(instances)),
                _ => return Err(GARBLED),
            };
        }
        for (objects, list) in
            postcard::from_bytes::<Vec<Objects>>(objects).map_err(|_| GARBLED)?.into_iter().zip(lists)
        {
            list.pages = objects
                .pages
                .iter()
                .map(|id| self.pages.get(id).cloned())
                .collect::<Option<_>>()
                .ok_or(GARBLED)?;
            list.runs = objects.runs.into_owned();
            list.set_objects(
                bytemuck::pod_collect_to_vec(objects.references),
                bytemuck::pod_collect_to_vec(objects.movers),
            );
            list.palettes = bytemuck::pod_collect_to_vec::<_, Vec4>(objects.palettes);
            list.instance_data = bytemuck::pod_collect_to_vec(objects.instance_data);
            if !has_what_it_names(list) {
                return Err(GARBLED);
            }
        }
        Ok(())
    }
}

fn has_what_it_names(list: &DisplayList) -> bool {
    let is_there = |&reference: &u32| match (reference & !MOVER_BIT) as usize {
        place if reference & MOVER_BIT != 0 => place < list.movers().len(),
        place => list
            .pages
            .get(place / INSTANCES_PER_PAGE)
            .is_some_and(|page| place % INSTANCES_PER_PAGE < page.instances.len()),
    };
    let lies_within = |run: &Run| {
        let end = |first: u32| first as usize + run.count as usize;
        run.count > 0
            && end(run.first) <= list.references().len()
            && run.first_data.is_none_or(|first| end(first) <= list.instance_data.len())
    };
    list.references().iter().all(is_there) && list.runs.iter().all(lies_within)
}
