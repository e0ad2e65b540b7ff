//! Translates the `Resources` of a JSDL 1.0 job into a goal. JSDL gives sizes in bytes, and clock speeds in hertz.

use roxmltree::Node;

use super::{Translation, number, quoted, word};
use crate::base::diagnostic::{Code, Result};
use crate::knowledge::import::{File, xml};

const NAMESPACE: &str = "http://schemas.ggf.org/jsdl/2005/11/jsdl";

/// Whether the element has this name and is in JSDL's own namespace.
fn is_standard(element: Node<'_, '_>, name: &str) -> bool {
    element.has_tag_name((NAMESPACE, name))
}

pub fn translate(file: File<'_>, root: Node<'_, '_>, translation: &mut Translation) -> Result<()> {
    let all: Vec<_> = root.descendants().filter(|it| is_standard(*it, "Resources")).collect();
    if all.is_empty() && !root.descendants().any(|it| is_standard(it, "JobDefinition")) {
        let message = format!("this is neither a Mage resource request nor JSDL 1.0, whose namespace is {NAMESPACE}");
        return Err(xml::error(file, root, Code::Unsupported, message));
    }
    if let Some(second) = all.get(1) {
        return Err(xml::error(file, *second, Code::Ambiguous, "this is a second set of resources, and a goal is one"));
    }
    let mut reader = Reader { file, translation, totals: Vec::new() };
    for element in all.into_iter().flat_map(xml::elements) {
        reader.requirement(element)?;
    }
    reader.translation.terms.total = Some(reader.totals.join(", ")).filter(|totals| !totals.is_empty());
    Ok(())
}

struct Reader<'a, 't> {
    file: File<'a>,
    translation: &'t mut Translation,
    /// The bounds on sums over all nodes, such as `cpus >= 64`.
    totals: Vec<String>,
}

/// One alternative of a JSDL range, as comparisons that must all hold. Each is an operator, such as `>=`, and a number.
type Bounds = Vec<(&'static str, f64)>;

impl Reader<'_, '_> {
    /// Translates one child of `Resources`. A requirement on each node becomes a clause of the goal.
    fn requirement(&mut self, element: Node<'_, '_>) -> Result<()> {
        let is_jsdl = element.tag_name().namespace() == Some(NAMESPACE);
        let name = if is_jsdl { xml::name(element) } else { "" };
        let clause = match name {
            "CandidateHosts" | "CandidateHost" => self.hosts(element),
            "OperatingSystem" => self.system(element),
            "FileSystem" => self.file_system(element)?,
            "CPUArchitecture" => self
                .expected_children(element, &["CPUArchitectureName"])
                .first()
                .map(|it| format!("cpu: {}", word(xml::text(*it)))),
            "IndividualCPUCount" => Some(self.range_clause(element, "cpus", "", true)?),
            "IndividualPhysicalMemory" => Some(self.range_clause(element, "memory", "B", true)?),
            "IndividualCPUSpeed" => Some(self.range_clause(element, "clock", "Hz", false)?),
            "IndividualDiskSpace" => {
                Some(format!("storage {{ {} }}", self.range_clause(element, "capacity", "B", true)?))
            }
            "IndividualNetworkBandwidth" => {
                Some(format!("network {{ {} }}", self.range_clause(element, "bandwidth", "bps", true)?))
            }
            _ => return self.term(element),
        };
        self.translation.clauses.extend(clause);
        Ok(())
    }

    /// Translates a requirement on the job as a whole, such as its number of nodes. An unknown element is refused.
    fn term(&mut self, element: Node<'_, '_>) -> Result<()> {
        let is_jsdl = element.tag_name().namespace() == Some(NAMESPACE);
        let (property, unit) = match xml::name(element) {
            "TotalResourceCount" if is_jsdl => ("", ""),
            "TotalCPUCount" if is_jsdl => ("cpus", ""),
            "TotalPhysicalMemory" if is_jsdl => ("memory", "B"),
            "TotalDiskSpace" if is_jsdl => ("storage.capacity", "B"),
            "ExclusiveExecution" if is_jsdl => {
                self.translation.terms.exclusive = ["true", "1"].contains(&xml::text(element));
                return Ok(());
            }
            _ => {
                self.refuse(element);
                return Ok(());
            }
        };
        // The job is given the smallest amount that the range allows.
        let least = |bounds: &Bounds| {
            bounds
                .iter()
                .filter(|(it, _)| it.starts_with('>'))
                .map(|(it, n)| if *it == ">" { n.floor() + 1.0 } else { *n })
                .next()
        };
        match (self.range(element, true)?.iter().filter_map(least).reduce(f64::min), property) {
            (None, _) => {
                self.translation.refuse(self.file, element, format!("an upper bound alone on `{}`", xml::name(element)))
            }
            (Some(least), "") => self.translation.terms.nodes = Some(least.ceil() as usize),
            (Some(least), _) => self.totals.push(format!("{property} >= {least}{unit}")),
        }
        Ok(())
    }

    fn hosts(&mut self, element: Node<'_, '_>) -> Option<String> {
        let (patterns, names): (Vec<_>, Vec<_>) = self
            .expected_children(element, &["HostName"])
            .into_iter()
            .partition(|it| xml::text(*it).contains(['*', '?']));
        for pattern in patterns {
            self.translation.refuse(self.file, pattern, format!("the wildcard in `{}`", xml::text(pattern)));
        }
        names.into_iter().map(|name| format!("name = {}", quoted(xml::text(name)))).reduce(|a, b| format!("{a} or {b}"))
    }

    fn system(&mut self, element: Node<'_, '_>) -> Option<String> {
        let kinds = self.expected_children(element, &["OperatingSystemType", "OperatingSystemVersion"]);
        let name =
            kinds.iter().find_map(|it| xml::field(*it, "OperatingSystemName")).map_or("OperatingSystem".into(), word);
        // JSDL has no names for Linux distributions, so a version that is given for Linux is taken as the kernel's.
        let property = if name.eq_ignore_ascii_case("linux") { "kernel" } else { "version" };
        let version =
            xml::field(element, "OperatingSystemVersion").map(|it| format!(" {{ {property} = {} }}", quoted(it)));
        Some(format!("os: {name}{}", version.unwrap_or_default()))
    }

    fn file_system(&mut self, element: Node<'_, '_>) -> Result<Option<String>> {
        let mut clauses = Vec::new();
        for child in self.expected_children(element, &["MountPoint", "DiskSpace", "FileSystemType"]) {
            match (xml::name(child), xml::text(child)) {
                ("MountPoint", path) => clauses.push(format!("mountPoint = {}", quoted(path))),
                ("DiskSpace", _) => clauses.push(self.range_clause(child, "capacity", "B", true)?),
                (_, "normal") => {}
                (_, kind) => self.translation.refuse(self.file, child, format!("the file system type `{kind}`")),
            }
        }
        Ok(Some(format!("filesystem {{ {} }}", clauses.join(", "))))
    }

    /// Writes the range in `element` as a clause on `property`, with `or` between its alternatives.
    fn range_clause(&mut self, element: Node<'_, '_>, property: &str, unit: &str, is_amount: bool) -> Result<String> {
        let bounds = |bounds: &Bounds| {
            bounds
                .iter()
                .map(|(operator, bound)| format!("{property} {operator} {bound}{unit}"))
                .collect::<Vec<_>>()
                .join(", ")
        };
        Ok(self
            .range(element, is_amount)?
            .iter()
            .map(|it| format!("({})", bounds(it)))
            .collect::<Vec<_>>()
            .join(" or "))
    }

    /// Reads the alternatives of a JSDL range. If `is_amount` is set, an `Exact` value becomes only a lower bound: it
    /// is the amount that the job is to be given, so any node with at least that much will do.
    fn range(&mut self, element: Node<'_, '_>, is_amount: bool) -> Result<Vec<Bounds>> {
        let file = self.file;
        let bound = |limit: Node<'_, '_>| {
            let is_exclusive =
                limit.attributes().any(|it| it.name() == "exclusiveBound" && ["true", "1"].contains(&it.value()));
            let is_lower = xml::name(limit).starts_with("Lower");
            let operator = match (is_lower, is_exclusive) {
                (true, true) => ">",
                (true, false) => ">=",
                (false, true) => "<",
                (false, false) => "<=",
            };
            Ok((operator, number(file, limit)?))
        };
        let alternative = |child: Node<'_, '_>| match xml::name(child) {
            "Range" => xml::elements(child).map(bound).collect(),
            "Exact" => {
                let slack = child
                    .attributes()
                    .find(|it| it.name() == "epsilon")
                    .and_then(|it| it.value().parse().ok())
                    .unwrap_or(0.0);
                let value = number(file, child)?;
                let mut bounds = vec![(">=", value - slack)];
                if !is_amount {
                    bounds.push(("<=", value + slack));
                }
                Ok(bounds)
            }
            _ => Ok(vec![bound(child)?]),
        };
        let children = self.expected_children(element, &["Exact", "Range", "LowerBoundedRange", "UpperBoundedRange"]);
        if children.is_empty() {
            return Err(xml::error(
                file,
                element,
                Code::BadValue,
                "a range holds `Exact`, `Range`, `LowerBoundedRange` or `UpperBoundedRange`",
            ));
        }
        children.into_iter().map(alternative).collect()
    }

    /// Returns the children that have one of the `expected` names, and refuses every other child except `Description`.
    fn expected_children<'a, 'i>(&mut self, parent: Node<'a, 'i>, expected: &[&str]) -> Vec<Node<'a, 'i>> {
        let (known, others): (Vec<_>, Vec<_>) =
            xml::elements(parent).partition(|child| expected.iter().any(|name| is_standard(*child, name)));
        for other in others {
            if !is_standard(other, "Description") {
                self.refuse(other);
            }
        }
        known
    }

    fn refuse(&mut self, element: Node<'_, '_>) {
        self.translation.refuse(self.file, element, format!("`{}`", xml::name(element)));
    }
}
