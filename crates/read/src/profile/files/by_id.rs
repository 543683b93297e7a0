//! Values by the ids of a database. Its tables list them in about the same order, so this beats hashing.

use std::cell::Cell;

#[derive(Default)]
pub struct ById<T> {
    sorted: Vec<(i64, T)>,
    /// Where the last id that was asked for is, or would be.
    place: Cell<usize>,
}

impl<T> ById<T> {
    /// Of values with the same id, the last counts.
    pub fn new(mut values: Vec<(i64, T)>) -> Self {
        values.sort_by_key(|(id, _)| *id);
        values.dedup_by(|later, kept| {
            let is_repeat = later.0 == kept.0;
            if is_repeat {
                std::mem::swap(later, kept);
            }
            is_repeat
        });
        ById { sorted: values, place: Cell::new(0) }
    }

    pub fn len(&self) -> usize {
        self.sorted.len()
    }

    pub fn highest_id(&self) -> Option<i64> {
        self.sorted.last().map(|(id, _)| *id)
    }

    #[inline]
    pub fn get(&self, id: i64) -> Option<&T> {
        let is_below = |place: usize| self.sorted.get(place).is_some_and(|(other, _)| *other < id);
        let is_its_place = |&place: &usize| !is_below(place) && (place == 0 || is_below(place - 1));
        let nearby = (self.place.get()..).take(3).find(is_its_place);
        self.place.set(nearby.unwrap_or_else(|| self.sorted.partition_point(|(other, _)| *other < id)));
        self.sorted.get(self.place.get()).filter(|(other, _)| *other == id).map(|(_, value)| value)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use rand::{Rng, SeedableRng};

    #[test]
    fn it_answers_like_a_map() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let values: Vec<_> = (0..300).map(|value| (random.random_range(0..400), value)).collect();
        let (map, by_id) = (values.iter().copied().collect::<HashMap<_, _>>(), super::ById::new(values));
        assert_eq!(by_id.len(), map.len());
        for id in (-5..405).chain((0..1000).map(|_| random.random_range(-5..405))) {
            assert_eq!(by_id.get(id), map.get(&id));
        }
    }
}
