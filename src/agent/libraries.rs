//! Shared libraries that the dynamic linker knows.

use std::collections::BTreeMap;
use std::path::Path;

use super::process::Call;

/// A machine has hundreds. These are the ones that jobs ask for.
const USUAL: &[&str] = &[
    "amdhip64", "blas", "cublas", "cudart", "cudnn", "cufft", "fabric", "fftw3", "gfortran", "gomp", "gsl", "hdf5",
    "ibverbs", "lapack", "mkl_rt", "mpi", "mpich", "nccl", "netcdf", "OpenCL", "openblas", "rccl", "stdc++", "ucp",
];

/// By name, such as `libcudart`, the version in the name of its file.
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
    // The linker takes the first that it lists.
    libraries.rev().collect()
}
