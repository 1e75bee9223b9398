//! A stable least-significant-digit radix sort on 64-bit keys.

/// Sorts by the first of each pair. `spare` is working space that the caller keeps.
pub(crate) fn radix_sort<T: Copy>(items: &mut Vec<(u64, T)>, spare: &mut Vec<(u64, T)>) {
    radix_sort_by(items, spare, |item| item.0);
}

/// Likewise, by any key.
pub(crate) fn radix_sort_by<T: Copy>(items: &mut Vec<T>, spare: &mut Vec<T>, key: impl Fn(&T) -> u64) {
    let Some(&first) = items.first() else { return };
    // Most digits of a state key are the same throughout a list, and need no pass.
    let mut differing = items.iter().fold(0, |bits, item| bits | (key(item) ^ key(&first)));
    spare.resize(items.len(), first);
    while differing != 0 {
        let shift = differing.trailing_zeros();
        differing &= !(0xff << shift);
        let digit = |item: &T| usize::from((key(item) >> shift) as u8);
        let mut starts = [0_u32; 256];
        items.iter().for_each(|item| starts[digit(item)] += 1);
        let mut total = 0;
        for start in &mut starts {
            total += std::mem::replace(start, total);
        }
        for item in items.iter() {
            let start = &mut starts[digit(item)];
            spare[*start as usize] = *item;
            *start += 1;
        }
        std::mem::swap(items, spare);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn agrees_with_the_standard_stable_sort() {
        let mut random = fastrand::Rng::with_seed(1);
        for mask in [0, 1, u64::MAX, 0xff00_0000_0000_0f0f, 1 << 63] {
            let mut items: Vec<_> = (0..random.usize(..2000)).map(|i| (random.u64(..) & mask, i)).collect();
            let mut truth = items.clone();
            truth.sort_by_key(|item| item.0);
            super::radix_sort(&mut items, &mut Vec::new());
            assert_eq!(items, truth);
        }
    }
}
