//! Tasks in about an eighth of their size, as tracks wait and travel.

use std::io;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{NONE, Task, Track};

/// A task as numbers that are mostly small or zero, given the task before it. The commonest come first.
type Numbers = [i64; 19];

/// So many are common. Most tasks have none of the others, which have a mask of their own.
const COMMON: usize = 7;

/// Room for the masks and the numbers of any task, and for the whole word that is read or written at each.
const MOST_BYTES: usize = 20 * 9;

/// Each task is a mask of its numbers that are not zero, and then those, as variable-length integers.
#[derive(Debug)]
pub struct Packed {
    bytes: Vec<u8>,
    used: usize,
    count: usize,
    last: Task,
}

impl Default for Packed {
    fn default() -> Self {
        Packed { bytes: Vec::new(), used: 0, count: 0, last: Task::new(0, 0, 0, NONE) }
    }
}

impl Packed {
    pub fn of(tasks: &[Task]) -> Self {
        let mut packed = Packed { bytes: Vec::with_capacity(20 * tasks.len()), ..Packed::default() };
        tasks.iter().for_each(|task| packed.push(task));
        packed
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    #[inline]
    pub fn push(&mut self, task: &Task) {
        if self.bytes.len() < self.used + MOST_BYTES {
            self.bytes.resize(self.used + 16 * MOST_BYTES, 0);
        }
        let (numbers, room) =
            (numbers(task, &self.last, self.count as i64), &mut self.bytes[self.used..][..MOST_BYTES]);
        let (common, rare) = numbers.split_at(COMMON);
        let has_rare = rare.iter().fold(0, |any, number| any | number) != 0;
        let (mask, mut used) = write_group(common, room, 1);
        room[0] = mask as u8 | u8::from(has_rare) << COMMON;
        if has_rare {
            let (mask, end) = write_group(rare, room, used + 2);
            room[used..used + 2].copy_from_slice(&mask.to_le_bytes());
            used = end;
        }
        (self.used, self.count, self.last) = (self.used + used, self.count + 1, *task);
    }

    /// `mark`, then `header`, then the tasks.
    pub fn after(&self, mark: &[u8], header: &impl Serialize) -> Vec<u8> {
        let header = postcard::to_extend(&(header, self.count), mark.to_vec()).expect("a vector takes any bytes");
        [&header[..], &self.bytes[..self.used], &[0; 8]].concat()
    }
}

/// The header and the tasks that [`Packed::after`] wrote.
pub fn unpack<H: DeserializeOwned>(mark: &[u8], bytes: &[u8]) -> io::Result<(H, Vec<Task>)> {
    let parse = || {
        let ((header, count), tasks) = postcard::take_from_bytes(bytes.strip_prefix(mark)?).ok()?;
        Some((header, tasks_in(count, tasks)?))
    };
    parse().ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, "this BLOB is no track"))
}

/// It begins a track, since the bytes of anything else would be taken for indexes.
const TRACK_MARK: &[u8] = b"ascq track\0";

impl Track {
    pub fn to_bytes(&self) -> Vec<u8> {
        Packed::of(&self.tasks).after(TRACK_MARK, self)
    }

    pub fn from_bytes(bytes: &[u8]) -> io::Result<Track> {
        unpack(TRACK_MARK, bytes).map(|(track, tasks): (Track, _)| Track { tasks, ..track })
    }
}

fn tasks_in(count: usize, mut bytes: &[u8]) -> Option<Vec<Task>> {
    let (mut tasks, mut last) = (Vec::with_capacity(count.min(bytes.len())), Packed::default().last);
    for index in 0..count {
        let (mask, mut numbers) = (*bytes.split_off_first()?, Numbers::default());
        read_group(&mut numbers[..COMMON], mask.into(), &mut bytes)?;
        if mask >> COMMON == 1 {
            let mask = u16::from_le_bytes([*bytes.split_off_first()?, *bytes.split_off_first()?]);
            read_group(&mut numbers[COMMON..], mask, &mut bytes)?;
        }
        last = task(&numbers, &last, index as i64);
        tasks.push(last);
    }
    (bytes.len() == 8).then_some(tasks)
}

/// Gives the mask, and where the numbers end.
#[inline(always)]
fn write_group(numbers: &[i64], room: &mut [u8], mut used: usize) -> (u16, usize) {
    let mut mask = 0;
    for (nth, &number) in numbers.iter().enumerate() {
        if number != 0 {
            mask |= 1 << nth;
            used += write(&mut room[used..], (number << 1 ^ number >> 63) as u64);
        }
    }
    (mask, used)
}

#[inline(always)]
fn read_group(numbers: &mut [i64], mask: u16, bytes: &mut &[u8]) -> Option<()> {
    for (nth, number) in numbers.iter_mut().enumerate() {
        if mask >> nth & 1 == 1 {
            let folded = read(bytes)?;
            *number = (folded >> 1) as i64 ^ -((folded & 1) as i64);
        }
    }
    Some(())
}

/// The first byte's trailing zeros count the bytes that follow, so a number takes one step and no loop.
#[inline(always)]
fn write(room: &mut [u8], number: u64) -> usize {
    let length = (number | 1).ilog2() as usize / 7 + 1;
    if length > 8 {
        room[0] = 0;
        room[1..9].copy_from_slice(&number.to_le_bytes());
        return 9;
    }
    room[..8].copy_from_slice(&((number << 1 | 1) << (length - 1)).to_le_bytes());
    length
}

#[inline(always)]
fn read(bytes: &mut &[u8]) -> Option<u64> {
    let word = u64::from_le_bytes(*bytes.first_chunk()?);
    let length = word.trailing_zeros() as usize + 1;
    if length > 8 {
        let (number, rest) = bytes[1..].split_first_chunk()?;
        *bytes = rest;
        return Some(u64::from_le_bytes(*number));
    }
    *bytes = &bytes[length..];
    Some(word << (64 - 8 * length) >> (64 - 7 * length))
}

#[inline(always)]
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

#[inline(always)]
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
        let tasks: Vec<_> = (0..5000).map(|_| task()).collect();
        let bytes = Packed::of(&tasks).after(b"mark", &7u8);
        assert_eq!(unpack(b"mark", &bytes).unwrap(), (7u8, tasks));
        assert!(unpack::<u8>(b"mark", &bytes[..bytes.len() - 1]).is_err());
        assert!(unpack::<u8>(b"other", &bytes).is_err());
    }
}
