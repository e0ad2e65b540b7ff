//! Syntax trees. Every text in them is a slice of the input, which is how errors find their place.

use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Name<'a> {
    /// All of it, as written.
    pub text: &'a str,
    pub form: NameForm<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NameForm<'a> {
    Local(&'a str),
    Prefixed { prefix: &'a str, local: &'a str },
    Iri(&'a str),
}

/// What it means depends on its property: `22.04` may be a version, a number or a text.
#[derive(Clone, Debug, PartialEq)]
pub struct Value<'a> {
    pub text: &'a str,
    /// The contents, if it was in quotes.
    pub quoted: Option<String>,
}

impl Value<'_> {
    pub fn content(&self) -> &str {
        self.quoted.as_deref().unwrap_or(self.text)
    }
}

/// A text's own prefixes, as prefix and namespace.
pub type Declarations<'a> = Vec<(&'a str, &'a str)>;

#[derive(Debug, Default)]
pub struct Descriptions<'a> {
    pub prefixes: Declarations<'a>,
    pub classes: Vec<Class<'a>>,
    /// What stands outside any `concepts` block forms a block of its own.
    pub blocks: Vec<Block<'a>>,
    /// The text of each `concepts NAME : Goal` block, from its name on.
    pub goals: Vec<&'a str>,
}

/// `class Illumos : Solaris`
#[derive(Debug)]
pub struct Class<'a> {
    pub name: Name<'a>,
    pub bases: Vec<Name<'a>>,
    pub body: Body<'a>,
}

#[derive(Debug)]
pub struct Block<'a> {
    pub name: Option<Name<'a>>,
    pub kind: Option<Name<'a>>,
    pub body: Body<'a>,
}

#[derive(Debug, Default)]
pub struct Body<'a> {
    pub properties: Vec<Property<'a>>,
    pub metas: Vec<Property<'a>>,
    pub concepts: Vec<Concept<'a>>,
}

#[derive(Debug)]
pub struct Concept<'a> {
    pub count: u32,
    pub name: Name<'a>,
    pub bases: Vec<Name<'a>>,
    pub role: Option<Name<'a>>,
    pub body: Body<'a>,
}

#[derive(Debug)]
pub struct Property<'a> {
    /// Whether it began with the word `property`.
    pub is_declared: bool,
    pub name: Name<'a>,
    pub datatype: Option<Name<'a>>,
    pub value: Value<'a>,
}

#[derive(Debug, Default)]
pub struct Goal<'a> {
    pub prefixes: Declarations<'a>,
    pub clauses: Vec<Clause<'a>>,
    /// The words after `meta select`.
    pub select: Vec<Name<'a>>,
    /// The names that the goal's concepts go by.
    pub variables: Vec<&'a str>,
    /// Other meta properties, which mean nothing in a goal.
    pub ignored: Vec<Name<'a>>,
}

#[derive(Debug)]
pub enum Clause<'a> {
    Class(Name<'a>, Option<Flex<'a>>),
    Part(Part<'a>),
    Compare(Comparison<'a>),
    Not(Box<Clause<'a>>),
    All(Vec<Clause<'a>>),
    Any(Vec<Clause<'a>>),
    /// The keyword, and what is preferred.
    Prefer(&'a str, Box<Clause<'a>>),
}

#[derive(Debug)]
pub struct Part<'a> {
    pub count: u32,
    /// Left out in `concept x : Class`, where the class implies it.
    pub role: Option<Name<'a>>,
    pub classes: Vec<Name<'a>>,
    pub clauses: Vec<Clause<'a>>,
    pub flex: Option<Flex<'a>>,
}

#[derive(Debug)]
pub struct Comparison<'a> {
    pub property: Name<'a>,
    pub operator: Operator,
    pub value: Value<'a>,
    pub flex: Option<Flex<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Flex<'a> {
    pub level: u8,
    pub per: Option<&'a str>,
}

/// `!=` is `not` and `=`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Equal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Operator {
    /// Whether a value that compares so with the bound meets it.
    pub fn accepts(self, ordering: Ordering) -> bool {
        match self {
            Self::Equal => ordering.is_eq(),
            Self::Less => ordering.is_lt(),
            Self::AtMost => ordering.is_le(),
            Self::Greater => ordering.is_gt(),
            Self::AtLeast => ordering.is_ge(),
        }
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Equal => "=",
            Self::Less => "<",
            Self::AtMost => "<=",
            Self::Greater => ">",
            Self::AtLeast => ">=",
        }
    }
}

/// One key of `--rank`.
#[derive(Debug)]
pub enum Expression<'a> {
    Quantity(&'a str),
    /// `memory`, `gpu.memory`
    Path(Vec<Name<'a>>),
    /// `sum(gpu.memory)`, `utility(1, 0.5, 1.5)`
    Call(&'a str, Vec<Expression<'a>>),
    Negated(Box<Expression<'a>>),
    Binary(Box<Expression<'a>>, char, Box<Expression<'a>>),
}
