//! One node as `scontrol` lists it.

/// The keys whose values are free text. That text may look like further keys, so it takes the rest of the line.
pub const REMARKS: [&str; 3] = ["Reason", "Comment", "Extra"];

/// One node's keys and values, in the order of the listing. The first key is `NodeName`.
pub struct Record<'a> {
    pub fields: Vec<(&'a str, &'a str)>,
}

impl<'a> Record<'a> {
    pub fn get(&self, key: &str) -> Option<&'a str> {
        self.fields.iter().find(|(own, _)| *own == key).map(|(_, value)| *value)
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn name(&self) -> &'a str {
        self.fields[0].1
    }
}
