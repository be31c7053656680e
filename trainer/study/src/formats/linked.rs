//! Files that a data file names.

use std::{
    io,
    path::{Path, PathBuf},
};

use crate::error::{invalid, quoted, require};

/// The file that `holder` calls `name`. It must be an ordinary, local file: an address on a
/// network is never opened, and a pipe or a device could block or never end.
pub fn path(holder: &Path, name: &str) -> io::Result<PathBuf> {
    let slashed = name.replace('\\', "/");
    let is_remote =
        slashed.contains("://") || slashed.starts_with("//") || slashed.starts_with("/??/");
    require!(!is_remote, "it names {}, which is not a local file", quoted(name));
    let path = folder(holder).join(&slashed);
    // A file often keeps the folders of the machine that wrote it.
    let is_rooted = slashed.starts_with('/') || slashed.get(1..3) == Some(":/");
    let moved = path.file_name().filter(|_| is_rooted).map(|name| folder(holder).join(name));
    let found = [path].into_iter().chain(moved).find(|path| path.is_file());
    found.ok_or_else(|| invalid!("it names {}, which is missing or not a file", quoted(name)))
}

/// The folder that `path` is in.
pub fn folder(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Says that an error is in the file at `path`, which is not the one that the user named.
pub fn within<T>(path: &Path, result: io::Result<T>) -> io::Result<T> {
    result.map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
}
