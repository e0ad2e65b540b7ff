//! Lists the triple patterns in a source's rules, for checks of the terms that they use.

use super::Program;
use super::rule::Premise;
use super::slot::Atom;
use crate::knowledge::store::Pattern;

impl Program {
    /// Lists the patterns of the source's premises and conclusions. A variable is `None`.
    pub fn patterns_in(&self, source: &str) -> Vec<Pattern> {
        let premises = self.by_source.get(source).into_iter().flatten().flat_map(|rule| &rule.body);
        let atoms = premises.flat_map(|premise| match premise {
            Premise::Holds(atom)
            | Premise::Absent(atom, _)
            | Premise::Unstated(atom, _)
            | Premise::NoOther(atom, _) => vec![*atom],
            Premise::Call(..) => premise.aggregated(),
        });
        atoms.map(|atom| constants(&atom)).chain(self.conclusions_in(source)).collect()
    }

    /// Lists the patterns of the source's conclusions. A variable is `None`.
    pub fn conclusions_in(&self, source: &str) -> Vec<Pattern> {
        self.by_source.get(source).into_iter().flatten().flat_map(|rule| &rule.head).map(constants).collect()
    }
}

fn constants(atom: &Atom) -> Pattern {
    atom.map(|slot| slot.constant())
}
