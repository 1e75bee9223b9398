/// A map from 16-bit ids that keeps its values together, in about the order of their making. Hosts send in
/// that order too, and a hash map's scattered reads took a fifth of the time of an update.
pub(super) struct ById<T> {
    places: Vec<u32>,
    values: Vec<(u16, T)>,
}

impl<T> Default for ById<T> {
    fn default() -> Self {
        Self { places: vec![u32::MAX; 1 << 16], values: Vec::new() }
    }
}

impl<T> ById<T> {
    #[inline]
    pub fn get(&self, id: u16) -> Option<&T> {
        self.values.get(self.places[usize::from(id)] as usize).map(|it| &it.1)
    }

    #[inline]
    pub fn get_mut(&mut self, id: u16) -> Option<&mut T> {
        self.values.get_mut(self.places[usize::from(id)] as usize).map(|it| &mut it.1)
    }

    pub fn insert(&mut self, id: u16, value: T) {
        self.remove(id);
        self.places[usize::from(id)] = self.values.len() as u32;
        self.values.push((id, value));
    }

    pub fn remove(&mut self, id: u16) {
        let place = std::mem::replace(&mut self.places[usize::from(id)], u32::MAX);
        if place != u32::MAX {
            self.values.swap_remove(place as usize);
            self.values.get(place as usize).inspect(|moved| self.places[usize::from(moved.0)] = place);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (u16, &T)> {
        self.values.iter().map(|it| (it.0, &it.1))
    }
}

impl<T> std::ops::Index<u16> for ById<T> {
    type Output = T;

    #[inline]
    fn index(&self, id: u16) -> &T {
        self.get(id).expect("the id is in use")
    }
}
