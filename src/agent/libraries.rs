//! Shared libraries that the dynamic linker knows.

use std::collections::BTreeMap;
use std::path::Path;

use super::process::Call;

/// The libraries that jobs commonly ask for. A machine has hundreds, so others are reported only on request.
const USUAL: &[&str] = &[
    "amdhip64", "blas", "cublas", "cudart", "cudnn", "cufft", "fabric", "fftw3", "gfortran", "gomp", "gsl", "hdf5",
    "ibverbs", "lapack", "mkl_rt", "mpi", "mpich", "nccl", "netcdf", "OpenCL", "openblas", "rccl", "stdc++", "ucp",
];

/// Maps each wanted library that is installed, such as `libcudart`, to the version in its file's name.
pub fn installed(more: &[String]) -> BTreeMap<String, String> {
    let is_wanted = |name: &str| {
        USUAL
            .iter()
            .copied()
            .chain(more.iter().map(String::as_str))
            .any(|it| it == name || Some(it) == name.strip_prefix("lib"))
    };
    let listing = Call::of(["/sbin/ldconfig", "-p"]).output().unwrap_or_default();
    let libraries = listing.lines().filter_map(|line| {
        let path = Path::new(line.split_once(" => ")?.1);
        let name = path.file_name()?.to_str()?.split_once(".so")?.0;
        let file = Some(path).filter(|_| is_wanted(name))?.canonicalize().ok()?;
        let version = [&file, path].into_iter().find_map(|it| Some(it.to_str()?.rsplit_once(".so.")?.1.to_owned()))?;
        Some((name.to_owned(), version))
    });
    // The linker uses the first entry for a name. Reversing makes that entry the one that the map keeps.
    libraries.rev().collect()
}
