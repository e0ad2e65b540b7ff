//! Lets a database open even if its SWRL rules cannot be run. A change whose rules run away is refused, but a release
//! that did not run SWRL may have stored such rules.

use crate::base::diagnostic::{Code, Result};
use crate::knowledge::reason::swrl::{compile_swrl, has_swrl};
use crate::snapshot::Snapshot;

/// Derives the consequences of the stored edits that `next` has and `earlier` lacks. The SWRL rules of a source are
/// left out if they run away or close a cycle through negation.
pub fn materialise_stored(next: Snapshot, earlier: &Snapshot) -> Result<Snapshot> {
    let names = next.store.sources.iter().map(|(source, _)| source);
    let has_rules = |source: &&str| next.program.count_in(source) > 0 && has_swrl(&next.store, source);
    let with_swrl: Vec<_> = names.filter(has_rules).map(str::to_owned).collect();
    if with_swrl.is_empty() {
        return next.materialised(earlier);
    }
    let mut without_swrl = next.clone();
    match next.materialised(earlier) {
        Err(error) if [Code::RuleBudget, Code::NegationCycle].contains(&error.code()) => {}
        outcome => return outcome,
    }
    for source in &with_swrl {
        without_swrl.program.set(source, Vec::new());
    }
    let mut sound = without_swrl.materialised(earlier)?;
    for source in &with_swrl {
        let mut trial = sound.clone();
        trial.program.set(source, compile_swrl(&mut trial.store, source));
        match trial.materialised(&sound) {
            Ok(with_source) => sound = with_source,
            Err(error) => {
                let warning = error.about(format!("the SWRL rules of `{source}` are not run"));
                sound.suspended_rules.insert(source.clone(), warning);
            }
        }
    }
    Ok(sound)
}
