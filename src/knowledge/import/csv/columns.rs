//! Works out what each column of a spreadsheet means from its heading.

use crate::base::values::{Dimension, is_unit};
use crate::knowledge::import::parts;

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
    GpuCount,
    GpuModel,
    GpuMemory,
    GpuUuid,
    Capability,
    System,
    SystemVersion,
    Kernel,
    Cuda,
    /// The version of the GPUs' driver. It is also kept under the column's own heading, since it need not be NVIDIA's.
    Driver,
    Network,
    Storage,
    /// The heading is not recognised. The column becomes a property in the user's namespace, named after the heading.
    Other,
}

impl Meaning {
    pub fn is_hardware(self) -> bool {
        !matches!(self, Self::Name | Self::Site | Self::State | Self::Texts(_) | Self::Driver | Self::Other)
    }
}

/// How sure it is that a heading has its meaning. Of two columns with one meaning, the surer keeps it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// The heading is one of the usual ones.
    Plain,
    Likely,
    /// The column may count over all the machines that a row names.
    MaybeTotal,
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
        ("gpu gpus", Gpu),
        ("gpucount numgpus ngpus numberofgpus", GpuCount),
        ("gpumodel gputype gpuname", GpuModel),
        ("gpumemory gpumem gpuram vram memorypergpu", GpuMemory),
        ("computecapability", Capability),
        ("os operatingsystem osname distribution distro", System),
        ("osversion", SystemVersion),
        ("kernel kernelversion", Kernel),
        ("cuda cudaversion", Cuda),
        ("driver driverversion gpudriver gpudriverversion nvidiadriver nvidiadriverversion", Driver),
        ("network interconnect", Network),
        ("storage disk scratch localdisk", Storage),
    ]
};

/// Less usual headings, written like those of `HEADINGS`, after `FILLERS` and the words for a count are taken out.
const LIKELY_HEADINGS: &[(&str, Meaning)] = {
    use Dimension::*;
    use Meaning::*;
    &[
        ("nodes nodenames nodelist hosts hostnames machines servers computenode computenodes computer system", Name),
        ("processors procs cpus logicalcpus logicalprocessors", Cpu),
        ("processortype processormodel cpuname", Processor),
        ("core physicalcores processorcores", Number("cores", Pure)),
        ("thread cputhreads", Number("threads", Pure)),
        ("socket cpusockets", Number("sockets", Pure)),
        ("memorysize ramsize systemram cpumemory cpuram hostmemory nodememory", Number("memory", Size)),
        ("scratchspace localscratch localstorage diskspace disks tmpdisk", Storage),
        ("gres", Gpu),
        ("cudacapability cudacomputecapability", Capability),
    ]
};
/// Words that add nothing to a heading.
const FILLERS: &str = "of per node each installed dedicated configuration config spec specs info details";
const COUNT_WORDS: &str = "count num number no nr nb n qty quantity amount total";
const GPU_WORDS: &str = "gpu gpus accelerator accelerators graphics card cards";

pub struct Column {
    /// The heading as the file has it.
    pub heading: String,
    pub meaning: Meaning,
    pub certainty: Certainty,
    /// The heading in camel case, for use as a property's name, such as `rackPosition`.
    pub name: String,
    /// The unit that the heading gives, as in `Memory (GB)` or `ram_gib`.
    pub unit: Option<String>,
}

fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn look_up(headings: &[(&str, Meaning)], joined: &str) -> Option<Meaning> {
    headings.iter().find(|(names, _)| is_among(joined, names)).map(|(_, meaning)| *meaning)
}

fn meaning(words: &[String]) -> Option<Meaning> {
    look_up(HEADINGS, &words.concat())
}

/// Guesses the meaning of a heading that is not a usual one, such as `Cores/node` or `# of GPUs`.
fn likely_meaning(words: &[String]) -> Option<Meaning> {
    if let Some(meaning) = look_up(LIKELY_HEADINGS, &words.concat()) {
        return Some(meaning);
    }
    let is_count = words.iter().any(|word| is_among(word, COUNT_WORDS));
    // A word after `per`, or a lone `s` from `GPU(s)`, is a filler too.
    let is_filler = |at: usize, word: &str| {
        is_among(word, FILLERS) || word == "s" || (at > 0 && is_among(word, "host server machine"))
    };
    let telling = words.iter().enumerate().filter(|(at, word)| !is_filler(*at, word) && !is_among(word, COUNT_WORDS));
    let telling: Vec<_> = telling.map(|(_, word)| word.as_str()).collect();
    if !telling.iter().any(|word| is_among(word, GPU_WORDS) || *word == "vram") {
        let joined = telling.concat();
        let meaning = look_up(HEADINGS, &joined).or_else(|| look_up(LIKELY_HEADINGS, &joined));
        return meaning.filter(|meaning| meaning.is_hardware());
    }
    let rest: String = telling.into_iter().filter(|word| !is_among(word, GPU_WORDS)).collect();
    match rest.as_str() {
        "" | "capacity" if is_count => Some(Meaning::GpuCount),
        "" | "capacity" | "device" | "devices" => Some(Meaning::Gpu),
        // The memory of all cards together is not that of one.
        _ if is_count => None,
        "model" | "models" | "type" | "types" | "name" | "product" => Some(Meaning::GpuModel),
        "memory" | "mem" | "ram" | "vram" | "memorysize" => Some(Meaning::GpuMemory),
        "uuid" | "uuids" => Some(Meaning::GpuUuid),
        "computecapability" | "capability" => Some(Meaning::Capability),
        // `GPU 1` and `GPU 2` have one card each.
        _ => rest.parse::<u8>().ok().map(|_| Meaning::Gpu),
    }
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
        let (meaning, certainty) = match meaning(&words) {
            Some(Meaning::Gpu) if heading.contains('#') => (Meaning::GpuCount, Certainty::Plain),
            Some(meaning) => (meaning, Certainty::Plain),
            None => {
                let is_total = words.iter().any(|word| word == "total");
                let certainty = if is_total { Certainty::MaybeTotal } else { Certainty::Likely };
                (likely_meaning(&words).unwrap_or(Meaning::Other), certainty)
            }
        };
        Self { heading: heading.trim().to_owned(), meaning, certainty, name, unit }
    }

    pub fn meaning_in_words(&self) -> String {
        let words = match self.meaning {
            Meaning::Name => "the machine's name",
            Meaning::Site => "its site",
            Meaning::State => "its state",
            Meaning::Number("totalCPUs", _) => "its number of CPUs",
            Meaning::Number(property, _) | Meaning::Texts(property) => &format!("its `{property}`"),
            Meaning::Cpu => "its number of CPUs, or their model",
            Meaning::Processor => "its processor's model",
            Meaning::Architecture => "its processor's architecture",
            Meaning::Clock => "its processor's clock speed",
            Meaning::Gpu => "its cards: their number, their model, or both",
            Meaning::GpuCount => "its number of cards",
            Meaning::GpuModel => "its cards' model",
            Meaning::GpuMemory => "each card's memory",
            Meaning::GpuUuid => "its cards' UUIDs",
            Meaning::Capability => "its cards' compute capability",
            Meaning::System => "its operating system",
            Meaning::SystemVersion => "its operating system's version",
            Meaning::Kernel => "its kernel's version",
            Meaning::Cuda => "its CUDA version",
            Meaning::Driver => "its driver's version",
            Meaning::Network => "its network",
            Meaning::Storage => "its storage",
            Meaning::Other => &format!("not hardware; it is kept as `{}`", self.name),
        };
        self.unit
            .as_ref()
            .map_or_else(|| words.to_owned(), |unit| format!("{words}, in {}", unit.to_uppercase().replace("IB", "iB")))
    }

    /// Whether the heading is not recognised although it mentions hardware or a count, as `RAM per socket` does.
    pub fn is_doubtful(&self) -> bool {
        let words = words(&self.heading);
        let is_hardware = |word: &[String]| {
            meaning(word).is_some_and(|it| !matches!(it, Meaning::Name | Meaning::Site | Meaning::State))
                || is_among(&word[0], "processors nodes count qty quantity")
        };
        self.is_about_accelerators() || (self.meaning == Meaning::Other && words.chunks(1).any(is_hardware))
    }

    /// Whether the heading is not recognised although it mentions an accelerator, as `TPUs` does.
    pub fn is_about_accelerators(&self) -> bool {
        self.meaning == Meaning::Other && parts::mentions_accelerator(&self.heading)
    }

    /// Whether the heading names a count and does not say of what, as `Qty` and `#` do.
    pub fn is_bare_count(&self) -> bool {
        let words = words(&self.heading);
        let mut telling = words.iter().filter(|word| !is_among(word, "per node") || words[0] == "node");
        self.meaning == Meaning::Other
            && (!words.is_empty() || self.heading == "#")
            && telling.all(|word| is_among(word, COUNT_WORDS))
    }
}
