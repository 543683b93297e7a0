//! One value of a node as the viewer takes it: an object whose fields are all text, written as Python would.

use serde_json::{Map, Value, json};

use super::rows::Row;

pub const STATISTICS: [&str; 4] = ["Max", "Min", "Mean", "Norm"];
pub const DIFFERENCES: [&str; 4] = ["Max diff", "Min diff", "Mean diff", "L2norm diff"];

pub struct Leaf {
    pub name: String,
    /// Its side and its place there, by which it is paired.
    pub key: (String, i64),
    /// `None` for a value that the viewer shows as null.
    fields: Option<Map<String, Value>>,
    /// Those that can be subtracted.
    figures: [Option<f64>; 4],
    is_whole: bool,
}

impl Leaf {
    pub fn new(row: Row) -> Self {
        let side = row.text("side").unwrap_or_default();
        let saved_as = row.text("data_name").and_then(|file| Some(file.rsplit_once('.')?.0.to_owned()));
        let infix = if side == "parameter" { "parameters" } else { side };
        let name =
            saved_as.unwrap_or_else(|| format!("{}.{infix}.{}", row.node(), row.text("slot").unwrap_or_default()));
        let element = row.text("dtype").or(row.text("type")).unwrap_or_default().to_lowercase();
        let is_boolean = element.contains("bool");
        let figures = ["max", "min", "mean", "norm"].map(|statistic| row.double(statistic));
        let is_whole = element.contains("int");
        let show = |figure: Option<f64>| match figure {
            Some(figure) if is_boolean => if figure == 0.0 { "False" } else { "True" }.to_owned(),
            Some(figure) => number(figure, is_whole),
            None => "null".to_owned(),
        };
        Leaf {
            name,
            key: (side.to_owned(), row.bigint("ordinal").unwrap_or_default()),
            fields: fields(row, figures.map(show)),
            figures: figures.map(|figure| figure.filter(|_| !is_boolean)),
            is_whole,
        }
    }

    pub fn compare(&mut self, baseline: &Leaf, by_checksum: bool) {
        // A process group shows no comparison.
        let Some(fields) = self.fields.as_mut().filter(|fields| fields.contains_key("md5")) else { return };
        if by_checksum {
            let agrees = baseline.fields.as_ref().is_some_and(|other| other.get("md5") == fields.get("md5"));
            fields.insert("Result".into(), verdict(agrees));
            return;
        }
        let pairs = self.figures.iter().zip(baseline.figures).map(|(here, there)| {
            match (here.zip(there), self.is_whole && baseline.is_whole) {
                (None, _) => ("N/A".to_owned(), "N/A".to_owned()),
                (Some((here, there)), _) if (here - there).is_nan() => ("Nan".to_owned(), "Nan".to_owned()),
                (Some((here, 0.0)), is_whole) => (number(here, is_whole), "N/A".to_owned()),
                (Some((here, there)), is_whole) => (number(here - there, is_whole), percentage((here - there) / there)),
            }
        });
        let (differences, errors): (Vec<_>, Vec<_>) = pairs.unzip();
        fields.extend(DIFFERENCES.into_iter().zip(differences).map(|(key, text)| (key.to_owned(), text.into())));
        fields.extend(STATISTICS.into_iter().zip(errors).map(|(key, text)| (format!("{key}RelativeErr"), text.into())));
    }

    pub fn into_entry(self) -> (String, Value) {
        (self.name, self.fields.map_or_else(|| json!({ "value": "null" }), Value::Object))
    }
}

pub fn verdict(agrees: bool) -> Value {
    if agrees { "pass" } else { "Different" }.into()
}

fn fields(row: Row, statistics: [String; 4]) -> Option<Map<String, Value>> {
    let kind = row.text("type")?;
    let text = |column| row.text(column).unwrap_or("null").to_owned();
    let mut fields = vec![("type", kind.to_owned())];
    if kind.ends_with("ProcessGroup") {
        fields.extend([("group_ranks", text("value")), ("group_id", text("group_id"))]);
    } else if row.text("shape").is_some() {
        row.double("max")?;
        fields.extend([("dtype", text("dtype")), ("shape", text("shape"))]);
        fields.extend(STATISTICS.into_iter().zip(statistics));
        for (key, column) in [("Max_except_inf_nan", "finite_max"), ("Min_except_inf_nan", "finite_min")] {
            fields.extend(row.double(column).map(|figure| (key, number(figure, false))));
        }
        fields.push(("md5", row.text("md5").unwrap_or("00000000").to_owned()));
    } else {
        let written = row.text("value").filter(|_| !matches!(kind, "torch.Size" | "slice" | "torch.memory_format"))?;
        let [figure, ..] = statistics;
        let (value, class) = match kind {
            "int" | "float" | "bool" => (figure, kind),
            _ => (written.replace('\'', ""), "str"),
        };
        let checksum = format!(
            "{:08x}",
            crc32fast::hash(
                if kind == "bool" || row.text("nonfinite").is_some() { &value } else { written }.as_bytes()
            )
        );
        fields.extend(["value"].into_iter().chain(STATISTICS).map(|key| (key, value.clone())));
        fields.extend([("dtype", format!("<class {class}>")), ("shape", "[]".to_owned()), ("md5", checksum)]);
    }
    fields.push(("data_name", row.text("data_name").unwrap_or("-1").to_owned()));
    Some(fields.into_iter().map(|(key, text)| (key.to_owned(), text.into())).collect())
}

/// Six decimals; where Python would print an exponent, six decimals and the exponent.
fn number(figure: f64, is_whole: bool) -> String {
    if !figure.is_finite() {
        return figure.to_string().to_lowercase();
    }
    if is_whole && figure.fract() == 0.0 {
        return format!("{figure:.0}");
    }
    if figure == 0.0 || (1e-4..1e16).contains(&figure.abs()) {
        return format!("{:?}", format!("{figure:.6}").parse().unwrap_or(figure));
    }
    let written = format!("{figure:.6e}");
    let (digits, exponent) = written.split_once('e').unwrap_or_default();
    format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or_default())
}

fn percentage(share: f64) -> String {
    format!("{}%", number((share * 100.0).abs(), false))
}

#[cfg(test)]
mod tests {
    use super::number;

    #[test]
    fn numbers_read_as_python_prints_them() {
        let cases = [
            (2.8253979682, "2.825398"),
            (3.0, "3.0"),
            (1.23456789e-5, "1.234568e-05"),
            (-3e38, "-3.000000e+38"),
            (f64::NAN, "nan"),
        ];
        for (figure, text) in cases {
            assert_eq!(number(figure, false), text);
        }
        assert_eq!(number(-7.0, true), "-7");
    }
}
