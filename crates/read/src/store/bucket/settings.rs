//! Keys and settings from the environment and from `~/.aws`.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail, ensure};
use ascq_base::{Message, say};
use ini::{Ini, ParseOption};
use object_store::aws::AwsCredential;

use crate::store::StoreOptions;
use crate::store::url::{Scheme, Url};

/// The names of an access key, its secret and a temporary key's token.
type KeyNames = [&'static str; 3];

const AWS: KeyNames = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
const OBS: KeyNames = ["OBS_ACCESS_KEY_ID", "OBS_SECRET_ACCESS_KEY", "OBS_SECURITY_TOKEN"];
const HUAWEI_SDK: KeyNames = ["HUAWEICLOUD_SDK_AK", "HUAWEICLOUD_SDK_SK", "HUAWEICLOUD_SDK_SECURITY_TOKEN"];
const PROFILE: KeyNames = ["aws_access_key_id", "aws_secret_access_key", "aws_session_token"];

pub enum Keys {
    Anonymous,
    InstanceRole,
    /// With where they were found.
    Given(AwsCredential, String),
}

/// Environment variables, in capitals, and the chosen profile's entries, in lower case. It holds secrets, so has no `Debug`.
pub struct Settings {
    values: HashMap<String, String>,
    profile: String,
}

impl Settings {
    pub fn load(options: &StoreOptions, variables: impl IntoIterator<Item = (String, String)>) -> Result<Self> {
        let values = variables.into_iter().filter(|(name, _)| !name.contains(char::is_lowercase)).collect();
        let mut settings = Settings { values, profile: String::new() };
        let chosen = options.aws_profile.as_deref().or(settings.first(&["AWS_PROFILE", "AWS_DEFAULT_PROFILE"]));
        settings.profile = chosen.unwrap_or("default").to_owned();
        let mut found = false;
        for (variable, name) in [("AWS_CONFIG_FILE", "config"), ("AWS_SHARED_CREDENTIALS_FILE", "credentials")] {
            let usual = || Some(PathBuf::from(settings.get("HOME")?).join(".aws").join(name));
            if let Some(path) = settings.get(variable).map(PathBuf::from).or_else(usual).filter(|path| path.is_file()) {
                found |= settings.read_profile(path)?;
            }
        }
        ensure!(found || options.aws_profile.is_none(), say!("bucket.no_profile", profile = settings.profile));
        Ok(settings)
    }

    /// Whether the file has the profile.
    fn read_profile(&mut self, path: PathBuf) -> Result<bool> {
        let literal = ParseOption { enabled_quote: false, enabled_escape: false, ..ParseOption::default() };
        let file = Ini::load_from_file_opt(&path, literal).map_err(|error| match error {
            ini::Error::Io(error) => anyhow!(say!("file.cannot_read_because", file = path.display(), error)),
            // The parser's own message may quote a key.
            ini::Error::Parse(error) => {
                anyhow!(say!("bucket.bad_settings", file = path.display(), line = error.line))
            }
        })?;
        let mut found = false;
        for (section, entries) in &file {
            if section.is_some_and(|name| name.strip_prefix("profile ").unwrap_or(name).trim() == self.profile) {
                found = true;
                self.values.extend(entries.iter().map(|(name, value)| (name.to_lowercase(), value.to_owned())));
            }
        }
        Ok(found)
    }

    /// An empty value counts as none.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub fn first(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.get(name))
    }

    pub fn keys(&self, options: &StoreOptions, url: &Url) -> Result<Keys> {
        if options.anonymous {
            return Ok(Keys::Anonymous);
        } else if options.instance_role {
            return Ok(Keys::InstanceRole);
        }
        let order: &[KeyNames] = match url.scheme {
            _ if options.aws_profile.is_some() => &[PROFILE],
            Scheme::S3 => &[AWS, PROFILE, OBS, HUAWEI_SDK],
            Scheme::Obs => &[OBS, HUAWEI_SDK, AWS, PROFILE],
        };
        for names in order {
            let origin =
                if *names == PROFILE { format!("the profile '{}'", self.profile) } else { names[0].to_owned() };
            match names.map(|name| self.get(name).map(str::to_owned)) {
                [None, None, _] => {}
                [Some(key_id), Some(secret_key), token] => {
                    let is_plain = |text: &String| text.chars().all(|c| c.is_ascii_graphic());
                    ensure!(token.iter().chain([&key_id]).all(is_plain), say!("bucket.odd_key", origin));
                    return Ok(Keys::Given(AwsCredential { key_id, secret_key, token }, origin));
                }
                [Some(_), None, _] => bail!(say!("bucket.half_set", set = names[0], unset = names[1])),
                [None, Some(_), _] => bail!(say!("bucket.half_set", set = names[1], unset = names[0])),
            }
        }
        let profile = &self.profile;
        if self.first(&["role_arn", "sso_session", "sso_start_url", "credential_process"]).is_some() {
            bail!(say!("bucket.profile_without_keys", profile));
        }
        let [key, secret, _] = if url.scheme == Scheme::Obs { OBS } else { AWS };
        let also = if url.scheme == Scheme::Obs {
            say!("bucket.or_keys", key = AWS[0], secret = AWS[1])
        } else {
            Message::default()
        };
        bail!(say!("bucket.no_keys", bucket = url.store(), key, secret, also, profile))
    }
}
