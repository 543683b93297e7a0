//! The tools as a client sees them: names, purposes and schemas.

use std::any::TypeId;
use std::sync::Arc;

use ascq_engine::options::input_flags;
use clap::Arg;
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde_json::{Value, json};

pub const DEFAULT_ROWS: usize = 200;

pub fn all(max_rows: usize) -> Vec<Tool> {
    let text = |about: &str| json!({"type": "string", "description": about});
    let data = text("A folder, file or bucket URL under the server's locations. Default: the first of them.");
    let mut common = json!({
        "params": {"type": "object", "description": "Values of parameters, by name, such as {\"slow\": 3, \"top\": 10}."},
        "data": data,
        "limit": {
            "type": "integer", "minimum": 0,
            "description": format!("The most rows to return for each table, at most {max_rows}. Default: {}, or as many as make a short reply.", DEFAULT_ROWS.min(max_rows)),
        },
        "baseline": text("A second run, whose tables and queries are in the schema `baseline`."),
        "ranks": text("Read only these ranks, such as 0-7,12."),
        "steps": text("Read only these steps, such as 10-12."),
        "timeline": {"type": "boolean", "description": "Let slow-card open the timelines of the ranks that it looks into."},
        "tables": {"type": "object", "additionalProperties": {"type": "string"}, "description": "Your own CSV, JSON or Parquet files under the server's locations, by table name."},
        "lang": {"type": "string", "enum": ["en", "zh"], "description": "The language of a report's conclusion and advice."},
    });
    for flag in input_flags().get_arguments() {
        let kind = if is_text(flag) { "string" } else { "integer" };
        let about = flag.get_help().map(ToString::to_string).unwrap_or_default();
        common[flag.get_id().as_str()] = json!({"type": kind, "description": about});
    }
    let with_common = |own: Value| Value::Object(object(own).into_iter().chain(object(common.clone())).collect());

    let rows = json!({"type": "array", "items": {"type": "object"}});
    let texts = json!({"type": "array", "items": {"type": "string"}});
    let answer = json!({
        "rows": rows,
        "columns": texts,
        "total_rows": {"type": ["integer", "null"], "description": "Before any cut; null if the query was stopped early."},
        "sections": {"type": "object", "additionalProperties": rows, "description": "A report's sections, in place of rows."},
        "truncated": {"type": "boolean", "description": "Whether rows were cut; a note says where."},
        "notes": texts,
        "unreadable": {"type": "array", "items": {"type": "object"}, "description": "Input that this answer leaves out."},
    });
    vec![
        tool(
            "list",
            "List the named queries, tables and functions, and say what kind of input the data holds.",
            json!({"kind": {"type": "string", "enum": ["queries", "tables", "functions"], "description": "List only one kind."}, "data": data}),
            &[],
            json!({"rows": rows, "holds": texts, "raw_tables": texts, "locations": texts, "notes": texts}),
        ),
        tool(
            "describe",
            "Show one table, named query or function in full: its columns with their units, its parameters and its SQL.",
            json!({"name": text("Such as kernels, slow-card or raw.task_time."), "data": data}),
            &["name"],
            answer.clone(),
        ),
        tool(
            "run",
            "Run a named query or report. Start with slow-card for a slow job, or nan-origin for a NaN.",
            with_common(json!({
                "query": text("A name that `list` gives."),
                "section": text("Give only this section of a report, such as findings."),
            })),
            &["query"],
            answer.clone(),
        ),
        tool(
            "sql",
            "Run one read-only SQL statement (DataFusion's dialect). A named query is a table function: \
             SELECT * FROM op_diff(slow => 2). Each $name takes its value from params.",
            with_common(json!({"sql": text("One SELECT, EXPLAIN or DESCRIBE.")})),
            &["sql"],
            answer,
        ),
    ]
}

fn tool(name: &'static str, about: &'static str, takes: Value, required: &[&str], gives: Value) -> Tool {
    let takes = json!({"type": "object", "properties": takes, "required": required, "additionalProperties": false});
    Tool::new(name, about, object(takes))
        .with_raw_output_schema(Arc::new(object(json!({"type": "object", "properties": gives}))))
        .with_annotations(ToolAnnotations::new().read_only(true).idempotent(true).open_world(false))
}

fn object(value: Value) -> JsonObject {
    if let Value::Object(members) = value { members } else { JsonObject::new() }
}

fn is_text(flag: &Arg) -> bool {
    flag.get_value_parser().type_id() == TypeId::of::<String>()
}

pub fn reads_rows(tool: &Tool) -> bool {
    matches!(&*tool.name, "run" | "sql")
}
