//! `file:name,name`: a file, and the arrays, columns or sheet to take from it.

use std::path::{Path, PathBuf};

/// A path with the names that follow its colon.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub path: PathBuf,
    pub picks: Vec<String>,
}

impl Location {
    /// Paths and names may both hold colons (`C:\a.csv:U:0`), so the path ends at the first colon
    /// that follows an existing file or, failing that, an extension.
    pub fn parse(argument: &Path) -> Self {
        let whole = || Self { path: argument.into(), picks: Vec::new() };
        let Some(text) = argument.to_str().filter(|_| !argument.exists()) else { return whole() };
        let splits = || text.match_indices(':').map(|(at, _)| (&text[..at], &text[at + 1..]));
        let has_extension = |path: &str| Path::new(path).extension().is_some();
        splits()
            .find(|(path, _)| Path::new(path).exists())
            .or_else(|| splits().find(|(path, _)| has_extension(path) || path.ends_with('}')))
            .map_or_else(whole, |(path, picks)| Self {
                path: path.into(),
                picks: picks.split(',').map(|pick| pick.trim().to_owned()).collect(),
            })
    }

    /// Splits `name=file` into its two parts.
    pub fn parse_named(argument: &Path) -> (Option<String>, Self) {
        let location = Self::parse(argument);
        let named = argument.to_str().and_then(|text| text.split_once('='));
        match named {
            Some((name, rest))
                if !location.path.exists()
                    && !name.is_empty()
                    && !name.contains(['/', '\\', '{'])
                    && !rest.starts_with('{') =>
            {
                (Some(name.to_owned()), Self::parse(Path::new(rest)))
            }
            _ => (None, location),
        }
    }
}
