//! What the profiler packs into names and labels.

use anyhow::{Result, anyhow};
use ascq_base::say;
use ascq_base::text::excerpt;

use crate::format::number;

/// A call's name, such as `hcom_allReduce__586_2_1`.
#[derive(Debug, PartialEq, Eq)]
pub struct CallName<'a> {
    kind: &'a str,
    /// The last three digits of the group's hash.
    pub group_digits: Option<&'a str>,
    pub sequence: Option<i64>,
}

impl<'a> CallName<'a> {
    pub fn parse(name: &'a str) -> Self {
        let name = if name.starts_with("hcom_") { name } else { name.rsplit('/').next().unwrap_or(name) };
        // Newer versions put a word between the two underscores, as in `hcom_send_AicpuKernel_586_2_1`, or drop one.
        let mut parts = name.strip_prefix("hcom_").unwrap_or(name).split('_');
        // A graph's node is numbered, as in `Send-op7`.
        let kind = parts.next().and_then(|kind| kind.split('-').next()).unwrap_or_default();
        let mut numbers = parts.skip_while(|part| !is_digits(part));
        let group_digits = numbers.next();
        let sequence = numbers.next().and_then(|sequence| sequence.parse().ok());
        CallName { kind, group_digits, sequence }
    }

    pub fn kind(&self) -> String {
        self.kind.to_ascii_lowercase()
    }

    pub fn is(&self, kind: &str) -> bool {
        self.kind.eq_ignore_ascii_case(kind)
    }

    pub fn is_p2p(&self) -> bool {
        self.is_send_or_receive() || self.is("batchsendrecv")
    }

    pub fn is_send_or_receive(&self) -> bool {
        self.is("send") || self.is("receive")
    }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// A kernel that only carries a communication call out. It lasts as long as the call, waiting included.
pub fn is_carrier(kernel: &str) -> bool {
    kernel.ends_with("AicpuKernel") || kernel.ends_with("AivKernel")
}

/// `name@hash` as its two parts.
pub fn split_group(key: &str) -> (&str, Option<&str>) {
    memchr::memrchr(b'@', key.as_bytes()).map_or((key, None), |at| (&key[..at], Some(&key[at + 1..])))
}

/// The sum of other entries.
pub fn is_subtotal(name: &str) -> bool {
    name.starts_with("Total")
}

/// The `group_id` of a group's name, which some databases have already hashed.
pub fn group_id(name: &str) -> String {
    if is_digits(name) { name.to_owned() } else { ascq_base::names::group_hash(name).to_string() }
}

/// `50` and `step50` are step 50; plain `step` is a job that marked none.
pub fn step(label: Option<&str>) -> Result<Option<i64>> {
    let label = label.unwrap_or_default();
    match label.strip_prefix("step").unwrap_or(label).trim() {
        "" | "None" => Ok(None),
        digits => number::integer(digits.as_bytes())
            .map(Some)
            .ok_or_else(|| anyhow!(say!("value.not_step", value = excerpt(label)))),
    }
}

/// The ranks of a label like `(0, 1, 2)`, ascending.
pub fn rank_set(label: &str) -> Option<Vec<i64>> {
    let items = label.trim().strip_prefix(['(', '['])?.strip_suffix([')', ']'])?.split(',').map(str::trim);
    let mut ranks: Vec<_> = items
        .filter(|item| !item.is_empty())
        .map(|item| item.parse().ok().and_then(valid_id))
        .collect::<Option<_>>()?;
    ranks.sort_unstable();
    ranks.dedup();
    Some(ranks)
}

/// Files write -1 and 4294967295 for "none".
pub fn valid_id(id: i64) -> Option<i64> {
    crate::limits::check_rank(id).ok()
}

/// The card's index in `NPU:3`.
pub fn device(label: &str) -> Option<i64> {
    label.rsplit(':').next()?.trim().parse().ok()
}

/// One spelling for the level that was renamed.
pub fn api_level(level: &str) -> &str {
    if level.eq_ignore_ascii_case("hccl") { "communication" } else { level }
}

/// Level0 records no op types, but kernels are named after them.
pub fn guess_op_type(kernel: &str) -> &str {
    let name = kernel.rsplit('/').next().unwrap_or(kernel);
    if name.starts_with("aclnn") || name.ends_with("_MemSet") {
        return name.rsplit('_').next().unwrap_or(name);
    }
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    if let Some(op_type) = stem.strip_prefix("trans_").and_then(|rest| rest.strip_suffix('_')) {
        return op_type;
    }
    // In `GatherV2` the first digit is a version, not a counter.
    if stem.ends_with('V') && stem.len() < name.len() {
        return &name[..=stem.len()];
    }
    Some(stem.trim_end_matches("-op").trim_end_matches('_')).filter(|stem| !stem.is_empty()).unwrap_or(name)
}

/// The one hash that ends in these three digits.
pub fn complete<'a>(digits: &str, hashes: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    if digits.len() > 3 {
        return None;
    }
    let mut fitting = hashes.filter(|hash| hash.ends_with(digits));
    fitting.next().filter(|first| fitting.all(|other| other == *first))
}

/// How many elements the first of some shapes has.
pub fn elements(shapes: &str) -> Option<i64> {
    shapes.split(';').next()?.split(',').try_fold(1i64, |count, size| count.checked_mul(size.trim().parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn call_names_of_every_age() {
        let parts = |name| {
            let name = CallName::parse(name);
            (name.kind(), name.group_digits, name.sequence)
        };
        assert_eq!(parts("hcom_send_AicpuKernel_503_7_1"), ("send".into(), Some("503"), Some(7)));
        assert_eq!(parts("hcom_allreduce_321_0_0"), ("allreduce".into(), Some("321"), Some(0)));
        assert_eq!(parts("hcom_reduceScatter__097_4_1"), ("reducescatter".into(), Some("097"), Some(4)));
        assert_eq!(parts("hcom_broadcast__483_0"), ("broadcast".into(), Some("483"), Some(0)));
        assert_eq!(
            parts("Default/AllReduce-op3/hcom_allReduce__001_-1_1"),
            ("allreduce".into(), Some("001"), Some(-1))
        );
        assert_eq!(parts("hcom_send_"), ("send".into(), None, None));
    }

    #[test]
    fn three_digits_that_fit_two_groups_are_not_completed() {
        assert_eq!(complete("097", ["55097", "55098"].into_iter()), Some("55097"));
        assert_eq!(complete("097", ["55097", "66097"].into_iter()), None);
    }

    #[test]
    fn op_types_are_guessed_from_names() {
        let guesses = [
            ("aclnnEmbedding_GatherV2AiCore_GatherV2", "GatherV2"),
            ("trans_TransData_12", "TransData"),
            ("Conv2D1", "Conv2D"),
            ("GatherV2", "GatherV2"),
            ("Default/net/MatMul-op12", "MatMul"),
            ("123", "123"),
        ];
        for (name, op_type) in guesses {
            assert_eq!(guess_op_type(name), op_type);
        }
    }
}
