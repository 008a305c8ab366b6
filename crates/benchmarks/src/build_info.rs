//! The choices made at build time that the figures depend on.

use std::process::Command;

/// Whether signatures are checked with AVX-512 IFMA, which the build and the processor must both have.
pub(crate) fn uses_ifma() -> bool {
    #[cfg(all(target_arch = "x86_64", curve25519_dalek_backend = "avx512"))]
    if is_x86_feature_detected!("avx512ifma") && is_x86_feature_detected!("avx512vl") {
        return true;
    }
    false
}

/// A target that holds only for the default back end.
pub(crate) fn by_default(target: f64) -> Option<f64> {
    (!uses_ifma()).then_some(target)
}

/// A target that holds only for the AVX-512 back end.
pub(crate) fn with_ifma(target: f64) -> Option<f64> {
    uses_ifma().then_some(target)
}

pub(crate) fn describe() -> String {
    let back_end = if uses_ifma() { "AVX-512 IFMA" } else { "the default" };
    let node = Command::new("node").arg("--version").output().map(|output| output.stdout);
    let node = String::from_utf8_lossy(&node.unwrap_or_default()).trim().to_owned();
    let openssl = openssl::version::version();
    format!("curve25519-dalek's back end: {back_end}. josekit on {openssl}. Node {node}.")
}
