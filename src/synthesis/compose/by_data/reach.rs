//! Tables of which marks a datum can carry after so many layers of steps, for a few marks at a time. They ignore the
//! rules on independent data, so they never rule out a workflow that exists.

use super::bits::Bits;
use super::domain::{Domain, Fact, OperatorId};

/// How many marks one table follows. Their subsets are the 64 bits of a [`Family`].
pub const GROUP: usize = 6;
/// For each of a group's marks, the subsets that have it.
const HAVING: [u64; GROUP] = [
    0xaaaa_aaaa_aaaa_aaaa,
    0xcccc_cccc_cccc_cccc,
    0xf0f0_f0f0_f0f0_f0f0,
    0xff00_ff00_ff00_ff00,
    0xffff_0000_ffff_0000,
    0xffff_ffff_0000_0000,
];

/// The subsets of a group's marks that one datum can carry together. Each subset is a mask, which is the number of a bit
/// here. With a subset, a family has all the smaller ones.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Family(pub u64);

fn marks_in(mask: usize) -> impl Iterator<Item = usize> {
    (0..GROUP).filter(move |mark| mask >> mark & 1 == 1)
}

impl Family {
    /// The family of a datum that exists, and carries no mark.
    pub const BARE: Self = Self(1);

    pub fn has(self, mask: usize) -> bool {
        self.0 >> mask & 1 == 1
    }

    pub fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// The family once the datum also has the marks of `mask`.
    fn with(self, mask: usize) -> Self {
        Self(marks_in(mask).fold(self.0, |family, mark| family | (family & !HAVING[mark]) << (1 << mark)))
    }

    /// The family of a datum that is derived from one of each family.
    pub fn joined(self, other: Self) -> Self {
        let smaller = (0..GROUP).fold(0, |all, mark| all | (other.0 & HAVING[mark]) >> (1 << mark));
        let mut largest = other.0 & !smaller;
        let mut joined = Self::default();
        while largest != 0 {
            joined = joined.or(self.with(largest.trailing_zeros() as usize));
            largest &= largest - 1;
        }
        joined
    }

    /// The family of those data that carry all the marks of `mask`.
    fn requiring(self, mask: usize) -> Self {
        let kept = marks_in(mask).fold(self.0, |family, mark| family & HAVING[mark]);
        Self(marks_in(mask).fold(kept, |family, mark| family | (family & HAVING[mark]) >> (1 << mark)))
    }
}

/// The marks from `start` on that one table follows.
#[derive(Clone, Copy)]
pub struct Group {
    pub start: usize,
    pub length: usize,
}

impl Group {
    pub fn mask(self, marks: Bits) -> usize {
        marks.window(self.start, self.length)
    }
}

/// The families of each fact and of each operator's outputs, after each number of layers until nothing changes.
pub struct Reach {
    facts: Vec<Vec<Family>>,
    operators: Vec<Vec<Family>>,
}

impl Reach {
    /// Follows whole derivations, from the given data.
    pub fn whole(domain: &Domain<'_, '_, '_>, group: Group) -> Self {
        Self::from(domain, group, vec![Family::default(); domain.producers.len()], true)
    }

    /// Follows only the steps that bring marks. All else that those need is taken to be there already.
    pub fn onward(domain: &Domain<'_, '_, '_>, group: Group) -> Self {
        Self::from(domain, group, vec![Family::BARE; domain.producers.len()], false)
    }

    fn from(domain: &Domain<'_, '_, '_>, group: Group, mut facts: Vec<Family>, keeps_orders: bool) -> Self {
        for datum in &domain.given {
            let family = Family::BARE.with(group.mask(datum.marks));
            datum.facts.iter().for_each(|fact| facts[*fact] = facts[*fact].or(family));
        }
        let mut operators = vec![Family::default(); domain.operators.len()];
        let mut reach = Self { facts: vec![facts.clone()], operators: vec![operators.clone()] };
        loop {
            let before = facts.clone();
            for (operator, outputs) in domain.operators.iter().zip(&mut operators) {
                let inputs = operator.slots.iter().map(|slot| before[slot.fact].or(Family((!slot.is_required).into())));
                let needs = if keeps_orders { group.mask(operator.needs) } else { 0 };
                let own = inputs.fold(Family::BARE, Family::joined).requiring(needs).with(group.mask(operator.marks));
                *outputs = own.with(group.mask(operator.all_marks()));
                for product in operator.products.iter().filter(|_| own != Family::default()) {
                    let family = own.with(group.mask(product.marks));
                    product.facts.iter().for_each(|fact| facts[*fact] = facts[*fact].or(family));
                }
            }
            reach.facts.push(facts.clone());
            reach.operators.push(operators.clone());
            if facts == before {
                return reach;
            }
        }
    }

    pub fn of_fact(&self, layers: usize, fact: Fact) -> Family {
        self.facts[layers.min(self.facts.len() - 1)][fact]
    }

    pub fn of_operator(&self, layers: usize, operator: OperatorId) -> Family {
        self.operators[layers.min(self.operators.len() - 1)][operator]
    }

    /// The fewest layers after which some datum has the fact.
    pub fn depth(&self, fact: Fact) -> usize {
        self.facts.iter().take_while(|layer| layer[fact] == Family::default()).count()
    }
}
