use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, StringViewArray};
use datafusion::common::{Result, exec_datafusion_err};
use regex::Regex;

use crate::function::Args;
use crate::{Body, Function, Type};

pub static OWN_FRAME: Function = Function {
    name: "own_frame",
    about: "The innermost frame of a stack that is the user's own code. If there is none, the innermost one of an installed package.",
    args: &[
        ("stack", Type::Text, "One frame on each line, innermost first."),
        ("framework", Type::Text, "A regular expression for the frames that are never chosen."),
        ("installed", Type::Text, "One for those of installed packages."),
    ],
    returns: Type::Text,
    example: "SELECT own_frame(concat_ws(chr(10), 'torch/a.py(1): f', 'timm/b.py(2): g', 'main.py(3): h'), '^torch/', '^timm/') AS source",
    body: Body::Scalar(own_frame),
};

fn own_frame(args: &Args) -> Result<ArrayRef> {
    if args.text(0).iter().all(|stack| stack.is_none()) {
        return Ok(args.0[0].clone());
    }
    let pattern = |arg: usize| {
        Regex::new(args.text(arg).iter().flatten().next().unwrap_or("$^"))
            .map_err(|error| exec_datafusion_err!("own_frame: {error}"))
    };
    let (framework, installed, mut known) = (pattern(1)?, pattern(2)?, foldhash::HashMap::default());
    let frames = args.text(0).iter().map(|stack| {
        let frames = stack?.lines().filter(|frame| !framework.is_match(frame));
        *known
            .entry(stack)
            .or_insert_with(|| frames.clone().find(|frame| !installed.is_match(frame)).or(frames.clone().next()))
    });
    Ok(Arc::new(frames.collect::<StringViewArray>()))
}
