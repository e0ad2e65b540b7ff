//! Checks parsed rules and turns them into the engine's form.

use oxigraph::model::vocab::xsd;
use oxigraph::model::{BlankNode, Literal, NamedNode, Term};
use xxhash_rust::xxh3::xxh3_64;

use super::builtins::{self, Builtin, Output};
use super::rule::{Equality, Premise, PremiseSet, Rule};
use super::slot::{Atom, Slot};
use super::syntax::{self, Clause, Item, Node, NodeKind, RuleText};
use crate::base::diagnostic::{Code, Error, Location, Result, Span};
use crate::knowledge::store::{Datum, Dictionary, Prefixes};

/// The most premises in a rule. A [`PremiseSet`] needs one bit for each premise, and one more for the pattern of a
/// join's `Driver`.
const MAX_PREMISES: usize = PremiseSet::BITS as usize - 1;
const MAX_ARGUMENTS: usize = 60;

/// The names of Jena's built-in rule sets. Our own rules cover them, so an `@include` of one is ignored.
const INCLUDED: [&str; 5] = ["rdfs", "owl", "owlmicro", "owlmini", "transitive"];

/// The rules of one file, and the prefixes that it declares.
pub struct RuleFile {
    pub rules: Vec<Rule>,
    pub prefixes: Vec<(String, String)>,
}

/// Compiles the rule file `text`, whose rules may call any of the built-ins in `offered`.
pub fn compile(file: &str, text: &str, offered: &[&'static Builtin], terms: &mut Dictionary) -> Result<RuleFile> {
    let mut compiler = Compiler { file, text, offered, terms, prefixes: Prefixes::default(), variables: Vec::new() };
    compiler.file().map_err(|error| error.within(file, text))
}

struct Compiler<'a> {
    file: &'a str,
    text: &'a str,
    offered: &'a [&'static Builtin],
    terms: &'a mut Dictionary,
    prefixes: Prefixes,
    /// The variables of the rule being compiled, by number. Each is the slice of the text where it first appears.
    variables: Vec<&'a str>,
}

impl<'a> Compiler<'a> {
    fn file(&mut self) -> Result<RuleFile> {
        let mut compiled = RuleFile { rules: Vec::new(), prefixes: Vec::new() };
        let mut line = 1;
        let mut counted_to = 0;
        for item in syntax::parse(self.text)? {
            match item {
                Item::Prefix { prefix, namespace } => {
                    self.iri(namespace, namespace)?;
                    self.prefixes.declare(prefix, namespace);
                    compiled.prefixes.push((prefix.to_owned(), namespace.to_owned()));
                }
                Item::Include(name) if INCLUDED.contains(&&*name.to_lowercase()) => {}
                Item::Include(name) => {
                    let error = self.error(Code::Unsupported, "`@include` never reads files or the network", name);
                    return Err(error.with_help("load the other file as a source of its own"));
                }
                Item::Rule(rule) => {
                    let start = Span::of(rule.text, self.text).start;
                    line += self.text[counted_to..start].matches('\n').count();
                    counted_to = start;
                    let first_line = rule.text.lines().next().unwrap_or_default();
                    let place = Location::new(self.file, line, 1, first_line.chars().count(), first_line);
                    compiled.rules.push(self.rule(&rule, place)?);
                }
            }
        }
        Ok(compiled)
    }

    fn rule(&mut self, rule: &RuleText<'a>, location: Location) -> Result<Rule> {
        self.variables.clear();
        let name = rule.name.map_or_else(|| format!("{}:{}", self.file, location.line), str::to_owned);
        let mut body = Vec::new();
        let mut head = Vec::new();
        let mut temporaries = Vec::new();
        let clauses =
            rule.body.iter().map(|clause| (clause, false)).chain(rule.head.iter().map(|clause| (clause, true)));
        for (clause, concludes) in clauses {
            match clause {
                Clause::Triple(nodes) if concludes => head.push(self.atom(nodes)?),
                Clause::Triple(nodes) => {
                    let atom = self.atom(nodes)?;
                    body.push(Premise::Holds(atom));
                }
                Clause::Call { name: "makeTemp", arguments } => temporaries.extend(self.slots(arguments)?),
                // Built-ins are only tests and functions, so a call in the head is treated as a premise too.
                Clause::Call { name, arguments } => body.push(self.call(name, arguments)?),
            }
        }
        self.match_numbers_by_value(&mut body);
        self.skolemise_temporaries(rule, &temporaries, &mut body);
        if body.len() > MAX_PREMISES || body.iter().any(|premise| premise.slots().len() > MAX_ARGUMENTS) {
            let message = format!("a rule has at most {MAX_PREMISES} premises, and a call {MAX_ARGUMENTS} arguments");
            return Err(self.error(Code::TooLarge, message, rule.text));
        }
        self.check_bindings(&name, &mut body, &head)?;
        Ok(Rule { name: name.into(), location, variables: self.variables.len(), body, head })
    }

    fn call(&mut self, name: &'a str, arguments: &[Node<'a>]) -> Result<Premise> {
        let slots = self.slots(arguments)?;
        let negation = match name {
            "noValue" => Some(Premise::Absent as fn(Atom, Equality) -> Premise),
            "unstated" => Some(Premise::Unstated as _),
            "noOtherValue" if slots.get(1).is_some_and(|predicate| predicate.constant().is_none()) => {
                return Err(self.error(Code::BadValue, "`noOtherValue` takes a property, not a variable", name));
            }
            "noOtherValue" => Some(Premise::NoOther as _),
            _ => None,
        };
        let builtin = self.offered.iter().find(|builtin| builtin.name == name);
        match (negation, builtin, slots.as_slice()) {
            (Some(negated), _, &[s, p]) => Ok(negated([s, p, Slot::Any], Equality::Term)),
            (Some(negated), _, &[s, p, o]) => Ok(negated([s, p, o], Equality::Term)),
            (None, Some(builtin), _) if builtin.arity.contains(&slots.len()) => {
                (builtin.check)(&slots, self.terms).map_err(|error| error.at(Span::of(name, self.text)))?;
                Ok(Premise::Call(builtin, slots))
            }
            (None, None, _) if ["remove", "drop"].contains(&name) => Err(self.error(
                Code::Unsupported,
                format!("the built-in `{name}` is not offered: rules never delete facts"),
                name,
            )),
            (None, None, _) => {
                let known =
                    self.offered.iter().map(|builtin| builtin.name).chain(["noValue", "noOtherValue", "makeTemp"]);
                Err(self
                    .error(Code::UnknownName, format!("the built-in `{name}` is not offered"), name)
                    .suggesting(name, known))
            }
            _ => Err(self.error(Code::BadValue, format!("`{name}` does not take {} arguments", slots.len()), name)),
        }
    }

    /// Rewrites the body so that numbers match by value. Joins compare ids, but `8` must match `"08"^^xsd:int`. So a
    /// number in a pattern is replaced with a fresh variable and a call of `equal`, and so is a computed result that
    /// must equal a number or a value from the data. A negated pattern cannot bind a fresh variable, so it is marked
    /// with `Equality::Value` instead.
    fn match_numbers_by_value(&mut self, body: &mut Vec<Premise>) {
        let read: Vec<Slot> =
            body.iter().filter(|p| matches!(p, Premise::Holds(_))).flat_map(Premise::slots).copied().collect();
        let computed = body.iter().filter_map(|premise| match premise {
            Premise::Call(builtin, arguments) if builtin.output == Output::Number => arguments.last().copied(),
            _ => None,
        });
        let computed: Vec<Slot> = computed.collect();
        let mut comparisons = Vec::new();
        for premise in body.iter_mut() {
            let is_number = |slot: Slot| {
                slot.constant()
                    .and_then(|id| self.terms.literal(id))
                    .is_some_and(|literal| Datum::of(literal).number().is_some())
            };
            let slot = match premise {
                Premise::Holds([.., object]) if is_number(*object) => object,
                Premise::Absent([.., object], equality)
                | Premise::Unstated([.., object], equality)
                | Premise::NoOther([.., object], equality)
                    if is_number(*object) || computed.contains(object) =>
                {
                    *equality = Equality::Value;
                    continue;
                }
                Premise::Call(builtin, arguments) if builtin.output == Output::Number => match arguments.last_mut() {
                    Some(result) if is_number(*result) || read.contains(result) => result,
                    _ => continue,
                },
                _ => continue,
            };
            self.variables.push("");
            let fresh = Slot::Variable(self.variables.len() - 1);
            comparisons.push(Premise::Call(&builtins::EQUAL, vec![fresh, std::mem::replace(slot, fresh)]));
        }
        body.extend(comparisons);
    }

    /// Compiles each variable of `makeTemp` into a call of `makeSkolem`. Its arguments are a tag for the rule and all
    /// the variables that the rule's patterns bind, so the same match always makes the same blank node.
    fn skolemise_temporaries(&mut self, rule: &RuleText<'_>, temporaries: &[Slot], body: &mut Vec<Premise>) {
        let is_input = |slot: &Slot| {
            let binds = |premise: &Premise| match premise {
                Premise::Holds(atom) => atom.contains(slot),
                Premise::Call(builtin, arguments) => builtin.enumerates_list && arguments.contains(slot),
                _ => false,
            };
            !temporaries.contains(slot) && body.iter().any(binds)
        };
        let inputs: Vec<_> = (0..self.variables.len()).map(Slot::Variable).filter(is_input).collect();
        let identity = xxh3_64(rule.name.unwrap_or(rule.text).as_bytes()) ^ xxh3_64(self.file.as_bytes());
        for (ordinal, temporary) in temporaries.iter().enumerate() {
            let tag = Slot::Constant(self.terms.intern(&Literal::from(format!("{identity:x}/{ordinal}"))));
            body.push(Premise::Call(&builtins::MAKE_SKOLEM, [&[*temporary, tag], inputs.as_slice()].concat()));
        }
    }

    /// Checks that some order of the premises binds every variable that a call or the head needs. A variable that
    /// appears only in negations is replaced with [`Slot::Any`].
    fn check_bindings(&self, rule: &str, body: &mut [Premise], head: &[Atom]) -> Result<()> {
        let mut bound = vec![false; self.variables.len()];
        let mut waiting: Vec<&Premise> =
            body.iter().filter(|p| matches!(p, Premise::Holds(_) | Premise::Call(..))).collect();
        let is_ready = |premise: &Premise, bound: &[bool]| match premise {
            Premise::Call(builtin, arguments) => {
                builtin.is_ready(arguments.iter().map(|s| s.variable().is_none_or(|v| bound[v])))
            }
            _ => true,
        };
        while let Some(next) = waiting.iter().position(|premise| is_ready(premise, &bound)) {
            let premise = waiting.remove(next);
            for variable in premise.slots().iter().filter_map(|slot| slot.variable()) {
                bound[variable] = true;
            }
        }
        let mut needed = waiting.iter().flat_map(|premise| premise.slots()).chain(head.iter().flatten());
        if let Some(unbound) = needed.find_map(|slot| slot.variable().filter(|variable| !bound[*variable])) {
            let name = self.variables[unbound];
            let known = self.variables.iter().zip(&bound).filter(|(_, bound)| **bound).map(|(name, _)| name);
            let message = format!("nothing gives `{name}` a value in the rule `{rule}`");
            return Err(self.error(Code::BadValue, message, name).suggesting(name, known));
        }
        for premise in body {
            if let Premise::Absent(atom, _) | Premise::Unstated(atom, _) | Premise::NoOther(atom, _) = premise {
                for slot in atom {
                    if slot.variable().is_some_and(|variable| !bound[variable]) {
                        *slot = Slot::Any;
                    }
                }
            }
        }
        Ok(())
    }

    fn atom(&mut self, [s, p, o]: &[Node<'a>; 3]) -> Result<Atom> {
        Ok([self.slot(s)?, self.slot(p)?, self.slot(o)?])
    }

    fn slots(&mut self, nodes: &[Node<'a>]) -> Result<Vec<Slot>> {
        nodes.iter().map(|node| self.slot(node)).collect()
    }

    fn slot(&mut self, node: &Node<'a>) -> Result<Slot> {
        let text = node.text;
        let term: Term = match &node.kind {
            NodeKind::Word if !matches!(text, "_" | "*") => self.word(text)?,
            NodeKind::Variable | NodeKind::Word => {
                let known = self.variables.iter().position(|name| *name == text && text.len() > 1);
                return Ok(Slot::Variable(known.unwrap_or_else(|| {
                    self.variables.push(text);
                    self.variables.len() - 1
                })));
            }
            NodeKind::Literal { value, language: Some(language), .. } => {
                Literal::new_language_tagged_literal(value, *language)
                    .map_err(|cause| self.error(Code::BadValue, format!("not a language tag: {cause}"), language))?
                    .into()
            }
            NodeKind::Literal { value, datatype: Some(datatype), .. } => {
                Literal::new_typed_literal(value, self.name(datatype)?).into()
            }
            NodeKind::Literal { value, .. } => Literal::from(value.as_str()).into(),
        };
        Ok(Slot::Constant(self.terms.intern(&term)))
    }

    /// Reads a bare word as a number, a boolean, a blank node that is scoped to the file, or an IRI.
    fn word(&self, text: &'a str) -> Result<Term> {
        let literal = |datatype| Literal::new_typed_literal(text, datatype);
        let mut readings = [xsd::INTEGER, xsd::DECIMAL, xsd::DOUBLE, xsd::BOOLEAN].into_iter().map(literal);
        if let Some(literal) = readings.find(|literal| !matches!(Datum::of(literal.as_ref()), Datum::IllFormed)) {
            return Ok(literal.into());
        }
        match text.strip_prefix("_:") {
            Some(label) => {
                Ok(BlankNode::new_unchecked(format!("r{:x}", xxh3_64([self.file, label].join(" ").as_bytes()))).into())
            }
            None => Ok(self.name(text)?.into()),
        }
    }

    fn name(&self, text: &'a str) -> Result<NamedNode> {
        match (text.strip_prefix('<').and_then(|iri| iri.strip_suffix('>')), text.split_once(':')) {
            (Some(iri), _) => self.iri(iri, text),
            (None, Some((scheme, _))) if ["http", "https", "urn"].contains(&scheme) => self.iri(text, text),
            (None, Some((prefix, local))) => self
                .iri(&self.prefixes.expand(prefix, local).map_err(|error| error.at(Span::of(text, self.text)))?, text),
            (None, None) => {
                Err(self.error(Code::Syntax, format!("`{text}` is not a variable, a prefixed name or a literal"), text))
            }
        }
    }

    fn iri(&self, iri: &str, written: &str) -> Result<NamedNode> {
        NamedNode::new(iri)
            .map_err(|cause| self.error(Code::BadValue, format!("<{iri}> is not an IRI: {cause}"), written))
    }

    fn error(&self, code: Code, message: impl Into<String>, culprit: &str) -> Error {
        Error::new(code, message).at(Span::of(culprit, self.text))
    }
}
