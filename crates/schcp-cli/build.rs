//! What a build on Windows needs.

use std::env;
use std::path::Path;

fn main() {
    // It is a folder in a package and a symlink in the repository, which Git for Windows checks
    // out as a plain file.
    let vectors = if Path::new("vectors").is_dir() { "vectors" } else { "../../vectors" };
    println!("cargo::rustc-env=VECTORS={vectors}");

    // The main thread would have 1 MiB of stack, which a debug build overflows. Linux gives 8.
    if env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|toolchain| toolchain == "msvc") {
        println!("cargo::rustc-link-arg-bins=/STACK:8388608");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
