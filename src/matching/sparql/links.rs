//! Translates clauses on linked devices to SPARQL. Counting cannot express them, so each device gets a variable.

use oxigraph::model::Variable;
use spargebra::algebra::{Expression, Function};

use super::scope::{Scope, all, any, call, not};
use super::{Mode, Translator};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::vocab::gm;
use crate::knowledge::catalog::Part;

/// The most devices under one role, if some are to be linked. Each is one more level of nesting.
const MAX_DEVICES: u32 = 16;

/// A device that has been given a variable, with the position of the clause that it serves.
type Chosen = (Variable, usize);

impl Translator<'_> {
    /// Returns a test that `x` has devices for all the clauses, which share a role, and of which some are linked.
    pub(super) fn with_links(
        &mut self,
        scope: &mut Scope,
        x: &Variable,
        parts: &[&Part],
        mode: Mode,
    ) -> Result<Expression> {
        if parts.iter().map(|part| part.count).fold(0, u32::saturating_add) > MAX_DEVICES {
            let message = format!("a goal with `linked` and more than {MAX_DEVICES} devices is not translated");
            return Err(Error::new(Code::TooLarge, message));
        }
        let clauses = parts.iter().enumerate().flat_map(|(at, part)| std::iter::repeat_n(at, part.count as usize));
        let found = self.further_devices(x, parts, &Vec::from_iter(clauses), &mut Vec::new(), mode)?;
        let enough = self.enough_for_all(scope, x, parts, mode)?;
        if mode == Mode::Certainly {
            return Ok(all([enough, found]));
        }

        // The devices may be linked if the node states no link at all, or may have more than it lists.
        let role = self.iri(parts[0].role.term.id);
        let [a, b] = ["device", "device"].map(|hint| self.fresh(hint));
        let mut link = Scope::default();
        link.triple(x, role.clone(), a.clone());
        link.triple(x, role.clone(), b.clone());
        link.triple(&a, self.iri(gm::LINKED_TO), b.clone());
        link.filter(not(same(&a, &b)));
        let mut unread = Scope::default();
        unread.triple(x, self.iri(gm::MAY_HAVE), role);
        Ok(all([enough, any([not(link.exists()), unread.exists(), found])]))
    }

    /// Returns a test that there is one more device for each entry of `clauses`, beside those that are `chosen`. The
    /// tests are nested, so that a choice is given up as soon as one device does not fit.
    fn further_devices(
        &mut self,
        x: &Variable,
        parts: &[&Part],
        clauses: &[usize],
        chosen: &mut Vec<Chosen>,
        mode: Mode,
    ) -> Result<Expression> {
        let Some((&at, later)) = clauses.split_first() else { return Ok(all([])) };
        let mut scope = Scope::default();
        let device = self.link(&mut scope, x, &parts[at..=at], mode)?;
        self.count_once(&mut scope, &device);
        let mut tests = Vec::new();
        for (other, clause) in chosen.iter() {
            if *clause == at && parts[at].is_linked {
                scope.triple(other, self.iri(gm::LINKED_TO), device.clone());
            }
            tests.push(not(same(other, &device)));
        }
        // The devices of one clause are taken in order, so that each set of them is tried once.
        if let Some((previous, _)) = chosen.last().filter(|(_, clause)| *clause == at) {
            let [first, second] = [previous, &device].map(|it| Box::new(call(Function::Str, [it.clone().into()])));
            let are_blank = [previous, &device].map(|it| call(Function::IsBlank, [it.clone().into()]));
            tests.push(any(are_blank.into_iter().chain([Expression::Less(first, second)])));
        }
        chosen.push((device, at));
        let rest = self.further_devices(x, parts, later, chosen, mode)?;
        scope.filter(Expression::If(Box::new(all(tests)), Box::new(rest), Box::new(any([]))));
        Ok(scope.exists())
    }
}

fn same(a: &Variable, b: &Variable) -> Expression {
    Expression::SameTerm(Box::new(a.clone().into()), Box::new(b.clone().into()))
}
