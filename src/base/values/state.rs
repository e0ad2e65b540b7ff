//! Which of the states that inventories give a node mean that it is in service.

const UP: &[&str] = &[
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
