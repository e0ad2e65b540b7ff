//! Writes one SWRL rule in the syntax of rule files.

use rustc_hash::FxHashMap;

use super::builtins::{SWRLB, calls};
use super::expressions::{Side, check_class};
use super::statements::Statements;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::TermId;
use crate::base::vocab::{OWL, RDFS, XSD, local_name, owl};
use crate::knowledge::store::is_known_datatype;

/// The most `differentFrom` atoms in a body. Each triples the number of rules that are compiled.
const MAX_DIFFERENCES: usize = 4;

/// The text of the rules that together do the work of one SWRL rule.
pub struct Translation {
    /// The bodies, of which any one gives the head.
    pub bodies: Vec<String>,
    pub head: String,
    /// Each IRI that stands in for a blank node of the source, with that node. A rule's text cannot name those nodes.
    pub stand_ins: Vec<(String, TermId)>,
}

pub fn translate(statements: &Statements<'_>, rule: TermId) -> Result<Translation> {
    let body = statements.list(statements.required(rule, "body")?)?;
    let head = statements.list(statements.required(rule, "head")?)?;
    if head.is_empty() {
        return Err(unsupported("a rule with an empty head"));
    }
    let mut translator = Translator {
        statements,
        variables: FxHashMap::default(),
        replacements: FxHashMap::default(),
        fresh_variables: 0,
        stand_ins: Vec::new(),
    };
    let bodies = translator.bodies(&body)?;
    let head = head.into_iter().map(|atom| translator.atom(atom, Side::Head)).collect::<Result<Vec<_>>>()?;
    Ok(Translation { bodies, head: head.join(" "), stand_ins: translator.stand_ins })
}

fn unsupported(what: &str) -> Error {
    Error::new(Code::Unsupported, format!("{what} is not supported"))
}

struct Translator<'a> {
    statements: &'a Statements<'a>,
    /// The name that each variable has in the text.
    variables: FxHashMap<TermId, String>,
    /// The term that takes the place of each variable that a `sameAs` atom equates with it.
    replacements: FxHashMap<TermId, TermId>,
    fresh_variables: usize,
    stand_ins: Vec<(String, TermId)>,
}

impl<'a> Translator<'a> {
    /// Writes the body, once for each combination of ways in which its `differentFrom` atoms can hold.
    fn bodies(&mut self, atoms: &[TermId]) -> Result<Vec<String>> {
        for &atom in atoms {
            if self.kind(atom)? == "SameIndividualAtom" {
                self.equate(atom)?;
            }
        }
        let mut shared = Vec::new();
        let mut differences = Vec::new();
        for &atom in atoms {
            match self.kind(atom)? {
                "DifferentIndividualsAtom" => differences.push(self.ways_to_differ(atom)?),
                _ => shared.push(self.atom(atom, Side::Body)?),
            }
        }
        if differences.len() > MAX_DIFFERENCES {
            return Err(unsupported(&format!("a body with over {MAX_DIFFERENCES} differentFrom atoms")));
        }
        let mut bodies = vec![shared.join(" ")];
        for ways in differences {
            bodies = bodies.iter().flat_map(|body| ways.iter().map(move |way| format!("{body} {way}"))).collect();
        }
        Ok(bodies)
    }

    /// Makes the two arguments of a `sameAs` atom one term, if either is a variable. Individuals that are the same
    /// share all their facts, so this finds them, and it also covers an individual being the same as itself.
    fn equate(&mut self, atom: TermId) -> Result<()> {
        let first = self.replaced(self.statements.required(atom, "argument1")?);
        let second = self.replaced(self.statements.required(atom, "argument2")?);
        let (variable, other) = if self.statements.is_variable(first) { (first, second) } else { (second, first) };
        if variable != other && self.statements.is_variable(variable) {
            self.replacements.insert(variable, other);
        }
        Ok(())
    }

    /// Two individuals differ if either is stated to differ from the other, or if both are in an `owl:AllDifferent`.
    fn ways_to_differ(&mut self, atom: TermId) -> Result<[String; 3]> {
        let [a, b] = self.pair(atom)?;
        let [all, list, i, j] = std::array::from_fn(|_| self.fresh());
        let both_listed = format!("listEntry({list}, {i}, {a}) listEntry({list}, {j}, {b}) notEqual({i}, {j})");
        Ok([
            format!("({a} owl:differentFrom {b})"),
            format!("({b} owl:differentFrom {a})"),
            format!("({all} owl:distinctMembers {list}) {both_listed}"),
        ])
    }

    fn atom(&mut self, atom: TermId, side: Side) -> Result<String> {
        let statements = self.statements;
        match (self.kind(atom)?, side) {
            ("ClassAtom", _) => {
                let class = statements.required(atom, "classPredicate")?;
                check_class(statements, class, side)?;
                let member = self.argument(atom, "argument1")?;
                let is_always_true = class == owl::THING && side == Side::Body;
                Ok(if is_always_true { String::new() } else { format!("({member} rdf:type {})", self.term(class)) })
            }
            ("IndividualPropertyAtom" | "DatavaluedPropertyAtom", _) => self.property_atom(atom, side),
            ("SameIndividualAtom", _) => {
                let [a, b] = self.pair(atom)?;
                Ok(if a == b && side == Side::Body { String::new() } else { format!("({a} owl:sameAs {b})") })
            }
            ("DifferentIndividualsAtom", _) => self.pair(atom).map(|[a, b]| format!("({a} owl:differentFrom {b})")),
            ("BuiltinAtom", _) => {
                let arguments = statements.list(statements.required(atom, "arguments")?)?;
                let arguments: Vec<_> = arguments.into_iter().map(|argument| self.term(argument)).collect();
                self.builtin(statements.required(atom, "builtin")?, &arguments, side)
            }
            ("DataRangeAtom", Side::Body) => {
                let value = self.argument(atom, "argument1")?;
                self.data_range(statements.required(atom, "dataRange")?, &value)
            }
            ("DataRangeAtom", Side::Head) => Err(unsupported("a data range in a rule's head")),
            (kind, _) => Err(unsupported(&format!("swrl:{kind}"))),
        }
    }

    fn property_atom(&mut self, atom: TermId, side: Side) -> Result<String> {
        let property = self.statements.required(atom, "propertyPredicate")?;
        let [subject, value] = self.pair(atom)?;
        // In Manchester syntax, a built-in with two arguments looks just like a property.
        if is_builtin(self.statements.text(property)) {
            return self.builtin(property, &[subject, value], side);
        }
        Ok(match self.statements.value(property, OWL, "inverseOf").filter(|_| property.is_blank()) {
            Some(inverse) => format!("({value} {} {subject})", self.term(inverse)),
            None => format!("({subject} {} {value})", self.term(property)),
        })
    }

    fn builtin(&mut self, builtin: TermId, arguments: &[String], side: Side) -> Result<String> {
        let statements = self.statements;
        match (statements.text(builtin).strip_prefix(SWRLB), side) {
            (Some(name), Side::Body) => calls(name, arguments, || self.fresh()),
            (Some(name), Side::Head) => Err(unsupported(&format!("the built-in swrlb:{name} in a rule's head"))),
            (None, _) => Err(unsupported(&format!("the built-in {}", statements.show(builtin)))),
        }
    }

    /// Writes the tests that `value` is in a datatype, in a list of values, or within a datatype's facets.
    fn data_range(&mut self, range: TermId, value: &str) -> Result<String> {
        let statements = self.statements;
        if let Some(list) = statements.value(range, OWL, "oneOf") {
            let member = self.fresh();
            return Ok(format!("listContains({}, {member}) equal({member}, {value})", self.term(list)));
        }
        let datatype = statements.value(range, OWL, "onDatatype").unwrap_or(range);
        let iri = statements.text(datatype);
        if datatype.is_blank() {
            return Err(unsupported("a union, intersection or complement of data ranges"));
        }
        if !is_known_datatype(iri) && iri.strip_prefix(RDFS) != Some("Literal") {
            return Err(unsupported(&format!("the data range {}", statements.show(datatype))));
        }
        let mut tests = format!("isDType({value}, {})", self.term(datatype));
        let facets = statements.value(range, OWL, "withRestrictions").map(|list| statements.list(list)).transpose()?;
        for (facet, limit) in facets.into_iter().flatten().flat_map(|facet| statements.about(facet)) {
            let test = match statements.text(facet).strip_prefix(XSD) {
                Some("minInclusive") => "ge",
                Some("maxInclusive") => "le",
                Some("minExclusive") => "greaterThan",
                Some("maxExclusive") => "lessThan",
                Some("pattern") => "regex",
                _ => return Err(unsupported(&format!("the facet {}", statements.show(facet)))),
            };
            tests += &format!(" {test}({value}, {})", self.term(limit));
        }
        Ok(tests)
    }

    /// The local name of the atom's class, such as `ClassAtom`.
    fn kind(&self, atom: TermId) -> Result<&'a str> {
        let kind = self.statements.swrl_classes(atom).find(|class| *class != "Atom");
        kind.ok_or_else(|| Error::new(Code::BadValue, "an atom has no type, such as swrl:ClassAtom"))
    }

    fn pair(&mut self, atom: TermId) -> Result<[String; 2]> {
        Ok([self.argument(atom, "argument1")?, self.argument(atom, "argument2")?])
    }

    fn argument(&mut self, atom: TermId, position: &str) -> Result<String> {
        Ok(self.term(self.statements.required(atom, position)?))
    }

    fn replaced(&self, mut id: TermId) -> TermId {
        while let Some(other) = self.replacements.get(&id) {
            id = *other;
        }
        id
    }

    fn term(&mut self, id: TermId) -> String {
        let id = self.replaced(id);
        let text = self.statements.text(id);
        if let Some(literal) = self.statements.store.terms.literal(id) {
            let escaped = text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
            match literal.language() {
                Some(language) => format!("\"{escaped}\"@{language}"),
                None => format!("\"{escaped}\"^^{}", literal.datatype()),
            }
        } else if self.statements.is_variable(id) {
            self.variable(id)
        } else if id.is_blank() {
            let stand_in = format!("urn:gridmatch:blank:{}", self.stand_ins.len());
            self.stand_ins.push((stand_in.clone(), id));
            format!("<{stand_in}>")
        } else {
            format!("<{text}>")
        }
    }

    /// Names a variable after its IRI, so that messages use the author's word for it.
    fn variable(&mut self, id: TermId) -> String {
        if let Some(name) = self.variables.get(&id) {
            return name.clone();
        }
        let word = local_name(self.statements.text(id)).replace(|c: char| !c.is_alphanumeric(), "");
        let mut name = format!("?{word}");
        if word.is_empty() || self.variables.values().any(|taken| *taken == name) {
            name = self.fresh();
        }
        self.variables.insert(id, name.clone());
        name
    }

    fn fresh(&mut self) -> String {
        self.fresh_variables += 1;
        format!("?_{}", self.fresh_variables)
    }
}

/// Whether the IRI is in SWRL's library of built-ins, or in one of those that Protégé adds.
fn is_builtin(iri: &str) -> bool {
    [SWRLB, "http://swrl.stanford.edu/ontologies/built-ins/", "http://sqwrl.stanford.edu/ontologies/built-ins/"]
        .iter()
        .any(|namespace| iri.starts_with(namespace))
}
