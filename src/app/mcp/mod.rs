//! `ascq mcp`: the catalogue, named queries and SQL as tools for an agent.

mod calls;
mod isolation;
mod reply;
mod tools;

use std::io::Write;
use std::sync::Arc;

use anyhow::{Context, Result};
use ascq_engine::memory;
use ascq_read::store::Allowed;
use calls::Calls;
use isolation::Queue;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use crate::app::console::StandardOutput;
use crate::app::runtime::block_on;
use crate::{Error, ErrorKind, Options, Session};

/// How to investigate with these tools.
pub const SKILL: &str = include_str!("SKILL.md");

/// The skill's essence, since clients cut instructions at 2,048 characters.
const INSTRUCTIONS: &str = include_str!("instructions.md");
const MAX_INSTRUCTION_CHARS: usize = 2048;

/// Answers on standard input and output until the client leaves.
pub fn main(locations: Vec<String>, mut options: Options, max_rows: usize) -> Result<()> {
    // What the operator names in a flag is meant to be read. A word such as `trivial` is no place.
    let is_place = |value: &&str| value.contains("://") || std::path::Path::new(value).exists();
    let named = locations.iter().cloned().chain(options.named_locations().filter(is_place).map(str::to_owned));
    let allowed = Arc::new(Allowed::new(&named.collect::<Vec<_>>())?);
    options.store.allowed = Some(allowed.clone());
    if std::env::var_os(isolation::ONE_CALL).is_none() {
        // A bad --queries folder is reported now, and not by every call.
        Session::without_data(options.clone())?;
        return block_on(&options, serve(Server { allowed, max_rows, queue: Queue::new(memory::limit(&options)) }));
    }
    let call = isolation::take_call()?;
    options.memory_limit = Some(call.memory_limit as u64);
    let calls = Calls { options: options.clone(), allowed, max_rows };
    let reply = block_on(&options, calls.call(&call.tool, call.arguments))
        .map_err(|error| Error::of(&error, ErrorKind::BadQuery));
    Ok(StandardOutput.write_all(format!("{}\n", serde_json::to_string(&reply)?).as_bytes())?)
}

async fn serve(server: Server) -> Result<()> {
    match server.serve(rmcp::transport::stdio()).await {
        Ok(service) => Ok(service.waiting().await.map(drop)?),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(error).context("the client does not speak MCP"),
    }
}

struct Server {
    allowed: Arc<Allowed>,
    max_rows: usize,
    queue: Queue,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let placed = format!("{INSTRUCTIONS}\nThis server reads only under: {}", self.allowed.roots().join(", "));
        let instructions = if placed.chars().count() <= MAX_INSTRUCTION_CHARS { &placed } else { INSTRUCTIONS };
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("ascq", env!("CARGO_PKG_VERSION")))
            .with_instructions(instructions)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::all(self.max_rows)))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = tools::all(self.max_rows).into_iter().find(|tool| tool.name == request.name) else {
            return Err(ErrorData::invalid_params(format!("no tool is named '{}'", request.name), None));
        };
        let call = self.queue.run(&tool.name, request.arguments.unwrap_or_default(), tools::reads_rows(&tool));
        let result = tokio::select! {
            reply = call => reply,
            () = context.ct.cancelled() => Err(crate::Error::cancelled().into()),
        };
        Ok(match result {
            Ok(reply) => CallToolResult::structured(reply),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(format!("{error:#}"))]),
        }
        .into())
    }
}
