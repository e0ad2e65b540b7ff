//! The targets of GPU code, as compilers and build scripts spell them.

/// One entry of a list of targets, such as `8.6`, `sm_90a`, `12.0+PTX` or `gfx90a`.
#[derive(Debug, PartialEq)]
pub struct ListedTarget {
    /// The target's local name in our namespace, such as `sm_86`.
    pub name: String,
    /// The kinds of code that there are for the target.
    pub code: &'static [CodeKind],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CodeKind {
    Binary,
    /// Intermediate code, which the driver compiles for the card.
    Ptx,
    /// Code that uses features of this very target, as that for `sm_90a` does, and so runs on no later one.
    Specific,
}

impl CodeKind {
    /// What rules call this kind of code.
    pub fn name(self) -> &'static str {
        match self {
            Self::Binary => "binary",
            Self::Ptx => "ptx",
            Self::Specific => "specific",
        }
    }
}

/// Splits a list of targets into its entries. It may be a value of `TORCH_CUDA_ARCH_LIST`, or a list as Python prints it.
pub fn target_entries(list: &str) -> impl Iterator<Item = &str> {
    // A comma between two lone digits, as in `8,6`, is a decimal comma. Such an entry is kept whole, and is no target.
    let has_decimal_comma = |entry: &str| entry.split(',').any(|part| part.len() == 1) && !entry.contains('.');
    let entries = list.split(|c: char| c.is_whitespace() || ";'\"[]".contains(c));
    let entries = entries.flat_map(move |entry| entry.split(move |c| c == ',' && !has_decimal_comma(entry)));
    entries.map(|entry| entry.trim_matches(',')).filter(|entry| !entry.is_empty())
}

impl ListedTarget {
    pub fn parse(entry: &str) -> Option<Self> {
        let entry = entry.to_ascii_lowercase();
        if entry.starts_with("gfx") {
            // Features such as `:xnack-` do not change which cards run the code.
            let name = entry.split(':').next()?;
            let is_number = (6..=7).contains(&name.len()) && name[3..].bytes().all(|c| c.is_ascii_hexdigit());
            return is_number.then(|| Self { name: name.to_owned(), code: &[CodeKind::Binary] });
        }
        let only_ptx = entry.strip_prefix("compute_").or(entry.strip_suffix("-virtual"));
        let (number, code): (_, &[_]) = match (only_ptx, entry.strip_suffix("+ptx")) {
            (Some(number), _) => (number, &[CodeKind::Ptx]),
            (_, Some(number)) => (number, &[CodeKind::Binary, CodeKind::Ptx]),
            _ => (entry.trim_end_matches("-real"), &[CodeKind::Binary]),
        };
        let code: &[_] = match number.chars().last()? {
            'a' => &[CodeKind::Specific],
            // Code for a family, such as `sm_100f`, runs where a plain binary does, and no further.
            'f' => &[CodeKind::Binary],
            _ => code,
        };
        let number = number.trim_start_matches("sm").trim_start_matches('_').trim_end_matches(['a', 'f']);
        let capability = match number.split_once('.') {
            Some((major, minor)) => {
                let minor = minor.parse::<u8>().ok().filter(|minor| *minor < 10)?;
                10 * u32::from(major.parse::<u8>().ok()?) + u32::from(minor)
            }
            // No target is below `sm_20`, so a smaller number is a capability that lacks its `.0`.
            None => number.parse().ok().map(|number: u32| if number < 20 { 10 * number } else { number })?,
        };
        (10..1_000).contains(&capability).then(|| Self { name: format!("sm_{capability}"), code })
    }
}

#[cfg(test)]
mod tests {
    use super::CodeKind::*;
    use super::*;

    #[test]
    fn targets_are_read_as_build_scripts_spell_them() {
        let cases: [(&str, &str, &[CodeKind]); 6] = [
            ("8.0 8 80 sm80 SM_80 80-real", "sm_80", &[Binary]),
            ("['sm_120', '12.0', '12', '120f']", "sm_120", &[Binary]),
            ("9.0+PTX;sm_90+ptx", "sm_90", &[Binary, Ptx]),
            ("compute_90,90-virtual", "sm_90", &[Ptx]),
            ("9.0a sm_90a compute_90a 9.0a+PTX", "sm_90", &[Specific]),
            ("gfx90a GFX90A:xnack-", "gfx90a", &[Binary]),
        ];
        for (list, name, code) in cases {
            for entry in target_entries(list) {
                assert_eq!(ListedTarget::parse(entry), Some(ListedTarget { name: name.to_owned(), code }), "{entry}");
            }
        }
        for entry in ["Ampere", "8.10", "gfx", "gfxé90", "+PTX", "0", "8.6.1", "99999999999"] {
            assert_eq!(ListedTarget::parse(entry), None, "{entry}");
        }
    }
}
