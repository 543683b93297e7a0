//! A release build must notice a new file, which the compiler has never read.

fn main() {
    let holds_files = std::env::var_os("CARGO_CFG_DEBUG_ASSERTIONS").is_none();
    println!("cargo::rerun-if-changed={}", if holds_files { "." } else { "build.rs" });
}
