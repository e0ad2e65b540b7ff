//! The flags of the commands that add sources.

use std::path::PathBuf;

use clap::Args;

#[derive(Args)]
pub struct Files {
    /// The files or folders to read; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    pub paths: Vec<PathBuf>,
    /// The source's name [default: the file's]
    #[arg(long, value_name = "NAME")]
    pub source: Option<String>,
    /// ttl, nt, trig, nq, rdf, n3, jsonld, owl, owx, ofn, omn, concepts or rules [default: by the extension]
    #[arg(long)]
    pub format: Option<String>,
    /// The base of relative IRIs [default: the file's own IRI]
    #[arg(long, value_name = "IRI")]
    pub base: Option<String>,
}

#[derive(Args)]
pub struct Import {
    /// slurm, kubernetes, htcondor, glue, csv, grid5000, nvidia-smi, rocm-smi, or local for this machine; for tools, cwl, biotools, ape or wsc
    pub format: String,
    /// A file, a folder, a .tar.gz, or `-`; `local` takes none
    pub path: Option<PathBuf>,
    /// The source's name [default: the path's last part]
    #[arg(long, value_name = "NAME")]
    pub source: Option<String>,
    /// The site of the inventory's nodes, which distinguishes them from nodes of the same name elsewhere
    #[arg(long, value_name = "NAME")]
    pub site: Option<String>,
    /// The node that the output of nvidia-smi or rocm-smi is about
    #[arg(long, value_name = "NAME")]
    pub node: Option<String>,
    /// Only say what would happen
    #[arg(long)]
    pub dry_run: bool,
}
