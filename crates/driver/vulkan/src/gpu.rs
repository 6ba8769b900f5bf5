//! One GPU.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use ferrocl_abi::program::Program;
use ferrocl_abi::vulkan::Profile;
use ferrocl_device::{
    Command, Description, Device, Executable, ImageView, MemoryRequest, Owner, QueuePriority, Resource, Result, Stream,
    Token,
};
use ferrocl_os::process::{PerProcess, lock, set_once};
use ferrocl_os::settings;

use crate::driver::{Logical, Physical};
use crate::program::{VulkanExecutable, VulkanKernel};
use crate::stream::VulkanStream;
use crate::{description, image, memory, printf, probe, staging, switches};

pub struct Gpu {
    pub physical: &'static Physical,
    pub profile: Profile,
    pub description: Description,
    pub image_formats: image::Formats,
    pub spare_outputs: printf::Spares,
    logical: OnceLock<&'static Logical>,
    opening: PerProcess<Mutex<()>>,
}

impl Gpu {
    pub fn new(physical: Physical) -> std::result::Result<Self, String> {
        let physical = &*Box::leak(Box::new(physical));
        let declared = switches::restrict(physical.declared_profile());
        let logical = OnceLock::new();
        let open = || Logical::open(physical, &declared).map(|opened| *logical.get_or_init(|| opened));
        let findings = probe::findings(physical, &declared, open)
            .map_err(|error| format!("{} cannot run a shader: {error}", physical.name()))?;
        let profile = switches::restrict(findings.profile);
        settings::log(format_args!("{} has {profile:?}", physical.name()));
        Ok(Self {
            physical,
            profile,
            description: description::describe(physical, &profile, findings.row_alignment),
            image_formats: image::Formats::default(),
            spare_outputs: printf::Spares::default(),
            logical,
            opening: PerProcess::new(),
        })
    }

    /// It is opened on first use, so that a program which only lists the devices need not wait for that.
    pub fn logical(&self) -> Result<&'static Logical> {
        if let Some(logical) = self.logical.get() {
            return Ok(logical);
        }
        let _guard = lock(self.opening.get_or_init(Mutex::default));
        match self.logical.get() {
            Some(logical) => Ok(logical),
            None => Ok(set_once::<&Logical>(&self.logical, Logical::open(self.physical, &self.profile)?)),
        }
    }
}

impl Device for &'static Gpu {
    fn description(&self) -> &Description {
        &self.description
    }

    fn is_lost(&self) -> bool {
        self.logical.get().is_some_and(|logical| logical.is_lost())
    }

    fn allocate(&self, request: MemoryRequest) -> Result<Resource> {
        memory::allocate(self.logical()?, request)
    }

    unsafe fn clear(&self, resource: &Resource, _: MemoryRequest) -> Result<()> {
        // SAFETY: by the caller's promise.
        unsafe { staging::zero(memory::allocation_of(resource)) }
    }

    fn can_reuse(&self, _: &Resource) -> bool {
        self.logical().is_ok_and(|logical| logical.check_usable().is_ok())
    }

    fn view_image(&self, image: &ImageView<'_>) -> Result<Token> {
        image::view(self, image)
    }

    fn load(&self, program: Arc<Program>, _: Owner) -> Result<Arc<dyn Executable>> {
        Ok(Arc::new(VulkanExecutable::new(self, program)))
    }

    unsafe fn run(&self, command: &Command<'_>, _: Range<u32>) -> Result<()> {
        let logical = self.logical()?;
        // SAFETY: the caller keeps the memory valid, and each of these waits.
        unsafe {
            match *command {
                Command::Copy { from, to, extent } if from.is_on_host() || to.is_on_host() => {
                    staging::copy(logical, from, to, extent)
                }
                Command::Fill { to, extent, pattern } if to.is_on_host() => {
                    staging::fill_host(to.addressed(), extent, pattern);
                    Ok(())
                }
                Command::Launch(ref launch) if !launch.kernel.suits_stream() => {
                    printf::collecting(self, |stream, output| VulkanKernel::of(launch).submit(stream, launch, output))
                }
                _ => VulkanStream::do_now(logical, |stream| stream.submit(command)),
            }
        }
    }

    fn open_stream(&self, _: QueuePriority) -> Result<Option<Box<dyn Stream>>> {
        Ok(Some(Box::new(VulkanStream::new(self.logical()?)?)))
    }
}
