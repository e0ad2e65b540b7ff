//! Brokers in one process, on a clock that the test moves and a network that it breaks.

mod commitment;
mod model;
mod network;
mod rollbacks;
