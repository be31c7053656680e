//! XML that describes data which is elsewhere, as a tree.

use std::io;

use roxmltree::{Document, Node, ParsingOptions};

use crate::{
    error::invalid,
    limits::{self, MAX_NESTING},
    storage::Bytes,
};

/// The text of a file.
pub fn text(bytes: &Bytes) -> io::Result<String> {
    Ok(encoding_rs::UTF_8.decode(&bytes.head(u64::MAX)?).0.into_owned())
}

/// Entities are taken from the text itself, never from another file or a network.
pub fn parse(text: &str) -> io::Result<Document<'_>> {
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let document = Document::parse_with_options(text.trim_start(), options)
        .map_err(|error| invalid!("its XML is damaged: {error}"))?;
    let depth = |node: Node| node.ancestors().take(MAX_NESTING + 1).count();
    limits::check(
        document.descendants().map(depth).max().unwrap_or(0),
        MAX_NESTING,
        "levels of XML",
    )?;
    Ok(document)
}
