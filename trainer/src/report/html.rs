//! Building markup.

use std::fmt;

/// Markup in the making. `write!` appends to it, and cannot fail.
#[derive(Default)]
pub struct Html(pub String);

impl Html {
    pub fn write_fmt(&mut self, markup: fmt::Arguments) {
        fmt::Write::write_fmt(&mut self.0, markup).expect("a string takes any text");
    }
}

/// A user's text, which stays text in an element or an attribute.
pub struct Escaped<'a>(pub &'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '&' => f.write_str("&amp;"),
            '"' | '\'' => write!(f, "&#{};", u32::from(c)),
            _ if c.is_control() => f.write_str(" "),
            _ => write!(f, "{c}"),
        })
    }
}
