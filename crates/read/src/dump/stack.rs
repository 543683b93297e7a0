//! `stack.json`: the Python stack of each forward node, innermost frame first.

use std::borrow::Cow;

use anyhow::Result;
use foldhash::HashMap;

use super::name::NodeName;
use crate::format::json::{Json, Peek};

/// Frames in these packages are plumbing, not the user's program.
const FRAMEWORKS: [&str; 6] = ["/torch/", "/torch_npu/", "/msprobe/", "/mindspore/", "/mindtorch/", "/functorch/"];

/// The innermost frame of the user's own code, or else the innermost of all.
pub fn own_frame(frames: &[String]) -> Option<&String> {
    let in_framework = |frame: &&String| {
        let path = frame.split(", line ").next().unwrap_or_default();
        FRAMEWORKS.iter().any(|package| path.contains(package))
    };
    frames.iter().find(|frame| !in_framework(frame)).or(frames.first())
}

#[derive(Debug, Default)]
pub struct Stack<'a> {
    /// Empty in the form of msprobe 1.x. Otherwise in the order of their calls, as the stacks are in the order of their first calls.
    nodes: Vec<Cow<'a, str>>,
    pub frames: Vec<String>,
}

impl Stack<'_> {
    /// Its [`own_frame`], as `path:line: source`.
    pub fn source(&self) -> Option<String> {
        let frame = own_frame(&self.frames)?;
        let shortened = || {
            let (path, rest) = frame.strip_prefix("File ")?.split_once(", line ")?;
            let (line, rest) = rest.split_once(',')?;
            Some(format!("{path}:{line}: {}", rest.split_once('\n')?.1.trim()))
        };
        Some(shortened().unwrap_or_else(|| frame.clone()))
    }
}

#[derive(Debug, Default)]
pub struct Stacks<'a> {
    pub all: Vec<Stack<'a>>,
    index: HashMap<Cow<'a, str>, usize>,
}

impl<'a> Stacks<'a> {
    /// Reads both forms: `{node: [frames]}`, and `{number: [[nodes], [frames]]}`.
    pub fn read(json: &mut Json<'a>) -> Result<Self> {
        let mut found = Vec::new();
        json.object(|json, key| {
            let mut stack = Stack::default();
            let mut lists = 0;
            json.array(|json| {
                if json.peek()? != Peek::Array {
                    return json.scalar().map(|frame| stack.frames.extend(frame.map(Cow::into_owned)));
                }
                lists += 1;
                json.array(|json| {
                    let text = json.scalar()?;
                    if lists == 1 {
                        stack.nodes.extend(text)
                    } else {
                        stack.frames.extend(text.map(Cow::into_owned))
                    }
                    Ok(())
                })
            })?;
            let keyed_by_node = (lists == 0).then(|| Cow::Owned(key.to_owned()));
            found.push((key.parse::<u64>().ok(), keyed_by_node, stack));
            Ok(())
        })?;
        // The numbers give the order of first calls, also in a file that was saved with its keys sorted as text.
        found.sort_by_key(|(number, ..)| *number);
        let mut stacks = Stacks::default();
        for (_, keyed_by_node, stack) in found {
            stacks.index.extend(stack.nodes.iter().cloned().chain(keyed_by_node).map(|node| (node, stacks.all.len())));
            stacks.all.push(stack);
        }
        Ok(stacks)
    }

    /// Which of `all` is the node's. A backward node borrows its forward's.
    pub fn of(&self, name: &NodeName) -> Option<usize> {
        self.index.get(name.full).or_else(|| self.index.get(name.forward_twin()?.as_str())).copied()
    }

    /// Nodes that the file's order proves to have run before `node`.
    pub fn earlier_than(&self, node: &str) -> impl Iterator<Item = &str> {
        let own = self.index.get(node).copied().unwrap_or_default();
        let first_calls = self.all[..own].iter().filter_map(|stack| stack.nodes.first());
        let same_stack =
            self.all.get(own).filter(|_| self.index.contains_key(node)).into_iter().flat_map(|stack| &stack.nodes);
        first_calls.chain(same_stack.take_while(move |other| *other != node)).map(AsRef::as_ref)
    }
}
