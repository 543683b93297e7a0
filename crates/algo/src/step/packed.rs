//! Tasks in about a sixth of their size, as tracks wait and travel.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{NONE, Task};

/// A task as numbers that are mostly small or zero, given the task before it. The commonest come first.
type Numbers = [i64; 19];

/// Each task is a mask of its numbers that are not zero, and then those. All are variable-length integers.
#[derive(Debug)]
pub struct Packed {
    bytes: Vec<u8>,
    count: usize,
    last: Task,
}

impl Default for Packed {
    fn default() -> Self {
        Packed { bytes: Vec::new(), count: 0, last: Task::new(0, 0, 0, NONE) }
    }
}

impl Packed {
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn size(&self) -> usize {
        self.bytes.capacity()
    }

    pub fn push(&mut self, task: &Task) {
        let numbers = numbers(task, &self.last, self.count as i64);
        let mut mask = numbers.iter().rev().fold(0u64, |mask, &number| mask << 1 | u64::from(number != 0));
        write(&mut self.bytes, mask);
        while mask != 0 {
            let number = numbers[mask.trailing_zeros() as usize];
            write(&mut self.bytes, (number << 1 ^ number >> 63) as u64);
            mask &= mask - 1;
        }
        (self.count, self.last) = (self.count + 1, *task);
    }
}

impl Serialize for Packed {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct Bytes<'a>(&'a [u8]);
        impl Serialize for Bytes<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_bytes(self.0)
            }
        }
        (self.count, Bytes(&self.bytes)).serialize(serializer)
    }
}

pub fn serialize<S: Serializer>(tasks: &[Task], serializer: S) -> Result<S::Ok, S::Error> {
    let mut packed = Packed::default();
    tasks.iter().for_each(|task| packed.push(task));
    packed.serialize(serializer)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Task>, D::Error> {
    let (count, bytes) = <(usize, &[u8])>::deserialize(deserializer)?;
    unpack(count, bytes).ok_or_else(|| serde::de::Error::custom("these are no tasks"))
}

fn unpack(count: usize, mut bytes: &[u8]) -> Option<Vec<Task>> {
    let (mut tasks, first) = (Vec::with_capacity(count.min(bytes.len())), Packed::default().last);
    for index in 0..count {
        let (mut mask, mut numbers) = (read(&mut bytes)?, Numbers::default());
        while mask != 0 {
            let number = read(&mut bytes)?;
            *numbers.get_mut(mask.trailing_zeros() as usize)? = (number >> 1) as i64 ^ -((number & 1) as i64);
            mask &= mask - 1;
        }
        tasks.push(task(&numbers, tasks.last().unwrap_or(&first), index as i64));
    }
    Some(tasks)
}

fn write(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

fn read(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

fn numbers(task: &Task, before: &Task, index: i64) -> Numbers {
    let back = |other: u32| if other == NONE { 0 } else { 2 * (index - i64::from(other)) - 1 };
    let meeting = |nth: usize| i64::from(task.meetings[nth].wrapping_add(1));
    let step = |task: &Task| task.step.map_or(-1, i64::from);
    let flags = [task.is_paced, task.is_overlapped, task.launch.is_some(), task.resumes];
    [
        task.start.wrapping_sub(before.end),
        task.end.wrapping_sub(task.start),
        task.class.into(),
        flags.iter().rev().fold(0, |bits, &flag| bits << 1 | i64::from(flag)),
        back(task.after[0]),
        task.launch.map_or(0, |launch| launch.wrapping_sub(before.launch.unwrap_or(task.start))),
        back(task.after[1]),
        i64::from(task.stream) - i64::from(before.stream),
        back(task.after[2]),
        meeting(0),
        task.end.wrapping_sub(task.start).wrapping_sub(task.own),
        task.bytes.to_bits().into(),
        back(task.behind),
        task.lead,
        (step(task) - step(before)) << 32 | i64::from(task.iteration.wrapping_sub(before.iteration)),
        task.outside,
        meeting(1),
        meeting(2),
        meeting(3),
    ]
}

fn task(numbers: &Numbers, before: &Task, index: i64) -> Task {
    let back = |at: usize| if numbers[at] == 0 { NONE } else { index.wrapping_sub((numbers[at] >> 1) + 1) as u32 };
    let meeting = |at: usize| (numbers[at] as u32).wrapping_sub(1);
    let flag = |bit: u32| numbers[3] >> bit & 1 == 1;
    let start = before.end.wrapping_add(numbers[0]);
    Task {
        start,
        end: start.wrapping_add(numbers[1]),
        class: numbers[2] as u32,
        is_paced: flag(0),
        is_overlapped: flag(1),
        resumes: flag(3),
        after: [back(4), back(6), back(8)],
        launch: flag(2).then(|| before.launch.unwrap_or(start).wrapping_add(numbers[5])),
        stream: before.stream.wrapping_add(numbers[7] as u32),
        meetings: [meeting(9), meeting(16), meeting(17), meeting(18)],
        own: numbers[1].wrapping_sub(numbers[10]),
        bytes: f32::from_bits(numbers[11] as u32),
        behind: back(12),
        lead: numbers[13],
        step: Some(before.step.unwrap_or(-1).wrapping_add((numbers[14] >> 32) as i32)).filter(|&step| step >= 0),
        iteration: before.iteration.wrapping_add(numbers[14] as u32),
        outside: numbers[15],
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn any_tasks_come_back_as_they_were() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let mut any = || random.random::<i64>() >> random.random_range(0..64);
        let mut task = || Task {
            launch: Some(any()).filter(|launch| launch % 3 != 0),
            own: any(),
            outside: any(),
            bytes: any() as f32,
            step: Some(any() as i32).filter(|&step| step >= 0),
            iteration: any() as u32,
            meetings: [(); 4].map(|()| any() as u32),
            after: [(); 3].map(|()| any() as u32),
            behind: any() as u32,
            lead: any(),
            is_overlapped: any() < 0,
            is_paced: any() < 0,
            resumes: any() < 0,
            ..Task::new(any() / 2, any() / 2, any() as u32, any() as u32)
        };
        let (tasks, mut packed): (Vec<_>, _) = ((0..5000).map(|_| task()).collect(), Packed::default());
        tasks.iter().for_each(|task| packed.push(task));
        assert_eq!(unpack(packed.count, &packed.bytes), Some(tasks));
        assert_eq!(unpack(packed.count, &packed.bytes[..packed.bytes.len() - 1]), None);
    }
}
