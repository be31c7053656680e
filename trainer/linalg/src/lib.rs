//! Dense linear algebra for the nirom trainer.

pub mod host;
