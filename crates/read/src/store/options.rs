//! The flags that say how to reach object storage. Keys are never flags, which other users could read.

/// How to reach object storage.
#[derive(Debug, Clone, Default, clap::Args, serde::Serialize)]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub struct StoreOptions {
    /// The S3 or OBS service, such as obs.cn-north-4.myhuaweicloud.com or http://10.0.0.5:9000
    #[arg(long, value_name = "URL", help_heading = HEADING)]
    pub endpoint: Option<String>,

    /// The bucket's region
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    pub region: Option<String>,

    /// Take keys and settings from this profile in ~/.aws
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    pub aws_profile: Option<String>,

    /// Use no keys, for a public bucket
    #[arg(long, conflicts_with_all = ["instance_role", "aws_profile"], help_heading = HEADING)]
    pub anonymous: bool,

    /// Ask for the keys of this AWS machine's, container's or pod's role
    #[arg(long, help_heading = HEADING)]
    pub instance_role: bool,

    /// Whether the bucket's name goes in the path or the host [default: the host for OBS and AWS]
    #[arg(long, value_enum, value_name = "STYLE", help_heading = HEADING)]
    pub addressing: Option<Addressing>,

    /// The most disk that copies of a bucket's databases may keep [default: 20G]
    #[arg(long, value_name = "SIZE", env = "ASCQ_CACHE_SIZE", value_parser = ascq_base::size::parse, help_heading = HEADING)]
    pub cache_size: Option<u64>,

    /// If set, nothing else is listed or read.
    #[arg(skip)]
    #[serde(skip)]
    #[doc(hidden)]
    pub allowed: Option<std::sync::Arc<super::Allowed>>,
}

const HEADING: &str = "Buckets";

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Addressing {
    Path,
    Virtual,
}
