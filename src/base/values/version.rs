//! Version numbers, which compare component by component.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// A version number: the first run of numbers in a text that are joined by `.` or `-`. For example, `6.8.0-45-generic`
/// has the components 6, 8, 0 and 45.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Version(SmallVec<[u64; 3]>);

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        let mut rest = text.trim_start_matches(|c: char| !c.is_ascii_digit());
        let mut components = SmallVec::new();
        loop {
            let tail = rest.trim_start_matches(|c: char| c.is_ascii_digit());
            components.push(rest[..rest.len() - tail.len()].parse().ok()?);
            match tail.strip_prefix(['.', '-']) {
                Some(next) if next.starts_with(|c: char| c.is_ascii_digit()) => rest = next,
                _ => return Some(Self(components)),
            }
        }
    }

    pub fn components(&self) -> &[u64] {
        &self.0
    }

    /// Compares only as many components as `wanted` has, so 22.04.3 equals a wanted 22.04. Components that `self` lacks
    /// count as 0.
    pub fn compare_to(&self, wanted: &Self) -> Ordering {
        let padded = self.0.iter().chain(std::iter::repeat(&0));
        padded.take(wanted.0.len()).cmp(&wanted.0)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(u64::to_string).collect::<Vec<_>>().join("."))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compare(have: &str, want: &str) -> Ordering {
        Version::parse(have).unwrap().compare_to(&Version::parse(want).unwrap())
    }

    #[test]
    fn compares_by_component_as_far_as_the_goal_goes() {
        assert_eq!(compare("12.10", "12.9"), Ordering::Greater);
        assert_eq!(compare("9.10", "20.04"), Ordering::Less);
        assert_eq!(compare("22.04.3", "22.04"), Ordering::Equal);
        assert_eq!(compare("8", "8.0"), Ordering::Equal);
        assert_eq!(compare("6.8.0-45-generic", "5.15"), Ordering::Greater);
        assert_eq!(compare("v1.29.3+k3s1", "1.29.3"), Ordering::Equal);
    }

    #[test]
    fn a_text_without_digits_is_no_version() {
        assert_eq!(Version::parse("rolling"), None);
    }
}
