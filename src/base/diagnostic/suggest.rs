//! Finds the name that a misspelt one was meant to be, for "did you mean".

use strsim::damerau_levenshtein;

/// The known name that `written` is most likely a misspelling of, if any is close.
pub fn closest<S: AsRef<str>>(written: &str, known: impl IntoIterator<Item = S>) -> Option<S> {
    let written = written.to_lowercase();
    let tolerance = (written.len() + 1) / 3;
    let scored = known.into_iter().filter_map(|candidate| {
        let name = candidate.as_ref().to_lowercase();
        if name.len().abs_diff(written.len()) > tolerance {
            let is_start = written.len() >= 3 && name.starts_with(&written);
            return is_start.then(|| ((tolerance + 1, name), candidate));
        }
        let distance = damerau_levenshtein(&written, &name);
        // Names with different digits are different models, such as S4000 and P5000, unless only one edit apart.
        let is_close = distance <= tolerance && (distance <= 1 || digits(&written).eq(digits(&name)));
        is_close.then_some(((distance, name), candidate))
    });
    scored.min_by(|a, b| a.0.cmp(&b.0)).map(|(_, candidate)| candidate)
}

fn digits(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(char::is_ascii_digit)
}

/// Whether `written` is probably a typo for `known`: it is at least five bytes long, and one edit away if case is
/// ignored.
pub fn is_slip_of(written: &str, known: &str) -> bool {
    written.len() >= 5
        && written.len().abs_diff(known.len()) <= 1
        && damerau_levenshtein(&written.to_lowercase(), &known.to_lowercase()) == 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_only_what_is_close() {
        let known = ["memory", "cpus", "NvidiaGpu", "P5000"];
        assert_eq!(closest("memroy", known), Some("memory"));
        assert_eq!(closest("mem", known), Some("memory"));
        assert_eq!(closest("nvidagpu", known), Some("NvidiaGpu"));
        assert_eq!(closest("P500", known), Some("P5000"));
        assert_eq!(["colour", "S4000"].map(|written| closest(written, known)), [None, None]);
    }
}
