//! Embeds every SQL file under `queries/`.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn sql_files(folder: &Path, found: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            sql_files(&path, found)?;
        } else if path.extension().is_some_and(|extension| extension == "sql") {
            found.push(path);
        }
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=queries");
    let mut files = Vec::new();
    sql_files(Path::new("queries"), &mut files)?;
    files.sort();
    let mut code = String::from("&[\n");
    for file in files {
        writeln!(code, "({file:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {file:?}))),")?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("queries.rs"), code + "]")?)
}
