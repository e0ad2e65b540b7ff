//! Works out what each column of a spreadsheet means from its heading.

use crate::base::values::{Dimension, is_unit};

/// What the cells of a column say about a machine.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    Name,
    Site,
    State,
    /// A numeric property of the node, with its dimension.
    Number(&'static str, Dimension),
    /// A property of the node for which a cell may list several texts.
    Texts(&'static str),
    /// Either a count of CPUs or a processor's model, depending on what the cell holds.
    Cpu,
    Processor,
    Architecture,
    Clock,
    /// A count of GPUs, their model, or both, as in `4 x A100`.
    Gpu,
    GpuModel,
    GpuMemory,
    Capability,
    System,
    SystemVersion,
    Kernel,
    Cuda,
    Network,
    Storage,
    /// The heading is not recognised. The column becomes a property in the user's namespace, named after the heading.
    Other,
}

/// Each meaning, with the headings that have it. The headings in a row are separated by spaces, and each is in lower
/// case with its own spaces and punctuation removed.
const HEADINGS: &[(&str, Meaning)] = {
    use Dimension::*;
    use Meaning::*;
    &[
        ("name hostname host node nodename machine machinename server servername", Name),
        ("site", Site),
        ("state status", State),
        ("cpus totalcpus cpucount numcpus ncpus numberofcpus vcpus vcpu", Number("totalCPUs", Pure)),
        ("freecpus", Number("freeCPUs", Pure)),
        ("cores cpucores totalcores corecount", Number("cores", Pure)),
        ("threads", Number("threads", Pure)),
        ("sockets", Number("sockets", Pure)),
        ("memory ram mem totalmemory mainmemory systemmemory realmemory", Number("memory", Size)),
        ("freememory", Number("freeMemory", Size)),
        ("flops", Number("flops", Flops)),
        ("cost", Number("cost", Pure)),
        ("load", Number("load", Pure)),
        ("uptime", Number("uptime", Time)),
        ("latency", Number("latency", Time)),
        ("cluster", Texts("cluster")),
        ("queue queues partition partitions", Texts("queue")),
        ("feature features tags labels", Texts("feature")),
        ("cpu", Cpu),
        ("processor cpumodel cputype microarchitecture", Processor),
        ("arch architecture cpuarch", Architecture),
        ("clock clockspeed cpuclock cpuspeed frequency", Clock),
        ("gpu gpus gpucount numgpus ngpus numberofgpus", Gpu),
        ("gpumodel gputype gpuname", GpuModel),
        ("gpumemory gpumem gpuram vram memorypergpu", GpuMemory),
        ("computecapability", Capability),
        ("os operatingsystem osname distribution distro", System),
        ("osversion", SystemVersion),
        ("kernel kernelversion", Kernel),
        ("cuda cudaversion", Cuda),
        ("network interconnect", Network),
        ("storage disk scratch localdisk", Storage),
    ]
};

pub struct Column {
    /// The heading as the file has it.
    pub heading: String,
    pub meaning: Meaning,
    /// The heading in camel case, for use as a property's name, such as `rackPosition`.
    pub name: String,
    /// The unit that the heading gives, as in `Memory (GB)` or `ram_gib`.
    pub unit: Option<String>,
}

fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

fn meaning(words: &[String]) -> Option<Meaning> {
    HEADINGS.iter().find(|(names, _)| names.split(' ').any(|name| name == words.concat())).map(|(_, meaning)| *meaning)
}

impl Column {
    pub fn from_heading(heading: &str) -> Self {
        let (before, bracketed) = heading.split_once(['(', '[']).unwrap_or((heading, ""));
        let in_brackets = Some(words(bracketed).concat()).filter(|unit| is_unit(unit));
        let mut words = words(if in_brackets.is_some() { before } else { heading });
        let may_end_in_unit = words.len() > 1 && meaning(&words).is_none();
        let unit = in_brackets.or_else(|| words.pop_if(|last| may_end_in_unit && last.len() > 1 && is_unit(last)));
        // Drop the "in" of a heading such as `Memory in GB`.
        words.pop_if(|last| unit.is_some() && last == "in");
        let capitalised = |word: &String| {
            word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect::<String>()
        };
        let name = words.iter().take(1).cloned().chain(words.iter().skip(1).map(capitalised)).collect();
        Self { heading: heading.trim().to_owned(), meaning: meaning(&words).unwrap_or(Meaning::Other), name, unit }
    }

    /// Whether the heading is not recognised although it mentions hardware, as `RAM per socket` does.
    pub fn is_doubtful(&self) -> bool {
        let is_hardware = |word: &[String]| {
            meaning(word).is_some_and(|it| !matches!(it, Meaning::Name | Meaning::Site | Meaning::State))
        };
        self.meaning == Meaning::Other && words(&self.heading).chunks(1).any(is_hardware)
    }
}
