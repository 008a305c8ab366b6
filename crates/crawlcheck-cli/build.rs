//! Says where the vectors are. `vectors` is a folder in a package and a symlink in the repository,
//! and Git for Windows checks a symlink out as a plain file.

use std::path::Path;

fn main() {
    let folder = if Path::new("vectors").is_dir() { "vectors" } else { "../../vectors" };
    println!("cargo::rustc-env=VECTORS={folder}");
    println!("cargo::rerun-if-changed=build.rs");
}
