//! Decides whether the state that an inventory reports for a node means that the node is in service.

/// The states that mean "in service", in lower case.
pub const UP: &[&str] = &[
    "up",
    "ok",
    "idle",
    "mixed",
    "allocated",
    "alloc",
    "busy",
    "active",
    "online",
    "available",
    "ready",
    "running",
    "in use",
    "in service",
];

pub fn is_up(state: &str) -> bool {
    UP.iter().any(|word| word.eq_ignore_ascii_case(state.trim_end_matches('.')))
}
