//! The walk-through.
