//! Each call runs in a process of its own, so one that takes too much memory fails alone, and a cancelled one ends at once.

use std::io::{BufRead, Read};
use std::process::Stdio;

use anyhow::{Context, Result, anyhow};
use rmcp::model::JsonObject;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::sync::Semaphore;

use crate::app::{console, process};
use crate::{Error, ErrorKind};

/// Makes `ascq mcp` answer one call instead of serving.
pub const ONE_CALL: &str = "ASCQ_MCP_ONE_CALL";
/// Calls run side by side only where each can have this much.
const LEAST_SHARE_BYTES: usize = 1 << 30;
const MOST_AT_ONCE: usize = 4;

#[derive(Serialize, Deserialize)]
pub struct Call {
    pub tool: String,
    pub arguments: JsonObject,
    pub memory_limit: usize,
}

/// Shares the memory limit among calls. The others wait their turn.
pub struct Queue {
    limit: usize,
    shares: usize,
    free: Semaphore,
}

impl Queue {
    pub fn new(limit: usize) -> Self {
        let shares = (limit / LEAST_SHARE_BYTES).clamp(1, MOST_AT_ONCE);
        Queue { limit, shares, free: Semaphore::new(shares) }
    }

    /// A call for which its share is too little runs again with all of the memory.
    pub async fn run(&self, tool: &str, arguments: JsonObject, reads_rows: bool) -> Result<Value> {
        let with_shares = async |shares: usize| {
            let _turn = self.free.acquire_many(if reads_rows { shares as u32 } else { 0 }).await?;
            run_apart(&Call {
                tool: tool.to_owned(),
                arguments: arguments.clone(),
                memory_limit: self.limit / self.shares * shares,
            })
            .await
        };
        match with_shares(1).await? {
            Err(error) if error.kind() == ErrorKind::Limit && self.shares > 1 => Ok(with_shares(self.shares).await??),
            reply => Ok(reply?),
        }
    }
}

async fn run_apart(call: &Call) -> Result<Result<Value, Error>> {
    let mut command = tokio::process::Command::from(process::same_command()?);
    let mut child =
        command.env(ONE_CALL, "1").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    // The process ends when this is dropped.
    let mut input = child.stdin.take().context("a call's process has no input")?;
    input.write_all(format!("{}\n", serde_json::to_string(call)?).as_bytes()).await?;
    let output = child.wait_with_output().await?;
    // With no reply it was ended for its memory, by its own watch or by the system.
    let ended = || {
        let said = String::from_utf8_lossy(&output.stderr);
        Error::limit(
            said.trim()
                .strip_prefix("ascq: ")
                .map_or_else(|| format!("the call's process ended ({})", output.status), str::to_owned),
        )
    };
    Ok(serde_json::from_slice(&output.stdout).unwrap_or_else(|_| Err(ended())))
}

/// The call that this process is to answer. From now on, the process ends when the server lets go of its input.
pub fn take_call() -> Result<Call> {
    let line = std::io::stdin().lock().lines().next().ok_or_else(|| anyhow!("no call was sent"))??;
    std::thread::Builder::new().name("server".into()).spawn(|| {
        let _ = std::io::stdin().read(&mut [0]);
        console::abandon("cancelled")
    })?;
    Ok(serde_json::from_str(&line)?)
}
