use std::path::Path;

/// The repository's root directory.
pub fn get_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a directory of the repository")
}
