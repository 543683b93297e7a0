//! Diagnoses a capture, then asks a question of its own about each slow card.
//!
//!     cargo run --example slow_card -- testdata/slow-card

use anyhow::{Context, Result};
use ascq::output::{self, Format};
use ascq::{Options, Params, Session};

fn main() -> Result<()> {
    let data = std::env::args().nth(1).context("give a folder or a bucket URL")?;
    // A session has its own threads, so any async runtime will do, or none.
    ascq::block_on(diagnose(&data))
}

async fn diagnose(data: &str) -> Result<()> {
    let session = Session::open(data, Options::default())?;
    let answer = session.run("slow-card", &Params::new().with("min_share", 0.05)).await?;
    for sentence in answer.section("conclusion")?.items()? {
        println!("{sentence}");
    }

    // `answer.rows.batches` are Arrow record batches; JSON is handier for a few rows.
    for finding in answer.rows.to_json()? {
        let Some(rank) = finding["ranks"][0].as_i64().filter(|_| finding["scope"] == "rank") else { continue };
        println!("\nThe longest kernels of rank {rank}:");
        let sql = format!(
            "SELECT step, op_type, duration_us FROM kernels WHERE rank = {rank} ORDER BY duration_us DESC LIMIT 3"
        );
        output::write_rows(&mut std::io::stdout(), &session.sql(&sql).await?, Format::Table)?;
    }

    // A damaged file is left out of a result, and is no error.
    for problem in session.diagnostics().problems() {
        eprintln!("unreadable: {problem}");
    }
    Ok(())
}
