//! The flags of memory objects.

use opencl_sys::*;

use crate::Result;

const KERNEL_ACCESS: u64 = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: u64 = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const SOURCE: u64 = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

/// A valid combination.
#[derive(Clone, Copy, Debug)]
pub struct Flags(cl_mem_flags);

impl Flags {
    pub(crate) fn new(bits: cl_mem_flags) -> Result<Self> {
        let known = KERNEL_ACCESS | HOST_ACCESS | SOURCE | CL_MEM_KERNEL_READ_AND_WRITE;
        ensure!(bits & !known == 0, CL_INVALID_VALUE, "unknown memory flag");
        let agree = (bits & KERNEL_ACCESS).count_ones() <= 1
            && (bits & HOST_ACCESS).count_ones() <= 1
            && (bits & CL_MEM_USE_HOST_PTR == 0 || bits & SOURCE == CL_MEM_USE_HOST_PTR);
        ensure!(agree, CL_INVALID_VALUE, "the memory flags exclude each other");
        Ok(Self(if bits == 0 { CL_MEM_READ_WRITE } else { bits }))
    }

    /// The flags of an object made from one with these: it may narrow the access, and inherits the rest.
    pub(crate) fn narrowed(self, bits: cl_mem_flags) -> Result<Self> {
        Self::new(bits)?;
        ensure!(bits & SOURCE == 0, CL_INVALID_VALUE, "an object made from another has no host pointer of its own");
        let inherited = |group| if bits & group == 0 { self.0 & group } else { 0 };
        let child = Self(bits | inherited(KERNEL_ACCESS) | inherited(HOST_ACCESS) | inherited(SOURCE));
        let rights = [Self::kernels_read, Self::kernels_write, Self::host_reads, Self::host_writes];
        let is_narrower = rights.iter().all(|has| has(self) || !has(child));
        ensure!(is_narrower, CL_INVALID_VALUE, "the flags allow what the parent's forbid");
        Ok(child)
    }

    pub(crate) fn check_host_pointer(self, address: u64) -> Result<()> {
        let is_wanted = self.has(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR);
        ensure!(is_wanted == (address != 0), CL_INVALID_HOST_PTR, "the host pointer does not agree with the flags");
        Ok(())
    }

    pub fn bits(self) -> cl_mem_flags {
        self.0
    }

    pub(crate) fn has(self, any: cl_mem_flags) -> bool {
        self.0 & any != 0
    }

    pub(crate) fn kernels_read(self) -> bool {
        !self.has(CL_MEM_WRITE_ONLY)
    }

    pub(crate) fn kernels_write(self) -> bool {
        !self.has(CL_MEM_READ_ONLY)
    }

    fn host_reads(self) -> bool {
        !self.has(CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS)
    }

    fn host_writes(self) -> bool {
        !self.has(CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS)
    }

    pub(crate) fn check_host_access(self, reads: bool, writes: bool) -> Result<()> {
        ensure!(!reads || self.host_reads(), CL_INVALID_OPERATION, "the flags forbid the host to read");
        ensure!(!writes || self.host_writes(), CL_INVALID_OPERATION, "the flags forbid the host to write");
        Ok(())
    }
}
