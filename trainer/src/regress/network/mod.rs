//! Dense SiLU networks, and their training by gradient descent.

pub mod backprop;
pub mod descent;
mod factored;
pub mod layers;
pub mod optimiser;
pub mod warps;

pub use self::layers::Network;
