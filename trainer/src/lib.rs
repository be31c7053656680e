//! Reduced-order models of simulation fields, compiled for microcontrollers.
