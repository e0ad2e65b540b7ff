//! Says which of our built-ins does the work of each of SWRL's. SWRL puts a result first, and we put it last.

use crate::base::diagnostic::{Code, Error, Result};

pub const SWRLB: &str = "http://www.w3.org/2003/11/swrlb#";

/// The built-ins that only succeed or fail, and that have the same name in SWRL as here.
const TESTS: [&str; 10] = [
    "equal",
    "notEqual",
    "lessThan",
    "greaterThan",
    "stringEqualIgnoreCase",
    "contains",
    "containsIgnoreCase",
    "startsWith",
    "endsWith",
    "matches",
];

/// The built-ins that have a result, and that have the same name in SWRL as here.
const FUNCTIONS: [&str; 23] = [
    "divide",
    "integerDivide",
    "mod",
    "pow",
    "abs",
    "ceiling",
    "floor",
    "round",
    "roundHalfToEven",
    "sin",
    "cos",
    "tan",
    "booleanNot",
    "substring",
    "stringLength",
    "normalizeSpace",
    "upperCase",
    "lowerCase",
    "translate",
    "substringBefore",
    "substringAfter",
    "replace",
    "tokenize",
];

/// Writes the calls that do the work of the SWRL built-in `name`. `fresh` makes a variable for a partial result.
pub fn calls(name: &str, arguments: &[String], mut fresh: impl FnMut() -> String) -> Result<String> {
    let call = |name: &str, arguments: &[String]| format!("{name}({})", arguments.join(", "));
    let function = |name: &str, operands: &[String], result: &String| {
        call(name, &[operands, std::slice::from_ref(result)].concat())
    };
    Ok(match (name, arguments) {
        _ if TESTS.contains(&name) => call(name, arguments),
        ("lessThanOrEqual", _) => call("le", arguments),
        ("greaterThanOrEqual", _) => call("ge", arguments),
        (_, [result, operands @ ..]) if FUNCTIONS.contains(&name) => function(name, operands, result),
        ("stringConcat", [result, operands @ ..]) => function("strConcat", operands, result),
        ("subtract", [result, a, b]) => format!("difference({a}, {b}, {result})"),
        ("unaryMinus", [result, a]) => format!("difference(0, {a}, {result})"),
        ("unaryPlus" | "add" | "multiply", [result, a]) => format!("sum(0, {a}, {result})"),
        ("add" | "multiply", [result, first, middle @ .., last]) => {
            let operation = if name == "add" { "sum" } else { "product" };
            let mut steps = String::new();
            let mut so_far = first.clone();
            for operand in middle {
                let next = fresh();
                steps += &format!("{operation}({so_far}, {operand}, {next}) ");
                so_far = next;
            }
            format!("{steps}{operation}({so_far}, {last}, {result})")
        }
        ("subtract" | "unaryMinus" | "unaryPlus" | "add" | "multiply", _) => {
            let message = format!("swrlb:{name} does not take {} arguments", arguments.len());
            return Err(Error::new(Code::BadValue, message));
        }
        _ => return Err(Error::new(Code::Unsupported, format!("the built-in swrlb:{name} is not supported"))),
    })
}
