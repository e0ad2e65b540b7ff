//! Maps a node's state and flags in Slurm to one of our states.

/// What a state or a flag says about starting a job.
#[derive(Clone, Copy, PartialEq)]
enum Effect {
    /// It does not keep Slurm from starting a job.
    Harmless,
    /// Power saving has switched the node off, or is switching it. Slurm switches it on for a job.
    PowerSaving,
    /// The node does not answer, which is expected of one that is switched off or is starting.
    Silent,
    Down,
    Drained,
    Maintenance,
    /// The controller has not heard of the node yet.
    Unknown,
}

/// The names of states and flags in all versions, separated by spaces. `RESERVED` is harmless, because the reservation
/// may hold only part of the node, or be that of one of our own bookings.
const NAMES: [(&str, Effect); 7] = [
    (
        "IDLE ALLOCATED ALLOC MIXED MIX COMPLETING COMP BUSY PLANNED BLOCKED RESERVED RES RESV CLOUD DYNAMIC DYNAMIC_NORM \
         DYNAMIC_FUTURE EXTERNAL REBOOT REBOOT_REQUESTED REBOOT_CANCELED CANCEL_REBOOT POWER_DOWN POWER_UP RESUME UNDRAIN \
         PERFCTRS NET",
        Effect::Harmless,
    ),
    ("POWER POWER_SAVE POWERED_DOWN POWERING_DOWN POWERING_UP", Effect::PowerSaving),
    ("NOT_RESPONDING NO_RESPOND REBOOT_ISSUED", Effect::Silent),
    ("DOWN ERROR FUTURE INVAL INVALID INVALID_REG", Effect::Down),
    ("DRAIN DRAINED DRAINING POWER_DRAIN FAIL FAILING", Effect::Drained),
    ("MAINT MAINTENANCE", Effect::Maintenance),
    ("UNKNOWN", Effect::Unknown),
];

/// The marks that stand for a flag after the name of a state, as in `IDLE*`.
const MARKS: [(&str, Effect); 4] =
    [("*^", Effect::Silent), ("~#%", Effect::PowerSaving), ("$", Effect::Maintenance), ("!@-", Effect::Harmless)];

fn effect_of_name(word: &str) -> Option<Effect> {
    let name = word.trim_end_matches(|c| MARKS.iter().any(|(marks, _)| marks.contains(c)));
    let found = NAMES.iter().find(|(names, _)| names.split_whitespace().any(|known| known.eq_ignore_ascii_case(name)));
    found.map(|(_, effect)| *effect)
}

pub fn is_known(word: &str) -> bool {
    effect_of_name(word).is_some()
}

/// Our state for a node with the given state and flags. A node is up if Slurm would start a job on it, if need be after
/// powering it up. Returns `None` if Slurm does not know the state, as is usual in slurm.conf.
pub fn of(words: &[String], messages: &mut Vec<String>) -> Option<&'static str> {
    let mut effects = Vec::new();
    for word in words {
        match effect_of_name(word) {
            Some(effect) => effects.push(effect),
            None => messages.push(format!("the state `{word}` is not understood")),
        }
        effects.extend(MARKS.iter().filter(|(marks, _)| word.contains(|c| marks.contains(c))).map(|(_, it)| *it));
    }
    let has = |effect| effects.contains(&effect);
    if has(Effect::Down) || (has(Effect::Silent) && !has(Effect::PowerSaving)) {
        Some("down")
    } else if has(Effect::Drained) {
        Some("drained")
    } else if has(Effect::Maintenance) {
        Some("maintenance")
    } else if words.is_empty() || has(Effect::Unknown) {
        None
    } else if effects.is_empty() {
        // A node whose state is all strange to us must not be booked.
        Some("not understood")
    } else {
        Some("up")
    }
}
