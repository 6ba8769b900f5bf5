//! Which of Vulkan's physical devices are listed. By default each GPU appears once, and a software driver not at all.

use std::ffi::OsString;
use std::path::Path;
use std::{env, fs};

use ash::vk;
use ferrocl_device::{Description, DeviceKind};

use crate::driver::{Physical, physical_devices};

/// The GPUs of WSL, and of Qualcomm's, Arm's and NVIDIA's own kernel drivers for phones and boards.
const OTHER_NODES: [&str; 4] = ["dxg", "kgsl-3d0", "mali0", "nvhost-gpu"];
const DRIVER_VARIABLES: [&str; 3] = ["VK_DRIVER_FILES", "VK_ADD_DRIVER_FILES", "VK_ICD_FILENAMES"];

/// The GPUs to list, or why one cannot be.
pub fn survey(is_named: bool, earlier: &[&Description]) -> Vec<Result<Physical, String>> {
    let claimed: Vec<_> = earlier.iter().filter(|device| device.kind == DeviceKind::Gpu).map(|gpu| gpu.uuid).collect();
    // What the user hides from CUDA must not come back this way.
    let hides_nvidia = env::var_os("CUDA_VISIBLE_DEVICES").is_some();
    let nvidia_gpus = if hides_nvidia { usize::MAX } else { claimed.len() };
    let has_chosen_driver = DRIVER_VARIABLES.iter().any(|name| env::var_os(name).is_some());
    // Starting Vulkan loads every installed driver, which can take longer than all the rest of a program's start.
    if !is_named && !has_chosen_driver && !has_further_gpu(Path::new("/"), nvidia_gpus) {
        return Vec::new();
    }
    let mut found = match physical_devices() {
        Ok(found) => found,
        Err(cause) => return vec![Err(cause)],
    };
    // A program takes the first GPU, which should be the strongest.
    found.sort_by_key(|physical| (physical.is_software(), physical.is_integrated()));
    let (mut listed, mut outcomes) = (Vec::<Physical>::new(), Vec::new());
    for physical in found {
        let is_cudas = claimed.contains(&physical.version_1_1.device_uuid)
            || hides_nvidia && physical.version_1_2.driver_id == vk::DriverId::NVIDIA_PROPRIETARY;
        if !is_named && (physical.is_software() || is_cudas || listed.iter().any(|other| other.is_same(&physical))) {
            continue;
        }
        match physical.obstacle() {
            Some(cause) => outcomes.push(Err(cause)),
            None => listed.push(physical),
        }
    }
    listed.into_iter().map(Ok).chain(outcomes).collect()
}

/// Why GPUs of this machine are not devices.
pub fn obstacles() -> Vec<String> {
    let found = match physical_devices() {
        Ok(found) => found,
        Err(cause) => return vec![cause],
    };
    let mut obstacles: Vec<_> = found.iter().filter_map(Physical::obstacle).collect();
    if found.iter().all(Physical::is_software) && has_further_gpu(Path::new("/"), usize::MAX) {
        obstacles.push(
            "no Vulkan driver offers this machine's GPU: install libvulkan and its driver, such as Debian's \
             mesa-vulkan-drivers, and check your access to /dev/dri"
                .into(),
        );
    }
    obstacles
}

/// Whether the system under `root` has the node of a GPU, beyond so many of NVIDIA's.
fn has_further_gpu(root: &Path, nvidia_gpus: usize) -> bool {
    let names_in = |folder: &str| {
        let entries = fs::read_dir(root.join(folder)).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect::<Vec<_>>()
    };
    let driver_of = |node: &str| -> Option<OsString> {
        Some(fs::read_link(root.join("sys/class/drm").join(node).join("device/driver")).ok()?.file_name()?.into())
    };
    let is_numbered =
        |name: &str, stem: &str| name.strip_prefix(stem).is_some_and(|number| number.parse::<u32>().is_ok());
    let nodes = names_in("dev");
    let nvidia_nodes = nodes.iter().filter(|name| is_numbered(name, "nvidia")).count();
    let render_nodes: Vec<_> = names_in("dev/dri").into_iter().filter(|name| is_numbered(name, "renderD")).collect();
    let drivers: Vec<_> = render_nodes.iter().map(|node| driver_of(node)).collect();
    nvidia_nodes > nvidia_gpus
        || nodes.iter().any(|name| OTHER_NODES.contains(&name.as_str()))
        || drivers.iter().flatten().any(|driver| driver != "nvidia")
        // A container may have no `/sys`.
        || drivers.contains(&None) && drivers.len() > nvidia_nodes
}

#[test]
fn only_a_gpu_that_cuda_lacks_starts_vulkan() {
    let root = tempfile::tempdir().unwrap();
    let root = root.path();
    let add_render_node = |node: &str, driver: &str| {
        let device = root.join("sys/class/drm").join(node).join("device");
        fs::create_dir_all(&device).unwrap();
        std::os::unix::fs::symlink(format!("../../bus/pci/drivers/{driver}"), device.join("driver")).unwrap();
        fs::write(root.join("dev/dri").join(node), "").unwrap();
    };
    fs::create_dir_all(root.join("dev/dri")).unwrap();
    for node in ["nvidiactl", "dri/card0"] {
        fs::write(root.join("dev").join(node), "").unwrap();
    }
    assert!(!has_further_gpu(root, 0));

    fs::write(root.join("dev/nvidia3"), "").unwrap();
    add_render_node("renderD128", "nvidia");
    assert!(has_further_gpu(root, 0));
    assert!(!has_further_gpu(root, 1));

    add_render_node("renderD129", "amdgpu");
    assert!(has_further_gpu(root, 1));
}
