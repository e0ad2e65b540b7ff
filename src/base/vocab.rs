//! The IRIs that the code itself relies on. Every dictionary gives them the same ids.

use oxigraph::model::NamedNode;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::base::values::{TermId, TermKind};

/// The namespace of the built-in ontology.
pub const GM: &str = "urn:gridmatch:";
/// The namespace in which concept files declare their own classes and properties.
pub const USER: &str = "urn:gridmatch:user:";
/// This prefix and a source's name make the IRI of the graph that holds the source.
pub const SOURCE: &str = "urn:gridmatch:source:";
/// The namespace of builds of programs for GPUs.
pub const BUILD: &str = "urn:gridmatch:build:";
pub const BOOKINGS_GRAPH: &str = "urn:gridmatch:bookings";
pub const RDF: &str = "http://www.w3.org/1999/02/22-rdf-syntax-ns#";
pub const RDFS: &str = "http://www.w3.org/2000/01/rdf-schema#";
pub const OWL: &str = "http://www.w3.org/2002/07/owl#";
pub const SH: &str = "http://www.w3.org/ns/shacl#";
pub const SKOS: &str = "http://www.w3.org/2004/02/skos/core#";
pub const XSD: &str = "http://www.w3.org/2001/XMLSchema#";

/// The prefixes that every query, rule and goal can use without declaring them.
pub const PREFIXES: [(&str, &str); 6] =
    [("gm", GM), ("", USER), ("rdf", RDF), ("rdfs", RDFS), ("owl", OWL), ("xsd", XSD)];

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// Percent-encodes any text, so that it can be one segment of an IRI.
pub fn segment(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// The IRI of a node that an inventory describes. Sources that agree on the site and the name agree on the IRI.
pub fn node_iri(site: Option<&str>, name: &str) -> String {
    match site {
        Some(site) => format!("{GM}node:{}/{}", segment(site), segment(name)),
        None => format!("{USER}{}", segment(name)),
    }
}

/// A term of our own namespace.
pub fn ours(local: &str) -> NamedNode {
    NamedNode::new_unchecked([GM, local].concat())
}

/// Whether the IRI is in our own namespace, and not in one below it, such as that of users' terms.
pub fn is_ours(iri: &str) -> bool {
    iri.strip_prefix(GM).is_some_and(|name| !name.contains(':'))
}

/// The part of an IRI after its last `#`, `/` or `:`.
pub fn local_name(iri: &str) -> &str {
    iri.rsplit(['#', '/', ':']).next().unwrap_or(iri)
}

/// Declares a module for each namespace, with a constant id for each term that is listed. These terms are called
/// reserved, because every dictionary has them under those ids.
macro_rules! vocabulary {
    ($($module:ident $namespace:ident { $($name:ident $local:literal)* })*) => {
        #[expect(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Slot { $($($name,)*)* }

        /// The namespace and the local name of each reserved term, in the order of their ids.
        pub const RESERVED: &[(&str, &str)] = &[$($(($namespace, $local),)*)*];

        $(pub mod $module {
            use super::*;
            $(pub const $name: TermId = TermId::new(TermKind::Iri, Slot::$name as usize);)*
        })*
    };
}

vocabulary! {
    rdf RDF { TYPE "type" FIRST "first" REST "rest" NIL "nil" PROPERTY "Property" }
    rdfs RDFS {
        SUB_CLASS_OF "subClassOf" SUB_PROPERTY_OF "subPropertyOf" RANGE "range" LABEL "label" RDFS_CLASS "Class"
    }
    owl OWL {
        CLASS "Class" THING "Thing" NOTHING "Nothing" SAME_AS "sameAs" EQUIVALENT_CLASS "equivalentClass"
        DEPRECATED "deprecated" DISJOINT_WITH "disjointWith" MEMBERS "members"
        INTERSECTION_OF "intersectionOf" UNION_OF "unionOf" OBJECT_PROPERTY "ObjectProperty"
        DATATYPE_PROPERTY "DatatypeProperty" ANNOTATION_PROPERTY "AnnotationProperty"
        FUNCTIONAL_PROPERTY "FunctionalProperty" EQUIVALENT_PROPERTY "equivalentProperty"
        ON_PROPERTY "onProperty" SOME_VALUES_FROM "someValuesFrom"
    }
    gm GM {
        NODE "Node" ACTIVITY "Activity" NAME "name" SITE "site" STATE "state" MODEL "model" VERSION "version"
        TOTAL_CPUS "totalCPUs" FREE_CPUS "freeCPUs" MEMORY "memory" FREE_MEMORY "freeMemory"
        HAS_GPU "hasGpu" HAS_PROCESSOR "hasProcessor" HAS_OPERATING_SYSTEM "hasOperatingSystem"
        SHORT_NAME "shortName" DIMENSION "dimension" DEVICE_PROPERTY "DeviceProperty"
        VERSION_PROPERTY "VersionProperty" EXCLUSIVE_TAXONOMY "ExclusiveTaxonomy"
        NAMED_BY "namedBy" NAME_NOISE "nameNoise" NAME_KEY "nameKey" CONTRADICTION "contradiction"
        NAMES "names" PART_PROPERTY "PartProperty" INHERITING_PROPERTY "InheritingProperty"
        INCOMPATIBLE_WITH "incompatibleWith" INPUT "input" OUTPUT "output"
        ADDITIVE_PROPERTY "AdditiveProperty" MICROARCHITECTURE "microarchitecture" SPELLING "spelling"
        CLOCK_SPEED "clockSpeed" MOUNT_POINT "mountPoint" SHARED_WITHIN "sharedWithin" UNSHARED_CLASS "UnsharedClass"
        ARGUMENT "Argument" PRIMITIVE_ARGUMENT "PrimitiveArgument" DEFAULT "default" OPTIONAL "optional"
        COLLECTION "collection" FORMAT "format" ACCEPTS "accepts" ALTERNATIVE "alternative" INCOMPLETE "incomplete"
                TOOL "tool" TOOL_TYPE "toolType" TOPIC "topic" OPERATION "operation" INTERACTIVE_TYPE "interactiveType"
        ANY_DATA "anyData" DIRECTORY_ARGUMENT "DirectoryArgument" POSITION "position" SAME_FORMAT_AS "sameFormatAs"
        SECONDARY_FILE "secondaryFile" EXTENSION "extension" PREFIX_ONLY "prefixOnly" HINT "hint"
        CWL_FILE "cwlFile" CWL_TEXT "cwlText" CWL_TYPE "cwlType"
        RELIABILITY "reliability" COST "cost" DURATION "duration" COMMAND "command" DEFINES "defines"
        REQUIRES "requires" DEPENDS_ON "dependsOn" RUNS "runs" SOFTWARE "Software"
        HAS_ASSUMPTION "hasAssumption" HAS_EFFECT "hasEffect" COMPOUND_ACTIVITY "CompoundActivity" STEP "step"
        WIRE "wire" FROM_STEP "fromStep" FROM_OUTPUT "fromOutput" TO_STEP "toStep" TO_INPUT "toInput"
        LIVE_PROPERTY "LiveProperty" OBSERVED "observed" PROVIDER "provider" PROVIDES "provides" EXPRESSION "expression"
        CORES "cores" HAS_LRM "hasLRM" HAS_DEPLOYMENT "hasDeployment" DEPLOYS "deploys" EXECUTABLE "executable"
        DEPLOYMENT_OF "deploymentOf" RECIPE_DIGEST "recipeDigest" ALLOWS_RECIPE "allowsRecipe" HAS_RECIPE "hasRecipe"
        EXPIRES "expires" BUILT_WITH "builtWith"
                ALLOWED_PROVIDER "allowedProvider" NOW_KNOWN_AS "nowKnownAs" DISAGREEMENT "disagreement"
        GPU "Gpu" HAS_MIG_SLICE "hasMigSlice" HAS_SLICED_GPU "hasSlicedGpu" UUID "uuid" BUS_ADDRESS "busAddress"
        STATE_REASON "stateReason" MAY_HAVE "mayHave" HAS_NO "hasNo"
        DEFINITION "definition" DEFINED_AS "definedAs" DIRECT_SUB_CLASS_OF "directSubClassOf"
        OVERRIDES "overrides" IDENTIFIES "identifies" HERITABLE_PROPERTY "HeritableProperty"
        REVOKED "revoked" MAX_NODES "maxNodes" CHARGE "Charge" RESERVATION "Reservation" CREDITS "credits"
        ALSO_NAMED_BY "alsoNamedBy" NAME_PATTERN "namePattern" AMBIGUOUS_NAME "ambiguousName"
        SERIES_WORD "seriesWord" MOBILE_WORD "mobileWord" MODEL_MEMORY "modelMemory" TOTAL_MEMORY "totalMemory" NOT_FOR "notFor"
        COMPUTE_CAPABILITY "computeCapability" POSSIBLE_CAPABILITY "possibleCapability"
        CODE_TARGET "codeTarget" POSSIBLE_TARGET "possibleTarget" CODE_TARGET_CLASS "CodeTarget" CUDA_TARGET "CudaTarget"
        NUMBER_FORMAT "NumberFormat" SUPPORTS "supports" RUNS_CODE_FOR "runsCodeFor" CAN_RUN "canRun" CUDA "cuda"
        GPU_BUILD "GpuBuild" TARGETS "targets" RUNS_BINARY_OF "runsBinaryOf" RUNS_PTX_OF "runsPtxOf"
        SLURM "Slurm" SLICE_OF "sliceOf" USED_BY "usedBy" UTILIZATION "utilization"
        GENERATION "generation" LINKED_TO "linkedTo" HAS_ARCHITECTURE "hasArchitecture" REPEATS "repeats"
    }
}
