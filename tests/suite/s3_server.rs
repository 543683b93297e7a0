//! A real S3 server on loopback: `rclone serve s3`, from `ASCQ_RCLONE` or the `PATH`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::support::{self, Outcome, copy_tree};

pub const KEY_ID: &str = "test-key-id";
pub const SECRET: &str = "test-secret-0123456789";

/// Serves the one bucket `data` until it is dropped.
pub struct S3Server {
    _process: Running,
    folder: TempDir,
    /// Such as `127.0.0.1:4000`.
    pub address: String,
}

/// A process that ends with this value.
pub struct Running(pub Child);

impl Running {
    /// Starts a server, and gives the address that follows `marker` on its standard error.
    pub fn listening(command: &mut Command, marker: &str) -> Result<(Running, String), String> {
        let started = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
        let mut process = Running(started.map_err(|error| error.to_string())?);
        let (mut lines, mut said) = (BufReader::new(process.0.stderr.take().unwrap()).lines(), String::new());
        while let Some(Ok(line)) = lines.next() {
            if let Some((_, rest)) = line.split_once(marker) {
                let address = rest.split(['/', ']', ' ', ',']).next().unwrap().to_owned();
                std::thread::spawn(move || lines.map_while(Result::ok).for_each(drop));
                return Ok((process, address));
            }
            said += &line;
        }
        Err(said)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl S3Server {
    /// `None`, after saying that the test is skipped, if there is no server to run.
    pub fn start() -> Option<Self> {
        Self::remembering("0s")
    }

    /// For many uploads at once, which deadlock an rclone that keeps no listings. Add files before the first request only.
    pub fn for_uploads() -> Option<Self> {
        Self::remembering("1h")
    }

    fn remembering(time: &str) -> Option<Self> {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir_all(folder.path().join("buckets/data")).unwrap();
        let mut rclone = Command::new(std::env::var_os("ASCQ_RCLONE").unwrap_or("rclone".into()));
        rclone.args(["serve", "s3", "--addr=127.0.0.1:0", "--dir-cache-time", time, "--config="]);
        rclone.arg(format!("--auth-key={KEY_ID},{SECRET}")).arg(folder.path().join("buckets"));
        match Running::listening(&mut rclone, "http://") {
            Ok((process, address)) => Some(S3Server { _process: process, folder, address }),
            Err(cause) => {
                support::skip(&format!("no S3 server, which .ci/install-s3-server installs (rclone: {cause})"));
                None
            }
        }
    }

    /// The file or folder behind `s3://data/KEY`. What is written there is served at once.
    pub fn path(&self, key: &str) -> PathBuf {
        self.folder.path().join("buckets/data").join(key)
    }

    /// Copies a folder into the bucket, and gives its URL.
    pub fn add(&self, folder: impl AsRef<Path>, prefix: &str) -> String {
        copy_tree(&support::project("").join(folder), self.path(prefix));
        format!("s3://data/{prefix}")
    }

    /// The `XDG_CACHE_HOME` of this server's commands.
    pub fn cache(&self) -> PathBuf {
        self.folder.path().join("cache")
    }

    /// The binary, with this server's endpoint and keys in its environment.
    pub fn command(&self) -> Command {
        let mut command = support::command();
        command.env("AWS_ENDPOINT_URL", format!("http://{}", self.address)).env("NO_PROXY", "127.0.0.1");
        command.env("AWS_ACCESS_KEY_ID", KEY_ID).env("AWS_SECRET_ACCESS_KEY", SECRET);
        command.env_remove("HUAWEICLOUD_SDK_AK").env_remove("HUAWEICLOUD_SDK_SK");
        command.env("HOME", self.folder.path()).env("XDG_CACHE_HOME", self.cache());
        command
    }

    pub fn ascq(&self, args: &[&str]) -> Outcome {
        Outcome::of(self.command().args(args))
    }
}
