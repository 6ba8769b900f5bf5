//! Where a driver may be, on a machine with no ICD loader.

use std::path::{Path, PathBuf};
use std::{env, fs};

const VENDORS: &str = "/etc/OpenCL/vendors";

/// Libraries and `.icd` files, the likeliest first. As for a loader, `OCL_ICD_VENDORS` hides what is installed.
pub fn drivers() -> Vec<PathBuf> {
    let mut found = paths_in("OCL_ICD_FILENAMES");
    match env::var_os("OCL_ICD_VENDORS").filter(|value| !value.is_empty()).map(PathBuf::from) {
        Some(folder) if folder.is_dir() => found.extend(registered_in(&folder)),
        Some(file) => found.push(Some(Path::new(VENDORS).join(&file)).filter(|within| within.exists()).unwrap_or(file)),
        None => {
            found.extend(registered_in(VENDORS.as_ref()));
            // The working folder is no place to take code from.
            found.extend(paths_in("PATH").iter().filter(|folder| folder.is_absolute()).filter_map(|it| beside(it)));
        }
    }
    found
}

fn paths_in(variable: &str) -> Vec<PathBuf> {
    env::split_paths(&env::var_os(variable).unwrap_or_default()).filter(|path| !path.as_os_str().is_empty()).collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Ferrocl comes first, since it alone offers both the CPU and the GPUs.
fn registered_in(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> = entries(folder).filter(|path| path.extension() == Some("icd".as_ref())).collect();
    files.sort_by_key(|path| (!path.ends_with("ferrocl.icd"), path.clone()));
    files
}

/// The driver of the `ferrocl` command in a folder: that of a tarball, or of a wheel in a Python environment.
fn beside(folder: &Path) -> Option<PathBuf> {
    let libraries = folder.join("ferrocl").canonicalize().ok()?.parent()?.parent()?.join("lib");
    let in_wheels = entries(&libraries).map(|python| python.join("site-packages/ferrocl_driver/lib"));
    [libraries].into_iter().chain(in_wheels).map(|folder| folder.join("libferrocl.so")).find(|path| path.exists())
}
