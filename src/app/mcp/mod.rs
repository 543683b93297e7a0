//! `ascq mcp`: the catalogue, named queries and SQL as tools for an agent.

mod calls;
mod reply;
mod tools;

use std::sync::Arc;

use anyhow::{Context, Result};
use ascq_read::store::Allowed;
use calls::Calls;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio_util::task::AbortOnDropHandle;

use crate::{Options, Session};

/// How to investigate with these tools.
pub const SKILL: &str = include_str!("SKILL.md");

/// Answers on standard input and output until the client leaves.
pub async fn serve(locations: Vec<String>, mut options: Options, max_rows: usize) -> Result<()> {
    // What the operator names in a flag is meant to be read.
    let named = locations.iter().cloned().chain(options.baseline.clone()).chain(tools::named_files(&options));
    let allowed = Arc::new(Allowed::new(&named.collect::<Vec<_>>())?);
    options.store.allowed = Some(allowed.clone());
    // A bad --queries folder is reported now, and not by every call.
    Session::without_data(options.clone())?;
    let server = Server(Arc::new(Calls { options, allowed, max_rows }));
    match server.serve(rmcp::transport::stdio()).await {
        Ok(service) => Ok(service.waiting().await.map(drop)?),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(error).context("the client does not speak MCP"),
    }
}

struct Server(Arc<Calls>);

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let procedure = SKILL.rsplit_once("\n---\n").map_or(SKILL, |(_front_matter, body)| body.trim_start());
        let locations = self.0.allowed.roots().join(", ");
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("ascq", env!("CARGO_PKG_VERSION")))
            .with_instructions(format!("{procedure}\nThis server reads only under: {locations}"))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::all(self.0.max_rows)))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = tools::all(self.0.max_rows).into_iter().find(|tool| tool.name == request.name) else {
            return Err(ErrorData::invalid_params(format!("no tool is named '{}'", request.name), None));
        };
        let (calls, arguments) = (self.0.clone(), request.arguments.unwrap_or_default());
        // On a task of its own, a call that panics still gets a reply, and one that is cancelled stops.
        let call = AbortOnDropHandle::new(tokio::spawn(async move { calls.call(&tool, arguments).await }));
        let result = tokio::select! {
            joined = call => joined.map_err(anyhow::Error::from).flatten(),
            () = context.ct.cancelled() => Err(crate::Error::cancelled().into()),
        };
        Ok(match result {
            Ok(reply) => CallToolResult::structured(reply),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(format!("{error:#}"))]),
        }
        .into())
    }
}
