use std::sync::Arc;

use ascq_base::message::{fill, template};
use ascq_base::{Language, size};
use datafusion::arrow::array::{Array, ArrayRef, AsArray, StringViewArray};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Float64Type};
use datafusion::common::{Result, exec_datafusion_err, exec_err};

use crate::text::{about_three_digits, rank_list};
use crate::{Args, Body, Function, Type, at};

pub static MESSAGE: Function = Function {
    name: "message",
    about: "A built-in sentence, by its key in `queries/messages/`. Rules write it as `say(key, rank, lost_us => a - b)`, \
        which takes the language from `--lang`. A NULL key gives NULL.",
    args: &[
        ("lang", Type::Text, "`en` or `zh`."),
        ("key", Type::Text, "Such as `place.line`."),
        ("slot...", Type::Any, "The name of each slot, and then its figure."),
    ],
    returns: Type::Text,
    example: "SELECT message('zh', 'place.line', 'line', 7), say('place.line', line => 7)",
    body: Body::Scalar(|args| {
        Ok(Arc::new((0..args.rows()).map(|row| message(args, row)).collect::<Result<StringViewArray>>()?))
    }),
};

fn message(args: &Args, row: usize) -> Result<Option<String>> {
    let Some(key) = at(args.text(1), row) else { return Ok(None) };
    let language = Language::of_code(at(args.text(0), row).unwrap_or_default());
    let template = template(language, key).ok_or_else(|| exec_datafusion_err!("no message has the key '{key}'"))?;
    let mut figures = Vec::new();
    for pair in args.0[2..].chunks_exact(2) {
        figures.push((as_text(&pair[0].slice(row, 1))?.unwrap_or_default(), pair[1].slice(row, 1)));
    }
    let mut failure = None;
    let text = fill(template, |slot| {
        let (name, format) = slot.split_once(':').unwrap_or((slot, ""));
        let written = match figures.iter().find(|(given, _)| given == name) {
            Some((_, figure)) => written(figure, format),
            None => exec_err!("the message '{key}' needs the figure '{name}'"),
        };
        written.map_err(|error| failure = Some(error)).ok()
    });
    failure.map_or(Ok(Some(text)), Err)
}

/// `figure` holds one value.
fn written(figure: &ArrayRef, format: &str) -> Result<String> {
    let number = || {
        Ok::<_, datafusion::common::DataFusionError>(at(
            cast(figure, &DataType::Float64)?.as_primitive::<Float64Type>(),
            0,
        ))
    };
    if let Some((one, several)) = format.split_once('|') {
        let count = match figure.as_list_opt::<i32>() {
            Some(list) => at(list, 0).map(|items| items.len() as f64),
            None => number()?,
        };
        return Ok(if count == Some(1.0) { one } else { several }.to_owned());
    }
    let text = match format {
        "" => as_text(figure)?,
        "optional" => Some(as_text(figure)?.unwrap_or_default()),
        "ms" => number()?.map(|us| about_three_digits(us / 1e3)),
        "ms1" => {
            number()?.map(|us| if us.abs() < 1e5 { about_three_digits(us / 1e3) } else { format!("{:.1}", us / 1e3) })
        }
        "percent" => number()?.map(|share| format!("{:.*}", usize::from(share.abs() < 0.0995), 100.0 * share)),
        "bytes" => number()?.map(|bytes| size::format(bytes as u64)),
        decimals => match decimals.parse::<usize>() {
            Ok(decimals) => number()?.map(|value| format!("{value:.decimals$}")),
            Err(_) => return exec_err!("'{format}' is no format of a slot"),
        },
    };
    Ok(text.unwrap_or_else(|| "?".to_owned()))
}

fn as_text(figure: &ArrayRef) -> Result<Option<String>> {
    Ok(match figure.as_list_opt::<i32>().map(|list| at(list, 0)) {
        Some(None) => None,
        Some(Some(items)) if items.data_type().is_integer() => Some(rank_list(cast(&items, &DataType::Int64)?)),
        Some(Some(items)) => {
            Some(cast(&items, &DataType::Utf8View)?.as_string_view().iter().flatten().collect::<Vec<_>>().join(", "))
        }
        None => at(cast(figure, &DataType::Utf8View)?.as_string_view(), 0).map(str::to_owned),
    })
}
