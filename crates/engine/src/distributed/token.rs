//! The secret that a coordinator and its workers share, and the certificate that follows from it.

use std::fs::DirBuilder;
use std::io::Write;
use std::num::NonZeroU32;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ascq_base::folders;
use rcgen::{CertificateParams, KeyPair};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tonic::codegen::http::header::AUTHORIZATION;
use tonic::codegen::http::{HeaderMap, HeaderValue};

use crate::options::LinkOptions;

pub const TOKEN_VARIABLE: &str = "ASCQ_WORKER_TOKEN";
/// What every derived certificate is made out to.
pub const CERTIFICATE_NAME: &str = "ascq-worker";

#[derive(Clone)]
pub struct Token {
    pub header: HeaderValue,
    /// In PEM. Only a holder of the token can serve it, so a caller that is shown it may send the token.
    pub certificate: String,
    pub key: String,
}

impl Token {
    pub fn find(options: &LinkOptions) -> Result<Token> {
        let text = match (&options.token_file, std::env::var(TOKEN_VARIABLE)) {
            (Some(path), _) => read_file(path)?,
            (None, Ok(text)) if !text.is_empty() => text.into(),
            (None, _) => read_file(&own_file()?)?,
        };
        let text = ascq_base::text::decode_lossy(&text);
        let text = text.trim();
        let is_usable = !text.is_empty() && text.chars().all(|c| c.is_ascii_graphic());
        ensure!(is_usable, "the workers' token must be one word of ASCII; `openssl rand -hex 32` makes one");
        let mut header = HeaderValue::try_from(format!("Bearer {text}"))?;
        header.set_sensitive(true);
        let key = derived_key(text)?;
        let certificate = CertificateParams::new([CERTIFICATE_NAME.to_owned()])?.self_signed(&key)?.pem();
        Ok(Token { header, certificate, key: key.serialize_pem() })
    }

    /// Takes the same time whatever was sent.
    pub fn is_in(&self, headers: &HeaderMap) -> bool {
        let digest = |header: &HeaderValue| Sha256::digest(header.as_bytes());
        headers.get(AUTHORIZATION).is_some_and(|sent| digest(sent)[..].ct_eq(&digest(&self.header)[..]).into())
    }
}

/// Anyone who connects sees the public key, and could test guesses against it, so each guess is made costly.
fn derived_key(token: &str) -> Result<KeyPair> {
    const ROUNDS: NonZeroU32 = NonZeroU32::new(50_000).expect("it is not zero");
    /// PKCS #8 for an Ed25519 seed, from RFC 8410.
    const WRAPPING: [u8; 16] = [0x30, 0x2e, 2, 1, 0, 0x30, 5, 6, 3, 0x2b, 0x65, 0x70, 4, 0x22, 4, 0x20];
    let mut seed = [0; 32];
    ring::pbkdf2::derive(
        ring::pbkdf2::PBKDF2_HMAC_SHA256,
        ROUNDS,
        CERTIFICATE_NAME.as_bytes(),
        token.as_bytes(),
        &mut seed,
    );
    Ok(KeyPair::try_from([&WRAPPING[..], &seed].concat())?)
}

/// The user's own token, made on first use.
fn own_file() -> Result<PathBuf> {
    let folder =
        folders::configuration().with_context(|| format!("workers need a token: set HOME or {TOKEN_VARIABLE}"))?;
    let path = folder.join("worker-token");
    let make = || -> Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
        writeln!(draft, "{:032x}{:032x}", rand::random::<u128>(), rand::random::<u128>())?;
        // Another process that starts now may be first, and then its token holds.
        draft
            .persist_noclobber(&path)
            .map(drop)
            .or_else(|failed| if path.exists() { Ok(()) } else { Err(failed.error.into()) })
    };
    if !path.exists() {
        make().with_context(|| format!("cannot make {}; set {TOKEN_VARIABLE} or give --token-file", path.display()))?;
    }
    let is_private = path.metadata()?.mode() & 0o077 == 0;
    ensure!(is_private, "other users can read or change {}; remove it, and a new token is made", path.display());
    Ok(path)
}

pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}
