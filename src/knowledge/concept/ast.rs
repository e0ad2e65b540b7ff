//! The concept language's syntax trees. Every `&str` in them is a slice of the input, so an error can point at it.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Name<'a> {
    /// The whole name as it was written, with any prefix, brackets or quotes.
    pub text: &'a str,
    pub form: NameForm<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NameForm<'a> {
    Local(&'a str),
    Prefixed { prefix: &'a str, local: &'a str },
    Iri(&'a str),
}

/// A value as it was written. Its meaning depends on its property: `22.04` may be a version, a number or a text.
#[derive(Clone, Debug, PartialEq)]
pub struct Value<'a> {
    pub text: &'a str,
    /// The text between the quotes with its escapes resolved, if the value was quoted.
    pub quoted: Option<String>,
}

impl Value<'_> {
    pub fn content(&self) -> &str {
        self.quoted.as_deref().unwrap_or(self.text)
    }
}

/// The prefixes that a text declares, each with its namespace.
pub type Declarations<'a> = Vec<(&'a str, &'a str)>;

/// A parsed concept file.
#[derive(Debug, Default)]
pub struct Descriptions<'a> {
    pub prefixes: Declarations<'a>,
    pub classes: Vec<Class<'a>>,
    /// The `concepts` blocks that are not goals. A last, unnamed block holds the statements outside any block.
    pub blocks: Vec<Block<'a>>,
    /// The text of each `concepts NAME : Goal` block, from its name on.
    pub goals: Vec<&'a str>,
}

/// A class declaration, such as `class Illumos : Solaris` or `class Big = cpus >= 64`.
#[derive(Debug)]
pub struct Class<'a> {
    pub name: Name<'a>,
    pub bases: Vec<Name<'a>>,
    pub body: Body<'a>,
    /// The clauses after `=`. There are none if the class is not defined by a goal.
    pub definition: Vec<Clause<'a>>,
}

/// A group of statements, written `concepts NAME : KIND { … }`.
#[derive(Debug)]
pub struct Block<'a> {
    pub name: Option<Name<'a>>,
    pub kind: Option<Name<'a>>,
    pub body: Body<'a>,
}

/// The statements between a pair of braces, or at the top of a file.
#[derive(Debug, Default)]
pub struct Body<'a> {
    pub properties: Vec<Property<'a>>,
    /// The properties that were written after the word `meta`.
    pub metas: Vec<Property<'a>>,
    pub concepts: Vec<Concept<'a>>,
}

/// The description of an individual, written `COUNT concept NAME : BASES as ROLE { … }`.
#[derive(Debug)]
pub struct Concept<'a> {
    pub count: u32,
    pub name: Name<'a>,
    pub bases: Vec<Name<'a>>,
    pub role: Option<Name<'a>>,
    pub body: Body<'a>,
}

/// A property with its value, written `NAME : DATATYPE = VALUE`.
#[derive(Debug)]
pub struct Property<'a> {
    /// Whether the statement began with the word `property`. That word says that an unknown name is a new property, and
    /// not a typo.
    pub is_declared: bool,
    pub name: Name<'a>,
    pub datatype: Option<Name<'a>>,
    pub value: Value<'a>,
}

/// A parsed goal: the clauses that a match must meet, or is preferred to meet.
#[derive(Debug, Default)]
pub struct Goal<'a> {
    pub prefixes: Declarations<'a>,
    pub clauses: Vec<Clause<'a>>,
    /// The properties to show with each match, which are listed after `meta select`.
    pub select: Vec<Name<'a>>,
    /// The names that the goal gives its concepts, such as `x` in `concept x : Class`.
    pub variables: Vec<&'a str>,
    /// The names of the meta properties other than `select`, which have no effect in a goal.
    pub ignored: Vec<Name<'a>>,
}

/// One condition of a goal.
#[derive(Debug)]
pub enum Clause<'a> {
    /// The node or part that the clause is about must be an instance of this class.
    Class(Name<'a>, Option<Flex<'a>>),
    Part(Part<'a>),
    /// A clause written `each gpu { … }`, which holds for every card that the goal asks for.
    Each(Part<'a>),
    Compare(Comparison<'a>),
    Measure(Measure<'a>),
    Not(Box<Clause<'a>>),
    All(Vec<Clause<'a>>),
    Any(Vec<Clause<'a>>),
    /// A clause that is preferred but not required. The text is the keyword `prefer`, for errors to point at.
    Prefer(&'a str, Box<Clause<'a>>),
}

/// A condition on the parts of a node or of another part, such as `4 gpu: A100 { memory >= 40GB }`.
#[derive(Debug, Default)]
pub struct Part<'a> {
    pub count: u32,
    /// Whether the parts must all be joined to each other.
    pub is_linked: bool,
    /// The count and the name after it, as they were written. Together they may be one name, as in `2080 Ti`.
    pub counted_name: Option<&'a str>,
    /// The property that links to the part. It is `None` in `concept x : Class`, where the class implies it. In
    /// `2 A100`, the parser cannot tell that the name is a class's, and puts it here.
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

/// A comparison of an expression, such as `sum(gpu.memory) >= 300GB`.
#[derive(Debug)]
pub struct Measure<'a> {
    /// The expression as it was written.
    pub text: &'a str,
    pub expression: Expression<'a>,
    pub operator: Operator,
    pub value: Value<'a>,
    pub flex: Option<Flex<'a>>,
}

/// How far a clause may be missed, written `flex 4` or `flex 4 per 1GB`.
#[derive(Clone, Copy, Debug)]
pub struct Flex<'a> {
    /// The flexibility, from 0 to 10. At 0 the clause must be met, and at higher levels missing it costs a match less.
    pub level: u8,
    /// The quantity after `per`, which is the scale that a shortfall is measured in.
    pub per: Option<&'a str>,
}

/// A comparison operator. There is none for `!=`, which is parsed as `not` around `=`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operator {
    Equal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Operator {
    /// Whether a value meets the comparison, given how it is ordered against the bound.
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

/// An arithmetic expression: one sort key of `--rank`, the left side of a [`Measure`], or a part of those.
#[derive(Debug)]
pub enum Expression<'a> {
    /// A number with an optional unit, such as `2` or `16GiB`.
    Quantity(&'a str),
    /// A path of properties, such as `memory` or `gpu.memory`.
    Path(Vec<Name<'a>>),
    /// A function call, such as `sum(gpu.memory)` or `utility(1, 0.5, 1.5)`.
    Call(&'a str, Vec<Expression<'a>>),
    Negated(Box<Expression<'a>>),
    Binary(Box<Expression<'a>>, char, Box<Expression<'a>>),
}
