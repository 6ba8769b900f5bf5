//! From the entries of `FERROCL_WRAP` to devices.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use ferrocl_device::Description;
use ferrocl_os::{process, settings};
use opencl_sys::*;

use crate::description::describe;
use crate::device::Wrapped;
use crate::driver::{self, DeviceId, Platform, Query};

/// Where the ICD loader finds an `.icd` file that is given by its bare name.
const VENDORS: &str = "/etc/OpenCL/vendors";
const OWN_PLATFORM: &str = "Ferrocl";

/// A library or an `.icd` file.
pub struct NamedDriver {
    pub name: PathBuf,
    /// The user has named only its folder.
    pub is_from_folder: bool,
    /// What to give the dynamic loader, or why there is no such thing.
    pub library: Result<PathBuf, String>,
}

/// The drivers that `FERROCL_WRAP` names, in its order. None is loaded.
pub fn named_drivers() -> Vec<NamedDriver> {
    let mut drivers = Vec::new();
    for name in settings::list(crate::VARIABLE).into_iter().map(PathBuf::from) {
        if is_bare(&name) || !name.is_dir() {
            drivers.push(NamedDriver::new(name, false));
            continue;
        }
        match icd_files_in(&name) {
            Ok(files) => drivers.extend(files.into_iter().map(|file| NamedDriver::new(file, true))),
            Err(error) => drivers.push(NamedDriver { name, is_from_folder: false, library: Err(error.to_string()) }),
        }
    }
    drivers
}

fn is_bare(name: &Path) -> bool {
    !name.as_os_str().as_bytes().contains(&b'/')
}

fn is_icd(name: &Path) -> bool {
    name.extension() == Some("icd".as_ref())
}

fn icd_files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| is_icd(file));
    files.sort();
    if files.is_empty() { Err(io::Error::other("the folder has no .icd file")) } else { Ok(files) }
}

/// Opening a pipe would wait for ever.
fn check_is_file(path: &Path) -> io::Result<()> {
    if fs::metadata(path)?.is_file() { Ok(()) } else { Err(io::Error::other("it is not a file")) }
}

fn library_in(icd_file: &Path) -> io::Result<PathBuf> {
    const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
    let installed = Path::new(VENDORS).join(icd_file);
    let icd_file = if is_bare(icd_file) && installed.exists() { &installed } else { icd_file };
    check_is_file(icd_file)?;
    let mut text = Vec::new();
    File::open(icd_file)?.take(libc::PATH_MAX as u64).read_to_end(&mut text)?;
    let name = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&text).trim_ascii();
    if name.is_empty() || name.iter().any(u8::is_ascii_control) {
        return Err(io::Error::other("it does not name one library"));
    }
    Ok(OsStr::from_bytes(name).into())
}

impl NamedDriver {
    fn new(name: PathBuf, is_from_folder: bool) -> Self {
        let library = if is_icd(&name) { library_in(&name) } else { Ok(name.clone()) };
        let checked = |library: PathBuf| match check_is_file(&library) {
            Err(error) if !is_bare(&library) && library == name => Err(error.to_string()),
            Err(error) if !is_bare(&library) => Err(format!("{}: {error}", library.display())),
            _ => Ok(library),
        };
        let library = library.map_err(|error| error.to_string()).and_then(checked);
        Self { name, is_from_folder, library }
    }

    /// Loads the driver. Gives the name of each device, or why it is left out.
    pub fn device_names(&self) -> Vec<Result<String, String>> {
        self.devices(&mut Vec::new()).into_iter().map(|found| Ok(found?.description.name)).collect()
    }

    /// Leaves out the platforms that have been `seen`, and adds its own to those.
    pub(crate) fn devices(&self, seen: &mut Vec<Platform>) -> Vec<Result<Wrapped, String>> {
        process::as_own_threads(|| {
            let platforms = match self.library.clone().and_then(|library| driver::load(&library)) {
                Ok(platforms) => platforms,
                Err(cause) => return vec![Err(cause)],
            };
            let mut found = Vec::new();
            for platform in platforms {
                if !seen.contains(&platform) {
                    seen.push(platform);
                    found.extend(devices_of(platform).unwrap_or_else(|cause| vec![Err(cause)]));
                }
            }
            driver::note_use();
            found
        })
    }
}

fn devices_of(platform: Platform) -> Result<Vec<Result<Wrapped, String>>, String> {
    // This comes before any question about devices, which would make another copy of Ferrocl wrap this one.
    if platform.text(CL_PLATFORM_NAME)? == OWN_PLATFORM {
        return Err("it is Ferrocl itself".into());
    }
    let ids = platform.devices()?;
    if ids.is_empty() {
        return Err("it finds no device".into());
    }
    let mut found: Vec<Result<Wrapped, String>> = Vec::new();
    for (index, id) in ids.into_iter().enumerate() {
        let earlier: Vec<_> = found.iter().flatten().map(|device| &device.description).collect();
        let named = |cause| format!("{}: {cause}", id.text(CL_DEVICE_NAME).unwrap_or_else(|_| "a device".into()));
        found.push(open(id, index, &earlier).map_err(named));
    }
    Ok(found)
}

fn open(id: DeviceId, index: usize, earlier: &[&Description]) -> Result<Wrapped, String> {
    let mut description = describe(id, index)?;
    let mut context = None;
    // Only a context tells the image formats, and on a card it takes time and memory. So a twin is not asked.
    if let Some(twin) = earlier.iter().find(|other| other.name == description.name) {
        description.images.formats = twin.images.formats.clone();
    } else if description.has(ferrocl_device::Features::IMAGES) {
        description.images.formats = crate::image::formats(context.insert(id.create_context()?))?;
    }
    Ok(Wrapped::new(id, description, context))
}
